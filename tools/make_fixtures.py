"""Writes the reference values of hyphal-nn's tests, as PyTorch and PyTorch Geometric compute them in f64.

usage: python tools/make_fixtures.py      (needs `pip install torch torch-geometric`)

Each case draws from a generator seeded by its name, so adding one leaves the other files as they are.
"""

import json
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
import torch_geometric.nn as gnn
from torch import Tensor, nn
from torch.optim import lr_scheduler

FOLDER = Path(__file__).resolve().parents[1] / "crates/hyphal-nn/tests/nn/fixtures"
IN, OUT, HIDDEN, OTHER = 4, 3, 4, 2  # OTHER is the width of a second input that need not match the first
CATEGORIES = [5, 3]
UNLABELLED = 2**32 - 1
Json = dict[str, Any]

# Two graphs, of five and three nodes: 0 has a loop, 1 > 2 is given twice, and 4 is isolated.
EDGES = [(1, 0), (0, 1), (0, 0), (1, 2), (3, 2), (1, 2), (2, 3), (0, 3), (5, 6), (7, 6), (6, 5), (6, 7)]
MEMBERS = [0, 5, 8]
# Five sources and four destinations, of which the first receives nothing.
BIPARTITE_EDGES = [(0, 1), (3, 1), (4, 1), (1, 2), (0, 3), (3, 3)]


def draw(*shape: int) -> Tensor:
    """Numbers that are short in a file."""
    return (torch.rand(shape) * 2 - 1).round(decimals=3)


def array(tensor: Tensor) -> Json:
    values = [float(f"{value:.11g}") for value in tensor.detach().flatten().tolist()]
    return {"shape": list(tensor.shape), "values": values, "categories": not tensor.is_floating_point()}


@dataclass
class Sample:
    """A layer's input."""

    nodes: Tensor
    destinations: Tensor | None = None
    edges: Tensor | None = None
    weights: Tensor | None = None

    @property
    def pairs(self) -> list[tuple[int, int]]:
        return EDGES if self.destinations is None else BIPARTITE_EDGES

    @property
    def batch(self) -> Tensor:
        return torch.repeat_interleave(torch.tensor(MEMBERS).diff())

    def features(self) -> dict[str, Tensor]:
        named = {"nodes": self.nodes, "destinations": self.destinations, "edges": self.edges}
        return {name: tensor for name, tensor in named.items() if tensor is not None}

    def arguments(self) -> list[Any]:
        """What a PyG convolution is called with."""
        x = self.nodes if self.destinations is None else (self.nodes, self.destinations)
        on_edges = [tensor for tensor in (self.edges, self.weights) if tensor is not None]
        return [x, torch.tensor(self.pairs).t(), *on_edges]

    def to_json(self) -> Json:
        return {
            "members": MEMBERS if self.destinations is None else [0, len(self.destinations)],
            "pairs": self.pairs,
            "weights": None if self.weights is None else self.weights.tolist(),
            "features": {name: array(tensor) for name, tensor in self.features().items()},
        }


def plain(edges: int | None = None) -> Sample:
    return Sample(draw(MEMBERS[-1], IN), edges=None if edges is None else draw(len(EDGES), edges))


def weighted() -> Sample:
    # Eighths are exact in the 32 bits that a graph keeps its weights in.
    return Sample(draw(MEMBERS[-1], IN), weights=torch.randint(1, 24, (len(EDGES),)) / 8)


def bipartite(width: int = IN, edges: bool = False) -> Sample:
    return Sample(draw(5, IN), draw(4, width), draw(len(BIPARTITE_EDGES), IN) if edges else None)


def categories(rows: int, counts: list[int]) -> Tensor:
    return torch.stack([torch.randint(count, (rows,)) for count in counts], dim=1)


def our_parameters(module: nn.Module, pick: Callable[[Tensor], Tensor]) -> Json:
    """Something of each parameter, under hyphal's name for it and in hyphal's layout."""
    result = {}
    for name, parameter in module.named_parameters():
        value = pick(parameter)
        if isinstance(module.get_submodule(name.rpartition(".")[0]), (nn.Linear, gnn.Linear)):
            value = value.t()
        elif value.dim() == 3:  # attention vectors, [1, heads, channels]
            value = value[0]
        result[name.replace("module.", "")] = array(value)
    return result


