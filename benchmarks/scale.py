"""one fit on many rows, many bags or many features, each in a process of its own"""

import sys
from time import perf_counter

import llpbench
from benchmarks.common import in_process, show, simulated
from llpbench.experiment.metrics import auc

LINEAR = ["LMM", "AMM", "InvCal"]
CASES = [
    (3_000_000, 1000, 20, [*LINEAR, "LLPELM", "AutoLLP"]),
    (200_000, 20_000, 20, [*LINEAR, "LLPELM", "AutoLLP"]),
    (200_000, 1000, 100_000, LINEAR),
]


def fit(name: str, m: int, n: int, d: int) -> None:
    X, bags, proportions, y = simulated(m, n, d)
    model, began = getattr(llpbench, name)(), perf_counter()
    model.fit(X, bags, proportions)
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
