"""A call's tables and arrays, as files in a folder."""

import functools
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from . import _keywords, _tables
from ._given import Given
from ._tables import Columns, Frame

# A saved model has settled how its data is read.
_ASKING = ("predict", "recommend", "explain")
_ENDS = ("source", "destination")
SIDES = {"left": "source", "right": "destination"}


def is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


class Stage:
    def __init__(self, command: str, options: dict[str, Any], folder: Path) -> None:
        self.command, self.options, self.folder = command, options, folder
        self.is_asking = command in _ASKING or "from_" in options
        # What each file in the folder stands for.
        self.arguments: dict[str, str] = {}
        self.library: str | None = None
        self.given = Given()

    def file(self, argument: str, ending: str) -> Path:
        """A new file, whose name tells the readers nothing."""
        path = self.folder / str(len(self.arguments)) / f"{argument}{ending}"
        path.parent.mkdir()
        self.arguments[str(path)] = argument
        return path

    def _imply(self, implied: Mapping[str, Any]) -> None:
        """Keywords that the data implies. The caller's own win."""
        options = self.options
        for name, value in implied.items():
            is_overruled = (name == "directed" and options.get("undirected")) or (
                name == "split_column" and (options.get("split", "public") != "public" or "folds" in options)
            )
            if name == "split_column" and is_overruled:
                options["ignore"] = [*_keywords.as_list(options.get("ignore")), value]
            elif name == "column":
                options[name] = _keywords.as_list(value) + _keywords.as_list(options.get(name))
            elif not is_overruled:
                options.setdefault(name, value)

    def _table(self, argument: str, table: Any, is_main: bool = False) -> str:
        if is_path(table):
            return os.fsdecode(table)
        table = table.collect() if _tables.is_a(table, "polars", "LazyFrame") else table
        path, has_header = self.file(argument, ".csv"), True
        if library := _tables.library_of(table):
            needs_ids = argument.endswith("nodes") and "id" not in self.options
            frame, self.library = Frame(argument, table, needs_ids), self.library or library
            texts, table = frame.texts, frame.frame
            has_header = frame.has_header() or not (is_main or argument.endswith("pairs"))
            frame.write(path, has_header)
            if not self.is_asking and self.command != "match":
                # The first two columns of edges are their ends, unless others are named.
                self._declare(frame.categories(2 if is_main and "smiles" not in map(str.lower, texts) else 0))
        else:
            texts = table = _columns(argument, table)
            _tables.write_columns(argument, texts, path)
        self.given.note(texts)
        if is_main:
            self.options.setdefault("header", has_header)
            self._note_ends(argument, table)
        return str(path)

    def _note_ends(self, argument: str, table: Any) -> None:
        """The two sides of a matching, and users and items, may have the same ids in different types."""
        names = list(getattr(table, "columns", table))
        ends = {role: self.options.get(role, name) for role, name in zip(_ENDS, names, strict=False)}
        ends = {role: name for role, name in ends.items() if name in names}
        of_role = {role: [name] for role, name in ends.items()}
        if argument in SIDES:
            of_role = {SIDES[argument]: list(ends.values())}
        for role, own in of_role.items() if not self.given.pools.get("") else ():
            self.given.pools.setdefault(role, functools.partial(_cells, table, own))

    def _declare(self, categories: list[str]) -> None:
        roles = ("target", "id", "source", "destination", "graph_id", "split_column", "ignore")
        named = {role: _keywords.as_list(self.options.get(role)) for role in roles}
        if named["target"] and all(target in categories for target in named["target"]):
            self._imply({"target_kind": "classes"})
        others = [name for name in categories if not any(name in own for own in named.values())]
        self._imply({"column": dict.fromkeys(others, "category")})

    def _features(self, features: Any) -> str:
        import numpy

        from . import _graphs

        if _graphs.is_sparse(features):
            from scipy.sparse import save_npz

            path = self.file("node_features", ".npz")
            save_npz(path, features.tocsr(), compressed=False)
            return str(path)
        if _tables.library_of(features) or isinstance(features, Mapping):
            raise TypeError(
                "node_features must be a path, an array or a sparse matrix; a table goes in nodes"
            )
        matrix, path = _graphs.array("node_features", features), self.file("node_features", ".npy")
        if matrix.dtype.kind not in "biuf" or numpy.ma.is_masked(matrix):
            raise TypeError(f"node_features must hold numbers without gaps, not {matrix.dtype}")
        numpy.save(path, numpy.ascontiguousarray(matrix[:, None] if matrix.ndim == 1 else matrix))
        return str(path)

    def _reworded(self, message: str) -> str:
        for path, argument in self.arguments.items():
            message = message.replace(path, argument)
        return _keywords.in_keywords(message)


def _cells(table: Any, names: list[Any]) -> list[Any]:
    return [cell for name in names for cell in table[name]]


def _columns(argument: str, table: Any) -> Columns:
    if isinstance(table, Mapping):
        return {
            str(name): cells.tolist() if hasattr(cells, "tolist") else _listed(argument, cells)
            for name, cells in table.items()
        }
    if argument not in ("pairs", "test_pairs"):
        raise TypeError(
            f"{argument} must be a path, a frame or a dict of columns, not {type(table).__name__}"
        )
    from . import _graphs

    is_list = isinstance(table, list | tuple)
    rows: Any = list(table) if is_list else _graphs.array(argument, table)
    if not is_list and (rows.ndim != 2 or rows.shape == (2, 2)):
        raise ValueError(f"{argument}: an array of {list(rows.shape)} is unclear; give a list of pairs")
    rows = rows if is_list else (rows.T if len(rows) == 2 else rows).tolist()
    if any(isinstance(row, str) or not hasattr(row, "__len__") or len(row) != 2 for row in rows):
        raise ValueError(f"{argument} must hold pairs of ids")
    return {"source": [row[0] for row in rows], "destination": [row[1] for row in rows]}


def _listed(argument: str, cells: Any) -> list[Any]:
    if isinstance(cells, str) or not hasattr(cells, "__len__") or isinstance(cells, Mapping):
        raise TypeError(f"{argument}: a dict must hold a list for each column, not a {type(cells).__name__}")
    return list(cells)
