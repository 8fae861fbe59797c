"""The commands as functions, and the model that `train` gives."""

from __future__ import annotations

import html
import inspect
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from . import _keywords, _native, _tables
from ._call import Call, call
from ._given import classes
from ._job import Error
from ._stage import is_path

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from . import _options

FilePath: TypeAlias = str | os.PathLike[str]
Function = TypeVar("Function", bound=Callable[..., Any])


def _with_keywords(function: Function) -> Function:
    function.__doc__ = f"{inspect.getdoc(function)}\n\n{_keywords.documented(function.__name__)}"
    return function


class Model:
    """A model with its preprocessing, from `train` or `load`.

    After `train` it prints as its scores, and `model["test"]` or any other key of `hyphal train --json` gives
    one.
    """

    __module__ = "hyphal"

    def __init__(self) -> None:
        raise TypeError("a Model comes from hyphal.train or hyphal.load")

    _file: bytes
    _results: dict[str, Any]
    _summary: str
    _page: str | None = None
    _numerals: dict[float, str]

    @classmethod
    def _of(cls, path: FilePath, results: dict[str, Any], summary: str) -> Model:
        model = object.__new__(cls)
        # The file may be written over later.
        model._file, model._results, model._summary = Path(path).read_bytes(), results, summary
        model._numerals = {}
        return model

    @property
    def results(self) -> dict[str, Any]:
        """All that `hyphal train --json` prints. It is empty after `load`."""
        return self._results

    def __getitem__(self, key: str) -> Any:
        return self._results[key]

    def save(self, path: FilePath) -> None:
        """Writes the file that `hyphal train --out` would, whole or not at all."""
        with tempfile.TemporaryDirectory(dir=Path(path).parent, prefix=".hyphal-") as folder:
            whole = Path(folder, "model")
            with whole.open("wb") as file:
                file.write(self._file)
                file.flush()
                os.fsync(file.fileno())
            whole.replace(path)

    def predict(self, data: Any, **options: Unpack[_options.Predict]) -> Any:
        """As `hyphal.predict`."""
        return predict(self, data, **options)

    def recommend(self, data: Any, **options: Unpack[_options.Recommend]) -> Any:
        """As `hyphal.recommend`."""
        return recommend(self, data, **options)

    def explain(self, data: Any, *, details: bool = False, **options: Unpack[_options.Explain]) -> Any:
        """As `hyphal.explain`."""
        return explain(self, data, details=details, **options)

    def embed(self, data: Any, **options: Unpack[_options.Embed]) -> Any:
        """As `hyphal.embed` with `from_`."""
        options["from_"] = self
        return embed(data, **options)

    def __repr__(self) -> str:
        return self._summary

    def _repr_html_(self) -> str:
        if self._page is None:
            return f"<pre>{html.escape(self._summary)}</pre>"
        style = "width:100%;height:48em;border:0"
        return f'<iframe sandbox style="{style}" srcdoc="{html.escape(self._page)}"></iframe>'


def _staged(job: Call, argument: str, model: Any) -> str:
    if not is_path(model) and not isinstance(model, Model):
        raise TypeError(f"{argument} must be a Model or the path of one, not {type(model).__name__}")
    path = model if is_path(model) else job.file(argument, ".model")
    if isinstance(model, Model):
        path.write_bytes(model._file)
    job.is_of_many = _native.is_of_many(path)
    return os.fsdecode(path)


@_with_keywords
def info(data: Any, **options: Unpack[_options.Info]) -> dict[str, Any]:
    """Says what is in the data, how it was read, and what looks wrong. It takes what `train` does."""
    with call("info", options) as job:
        return dict(job.run(job.data("data", data)).value)


@_with_keywords
def train(data: Any, **options: Unpack[_options.Train]) -> Model:
    """Trains a model, and scores it beside baselines.

    `data` is a path or a dataset's name; a frame or a dict of columns, of edges or with SMILES; an array of
    edges; an adjacency matrix; a NetworkX graph; or PyG's `Data`, or a list of them. Any keyword that names a
    table takes a frame too. Where nodes are numbered from 0, `node_features` and `target` take arrays. With
    `report=True`, the model shows as its report in a notebook.
    """
    with call("train", options) as job:
        given = job.options
        if given.get("resume") and "out" not in given:
            raise ValueError("resume needs out, beside which the progress was kept")
        given.setdefault("out", job.file("out", ".model"))
        if isinstance(given.get("report"), bool):
            given["report"] = job.file("report", ".html") if given["report"] else None
        if "init" in given:
            given["init"] = _staged(job, "init", given["init"])
        outcome = job.run(job.data("data", data))
        model = Model._of(given["out"], outcome.value, outcome.summary)
        model._page = Path(given["report"]).read_text(encoding="utf-8") if given.get("report") else None
        model._numerals = job.numerals
        return model


