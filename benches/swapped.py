"""Times a script on Amazon Photo with PyG's layers and with hyphal.torch's, and the package's overheads.

Run it on a quiet Linux machine with HYPHAL_DATA set, by a Python that has hyphal, torch-geometric and SciPy.
"""

import argparse
import functools
import importlib
import json
import os
import resource
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from compare import KEEP_MEMORY, PHOTO, marked, run, table

LAYERS = [
    "GCNConv",
    "SAGEConv",
    "GATConv",
    "GATv2Conv",
    "TransformerConv",
    "GINEConv",
    "ResGatedGraphConv",
    "PNAConv",
]
MUST, MOST_MEMORY = {"GATv2Conv": 2.5, "TransformerConv": 2.5}, 0.5
HIDDEN, HEADS, EDGE_WIDTH, EPOCHS = 128, 4, 4, 6
MOST_IMPORT_SECONDS, MOST_OVERHEAD = 0.3, 1.1


def script(library: str, name: str) -> dict[str, float]:
    """Two layers, trained as PyG's examples do. Only the module that they come from differs."""
    import torch
    from torch_geometric.io import read_npz

    conv = getattr(importlib.import_module(library), name)
    data = read_npz(str(Path(os.environ["HYPHAL_DATA"]) / PHOTO))
    torch.manual_seed(0)
    edge_attr = [torch.randn(data.num_edges, EDGE_WIDTH)] if name == "GINEConv" else []

    def layer(inputs: int, outputs: int, is_last: bool) -> Any:
        if name in ("GATConv", "GATv2Conv", "TransformerConv"):
            return conv(inputs, outputs if is_last else outputs // HEADS, heads=HEADS, concat=not is_last)
        if name == "GINEConv":
            return conv(torch.nn.Linear(inputs, outputs), edge_dim=EDGE_WIDTH)
        if name == "PNAConv":
            aggregators, scalers = ["mean", "min", "max", "std"], ["identity", "amplification", "attenuation"]
            return conv(inputs, outputs, aggregators, scalers, data.edge_index[1].bincount().bincount())
        return conv(inputs, outputs)

    # These two send whole rows, so they are given narrower ones.
    width = HIDDEN if name in ("GINEConv", "PNAConv") else data.num_features
    encoder = torch.nn.Identity() if width == data.num_features else torch.nn.Linear(data.num_features, width)
    first, second = layer(width, HIDDEN, False), layer(HIDDEN, int(data.y.max()) + 1, True)
    optimizer = torch.optim.Adam(torch.nn.ModuleList([encoder, first, second]).parameters(), lr=0.005)
    losses = []

    def epoch() -> None:
        optimizer.zero_grad()
        x = torch.nn.functional.dropout(first(encoder(data.x), data.edge_index, *edge_attr).relu(), 0.5)
        loss = torch.nn.functional.cross_entropy(second(x, data.edge_index, *edge_attr), data.y)
        loss.backward()
        optimizer.step()
        losses.append(loss.item())

    seconds = median_seconds(epoch, EPOCHS)
    return {
        "seconds": seconds,
        "mib": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
        "loss": losses[0],
    }


def median_seconds(job: Callable[[], object], times: int) -> float:
    def timed() -> float:
        start = time.perf_counter()
        job()
        return time.perf_counter() - start

    return statistics.median(timed() for _ in range(times))


def compare(name: str) -> dict[str, str]:
    """Each side under the stock allocator, and under one that keeps freed memory."""
    ours, theirs = (
        [
            json.loads(run([sys.executable, __file__, name, "--side", side], kept))
            for kept in ({}, KEEP_MEMORY)
        ]
        for side in ("hyphal.torch", "torch_geometric.nn")
    )
    if abs(ours[0]["loss"] / theirs[0]["loss"] - 1) > 1e-4:
        sys.exit(f"{name}: the first loss is {ours[0]['loss']}, and PyG's {theirs[0]['loss']}")
    stock, kept = (peer["seconds"] / own["seconds"] for own, peer in zip(ours, theirs, strict=True))
    must, share = MUST.get(name, 1), ours[0]["mib"] / theirs[0]["mib"]
    return {
        "Layer": f"`{name}`",
        "hyphal, s": f"{ours[0]['seconds']:.3g}",
        "PyG, s": f"{theirs[0]['seconds']:.3g}",
        "Times faster": marked(f"{stock:.1f}", stock >= must),
        "With memory kept": marked(f"{kept:.1f}", kept >= must),
        "Must": str(must),
        "hyphal, MiB": f"{ours[0]['mib']:.0f}",
        "PyG, MiB": f"{theirs[0]['mib']:.0f}",
        "Memory ratio": marked(f"{share:.2f}", name not in MUST or share <= MOST_MEMORY),
    }


def overheads(executable: Path) -> None:
    import hyphal

    seconds = median_seconds(lambda: run([sys.executable, "-c", "import hyphal"]), 9)
    print(f"\nPython with hyphal starts in {marked(f'{seconds:.3f}', seconds < MOST_IMPORT_SECONDS)} s.")
    data = Path(os.environ["HYPHAL_DATA"]) / PHOTO

    def rounds(epochs: int) -> list[tuple[float, float]]:
        """The two sides' seconds, each pair close in time, since the machine's speed drifts."""
        line = [str(executable), "train", str(data), "--model=gcn", "--no-baselines", f"--epochs={epochs}"]
        ours = functools.partial(hyphal.train, data, model="gcn", no_baselines=True, epochs=epochs)
        return [(median_seconds(ours, 1), median_seconds(lambda: run(line), 1)) for _ in range(21)]

    whole = rounds(200)
    ratio = statistics.median(ours / command for ours, command in whole)
    seconds = statistics.median(command for _, command in whole)
    times = marked(f"{ratio:.2f}", ratio <= MOST_OVERHEAD)
    print(f"hyphal.train takes {times} times the command's {seconds:.2f} s.")
    added = statistics.median(ours - command for ours, command in rounds(1))
    print(f"To a training of one epoch it adds {added:.3f} s.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("layers", nargs="*", default=LAYERS)
    parser.add_argument("--executable", type=Path, default=Path(sys.executable).with_name("hyphal"))
    parser.add_argument("--only-overheads", action="store_true")
    parser.add_argument("--side", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.side:
        print(json.dumps(script(options.side, options.layers[0])))
        return
    if not options.only_overheads:
        print(table([compare(name) for name in options.layers]))
    overheads(options.executable)


if __name__ == "__main__":
    main()
