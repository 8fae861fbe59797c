"""The functions against the command line, on every kind of input."""

import json
import logging
import pickle
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
import torch
from torch_geometric.data import Batch, Data, HeteroData

import hyphal

QUICK = dict(model="sage", epochs=40, no_baselines=True, device="cpu")
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def command(*words):
    line = [sys.executable, "-m", "hyphal", *map(str, words), "--json"]
    return json.loads(subprocess.run(line, check=True, capture_output=True).stdout)


def pyg_data(arrays):
    edges, x, y = map(torch.from_numpy, arrays)
    place = torch.arange(len(y)) // 30
    masks = dict(train_mask=place < 2, val_mask=place == 2, test_mask=place == 3)
    return Data(x=x, edge_index=torch.cat([edges, edges.flip(1)]).T, y=y, **masks)


def test_paths_give_the_command_lines_model_and_predictions(files, tmp_path):
    edges, people = files
    flags = "--target", "club", "--model", "sage", "--epochs", 40, "--no-baselines", "--device", "cpu"
    report = command("train", edges, "--nodes", people, *flags, "--out", tmp_path / "theirs")
    model = hyphal.train(edges, nodes=people, target="club", **QUICK)
    model.save(tmp_path / "ours")
    assert (tmp_path / "ours").read_bytes() == (tmp_path / "theirs").read_bytes()
    assert model["test"] == report["test"] > 0.8 and model.results.keys() == report.keys()
    assert "accuracy" in repr(model)
    wanted = command("predict", tmp_path / "ours", edges, "--nodes", people)
    for own in (
        model,
        tmp_path / "ours",
        hyphal.load(tmp_path / "theirs"),
        pickle.loads(pickle.dumps(model)),
    ):
        assert hyphal.predict(own, edges, nodes=people).to_dict("records") == wanted


def test_frames_give_what_their_files_do(tables, files):
    wanted = hyphal.train(files[0], nodes=files[1], target="club", **QUICK).predict(files[0], nodes=files[1])
    edges, people = tables
    lists = [table.to_dict("list") for table in tables]
    forms = [(edges, people), (edges, people.set_index("name")), [pl.read_csv(path) for path in files], lists]
    for edges, people in forms:
        found = hyphal.train(edges, nodes=people, target="club", **QUICK).predict(edges, nodes=people)
        assert isinstance(found, pl.DataFrame if isinstance(edges, pl.DataFrame) else pd.DataFrame)
        assert list(found["name"]) == list(wanted["name"])
        np.testing.assert_allclose(found["probability"], wanted["probability"], atol=1e-4)


@pytest.mark.parametrize(("name", "label"), [(int, int), (str, int), (int, str), (str, bool)])
def test_ids_and_classes_come_back_in_their_types(arrays, name, label):
    edges, x, y = arrays
    edges = pd.DataFrame(edges).map(name)
    people = pd.DataFrame({"id": map(name, range(len(y))), "a": x[:, 0], "club": map(label, y)})
    found = hyphal.train(edges, nodes=people, target="club", **QUICK).predict(edges, nodes=people)
    assert found["id"].tolist() == people["id"].tolist()
    if label is not bool:
        assert (found["prediction"] == people["club"]).mean() > 0.7


def test_arrays_sparse_matrices_and_pyg_agree(arrays):
    edges, x, y = arrays
    adjacency = scipy.sparse.coo_array((np.ones(len(edges)), edges.T), (len(y), len(y)))
    adjacency = adjacency + adjacency.T
    model = hyphal.train(edges, node_features=x, target=y, **QUICK)
    wanted = model.predict(edges, node_features=x)
    assert wanted["id"].tolist() == list(range(len(y))) and (wanted["prediction"] == y).mean() > 0.85
    for graph, given in [
        (edges.T, dict(nodes=np.asfortranarray(x))),
        (edges.tolist(), dict(node_features=torch.from_numpy(x).double())),
        (adjacency, dict(node_features=scipy.sparse.csc_matrix(x))),
        (adjacency.toarray(), dict(node_features=x)),
        (nx.from_scipy_sparse_array(adjacency), dict(node_features=x)),
        (pyg_data(arrays), {}),
    ]:
        np.testing.assert_allclose(
            model.predict(graph, **given)["probability"], wanted["probability"], atol=1e-5
        )


def test_pyg_data_brings_its_labels_split_and_direction(arrays):
    data = pyg_data(arrays)
    found = hyphal.info(data)
    assert (found["nodes"], found["edges"], found["features"]) == (150, data.num_edges, 3)
    assert found["splits"] == [[60, 30, 30]]
    assert hyphal.train(data, **QUICK)["test"] > 0.8
    assert hyphal.train(data, split="random", **QUICK)["split"] == "random"
    data.edge_index = data.edge_index[:, :100]
    assert hyphal.info(data)["edges"] == 100 and hyphal.info(data, undirected=True)["edges"] == 200


