"""Writes the data of the arxiv-sage workload: a random graph of ogbn-arxiv's size, as an npz.

usage: arxiv_shaped.py OUT.npz
"""

import sys
from pathlib import Path

import numpy as np

NODES, EDGES, FEATURES, CLASSES = 169_343, 1_166_243, 128, 40


def main() -> None:
    random = np.random.default_rng(0)
    # Each edge is stored one way, and the reader adds the other.
    sources, destinations = np.divmod(np.sort(random.choice(NODES * NODES, EDGES, replace=False)), NODES)
    out = Path(sys.argv[1])
    partial = out.with_suffix(".partial.npz")
    np.savez(
        partial,
        adj_data=np.ones(EDGES, np.float32),
        adj_indices=destinations.astype(np.int32),
        adj_indptr=np.searchsorted(sources, np.arange(NODES + 1)).astype(np.int32),
        adj_shape=np.array([NODES, NODES]),
        attr_matrix=random.random((NODES, FEATURES), np.float32),
        labels=np.arange(NODES) % CLASSES,
    )
    partial.replace(out)


if __name__ == "__main__":
    main()
