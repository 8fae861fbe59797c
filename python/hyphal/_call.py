"""One call of a command: what its data stands for, the keywords that follow from that, and the run."""

import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _job, _keywords, _native, _tables
from ._stage import SIDES, Stage, is_path

if TYPE_CHECKING:
    from ._graphs import Graph

_TABLES = ("nodes", "graphs", "pairs", "test_pairs", "left_nodes", "right_nodes")


@contextmanager
def call(command: str, options: Mapping[str, Any]) -> Iterator["Call"]:
    _keywords.check(command, options)
    with tempfile.TemporaryDirectory(prefix="hyphal-") as folder:
        yield Call(
            command, {name: value for name, value in options.items() if value is not None}, Path(folder)
        )


class Call(Stage):
    def __init__(self, command: str, options: dict[str, Any], folder: Path) -> None:
        super().__init__(command, options, folder)
        # The classes that are numbers, and were given as text.
        self.numerals: dict[float, str] = {}
        # Whether a saved model was trained on many graphs.
        self.is_of_many = False
        self.is_numbered = False

    def data(self, argument: str, data: Any) -> str:
        """Stages DATA, and fills in the keywords that it implies."""
        if is_path(data):
            return os.fsdecode(data)
        data = data.collect() if _tables.is_a(data, "polars", "LazyFrame") else data
        if _tables.library_of(data) or isinstance(data, Mapping):
            return self._table(argument, data, is_main=True)
        if _is_texts(data):
            return self._table(argument, {self.options.get("smiles", "smiles"): list(data)}, is_main=True)
        return self._graph(argument, self._graph_of(argument, data))

    def _graph_of(self, argument: str, data: Any) -> "Graph":
        from . import _graphs, _pyg

        learns = not self.is_asking and self.command != "match" and self.options.get("task") != "link"
        graph = _pyg.graph_of(argument, data, _pyg.Wanted(learns, "target" in self.options, self.is_of_many))
        return graph or _graphs.graph_of(argument, data, bool(self.options.get("bipartite")))

    def _graph(self, argument: str, graph: "Graph") -> str:
        from . import _graphs

        options, self.is_numbered = self.options, graph.is_numbered
        if graph.originals:
            self.given.pools[""] = graph.originals.copy
        if _graphs.is_array(options.get("nodes")) or _graphs.is_sparse(options.get("nodes")):
            if "node_features" in options:
                raise TypeError("nodes is an array of features, and so is node_features")
            options["node_features"] = options.pop("nodes")
        if graph.features is not None and "node_features" not in options:
            options["node_features"] = graph.features
        self._count_nodes(argument, graph)
        if _is_values(options.get("target")):
            graph.add_targets("target", options.pop("target"), graph.nodes)
        if graph.nodes:
            others = options.get("nodes", [])
            options["nodes"] = [graph.nodes, *(others if isinstance(others, list | tuple) else [others])]
            if len(options["nodes"]) == 1 or "id" in options:
                options["id"] = ["id", *_keywords.as_list(options.get("id"))]
        if graph.graphs:
            options.setdefault("graphs", graph.graphs)
        self._imply(graph.layout | {"source": "source", "destination": "destination"})
        if self.is_asking:
            # A model that was trained without them then refuses, instead of passing over them.
            self._imply(
                {name: graph.training[name] for name in ("directed", "weight") if graph.training.get(name)}
            )
            graph.edges.setdefault("weight", [1] * len(graph.edges["source"]))
        else:
            self._imply(graph.training)
        if graph.nodes and not graph.edges["source"]:
            # The readers need a row, and leave loops out.
            loop = dict.fromkeys(("source", "destination"), graph.nodes["id"][:1]) | {"graph": [0]}
            graph.edges = {name: loop.get(name, [1]) for name in graph.edges}
        return self._table(argument, graph.edges, is_main=True)

    def _count_nodes(self, argument: str, graph: "Graph") -> None:
        """An array's rows stand for nodes, so they must be as many."""
        for name in ("node_features", "target"):
            value = self.options.get(name)
            if value is None or is_path(value) or (name == "target" and not _is_values(value)):
                continue
            if not graph.is_numbered or graph.graphs:
                advice = "give a frame with ids as nodes"
                raise ValueError(f"{name}: an array needs one graph of the nodes 0, 1, 2 in order; {advice}")
            rows = value.shape[0] if getattr(value, "shape", ()) else len(_keywords.as_list(value))
            # A list of edges may leave out the last nodes.
            ends = [] if graph.nodes else graph.edges["source"] + graph.edges["destination"]
            count = len(graph.nodes.setdefault("id", list(range(max(rows, max(ends, default=0) + 1)))))
            if count != rows:
                raise ValueError(f"{name} has {rows} rows, and {argument} has {count} nodes")

    def side(self, argument: str, data: Any) -> str:
        """Stages one side of a matching."""
        if is_path(data) or _tables.library_of(data) or isinstance(data, Mapping):
            return self.data(argument, data)
        from . import _graphs

        if _graphs.is_array(data):
            points = _graphs.array(argument, data)
            are_points = self.options.get("contents") == "points" or (
                points.dtype.kind == "f" and (points % 1).any()
            )
            if points.ndim == 2 and points.shape[1] in (2, 3) and are_points:
                return self._table(argument, dict(zip("xyz", points.T.tolist(), strict=False)), is_main=True)
        graph = self._graph_of(argument, data)
        if graph.graphs:
            raise TypeError(f"{argument} must be one graph")
        if graph.features is not None:
            graph.add_columns(f"{argument}.x", graph.features, graph.nodes, "x")
        if graph.originals:
            self.given.pools[SIDES[argument]] = graph.originals.copy
        if graph.nodes:
            self.options.setdefault(f"{argument}_nodes", graph.nodes)
        self._imply({"directed": True} if graph.training.get("directed") else {})
        return self._table(argument, graph.edges, is_main=True)

    def _settle_target(self) -> None:
        """Text is classes, whatever it looks like, but for the words that a file has for a gap."""
        for target in map(str, _keywords.as_list(self.options.get("target"))):
            if gaps := sorted(filter(_native.is_blank, self.given.texts.get(target, set()) - {""})):
                _job.warn(f"target: {gaps[0]!r} is taken for no label; to have it as a class, rename it")
            may_be_classes = self.options.get("target_kind", "classes") == "classes"
            if may_be_classes and (numerals := self.given.numerals(target)):
                self.options["target_kind"], self.numerals = "classes", numerals

    def run(self, *positional: str) -> _job.Outcome:
        options = self.options
        if _is_values(options.get("target")):
            raise TypeError(
                "target must name columns: it can be an array only for arrays, matrices and graphs"
            )
        for name in [name for name in _TABLES if name in options]:
            is_several = name == "nodes" and isinstance(options[name], list | tuple)
            staged = [
                self._table(name, table) for table in (options[name] if is_several else [options[name]])
            ]
            options[name] = staged if name == "nodes" else staged[0]
        self._settle_target()
        if not is_path(options.get("node_features", "")):
            options["node_features"] = self._features(options["node_features"])
        return _job.run(
            [self.command, *_keywords.words(self.command, options), "--", *positional], self._reworded
        )


def _is_texts(data: Any) -> bool:
    is_series = _tables.is_a(data, "pandas", "Series") or _tables.is_a(data, "polars", "Series")
    is_row = isinstance(data, list | tuple) or (_tables.is_a(data, "numpy", "ndarray") and data.ndim == 1)
    return (is_series or is_row) and any(isinstance(cell, str) for cell in data)


def _is_values(target: Any) -> bool:
    """Whether `target` holds the nodes' labels. The names of columns don't repeat."""
    if isinstance(target, list | tuple) and all(isinstance(own, str) for own in target):
        return len(set(target)) < len(target)
    return not (target is None or isinstance(target, str | int) or _tables.is_a(target, "pandas", "Index"))
