"""the linear pSVMs: against llp-learn's alterSVM (bags of 16, 10 restarts), and on sparse rows"""

import warnings
from functools import partial

import numpy as np
from llp_learn.alter import alterSVM

from benchmarks.common import fastest, fold, show, simulated
from llpbench import AlterPSVM, ConvPSVM
from llpbench.arrays import Array
from llpbench.bags import Bags
from llpbench.datasets.bagging import Bagging
from llpbench.datasets.source import Source, load
from llpbench.experiment.metrics import auc
from llpbench.features.encoder import Encoder
from llpbench.methods.labels import top_labels

C, CP, SEEDS = 1, 10, 5


def objective(w: Array, b: float, bags: Bags) -> float:
    """The paper's objective at the best labels for the model."""
    f = bags.X @ w + b
    labels = top_labels(f + f.clip(-1, 1), bags, bags.positive * bags.sizes, CP / C / bags.sizes)
    error = np.abs(bags.mean(1.0 * (labels > 0)) - bags.positive).sum()
    return float(w @ w / 2 + C * np.maximum(1 - labels * f, 0).sum() + CP * error)


def against_llp_learn(name: str, X: Array, labels: Array) -> None:
    runs = []
    for seed in range(SEEDS):  # the bags and both searches are random, so one seed says little
        index = np.random.default_rng(seed).permutation(len(X)) // 16
        bags = Bags.build(X, index, np.bincount(index, labels) / np.bincount(index))
        ours = AlterPSVM(C=C, Cp=CP, restarts=10, random_state=seed)
        theirs = alterSVM(C=C, C_p=CP, num_exec=10, random_state=seed)
        fits = [partial(model.fit, X, bags.index, bags.positive) for model in (ours, theirs)]
        with warnings.catch_warnings(action="ignore"):  # LIBLINEAR often stops at its limit
            seconds = fastest(*fits, repeats=1)
        low = objective(ours.coef_, ours.intercept_, bags)
        high = objective(theirs.model.coef_[0], theirs.model.intercept_[0], bags)
        show(f"{name}: objective, seed {seed}", f"{low:.1f} against {high:.1f}")
        runs.append([*seconds, low, high])
    fast, slow, low, high = np.mean(runs, axis=0)
    show(f"{name}: mean objective", f"{low:.1f} against {high:.1f}", "as low", low <= high)
    show(
        f"{name}: speed",
        f"{slow / fast:.0f} x ({fast:.2f} s against {slow:.0f} s)",
        "at least 50",
        slow >= 50 * fast,
    )


def main() -> None:
    a1a = load(Source(name="a1a"))
    X = Encoder.fit(a1a.features, "range").transform(a1a.features)
    against_llp_learn("a1a in [-1, 1]", X, a1a.labels)
    X, _, _, labels = simulated(1600, 100, 57)
    against_llp_learn("dense, 1,600 x 57", X, labels)

    for method in AlterPSVM, ConvPSVM:
        inputs = (simulated(rows, rows // 50, 4000)[:3] for rows in (20_000, 80_000))
        small, large = fastest(*(partial(method().fit, *one) for one in inputs), repeats=1)
        show(
            f"{method.__name__}, sparse, 20,000 and 80,000 x 4,000",
            f"{small:.1f} s and {large:.1f} s",
            "at most 5 times",
            large <= 5 * small,
        )

    ours = AlterPSVM(C=C, Cp=CP)
    adult = fold("adult", Bagging("feature", (("education",),)))
    bags = adult.bags(adult.encoded[0])
    (seconds,) = fastest(lambda: ours.fit(bags.X, bags.index, bags.positive), repeats=1)
    score = auc(adult.test_labels, ours.decision_function(adult.encoded[1]))
    show("adult by education, 10 restarts", f"{seconds:.1f} s, AUC {100 * score:.1f}")
