"""Timers and inputs for the benchmarks."""

import subprocess
import sys
import warnings
from collections.abc import Callable
from functools import cache
from time import perf_counter
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from llpbench.arrays import Array, Matrix
from llpbench.datasets.bagging import Bagging
from llpbench.datasets.source import Source, load
from llpbench.datasets.views import with_views
from llpbench.experiment.config import Split
from llpbench.experiment.folds import Fold, FoldId
from llpbench.features.encoder import Scaling


def fastest(*calls: Callable[[], object], repeats: int = 5) -> list[float]:
    """The least seconds of each call. They take turns, so that noise falls on all alike."""

    def seconds(call: Callable[[], object]) -> float:
        began = perf_counter()
        call()
        return perf_counter() - began

    return [
        min(times) for times in zip(*([*map(seconds, calls)] for _ in range(repeats)), strict=True)
    ]


# A child's peak memory starts from its parent's, so a small process in between measures it.
_MEASURE = """
import resource, subprocess, sys
subprocess.run([sys.executable, *sys.argv[1:]], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def in_process(*arguments: object, **options: Any) -> tuple[float, float, str]:
    """Run Python: the seconds, the peak gigabytes of its largest process, and its output."""
    began, command = perf_counter(), [sys.executable, "-c", _MEASURE, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, **options)
    if done.returncode:
        raise RuntimeError(done.stderr)
    output, _, peak = done.stdout.strip().rpartition("\n")
    return perf_counter() - began, int(peak) / (1e9 if sys.platform == "darwin" else 1e6), output


def show(what: str, value: str, target: str = "", met: bool = True) -> None:
    verdict = f"   [{target}: {'met' if met else 'MISSED'}]" if target else ""
    print(f"{what:58} {value}{verdict}", flush=True)


def simulated(m: int, n: int, d: int) -> tuple[Matrix, Array, Array, Array]:
    """Rows, their bags, the proportions and the labels. From 1,000 features, rows are sparse."""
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
        X.sum_duplicates()
    return X, bags, np.bincount(bags, y) / np.bincount(bags), y


def fold(name: str, bagging: Bagging, scaling: Scaling = "standard") -> Fold:
    """Four fifths of a dataset, as an experiment prepares them."""
    where = FoldId(0, name, bagging, Split(holdout=0.2), scaling, 0, 0)
    source = Source(name=name)
    return Fold(with_views(load(source), source, []), where)


@cache
def yardstick(name: str, column: str) -> Callable[[], Any]:
    """A fit of scikit-learn's fastest LogisticRegression solver, at its default tolerance."""
    data = fold(name, Bagging("feature", ((column,),)))

    def fit_with(solver: str) -> Callable[[], Any]:
        model = LogisticRegression(alpha=10 / 4, solver=solver, max_iter=1000)
        return lambda: model.fit(data.encoded[0], data.train_labels)

    fits = [*map(fit_with, ["lbfgs", "newton-cg", "newton-cholesky", "newton-cd-gram"])]
    with warnings.catch_warnings(action="error", category=ConvergenceWarning):
        times = fastest(*fits, repeats=1 if len(data.train_labels) > 100_000 else 3)
    return fits[times.index(min(times))]
