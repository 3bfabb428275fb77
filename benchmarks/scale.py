"""one fit on many rows, many bags or many features, each in a process of its own"""

import sys
from time import perf_counter

import numpy as np
from scipy import sparse

import llpbench
from benchmarks.common import in_process, show
from llpbench.experiment.metrics import auc

LINEAR = ["LMM", "AMM", "InvCal"]
CASES = [
    (3_000_000, 1000, 20, [*LINEAR, "LLPELM", "AutoLLP"]),
    (200_000, 20_000, 20, [*LINEAR, "LLPELM", "AutoLLP"]),
    (200_000, 1000, 100_000, LINEAR),
]


def fit(name: str, m: int, n: int, d: int) -> None:
    random = np.random.default_rng(0)
    bags = random.permutation(m) % n
    y = random.random(m) < random.beta(2, 2, n)[bags]
    if d < 1000:
        X = random.normal(0, 0.4, (m, d))
        X[:, :5] += 0.4 * y[:, None] - 0.2
    else:  # 30 words a row, by Zipf's law; one in five comes from the row's class
        words = (d ** random.random((m, 30))).astype(np.int32) - 1
        words[:, :6] = words[:, :6] // 2 * 2 + y[:, None]
        X = sparse.csr_array((np.ones(30 * m), words.ravel(), np.arange(m + 1) * 30), (m, d))
    model, began = getattr(llpbench, name)(), perf_counter()
    model.fit(X, bags, np.bincount(bags, y) / np.bincount(bags))
    seconds = perf_counter() - began
    print(f"{seconds:.1f} s, AUC {100 * auc(y[:20_000], model.decision_function(X[:20_000])):.1f}")


def main() -> None:
    for m, n, d, names in CASES:
        for name in names:
            _, gigabytes, output = in_process("-m", "benchmarks.scale", name, m, n, d)
            show(
                f"{name}: {m:,} rows, {n:,} bags, {d:,} features",
                f"{output.strip()}, {gigabytes:.1f} GB",
                "under 8 GB",
                gigabytes < 8,
            )


if __name__ == "__main__":
    fit(sys.argv[1], *map(int, sys.argv[2:]))
