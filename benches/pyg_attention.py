"""PyTorch Geometric's side of crates/hyphal/examples/own_attention.rs. Prints one JSON line.

usage: pyg_attention.py GRAPH.npz [--compile]
"""

import json
import math
import statistics
import sys
import time
from pathlib import Path

import torch
from torch import Tensor
from torch_geometric.io import read_npz
from torch_geometric.nn import MessagePassing
from torch_geometric.utils import softmax

HEADS, CHANNELS = 4, 32
WARM_UP_PASSES, TIMED_PASSES = 2, 7


class OwnAttention(MessagePassing):
    def __init__(self) -> None:
        super().__init__(aggr="sum", node_dim=0)

    def forward(self, edge_index: Tensor, query: Tensor, key: Tensor, attention: Tensor) -> Tensor:
        return self.propagate(edge_index, query=query, key=key, attention=attention)

    def message(
        self, query_i: Tensor, key_j: Tensor, attention: Tensor, index: Tensor, size_i: int
    ) -> Tensor:
        score = (((query_i * key_j).tanh() + key_j) * attention).sum(-1, keepdim=True)
        return softmax(score, index, num_nodes=size_i) * ((query_i + key_j).sigmoid() * key_j)


def wave(shape: tuple[int, ...], frequency: float) -> Tensor:
    steps = torch.arange(math.prod(shape), dtype=torch.float64)
    return (steps * frequency).sin().float().view(shape).requires_grad_()


def own_peak_mib() -> float:
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(status["VmHWM"].split()[0]) / 1024


def main() -> None:
    data = read_npz(sys.argv[1])
    edge_index, on_nodes = data.edge_index, (data.num_nodes, HEADS, CHANNELS)
    del data
    inputs = [wave(on_nodes, 0.7), wave(on_nodes, 1.3), wave((HEADS, CHANNELS), 1.9)]
    layer = torch.compile(OwnAttention()) if "--compile" in sys.argv else OwnAttention()
    seconds = []
    for _ in range(WARM_UP_PASSES + TIMED_PASSES):
        start = time.perf_counter()
        gradients = torch.autograd.grad(layer(edge_index, *inputs).sum(), inputs)
        seconds.append(time.perf_counter() - start)
    result = {
        "seconds": statistics.median(seconds[WARM_UP_PASSES:]),
        "peak_mib": own_peak_mib(),
        "gradient_norms": [gradient.double().norm().item() for gradient in gradients],
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main()
