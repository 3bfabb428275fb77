"""auto without each of its parts: the mean AUC of each development dataset, in `columns`' bags"""

import warnings
from collections.abc import Iterator
from contextlib import nullcontext
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd

from benchmarks.common import fold, show
from llpbench import AutoLLP
from llpbench.datasets.bagging import Bagging
from llpbench.datasets.source import load
from llpbench.experiment.folds import Fold
from llpbench.experiment.metrics import auc
from llpbench.experiment.plan import Plan
from llpbench.methods.adapter import Learner
from llpbench.methods.auto import basis, estimator, evidence, prior

PARTS: dict[str, tuple[Any, str, Any] | None] = {
    "whole": None,
    "no curves": (basis, "MOST_CURVES", 0),
    "no principal components": (basis, "PRINCIPAL_SHARE", 1e-6),
    "no kernel components": (basis, "KERNEL_SHARE", 1e-6),
    "a full prior for each copy": (basis, "_shared_among_copies", lambda _, of: np.ones(len(of))),
    "no less prior for shifted features": (prior, "USUAL_SHIFT", 1e9),
    "a kernel on categories too": (prior, "KERNEL_POWER", 0),
    "no wider prior in random bags": (prior, "IF_RANDOM", 1),
    "no variance for each column": (evidence, "SPREADS", (1.3, 0.7, 1e-3)),
    "no variance for each kind": (evidence, "SPREADS", (1.3, 1e-3, 1.3)),
    "no effect of a bag": (prior, "EFFECT", 1e-6),
    "no trees": (estimator, "FEWEST_BAGS", 10**9),
    "twice the rounds": (evidence, "ROUNDS", 16),
}
# Some parts are meant for numbers, or for random bags, of which `columns` has few.
NUMBERS = ["ionosphere", "breast_w", "heart", "australian"]
FEW_ROWS = ["sonar", "vote", "colic", "splice", "a1a"]


def cells() -> Iterator[tuple[str, Fold]]:
    datasets: dict[str, Any] = {}
    for task in Plan("columns", {"method": "auto"}, str, fetch=False).tasks:
        if task.wanted and task.key:
            name = task.source.name
            datasets[name] = datasets.get(name) or load(task.source)
            yield name, Fold(datasets[name], task.job.where)
    for name in NUMBERS:
        yield from (("k-means", fold(name, Bagging("kmeans", number=n))) for n in (4, 8, 16, 32))
    for name in "adult", "dna", "splice", "diabetes":
        yield from (("random", fold(name, Bagging("random", number=n))) for n in (8, 32))
    for name in NUMBERS + FEW_ROWS:
        yield from (("few random", fold(name, Bagging("random", number=n))) for n in (16, 32, 64))


def main() -> None:
    folds = [*cells()]
    for part, change in PARTS.items():
        with (
            patch.object(*change) if change else nullcontext(),
            warnings.catch_warnings(action="ignore"),
        ):
            scores = pd.Series([_score(one) for _, one in folds], [name for name, _ in folds])
        means = scores.groupby(level=0, sort=False).mean()
        show(part, "  ".join(f"{name} {100 * mean:.1f}" for name, mean in means.items()))


def _score(data: Fold) -> float:
    model = Learner(AutoLLP, {}, data.seed).fit(data.bags(data.raw[0]), {})
    return auc(data.test_labels, model.decision_function(data.raw[1]))