def gradient(tensor: Tensor) -> Tensor:
    assert tensor.grad is not None
    return tensor.grad


def trace(module: nn.Module, sample: Sample, run: Callable[[], Tensor], loss: Callable[..., Tensor]) -> Json:
    """A training pass from random parameters: the output, the loss and every gradient."""
    for parameter in module.parameters():
        parameter.data = draw(*parameter.shape)
    numbers = {name: x.requires_grad_() for name, x in sample.features().items() if x.is_floating_point()}
    output = run()
    value = loss(output)
    value.backward()
    return {
        "sample": sample.to_json(),
        "parameters": our_parameters(module, lambda parameter: parameter),
        "output": array(output),
        "loss": value.item(),
        "gradients": our_parameters(module, gradient) | {n: array(gradient(x)) for n, x in numbers.items()},
    }


def layer(module: nn.Module, sample: Sample, arguments: Callable[[Sample], Any] = Sample.arguments) -> Json:
    """The loss is the harness's: the outputs, weighted by the sines of 1, 2, 3 and so on."""

    def probe(output: Tensor) -> Tensor:
        return output.flatten() @ torch.arange(1.0, output.numel() + 1).sin()

    return trace(module, sample, lambda: module(*arguments(sample)), probe)


def dense(module: nn.Module) -> Json:
    return layer(module, plain(), lambda sample: [sample.nodes])


def readout(module: nn.Module) -> Json:
    return layer(module, plain(), lambda sample: [sample.nodes, sample.batch])


def mlp(*widths: int, norm: str | None = None) -> nn.Module:
    return gnn.MLP([IN, *widths], norm=norm)


class Tables(nn.ModuleList):
    """An embedding for each column, summed."""

    def __init__(self, counts: list[int], width: int) -> None:
        super().__init__(nn.Embedding(count, width) for count in counts)

    def forward(self, x: Tensor) -> Tensor:
        return torch.stack([table(column) for table, column in zip(self, x.t(), strict=True)]).sum(0)


LAYERS: dict[str, Callable[[], Json]] = {
    "mlp": lambda: dense(gnn.Linear(IN, OUT)),
    "perceptron": lambda: dense(mlp(5, 5, OUT, norm="batch_norm")),
    "embedding": lambda: layer(
        Tables(CATEGORIES, OUT), Sample(categories(8, CATEGORIES)), lambda s: [s.nodes]
    ),
    "batch_norm": lambda: dense(nn.BatchNorm1d(IN)),
    "layer_norm": lambda: dense(nn.LayerNorm(IN)),
    "sum": lambda: readout(gnn.SumAggregation()),
    "mean": lambda: readout(gnn.MeanAggregation()),
    "max": lambda: readout(gnn.MaxAggregation()),
    "gcn": lambda: layer(gnn.GCNConv(IN, OUT), plain()),
    "gcn_weighted": lambda: layer(gnn.GCNConv(IN, OUT), weighted()),
    "gcn_widening": lambda: layer(gnn.GCNConv(IN, 6), plain()),
    "gcn_improved": lambda: layer(gnn.GCNConv(IN, OUT, improved=True), weighted()),
    "sage": lambda: layer(gnn.SAGEConv(IN, OUT), plain()),
    "sage_bipartite": lambda: layer(gnn.SAGEConv((IN, OTHER), OUT), bipartite(OTHER)),
    "sage_widening": lambda: layer(gnn.SAGEConv(IN, 6), plain()),
    "sage_max": lambda: layer(gnn.SAGEConv(IN, OUT, aggr="max"), plain()),
    "gat": lambda: layer(gnn.GATConv(IN, OUT), plain()),
    "gat_bipartite": lambda: layer(gnn.GATConv((IN, OTHER), OUT, add_self_loops=False), bipartite(OTHER)),
    "gat_heads": lambda: layer(gnn.GATConv(IN, OUT, heads=2), plain()),
    "gat_averaged": lambda: layer(gnn.GATConv(IN, OUT, heads=2, concat=False), plain()),
    "gatv2": lambda: layer(gnn.GATv2Conv(IN, OUT), plain()),
    "gatv2_bipartite": lambda: layer(gnn.GATv2Conv((IN, OTHER), OUT, add_self_loops=False), bipartite(OTHER)),
    "gatv2_heads": lambda: layer(gnn.GATv2Conv(IN, OUT, heads=2), plain()),
    "gatv2_averaged": lambda: layer(gnn.GATv2Conv(IN, OUT, heads=2, concat=False), plain()),
    "gin": lambda: layer(gnn.GINConv(mlp(OUT, OUT)), plain()),
    "gin_bipartite": lambda: layer(gnn.GINConv(mlp(OUT, OUT)), bipartite()),
    "gin_epsilon": lambda: layer(gnn.GINConv(mlp(6, OUT, norm="batch_norm"), train_eps=True), plain()),
    "gine": lambda: layer(gnn.GINEConv(mlp(OUT, OUT)), plain(edges=IN)),
    "gine_bipartite": lambda: layer(gnn.GINEConv(mlp(OUT, OUT)), bipartite(edges=True)),
    "gine_projected": lambda: layer(
        gnn.GINEConv(mlp(OUT), train_eps=True, edge_dim=OTHER), plain(edges=OTHER)
    ),
}