def test_many_pyg_graphs():
    def graph(at):
        size, ring = 5 + at % 4, torch.arange(5 + at % 4)
        ends = torch.stack([ring, (ring + 1) % size])
        kinds = torch.full((2 * size, 1), at % 2)
        ends = torch.cat([ends, ends.flip(0)], dim=1)
        return Data(x=torch.randn(size, 2), edge_index=ends, edge_attr=kinds, y=torch.tensor([at % 2 + 3]))

    torch.manual_seed(0)
    graphs = [graph(at) for at in range(80)]
    model = hyphal.train(graphs, **QUICK | dict(model="gine", hidden=16))
    found = model.predict(Batch.from_data_list(graphs[:6]))
    assert model["task"] == "graph" and found["graph"].tolist() == list(range(6))
    assert found["prediction"].tolist() == [3, 4] * 3
    assert model.predict(graphs[1])["prediction"].tolist() == [4]
    alone = graphs[1].subgraph(torch.tensor([0]))
    assert model.predict(alone)["probability"].notna().tolist() == [True]
    with pytest.raises(hyphal.Error, match="x0_of_2|x1_of_2"):
        model.predict(graphs[1].update(Data(x=torch.ones(6, 3))))


def test_networkx_nodes_come_back_as_they_are(arrays):
    edges, x, y = arrays
    network = nx.Graph()
    network.add_nodes_from(
        ((node, "é"), dict(a=x[node, 0], id=x[node, 1], club=y[node])) for node in range(len(y))
    )
    network.add_edges_from(((a, "é"), (b, "é")) for a, b in edges.tolist())
    model = hyphal.train(network, target="club", **QUICK)
    assert model.predict(network)["id"].tolist() == list(network)
    edges = model.explain(network, node=(4, "é"))
    assert len(edges) and all(map(network.has_edge, edges["source"], edges["destination"]))


def test_links(tables):
    edges, _ = tables
    model = hyphal.train(edges, **QUICK | dict(model="gcn", epochs=5))
    found = model.recommend(edges, top=3, node=["n1", "n2"])
    assert (
        list(found) == ["source", "destination", "score"]
        and found["source"].tolist() == ["n1"] * 3 + ["n2"] * 3
    )
    pairs = list(zip(found["source"], found["destination"], strict=True))
    np.testing.assert_allclose(model.predict(edges, pairs=pairs)["prediction"], found["score"], atol=1e-5)
    details = model.explain(edges, pair=pairs[0], details=True)
    assert details["edges"]["importance"].is_monotonic_decreasing and "fidelity" in details


def test_a_wide_matrix_is_of_users_and_items():
    bought = scipy.sparse.random_array((40, 25), density=0.2, rng=0) > 0
    found = hyphal.train(bought, **QUICK | dict(model="gcn", epochs=2)).recommend(bought, top=2)
    assert found["source"].max() > 24 >= found["destination"].max()
    assert not bought.tocsr()[found["source"], found["destination"]].any()


def test_molecules():
    smiles = [f"{'C' * size}{end}" for size in range(1, 11) for end in ("O", "N", "Cl", "F")]
    assay = pl.DataFrame({"Structure": smiles, "length": [len(own) / 3 for own in smiles]})
    model = hyphal.train(assay, target="length", **QUICK | dict(model="gin", epochs=2))
    with pytest.warns(UserWarning):
        found = model.predict(["CCO", "C((", "CCCN"])
    assert found["prediction"].isna().tolist() == [False, True, False] and found["reason"][1]


def test_embeddings(arrays, tables, tmp_path):
    edges, x, _ = arrays
    options = dict(model="dgi", epochs=2, hidden=8, node_features=x)
    vectors = hyphal.embed(edges, **options, save=tmp_path / "model")
    assert vectors.shape == (150, 8) and vectors.dtype == np.float32
    np.testing.assert_array_equal(hyphal.embed(edges, **options, out=tmp_path / "vectors.csv"), vectors)
    np.testing.assert_allclose(pd.read_csv(tmp_path / "vectors.csv").iloc[:, 1:], vectors, rtol=1e-6)
    np.testing.assert_allclose(
        hyphal.load(tmp_path / "model").embed(edges, node_features=x), vectors, atol=1e-6
    )
    named = hyphal.embed(tables[0], model="node2vec", epochs=1, hidden=4)
    assert list(named)[1:] == ["v0", "v1", "v2", "v3"] and set(named.iloc[:, 0]) == set(tables[1]["name"])


