"""Times loading a CSV of edges with text ids: `hyphal info` beside pandas' read and factorise.

    python benches/edge_table.py --hyphal target/release/hyphal

hyphal also builds the undirected graph without repeats, and the nodes' structural features.
"""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

# Its clock starts after the import, and hyphal's with the process.
PANDAS = """
import json, sys, time
import pandas
start = time.perf_counter()
table = pandas.read_csv(sys.argv[1], engine=sys.argv[2])
codes, ids = pandas.factorize(pandas.concat([table["source"], table["target"]], ignore_index=True))
print(json.dumps({"nodes": len(ids), "seconds": time.perf_counter() - start}))
"""


def write_edges(path: Path, edges: int, nodes: int) -> None:
    generator = random.Random(0)
    ids = [f"user_{generator.getrandbits(40):010x}" for _ in range(nodes)]
    with path.open("w") as file:
        file.write("source,target\n")
        for done in range(0, edges, 100_000):
            sources, targets = (generator.choices(ids, k=min(100_000, edges - done)) for _ in range(2))
            file.writelines(f"{source},{target}\n" for source, target in zip(sources, targets, strict=True))


def measure(command: list[str]) -> tuple[float, float, int]:
    """Seconds, peak resident MiB, and the nodes found."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if status != 0:
        sys.exit(f"{command[0]} failed")
    result = json.loads(output)
    return result.get("seconds", seconds), usage.ru_maxrss / 1024, result["nodes"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hyphal", default="hyphal")
    parser.add_argument("--edges", type=int, default=10_000_000)
    parser.add_argument("--nodes", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--engines", nargs="*", default=["c", "pyarrow"], help="pandas' parsers to try")
    parser.add_argument("--file", type=Path, help="keep the table here, and use it again")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = arguments.file or Path(folder) / "edges.csv"
        if not path.exists():
            write_edges(path, arguments.edges, arguments.nodes)
        commands = {"hyphal": [arguments.hyphal, "info", str(path), "--json"]}
        commands |= {
            f"pandas ({name})": [sys.executable, "-c", PANDAS, str(path), name] for name in arguments.engines
        }
        print("| | Seconds | Peak MiB | Nodes |\n|---|---|---|---|")
        for name, command in commands.items():
            seconds, memory, nodes = zip(*(measure(command) for _ in range(arguments.repeats)), strict=True)
            print(
                f"| {name} | {statistics.median(seconds):.2f} | {max(memory):.0f} | {nodes[0]:,} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
