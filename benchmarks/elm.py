"""LLP-ELM against its formula in plain float64 NumPy"""

import tracemalloc
from functools import partial

import numpy as np

from benchmarks.common import fastest, fold, show
from llpbench import LLPELM
from llpbench.arrays import Array
from llpbench.bags import Bags
from llpbench.datasets.bagging import Bagging


def plainly(bags: Bags) -> Array:
    random = np.random.default_rng(0)
    W, c = random.uniform(-1, 1, (bags.X.shape[1], 3000)), random.random(3000)
    H = bags.membership @ (1 / (1 + np.exp(-(bags.X @ W + c))))
    if len(H) < 3000:
        return H.T @ np.linalg.solve(np.eye(len(H)) / 0.1 + H @ H.T, bags.counts)
    return np.linalg.solve(np.eye(3000) / 0.1 + H.T @ H, H.T @ bags.counts)


def main() -> None:
    model = LLPELM()
    for name, size in [
        ("heart", 2),
        ("heart", 8),
        ("dna", 16),
        ("satimage", 2),
        ("satimage", 16),
        ("adult", 2),
        ("adult", 8),
        ("adult", 64),
    ]:
        data = fold(name, Bagging("random", number=size), "range")
        bags = data.bags(data.encoded[0])
        fit = partial(model.fit, bags.X, bags.index, bags.proportions)
        ours, plain = fastest(fit, partial(plainly, bags), repeats=max(2, 5000 // len(bags.index)))
        show(
            f"{name}, bags of {size}",
            f"{plain / ours:.1f} x ({ours:.3f} s)",
            "at least 2",
            plain >= 2 * ours,
        )

    data = fold("census", Bagging("random", number=64), "range")
    bags = data.bags(data.encoded[0])
    tracemalloc.start()
    (seconds,) = fastest(lambda: model.fit(bags.X, bags.index, bags.positive), repeats=1)
    peak, whole = tracemalloc.get_traced_memory()[1], 8 * 3000 * len(bags.index)
    tracemalloc.stop()
    show(
        "census, bags of 64",
        f"{seconds:.1f} s, {peak / 1e9:.2f} GB; rows x nodes would take {whole / 1e9:.1f} GB",
    )