class MoleculeNetwork(nn.Module):
    """The network of the zinc-gine workload."""

    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.node_encoder, self.edge_encoder = Tables(CATEGORIES[:1], hidden), Tables(CATEGORIES[1:], hidden)
        self.convs = nn.ModuleList(gnn.GINEConv(gnn.MLP([hidden] * 3, norm="batch_norm")) for _ in range(4))
        self.norms = nn.ModuleList(nn.BatchNorm1d(hidden) for _ in range(4))
        self.head = nn.Linear(hidden, 1)

    def forward(self, atoms: Tensor, index: Tensor, bonds: Tensor, batch: Tensor) -> Tensor:
        state, bond_vectors = self.node_encoder(atoms), self.edge_encoder(bonds)
        for depth, conv in enumerate(self.convs):
            state = F.relu(self.norms[depth](conv(state, index, bond_vectors)))
        return self.head(gnn.global_mean_pool(state, batch))


def count(module: nn.Module) -> int:
    return sum(parameter.numel() for parameter in module.parameters())


def node_workload(build: Callable[[int, int, int], nn.Module], hidden: int, full_size: list[int]) -> Json:
    module, sample, classes = build(IN, hidden, OUT), plain(), torch.randint(OUT, (MEMBERS[-1],))
    result = trace(module, sample, lambda: module(*sample.arguments()), lambda y: F.cross_entropy(y, classes))
    return result | {"targets": array(classes), "parameters_at_full_size": count(build(*full_size))}


def graph_workload() -> Json:
    module, targets = MoleculeNetwork(HIDDEN), draw(len(MEMBERS) - 1, 1)
    sample = Sample(categories(MEMBERS[-1], CATEGORIES[:1]), edges=categories(len(EDGES), CATEGORIES[1:]))
    result = trace(
        module, sample, lambda: module(*sample.arguments(), sample.batch), lambda y: F.l1_loss(y, targets)
    )
    return result | {"targets": array(targets), "parameters_at_full_size": count(MoleculeNetwork(128))}


WORKLOADS: dict[str, Callable[[], Json]] = {
    "cora-gcn": lambda: node_workload(lambda i, h, o: gnn.GCN(i, h, 2, o), HIDDEN, [1433, 16, 7]),
    "pubmed-gat": lambda: node_workload(lambda i, h, o: gnn.GAT(i, h, 2, o, heads=8), 8, [500, 64, 3]),
    "photo-gatv2": lambda: node_workload(
        lambda i, h, o: gnn.GAT(i, h, 2, o, heads=4, v2=True), 8, [745, 128, 8]
    ),
    "arxiv-sage": lambda: node_workload(
        lambda i, h, o: gnn.GraphSAGE(i, h, 3, o, norm="batch_norm"), HIDDEN, [128, 256, 40]
    ),
    "zinc-gine": graph_workload,
}


def descend(make: Callable[..., Any], limit: float | None = None, decay_second: bool = True) -> list[float]:
    """Two parameters after six steps on the sum of their fourth powers."""
    first, second = nn.Parameter(torch.tensor([0.9, -0.4])), nn.Parameter(torch.tensor([1.2, 0.1, -0.7]))
    second_group = {"params": [second]} | ({} if decay_second else {"weight_decay": 0.0})
    optimizer = make([{"params": [first]}, second_group])
    for _ in range(6):
        optimizer.zero_grad()
        torch.cat([first, second]).pow(4).sum().backward()
        if limit is not None:
            nn.utils.clip_grad_norm_([first, second], limit)
        optimizer.step()
    return [*first.tolist(), *second.tolist()]