def test_matching():
    left = nx.gnp_random_graph(14, 0.3, seed=3)
    found = hyphal.match(
        left, nx.relabel_nodes(left, lambda node: f"r{node}"), examples=60, pairs=[(0, "r0")]
    )
    assert found["source"].tolist() == list(left) and found["destination"][0] == "r0"
    points = np.random.default_rng(0).random((8, 2))
    assert hyphal.match(points, points[::-1], examples=4, steps=0)["source"].tolist() == list(range(8))


def test_a_report_shows_in_a_notebook(tables):
    page = hyphal.train(tables[0], nodes=tables[1], target="club", report=True, **QUICK)._repr_html_()
    assert page.startswith("<iframe sandbox ") and "&lt;svg" in page and page.count("<") == 2


def test_warnings_and_notes_reach_the_caller(tables, caplog):
    edges, people = tables
    with pytest.warns(UserWarning, match="nodes") as seen, caplog.at_level(logging.INFO, "hyphal"):
        model = hyphal.train(edges, nodes=people[:-5], target="club", **QUICK)
        model.explain(edges, nodes=people, node="n0")
    assert (
        seen[0].filename == __file__ and "hyphal-" not in str(seen[0].message) and "fidelity" in caplog.text
    )


def test_declared_categories_are_no_quantities(tables):
    edges, people = tables
    people["floor"] = np.arange(len(people)) % 7
    widths = [
        hyphal.info(edges, nodes=own, target="club")["features"]
        for own in (people, people.astype({"floor": "category"}))
    ]
    assert widths[1] == widths[0] + 6


def test_ids_may_be_categories_and_large(arrays):
    edges, x, y = arrays
    people = pd.DataFrame({"id": np.arange(len(y)) + 2**60, "a": x[:, 0], "club": y})
    edges, declared = pd.DataFrame(edges + 2**60).astype("category"), people.astype({"id": "category"})
    found = hyphal.train(edges, nodes=declared, target="club", **QUICK).predict(edges, nodes=declared)
    assert found["id"].tolist() == people["id"].tolist()


def test_bad_input_names_the_argument(arrays, tables, tmp_path):
    (ends, x, y), (edges, people) = arrays, tables
    broken, outside = x.copy(), pyg_data(arrays)
    broken[3, 1], outside.edge_index[0, 0] = np.nan, 150
    (tmp_path / "cut").write_bytes(b"no model")
    for call, kind, named in [
        (lambda: hyphal.train(edges, epoch=3), TypeError, "did you mean 'epochs'"),
        (lambda: hyphal.train(edges, epochs=[3]), TypeError, "epochs"),
        (lambda: hyphal.train(edges, directed="no"), TypeError, "directed"),
        (lambda: hyphal.train(edges, batch_size=1.5), hyphal.Error, "batch_size"),
        (lambda: hyphal.train(edges, device="tpu"), hyphal.Error, "device"),
        (lambda: hyphal.train(edges, nodes=people, target="klub"), hyphal.Error, "klub"),
        (lambda: hyphal.train(edges, nodes=people.assign(v=list(x))), TypeError, "nodes: the column 'v'"),
        (lambda: hyphal.train(edges, nodes=people, target=y), TypeError, "target"),
        (lambda: hyphal.train(3), TypeError, "data must be"),
        (lambda: hyphal.train(HeteroData()), TypeError, "HeteroData"),
        (lambda: hyphal.train(x), ValueError, "data: the ends"),
        (lambda: hyphal.train(ends[:2]), ValueError, "several ways"),
        (lambda: hyphal.train(outside), ValueError, "data.edge_index has the node 150"),
        (lambda: hyphal.train(ends, node_features=x[:50]), ValueError, "node_features has 50 rows"),
        (lambda: hyphal.train(ends, node_features=broken, target=y), hyphal.Error, "node_features.*NaN"),
        (lambda: hyphal.train(ends, node_features=x + 1j), TypeError, "node_features"),
        (lambda: hyphal.predict(None, edges), TypeError, "model"),
        (lambda: hyphal.load(tmp_path / "cut"), hyphal.Error, "not a model file"),
    ]:
        with pytest.raises(kind, match=named):
            call()


def test_other_threads_run_and_ctrl_c_stops(files):
    def interrupt():
        time.sleep(0.5)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        hyphal.train(files[0], nodes=files[1], target="club", **QUICK | dict(epochs=10**7, patience=0))
    commands = (path.read_bytes() for path in Path("/proc").glob("[0-9]*/cmdline") if path.exists())
    assert not any(bytes(files[0]) in line for line in commands)


