"""PyG's side of `specialists.py`, at the sizes of our recipes, and the data that is generated for both."""

import functools
import math
import tarfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
import torch_geometric.nn as gnn
from scipy.sparse.csgraph import shortest_path
from torch import Tensor, nn
from torch_geometric.data import Data, TemporalData
from torch_geometric.io import read_planetoid_data
from torch_geometric.loader import DataLoader
from torch_geometric.nn.models import tgn
from torch_geometric.utils import k_hop_subgraph, negative_sampling, to_scipy_sparse_matrix

# PyG 2.6's DimeNet reads what NumPy 2 has dropped.
vars(np)["math"] = math
# Each call is an epoch, which yields after every step.
Epoch = Callable[[], Iterator[None]]
NODES, RELATIONS, EVENTS, HUB, MOLECULES, ATOMS = 1000, 10, 20_000, 50_000, 160, 18
TRAINED = 0.8


@functools.cache
def events() -> Tensor:
    """Rows of sources, destinations, relations and times."""
    draw = np.random.default_rng(0)
    ends = draw.integers(NODES, size=(2, EVENTS))
    return torch.tensor(np.stack([*ends, draw.integers(RELATIONS, size=EVENTS), np.arange(EVENTS) // 100]))


@functools.cache
def molecules() -> Tensor:
    """Of QM9's mean size and density."""
    draw = np.random.default_rng(0)
    grid = np.stack(np.meshgrid(range(3), range(3), range(2)), -1).reshape(ATOMS, 3)
    return torch.tensor(1.5 * grid + 0.3 * draw.random((MOLECULES, ATOMS, 3)), dtype=torch.float32)


def write_generated(folder: Path) -> None:
    def table(name: str, header: str, rows: Iterable[Iterable[Any]]) -> None:
        (folder / name).write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n")

    rows = events().t().tolist()
    table("events.csv", "source,target,kind,time", rows)
    table("signs.csv", "source,target,sign", ((a, b, 1 if kind else -1) for a, b, kind, _ in rows))
    table("ring.csv", "source,target", ((node, (node + 1) % HUB) for node in range(HUB)))
    table("star.csv", "source,target", ((0, node) for node in range(1, HUB)))
    table("joins.csv", "a,b", (row[:2] for row in rows))
    for name in "ab":
        table(f"{name}.csv", "id", ([node] for node in range(NODES)))
    (folder / "s.toml").write_text(
        "[tables.a]\n[tables.b]\n[tables.joins]\nreferences = { a = 'a', b = 'b' }\n"
    )
    atoms = ("".join(f"C {x} {y} {z}\n" for x, y, z in points) for points in molecules().tolist())
    (folder / "molecules.xyz").write_text(
        "".join(f"{ATOMS}\ny={at}.5\n{own}" for at, own in enumerate(atoms))
    )


def training(
    module: nn.Module,
    batches: Callable[[], Iterable[Any]],
    loss: Callable[[Any], Tensor],
    sparse: bool = False,
) -> Epoch:
    optimizer = (torch.optim.SparseAdam if sparse else torch.optim.Adam)(list(module.parameters()), lr=0.001)

    def epoch() -> Iterator[None]:
        for batch in batches():
            optimizer.zero_grad()
            loss(batch).backward()
            optimizer.step()
            yield

    return epoch


def cora(data: Path) -> Data:
    return read_planetoid_data(str(data / "planetoid/Cora"), "cora")


def walking(model: Any) -> list[Epoch]:
    return [
        training(model, lambda: model.loader(batch_size=128, shuffle=True), lambda b: model.loss(*b), True)
    ]


def node2vec(data: Path) -> list[Epoch]:
    return walking(gnn.Node2Vec(cora(data).edge_index, 128, 21, 10, 10, p=0.5, q=2, sparse=True))


def metapath2vec(_: Path) -> list[Epoch]:
    edges = {("a", "to", "b"): events()[:2], ("b", "to", "a"): events()[:2].flip(0)}
    return walking(gnn.MetaPath2Vec(edges, 128, list(edges), 20, 10, 10, sparse=True))


def dgi(data: Path) -> list[Epoch]:
    graph = cora(data)
    encoder = gnn.Sequential("x, e", [(gnn.GCNConv(1433, 512, cached=True), "x, e -> x"), nn.PReLU(512)])
    model = gnn.DeepGraphInfomax(
        512, encoder, lambda z, *_: z.mean(0).sigmoid(), lambda x, e: (x[torch.randperm(len(x))], e)
    )
    return [training(model, lambda: [graph], lambda g: model.loss(*model(g.x, g.edge_index)))]


class Encoder(nn.Module):
    def __init__(self, layers: int, outputs: int) -> None:
        super().__init__()
        self.first = gnn.GCNConv(1433, 32, cached=True) if layers > 1 else None
        self.last = nn.ModuleList(
            gnn.GCNConv(32 if self.first else 1433, 16, cached=True) for _ in range(outputs)
        )

    def forward(self, x: Tensor, edges: Tensor) -> Any:
        x = self.first(x, edges).relu() if self.first else x
        outputs = tuple(conv(x, edges) for conv in self.last)
        return outputs if len(outputs) > 1 else outputs[0]


def autoencoder(kind: Any, layers: int, data: Path) -> list[Epoch]:
    graph, varies, fools = cora(data), kind in (gnn.VGAE, gnn.ARGVA), kind in (gnn.ARGA, gnn.ARGVA)
    model = kind(Encoder(layers, 1 + varies), *[gnn.MLP([16, 64, 64, 1], norm=None)] * fools)

    def loss(graph: Data) -> Tensor:
        z = model.encode(graph.x, graph.edge_index)
        total = model.recon_loss(z, graph.edge_index) + (model.kl_loss() / len(z) if varies else 0)
        return total + (model.reg_loss(z) + model.discriminator_loss(z) if fools else 0)

    return [training(model, lambda: [graph], loss)]


def rect(data: Path) -> list[Epoch]:
    graph, model = cora(data), gnn.RECT_L(200, 200)
    x = torch.pca_lowrank(graph.x, 200)[0]
    wanted = model.get_semantic_labels(x, graph.y, graph.train_mask)
    return [
        training(model, lambda: [graph], lambda g: F.mse_loss(model(x, g.edge_index)[g.train_mask], wanted))
    ]


def signed(_: Path) -> list[Epoch]:
    signs = [events()[:2, mask] for mask in (events()[2] > 0, events()[2] == 0)]
    signs = [torch.cat([edges, edges.flip(0)], 1) for edges in signs]
    model, x = gnn.SignedGCN(64, 64, num_layers=2), torch.randn(NODES, 64)
    return [training(model, lambda: [x], lambda x: model.loss(model(x, *signs), *signs))]


def seal(data: Path) -> list[Epoch]:
    """Its subgraphs are cut beforehand and not timed, where ours are cut in each epoch."""

    def enclosing(pair: list[int]) -> Data:
        nodes, edges, ends, _ = k_hop_subgraph(pair, 2, known, relabel_nodes=True, num_nodes=2708)
        edges = edges[:, ~torch.isin(edges, ends).all(0)]
        reach = shortest_path(
            to_scipy_sparse_matrix(edges, num_nodes=len(nodes)).tocsr(), indices=ends.tolist()
        )
        return Data(F.one_hot(torch.tensor(reach.sum(0)).clamp(max=63).long(), 64).float(), edges)

    edges = cora(data).edge_index
    links = edges[:, edges[0] < edges[1]]
    links = links[:, torch.randperm(links.size(1))[: int(TRAINED * links.size(1))]]
    known = torch.cat([links, links.flip(0)], 1)
    pairs = torch.cat([links, negative_sampling(known, 2708, links.size(1))], 1).t().tolist()
    loader = DataLoader([enclosing(pair) for pair in pairs], 64, shuffle=True)
    convs = nn.ModuleList(gnn.GCNConv(*widths) for widths in [(64, 32), (32, 32), (32, 32), (32, 1)])
    along = [
        nn.Conv1d(1, 16, 97, 97),
        nn.ReLU(),
        nn.MaxPool1d(2),
        nn.Conv1d(16, 32, 5),
        nn.ReLU(),
        nn.Flatten(),
    ]
    head, pool = (
        nn.Sequential(*along, gnn.MLP([352, 128, 1], dropout=0.5, norm=None)),
        gnn.SortAggregation(30),
    )

    def loss(batch: Data) -> Tensor:
        states = [batch.x]
        for conv in convs:
            states.append(conv(states[-1], batch.edge_index).tanh())
        return F.softplus(head(pool(torch.cat(states[1:], 1), batch.batch).unsqueeze(1))).mean()

    return [training(nn.ModuleList([convs, head]), lambda: loader, loss)]


def factorisation(data: Path) -> list[Epoch]:
    """Our loss on PyTorch's table, since PyG has no such model."""
    links = cora(data).edge_index.t()

    def variant(sparse: bool) -> Epoch:
        table = nn.Embedding(2708, 64, sparse=sparse)

        def loss(batch: Tensor) -> Tensor:
            starts, ends, rivals = table(batch[:, 0]), table(batch[:, 1]), table(torch.randint(2708, [256]))
            scores = torch.cat([(starts * ends).sum(1, keepdim=True), starts @ rivals.t()], 1)
            lengths = (starts.abs().pow(3) + ends.abs().pow(3)).sum(1).mean()
            return F.cross_entropy(scores, torch.zeros(len(batch), dtype=torch.long)) + 0.05 * lengths

        return training(table, lambda: links[torch.randperm(len(links))].split(1024), loss, sparse)

    return [variant(False), variant(True)]


def wn18rr(data: Path) -> tuple[Tensor, Tensor, Tensor]:
    with tarfile.open(data / "kg/WN18RR/WN18RR.tar.gz") as archive:
        file = archive.extractfile("train.txt")
        assert file is not None
        names = np.array(file.read().split()).reshape(-1, 3)
    heads, tails = torch.tensor(np.unique(names[:, ::2], return_inverse=True)[1].reshape(-1, 2)).t()
    return heads, torch.tensor(np.unique(names[:, 1], return_inverse=True)[1]), tails


def facts(kind: Any, width: int, data: Path) -> list[Epoch]:
    """With dense and with sparse updates. It corrupts one end of a fact, where ours asks for both."""
    heads, relations, tails = wn18rr(data)

    def variant(sparse: bool) -> Epoch:
        model = kind(40_943, 11, width, sparse=sparse)
        loader = model.loader(heads, relations, tails, batch_size=1000, shuffle=True)
        return training(model, lambda: loader, lambda batch: model.loss(*batch), sparse)

    return [variant(False), variant(True)]


def relational(data: Path) -> list[Epoch]:
    """PyG's example of links by R-GCN, on each batch's two hops, since all facts take far longer."""
    heads, relations, tails = wn18rr(data)
    edges = torch.stack([torch.cat([heads, tails]), torch.cat([tails, heads])])
    kinds = torch.cat([relations, relations + 11])
    entities, decoder = nn.Embedding(40_943, 100), nn.Embedding(11, 100)
    convs = nn.ModuleList(gnn.RGCNConv(100, 100, 22, num_bases=2) for _ in range(2))

    def loss(batch: Tensor) -> Tensor:
        wanted = torch.cat([heads[batch], tails[batch], torch.randint(40_943, batch.shape)])
        nodes, around, places, kept = k_hop_subgraph(wanted, 2, edges, True, 40_943)
        x = convs[1](convs[0](entities(nodes), around, kinds[kept]).relu(), around, kinds[kept])
        starts, ends, others = x[places].chunk(3)
        yes, no = ((starts * decoder(relations[batch]) * own).sum(1) for own in (ends, others))
        return F.softplus(-yes).mean() + F.softplus(no).mean()

    model = nn.ModuleList([entities, decoder, convs])
    return [training(model, lambda: torch.randperm(len(heads)).split(1000), loss)]


def re_net(_: Path) -> list[Epoch]:
    """Its histories are gathered beforehand and not timed."""
    model, gather = gnn.RENet(NODES, RELATIONS, 64, seq_len=10, dropout=0.2), gnn.RENet.pre_transform(10)
    rows = events()[:, : int(TRAINED * EVENTS)].t().tolist()
    items = [gather(Data(sub=a, obj=b, rel=kind, t=time, num_nodes=1)) for a, b, kind, time in rows]
    loader = DataLoader(items, 256, shuffle=True, follow_batch=["h_sub", "h_obj"])

    def loss(batch: Data) -> Tensor:
        tails, heads = model(batch)
        return F.nll_loss(tails, batch.obj) + F.nll_loss(heads, batch.sub)

    return [training(model, lambda: loader, loss)]


def temporal(_: Path) -> list[Epoch]:
    sources, destinations, _kinds, times = events()[:, : int(TRAINED * EVENTS)]
    stream = TemporalData(sources, destinations, times, torch.ones(len(times), 1))
    memory = gnn.TGNMemory(NODES, 1, 64, 16, tgn.IdentityMessage(1, 64, 16), tgn.LastAggregator())
    conv, head = (
        gnn.TransformerConv(64, 32, heads=2, dropout=0.1, edge_dim=17),
        gnn.MLP([128, 64, 1], norm=None),
    )
    recent, place = tgn.LastNeighborLoader(NODES, size=10), torch.empty(NODES, dtype=torch.long)

    def batches() -> Iterator[TemporalData]:
        memory.reset_state()
        recent.reset_state()
        for start in range(0, len(times), 200):
            memory.detach()
            yield stream[start : start + 200]

    def loss(batch: TemporalData) -> Tensor:
        others = torch.randint(NODES, batch.dst.shape)
        nodes, edges, past = recent(torch.cat([batch.src, batch.dst, others]).unique())
        place[nodes] = torch.arange(len(nodes))
        x, updated = memory(nodes)
        waits = memory.time_enc((updated[edges[0]] - stream.t[past]).float())
        z = conv(x, edges, torch.cat([waits, stream.msg[past]], 1))
        yes, no = (head(torch.cat([z[place[batch.src]], z[place[ends]]], 1)) for ends in (batch.dst, others))
        memory.update_state(batch.src, batch.dst, batch.t, batch.msg)
        recent.insert(batch.src, batch.dst)
        return F.softplus(-yes).mean() + F.softplus(no).mean()

    return [training(nn.ModuleList([memory, conv, head]), batches, loss)]


def of_atoms(model: nn.Module) -> list[Epoch]:
    items = [Data(z=torch.full([ATOMS], 6), pos=points) for points in molecules()[: int(TRAINED * MOLECULES)]]
    loader = DataLoader(items, 32, shuffle=True)
    return [training(model, lambda: loader, lambda b: (model(b.z, b.pos, b.batch) - 1).abs().mean())]


MODELS: dict[str, Callable[[Path], list[Epoch]]] = {
    "node2vec": node2vec,
    "metapath2vec": metapath2vec,
    "dgi": dgi,
    "gae": functools.partial(autoencoder, gnn.GAE, 2),
    "vgae": functools.partial(autoencoder, gnn.VGAE, 2),
    "arga": functools.partial(autoencoder, gnn.ARGA, 2),
    "argva": functools.partial(autoencoder, gnn.ARGVA, 2),
    "linear-gae": functools.partial(autoencoder, gnn.GAE, 1),
    "rect": rect,
    "signed-network": signed,
    "mf": factorisation,
    "seal": seal,
    "transe": functools.partial(facts, gnn.TransE, 200),
    "distmult": functools.partial(facts, gnn.DistMult, 200),
    "complex": functools.partial(facts, gnn.ComplEx, 100),
    "rotate": functools.partial(facts, gnn.RotatE, 100),
    "rgcn-distmult": relational,
    "re-net": re_net,
    "tgn": temporal,
    "schnet": lambda _: of_atoms(gnn.SchNet()),
    "dimenet": lambda _: of_atoms(gnn.DimeNet(128, 1, 2, 8, 7, 6)),
}
