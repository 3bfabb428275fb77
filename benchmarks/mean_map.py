"""one fit, in yardsticks (scikit-learn's fastest supervised logistic regression)"""

from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np

from benchmarks.common import fastest, fold, show, yardstick
from llpbench import AMM, LMM
from llpbench.arrays import Array
from llpbench.bags import Bags
from llpbench.datasets.bagging import Bagging
from llpbench.methods.mean_map.bag_graph import laplacian_labels
from llpbench.methods.mean_map.newton import Problem


def gradient(model: Any, bags: Bags, labels: Array) -> float:
    """The largest entry of the mean log-loss's gradient, which scikit-learn's `tol` bounds."""
    residual = (np.tanh(model.decision_function(bags.X) / 2) - labels) / 2
    return float(np.abs(residual @ bags.X + 10 / 4 * np.ravel(model.coef_)).max() / len(labels))


def main() -> None:
    for name, column in [
        ("adult", "education"),
        ("adult", "native-country"),
        ("census", "race"),
        ("census", "class_of_worker"),
    ]:
        data, theirs = fold(name, Bagging("feature", ((column,),))), yardstick(name, column)
        bags = data.bags(data.encoded[0])
        lmm, amm, nc = models = LMM(), AMM(), LMM(similarity="nc")
        fits = [partial(model.fit, bags.X, bags.index, bags.positive) for model in models]
        unit, *times = fastest(theirs, *fits)
        supervised = theirs()
        bound = gradient(supervised, bags, 2 * data.train_labels - 1)
        show(
            f"{name} by {column}: yardstick ({supervised.solver})",
            f"{unit:.3f} s, gradient {bound:.0e}",
        )

        soft = laplacian_labels(bags, "gaussian", lmm.sigma, lmm.gamma)[bags.index]
        with patch.object(
            Problem, "minimise", autospec=True, side_effect=Problem.minimise
        ) as solve:
            amm.fit(bags.X, bags.index, bags.positive)
        hard = solve.call_args.args[1]  # the labels of the round that AMM returns
        for label, model, labels, seconds, most in [
            ("LMM", lmm, soft, times[0], 0.5),
            ("AMMmin", amm, hard, times[1], 3),
        ]:
            size = gradient(model, bags, labels)
            show(
                f"  {label}",
                f"{seconds / unit:.2f} yardsticks, gradient {size:.0e}",
                f"at most {most}, as converged",
                seconds <= most * unit and size <= bound,
            )
        show(
            f"  LMM_{nc.similarity}",
            f"{times[2] / times[0]:.2f} x LMM_G",
            "at most 2",
            times[2] <= 2 * times[0],
        )