def test_numpy_alone_is_enough(files):
    script = f"""
import sys
sys.modules.update(pandas=None, polars=None, scipy=None, torch=None)
import hyphal
assert "numpy" not in sys.modules
edges, people = sys.argv[1:]
rows = hyphal.train(edges, nodes=people, target="club", **{QUICK}).predict(edges, nodes=people)
print(rows["name"][1], rows["prediction"][1], rows["probability"].dtype)
"""
    output = subprocess.run(
        [sys.executable, "-c", script, *files], check=True, stdout=subprocess.PIPE, text=True
    )
    assert output.stdout.split() == ["n1", "y", "float64"]


def test_the_stub_and_the_docstrings_have_every_keyword(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "tools")
    import python_options

    assert python_options.STUB.read_text() == python_options.stub(), "run tools/python_options.py"
    assert "split_column: The column" in hyphal.train.__doc__ and "--" not in hyphal.predict.__doc__


def test_masks_hold_for_another_target_and_other_keys_are_told_of(arrays):
    data = pyg_data(arrays)
    assert hyphal.info(data, target=data.y % 2)["splits"] == [[60, 30, 30]]
    data.edge_type = torch.zeros(data.num_edges)
    with pytest.warns(UserWarning, match="edge_type"):
        hyphal.info(data)


def test_directions_and_weights_are_not_passed_over(arrays):
    data, weighted = pyg_data(arrays), pyg_data(arrays)
    weighted.edge_weight = torch.full((data.num_edges,), 2.0)
    model, one_way = hyphal.train(data, **QUICK), Data(x=data.x, edge_index=data.edge_index[:, :99])
    for other, named in ((one_way, "undirected"), (weighted, "without weights")):
        with pytest.raises(hyphal.Error, match=named):
            model.predict(other)
    assert len(model.predict(one_way, undirected=True)) == 150
    assert len(hyphal.train(weighted, **QUICK | dict(model="gcn")).predict(data)) == 150


def test_pandas_indices_are_the_nodes(arrays):
    edges, x, y = arrays
    wanted = hyphal.train(edges, node_features=x, target=y, **QUICK)["test"]
    assert hyphal.train(edges, node_features=x, target=pd.Series(y)[::-1], **QUICK)["test"] == wanted
    people = pd.DataFrame({"a": x[:, 0], "club": y})[::-1]
    found = hyphal.train(edges, nodes=people, target="club", **QUICK).predict(edges, nodes=people)
    assert found["id"].tolist() == list(people.index) and (found["prediction"] == y[::-1]).mean() > 0.7
    with pytest.warns(UserWarning, match="'age'; for the index"):
        hyphal.info(edges, nodes=people.assign(age=np.arange(150)), target="club")


@pytest.mark.parametrize("names", [["01", "02", "10"], ["1.5", "2.0", "3"], ["a", "b", "c"]])
def test_text_is_classes_whatever_it_looks_like(arrays, names):
    edges, x, y = arrays
    labels = [names[own] for own in y]
    for target in (labels, pd.Series([None, *labels[1:]], dtype="string")):
        found = hyphal.train(edges, node_features=x, target=target, **QUICK).predict(edges, node_features=x)
        assert (found["prediction"] == labels).mean() > 0.85


def test_classes_that_would_be_lost_are_told_of(arrays):
    edges, _, y = arrays
    for gap in ("NA", "Nan"):
        with pytest.warns(UserWarning, match=f"'{gap}' is taken for no label"):
            hyphal.info(edges, target=np.array([gap, "EU", "AS"])[y])
    with pytest.raises(ValueError, match="one class"):
        hyphal.info(edges, target=np.array(["1.1", "1.10", "2"])[y])


def test_each_side_keeps_its_type(arrays):
    bought = pd.DataFrame({"user": arrays[0][:, 0].astype(str), "item": arrays[0][:, 1]})
    found = hyphal.train(bought, bipartite=True, **QUICK | dict(epochs=1)).recommend(bought, top=1)
    assert set(found["source"]) <= set(bought["user"]) and set(found["destination"]) <= set(bought["item"])
    left = nx.path_graph(6)
    found = hyphal.match(left, nx.relabel_nodes(left, str), examples=2)
    assert found["source"].tolist() == list(left) and set(found["destination"]) <= set("012345")


def test_other_forms_of_edges(arrays):
    edges, _, y = arrays
    huge = torch.sparse_coo_tensor(edges.T, torch.ones(len(edges)), (10**5, 10**5), check_invariants=True)
    square = scipy.sparse.coo_array((np.ones(len(edges)), edges.T), (150, 150))
    assert hyphal.info(huge)["edges"] == len(edges)
    assert (
        hyphal.info(edges.T.tolist())["edges"]
        == hyphal.info(square, bipartite=True)["edges"]
        == 2 * len(edges)
    )
    network = nx.from_scipy_sparse_array(square)
    nx.set_node_attributes(network, dict(enumerate(arrays[1][:, 0].tolist())), "y")
    assert hyphal.info(network, target=y)["features"] == 1
