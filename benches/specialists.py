"""Times an epoch of each model with a loss of its own, and of SchNet and DimeNet, beside PyTorch Geometric's.

    HYPHAL_DATA=FOLDER python benches/specialists.py --hyphal target/release/hyphal [NAME ...]

It needs a Python with torch-geometric, torch-cluster, torch-sparse, scikit-learn and SymPy.
The exit status is 1 if a target is missed.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import peer_specialists as peer
from compare import KEEP_MEMORY

COMMON = "--device cpu --json --no-baselines --patience 0 --eval-every 0"
RANKING_MOST, GROWTH_MOST = 20, 1.5


@dataclass(frozen=True)
class Row:
    command: str
    epochs: int
    must: float = 1


CORA = "embed {data}/planetoid/Cora --no-probe --out {scratch}/v.npy --model"
FACTS = (
    "train {data}/kg/WN18RR/WN18RR.tar.gz --batch-size 1000 --option negatives=1 --option penalty=0 --model"
)
MOLECULES = "train {scratch}/molecules.xyz --model"
ROWS = {
    "node2vec": Row(f"{CORA} node2vec --option p=0.5 --option q=2", 1, must=5),
    "metapath2vec": Row(
        "embed {scratch}/s.toml --out {scratch}/v.npy --model metapath2vec --option metapath=a,b,a", 1
    ),
    "dgi": Row(f"{CORA} dgi", 15),
    **{
        name: Row(f"{CORA} {name} --hidden 16", 50) for name in ["gae", "vgae", "arga", "argva", "linear-gae"]
    },
    "rect": Row("train {data}/planetoid/Cora --model rect", 30),
    "signed-network": Row(
        "embed {scratch}/signs.csv --weight sign --out {scratch}/v.npy --model signed-network", 10
    ),
    "mf": Row(f"{CORA} mf --hidden 64 --batch-size 1024", 20),
    "seal": Row("train {data}/planetoid/Cora --task link --model seal", 1),
    **{name: Row(f"{FACTS} {name}", 3) for name in ["transe", "distmult", "complex", "rotate"]},
    "rgcn-distmult": Row(f"{FACTS} rgcn-distmult --layers 2", 1),
    "re-net": Row("train {scratch}/events.csv --relation kind --model re-net", 1),
    "tgn": Row("train {scratch}/events.csv --time time --ignore kind --model tgn", 1),
    "schnet": Row(f"{MOLECULES} schnet", 2),
    "dimenet": Row(f"{MOLECULES} dimenet --layers 2", 1),
}


def time_peer(name: str, data: Path) -> float:
    """The best of its variants, each after a first step that is not timed."""

    def seconds(epoch: peer.Epoch) -> float:
        next(epoch())
        times = []
        for _ in range(ROWS[name].epochs):
            start = time.perf_counter()
            for _ in epoch():
                pass
            times.append(time.perf_counter() - start)
        return statistics.median(times)

    return min(seconds(epoch) for epoch in peer.MODELS[name](data))


def main() -> None:
    if any(os.environ.get(name) != value for name, value in KEEP_MEMORY.items()):
        os.execve(sys.executable, [sys.executable, *sys.argv], os.environ | KEEP_MEMORY)
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="*", default=list(ROWS))
    parser.add_argument("--hyphal", default="hyphal")
    arguments, data = parser.parse_args(), Path(os.environ["HYPHAL_DATA"])
    stock = {name: value for name, value in os.environ.items() if name not in KEEP_MEMORY}
    missed = False
    with tempfile.TemporaryDirectory() as scratch:
        peer.write_generated(Path(scratch))

        def ours(command: str, epochs: int, key: str = "seconds_per_epoch") -> float:
            words = [word.format(data=data, scratch=scratch) for word in f"{command} {COMMON}".split()]
            line = [arguments.hyphal, *words, "--epochs", str(epochs)]
            return float(
                json.loads(subprocess.run(line, env=stock, check=True, capture_output=True).stdout)[key]
            )

        print("| Model | hyphal, s | PyG, s | Times faster | Must |\n| --- | --- | --- | --- | --- |")
        for name in arguments.names:
            row = ROWS[name]
            own, theirs = ours(row.command, row.epochs), time_peer(name, data)
            missed |= theirs / own < row.must
            print(f"| `{name}` | {own:.3g} | {theirs:.3g} | {theirs / own:.1f} | {row.must:g} |", flush=True)
        if "complex" in arguments.names:
            seconds = ours(ROWS["complex"].command, 1, "test_seconds")
            missed |= seconds > RANKING_MOST
            print(f"\nRanking WN18RR's test set takes {seconds:.1f} s, and may take {RANKING_MOST}.")
        if "node2vec" in arguments.names:
            walks = "--model node2vec --option q=2 --option walks=1 --hidden 16 --out {scratch}/v.npy"
            ring, star = (
                ours(f"embed {{scratch}}/{name}.csv {walks}", 1, "peak_memory") for name in ["ring", "star"]
            )
            missed |= star > GROWTH_MOST * ring
            print(f"\nnode2vec takes {ring / 2**20:.0f} MiB on a ring, and {star / 2**20:.0f} on a star.")
    sys.exit(missed)


if __name__ == "__main__":
    main()