def load(path: FilePath) -> Model:
    """Opens a file from `Model.save` or `hyphal train --out`. A damaged or newer one is refused."""
    if not is_path(path):
        raise TypeError(f"path must be a path, not {type(path).__name__}")
    try:
        _native.check_model(path)
    except ValueError as cause:
        raise Error(str(cause)) from None
    return Model._of(path, {}, f"hyphal.load({os.fsdecode(path)!r})")


@_with_keywords
def predict(model: Model | FilePath, data: Any, **options: Unpack[_options.Predict]) -> Any:
    """A frame with the ids and a `prediction` for each node, edge, graph or pair, in the input's order."""
    with call("predict", options) as job:
        columns = job.given.columns(
            job.run(_staged(job, "model", model), job.data("data", data)).value, ("prediction",)
        )
        names = [name.removeprefix("probability_") for name in columns if name.startswith("probability_")]
        if names and "prediction" in columns:
            value_of = classes(names, getattr(model, "_numerals", {}))
            columns["prediction"] = [value_of.get(name, name) for name in columns["prediction"]]
        return _tables.table(columns, job.library)


_LINKS = ("source", "destination", "score")


@_with_keywords
def recommend(model: Model | FilePath, data: Any, **options: Unpack[_options.Recommend]) -> Any:
    """A frame of the likeliest missing links of each node: `source`, `destination` and `score`."""
    with call("recommend", options) as job:
        rows = job.run(_staged(job, "model", model), job.data("data", data)).value
        return _tables.table(job.given.columns(rows, _LINKS), job.library)


@_with_keywords
def explain(
    model: Model | FilePath, data: Any, *, details: bool = False, **options: Unpack[_options.Explain]
) -> Any:
    """A frame of the edges behind one prediction: `source`, `destination`, `importance` and `effect`.

    With `details`, a dict with that frame as `edges`, and `features`, `fidelity` and the other keys of
    `--json`.
    """
    with call("explain", options) as job:
        found = job.run(_staged(job, "model", model), job.data("data", data)).value
        usual = ("source", "destination", "importance", "effect")
        edges = _tables.table(job.given.columns(found["edges"], usual), job.library)
        return found | {"edges": edges} if details else edges


@_with_keywords
def embed(data: Any, **options: Unpack[_options.Embed]) -> Any:
    """A vector for each node or graph, without labels.

    Where nodes are numbered from 0, it is an array whose row N is of node N. Otherwise it is a frame of the
    ids, and then `v0`, `v1` and so on.
    """
    import numpy

    with call("embed", options) as job:
        given = job.options
        if "from_" in given:
            given["from_"] = _staged(job, "from_", given["from_"])
        out = given.setdefault("out", job.file("out", ".npy"))
        found = job.run(job.data("data", data)).value
        ids = job.given.columns(found["ids"])
        rows = found.get("vectors")
        vectors = numpy.array([row["vector"] for row in rows], numpy.float32) if rows else numpy.load(out)
        numbers = next(iter(ids.values()))
        if job.is_numbered and len(ids) == 1 and set(numbers) == set(range(len(vectors))):
            return vectors[numpy.argsort(numbers)]
        return _tables.table(ids | {f"v{at}": column for at, column in enumerate(vectors.T)}, job.library)


@_with_keywords
def match(left: Any, right: Any, **options: Unpack[_options.Match]) -> Any:
    """A frame of which node of `left` is which of `right`: `source`, `destination` and `score`.

    A side is what `train` takes for one graph, or an array of points with two or three columns.
    """
    with call("match", options) as job:
        sides = job.side("left", left), job.side("right", right)
        # Only one of the sides may have brought a table of its nodes.
        for own, other in (("left_nodes", "right_nodes"), ("right_nodes", "left_nodes")):
            if other not in job.options and own not in options:
                job.options.pop(own, None)
        return _tables.table(job.given.columns(job.run(*sides).value, _LINKS), job.library)