def optimizers() -> Json:
    adam, adamw, sgd = torch.optim.Adam, torch.optim.AdamW, torch.optim.SGD
    return {
        "adam": descend(lambda groups: adam(groups, lr=0.05)),
        "adam_decay": descend(lambda groups: adam(groups, lr=0.05, weight_decay=0.3)),
        "adam_chosen_decay": descend(lambda groups: adam(groups, lr=0.05, weight_decay=0.3), None, False),
        "adamw": descend(lambda groups: adamw(groups, lr=0.05, weight_decay=0.3)),
        "sgd": descend(lambda groups: sgd(groups, lr=0.05)),
        "sgd_momentum_decay": descend(lambda groups: sgd(groups, lr=0.05, momentum=0.9, weight_decay=0.3)),
        "sgd_clipped": descend(lambda groups: sgd(groups, lr=0.05), limit=3.0),
    }


def schedules() -> Json:
    losses = [1.0, 0.9, 0.95, 0.89999, 0.7, 0.8, 0.8, 0.8, 0.8, 0.8, 0.8, 0.6]

    def rates(make: Callable[[Any], Any], watch: bool = False) -> list[float]:
        optimizer = torch.optim.SGD([nn.Parameter(torch.zeros(1))], lr=0.1)
        scheduler, result = make(optimizer), []
        for loss in losses:
            result.append(optimizer.param_groups[0]["lr"])
            optimizer.step()
            scheduler.step(*[loss] * watch)
        return result

    def cosine(optimizer: Any) -> Any:
        rise = lr_scheduler.LinearLR(optimizer, start_factor=1 / 4, total_iters=3)
        fall = lr_scheduler.CosineAnnealingLR(optimizer, len(losses) - 3)
        return lr_scheduler.SequentialLR(optimizer, [rise, fall], milestones=[3])

    return {
        "losses": losses,
        "step": rates(lambda o: lr_scheduler.StepLR(o, 5, 0.3)),
        "cosine": rates(cosine),
        "plateau": rates(
            lambda o: lr_scheduler.ReduceLROnPlateau(o, factor=0.5, patience=1, min_lr=0.02), True
        ),
    }


def losses() -> Json:
    def case(loss: Callable[[Tensor], Tensor], targets: Tensor) -> Json:
        outputs = draw(4, 3) * 4
        outputs[0, :2] = torch.tensor([800.0, -800.0])  # these overflow a naive exponential
        value = loss(outputs.requires_grad_())
        value.backward()
        tensors = {"outputs": outputs, "targets": targets, "loss": value, "gradient": gradient(outputs)}
        return {name: array(tensor) for name, tensor in tensors.items()}

    def with_gap(loss: Callable[[Tensor, Tensor], Tensor], targets: Tensor) -> Json:
        """The last target is missing. JSON has no NaN, so the test puts it in."""
        return case(lambda outputs: loss(outputs.flatten()[:-1], targets.flatten()[:-1]), targets)

    classes, weights = torch.tensor([1, UNLABELLED, 0, 2]), torch.tensor([0.5, 1.0, 3.0])
    return {
        "cross_entropy": case(lambda y: F.cross_entropy(y, classes, ignore_index=UNLABELLED), classes),
        "weighted": case(lambda y: F.cross_entropy(y, classes, weights, ignore_index=UNLABELLED), classes),
        "binary": with_gap(F.binary_cross_entropy_with_logits, (draw(4, 3) > 0).double()),
        "absolute": with_gap(F.l1_loss, draw(4, 3)),
        "squared": with_gap(F.mse_loss, draw(4, 3)),
    }


def main() -> None:
    torch.set_default_dtype(torch.float64)
    FOLDER.mkdir(exist_ok=True)
    training = {"optimizers": optimizers, "schedules": schedules, "losses": losses}
    for name, make in (LAYERS | WORKLOADS | training).items():
        torch.manual_seed(zlib.crc32(name.encode()))
        (FOLDER / f"{name}.json").write_text(json.dumps(make(), separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()
