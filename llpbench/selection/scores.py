"""How well a model's predictions add up to the bags' proportions. This needs no label."""

from collections.abc import Callable, Mapping
from copy import copy
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.pipeline import Pipeline

from llpbench.aggregates import Totals
from llpbench.arrays import Array, Matrix
from llpbench.bags import Bags, require_paired
from llpbench.keyed import Proportions
from llpbench.methods.adapter import memberships


def bag_errors(estimates: Array, bags: Totals) -> Array:
    """(n,) the share of each bag's rows that would have to change class for the (n, K) estimated
    proportions to be right. For two classes, that is the absolute error."""
    return np.abs(estimates - bags.nearest(estimates)).sum(axis=1) / 2


def proportion_error(counts: Array, bags: Totals) -> float:
    """The mean of `bag_errors` over rows, from (n, K) predicted counts. These may cover only some
    of each bag's rows, or none."""
    rows = counts.sum(axis=1)
    estimates = counts / np.where(rows > 0, rows, 1)[:, None]
    return float(rows @ bag_errors(estimates, bags) / rows.sum())


def proportion_scorer(proportions: Proportions) -> Callable[[Any, Matrix, ArrayLike], float]:
    """A scorer for scikit-learn's `scoring=` that uses no label.

    It is called as `scorer(model, X, bags)`, and gives minus the share of rows that would have to
    change class for the predictions to have each bag's proportions: 0 is best and -1 worst. A
    calibrated model's probabilities are added up, and any other's predicted classes.

    Parameters
    ----------
    proportions : of all the bags, as `fit` takes them.

    Examples
    --------
    >>> search = GridSearchCV(
    ...     LMM(), {"lam": [1, 10, 100]}, cv=BagKFold(), scoring=proportion_scorer(proportions)
    ... )
    >>> search.fit(X, bags, proportions=proportions)
    """
    keyed = isinstance(proportions, Mapping | pd.Series | pd.DataFrame)
    return partial(_score, proportions if keyed else pd.DataFrame(proportions))


def _score(proportions: Proportions, model: Any, X: Matrix, bags: ArrayLike) -> float:
    require_paired(X, bags)
    while isinstance(model, Pipeline) or hasattr(model, "best_estimator_"):
        if not isinstance(model, Pipeline):
            model = model.best_estimator_
        else:
            X, model = model[:-1].transform(X) if len(model) > 1 else X, model[-1]
    if getattr(model, "extrapolate", True) is False:  # a held-out bag may well be unlike the rest
        model = copy(model).set_params(extrapolate=True)
    predicted = memberships(model, X, len(model.classes_))
    held = Bags.build(predicted, bags, proportions)
    held.require_classes(model.classes_)
    return -proportion_error(held.membership @ predicted, held)
