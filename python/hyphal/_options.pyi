# Written by tools/python_options.py.
from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any, TypedDict

class Info(TypedDict, total=False):
    wl: bool | None
    target: Any
    target_kind: str | float | None
    relation: str | float | None
    split_column: str | float | None
    time: str | float | None
    features: str | float | Iterable[str | float] | None
    edge_features: str | float | Iterable[str | float] | None
    structure: str | float | None
    atom_features: str | float | None
    superpixels: int | None
    copies: int | None
    nodes: Any
    node_features: Any
    source: str | float | None
    destination: str | float | None
    weight: str | float | None
    id: str | float | Iterable[str | float] | None
    directed: bool | None
    undirected: bool | None
    bipartite: bool | None
    graph_id: str | float | None
    graphs: Any
    header: bool | None
    smiles: str | float | None
    column: str | Iterable[str] | Mapping[str, Any] | None
    ignore: str | float | Iterable[str | float] | None
    seed: int | None
    threads: int | None
    device: str | float | None
    precision: str | float | None

class Train(TypedDict, total=False):
    config: str | PathLike[str] | None
    target: Any
    target_kind: str | float | None
    relation: str | float | None
    split_column: str | float | None
    time: str | float | None
    features: str | float | Iterable[str | float] | None
    edge_features: str | float | Iterable[str | float] | None
    structure: str | float | None
    atom_features: str | float | None
    superpixels: int | None
    copies: int | None
    nodes: Any
    node_features: Any
    source: str | float | None
    destination: str | float | None
    weight: str | float | None
    id: str | float | Iterable[str | float] | None
    directed: bool | None
    undirected: bool | None
    bipartite: bool | None
    graph_id: str | float | None
    graphs: Any
    header: bool | None
    smiles: str | float | None
    column: str | Iterable[str] | Mapping[str, Any] | None
    ignore: str | float | Iterable[str | float] | None
    task: str | float | None
    model: str | float | None
    budget: str | float | None
    layers: int | None
    hidden: int | None
    heads: int | None
    output_heads: int | None
    activation: str | float | None
    dropout: float | None
    input_dropout: float | None
    norm: str | float | None
    pool: str | float | None
    frame: str | float | None
    head_layers: int | None
    jump: str | float | None
    virtual_node: bool | None
    drop_edge: float | None
    gini: float | None
    option: str | Iterable[str] | Mapping[str, Any] | None
    no_overlap: bool | None
    correct_and_smooth: bool | None
    transform: str | float | Iterable[str | float] | None
    raw_features: bool | None
    optimizer: str | float | None
    lr: float | None
    schedule: str | float | None
    weight_decay: float | None
    clip: float | None
    class_weights: str | float | None
    epochs: int | None
    time_limit: str | float | None
    batch_size: int | None
    scale: str | float | None
    memory: str | float | None
    parts: int | None
    partition: str | float | None
    clusters: int | None
    fanout: int | Iterable[int] | None
    draw: str | float | None
    layer_size: int | None
    saint: str | float | None
    refresh: int | None
    lipschitz: float | None
    gradient_histories: bool | None
    scratch: str | PathLike[str] | None
    metric: str | float | None
    watch: str | float | None
    patience: int | None
    eval_every: int | None
    runs: int | None
    folds: int | None
    split: str | float | None
    no_baselines: bool | None
    out: str | PathLike[str] | None
    resume: bool | None
    init: Any
    report: str | PathLike[str] | bool | None
    seed: int | None
    threads: int | None
    device: str | float | None
    precision: str | float | None

class Predict(TypedDict, total=False):
    pairs: Any
    memory: str | float | None
    scratch: str | PathLike[str] | None
    out: str | PathLike[str] | None
    nodes: Any
    node_features: Any
    source: str | float | None
    destination: str | float | None
    weight: str | float | None
    id: str | float | Iterable[str | float] | None
    directed: bool | None
    undirected: bool | None
    bipartite: bool | None
    graph_id: str | float | None
    graphs: Any
    header: bool | None
    smiles: str | float | None
    column: str | Iterable[str] | Mapping[str, Any] | None
    ignore: str | float | Iterable[str | float] | None
    seed: int | None
    threads: int | None
    device: str | float | None
    precision: str | float | None

class Recommend(TypedDict, total=False):
    top: int | None
    node: Any
    relation: str | float | Iterable[str | float] | None
    out: str | PathLike[str] | None
    nodes: Any
    node_features: Any
    source: str | float | None
    destination: str | float | None
    weight: str | float | None
    id: str | float | Iterable[str | float] | None
    directed: bool | None
    undirected: bool | None
    bipartite: bool | None
    graph_id: str | float | None
    graphs: Any
    header: bool | None
    smiles: str | float | None
    column: str | Iterable[str] | Mapping[str, Any] | None
    ignore: str | float | Iterable[str | float] | None
    seed: int | None
    threads: int | None
    device: str | float | None
    precision: str | float | None

class Explain(TypedDict, total=False):
    node: Any
    pair: Any
    edge: int | None
    graph: Any
    method: str | float | None
    output: str | float | None
    top: int | None
    picture: str | PathLike[str] | None
    out: str | PathLike[str] | None
    nodes: Any
    node_features: Any
    source: str | float | None
    destination: str | float | None
    weight: str | float | None
    id: str | float | Iterable[str | float] | None
    directed: bool | None
    undirected: bool | None
    bipartite: bool | None
    graph_id: str | float | None
    graphs: Any
    header: bool | None
    smiles: str | float | None
    column: str | Iterable[str] | Mapping[str, Any] | None
    ignore: str | float | Iterable[str | float] | None
    seed: int | None
    threads: int | None
    device: str | float | None
    precision: str | float | None

class Embed(TypedDict, total=False):
    target: Any
    target_kind: str | float | None
    relation: str | float | None
    split_column: str | float | None
    time: str | float | None
    features: str | float | Iterable[str | float] | None
    edge_features: str | float | Iterable[str | float] | None
    structure: str | float | None
    atom_features: str | float | None
    superpixels: int | None
    copies: int | None
    nodes: Any
    node_features: Any
    source: str | float | None
    destination: str | float | None
    weight: str | float | None
    id: str | float | Iterable[str | float] | None
    directed: bool | None
    undirected: bool | None
    bipartite: bool | None
    graph_id: str | float | None
    graphs: Any
    header: bool | None
    smiles: str | float | None
    column: str | Iterable[str] | Mapping[str, Any] | None
    ignore: str | float | Iterable[str | float] | None
    out: str | PathLike[str] | None
    save: str | PathLike[str] | None
    from_: Any
    no_probe: bool | None
    task: str | float | None
    model: str | float | None
    budget: str | float | None
    layers: int | None
    hidden: int | None
    heads: int | None
    output_heads: int | None
    activation: str | float | None
    dropout: float | None
    input_dropout: float | None
    norm: str | float | None
    pool: str | float | None
    frame: str | float | None
    head_layers: int | None
    jump: str | float | None
    virtual_node: bool | None
    drop_edge: float | None
    gini: float | None
    option: str | Iterable[str] | Mapping[str, Any] | None
    no_overlap: bool | None
    correct_and_smooth: bool | None
    transform: str | float | Iterable[str | float] | None
    raw_features: bool | None
    optimizer: str | float | None
    lr: float | None
    schedule: str | float | None
    weight_decay: float | None
    clip: float | None
    class_weights: str | float | None
    epochs: int | None
    time_limit: str | float | None
    batch_size: int | None
    scale: str | float | None
    memory: str | float | None
    parts: int | None
    partition: str | float | None
    clusters: int | None
    fanout: int | Iterable[int] | None
    draw: str | float | None
    layer_size: int | None
    saint: str | float | None
    refresh: int | None
    lipschitz: float | None
    gradient_histories: bool | None
    scratch: str | PathLike[str] | None
    metric: str | float | None
    watch: str | float | None
    patience: int | None
    eval_every: int | None
    runs: int | None
    folds: int | None
    split: str | float | None
    no_baselines: bool | None
    seed: int | None
    threads: int | None
    device: str | float | None
    precision: str | float | None

class Match(TypedDict, total=False):
    pairs: Any
    test_pairs: Any
    top: int | None
    out: str | PathLike[str] | None
    contents: str | float | None
    left_nodes: Any
    right_nodes: Any
    source: str | float | None
    destination: str | float | None
    weight: str | float | None
    id: str | float | None
    ignore: str | float | Iterable[str | float] | None
    directed: bool | None
    undirected: bool | None
    header: bool | None
    runs: int | None
    metric: int | None
    steps: int | None
    candidates: int | None
    colours: int | None
    normalization: str | float | None
    rounds: int | None
    restarts: int | None
    examples: int | None
    noise: float | None
    seed: int | None
    threads: int | None
    device: str | float | None
    precision: str | float | None
