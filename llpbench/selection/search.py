"""Choose hyper-parameters from the proportions alone."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.exceptions import FitFailedWarning
from sklearn.model_selection import ParameterGrid
from sklearn.utils.validation import check_is_fitted

from llpbench.arrays import Array, Matrix
from llpbench.bags import Bags
from llpbench.errors import InputError, NoSignalError
from llpbench.keyed import Proportions
from llpbench.likelihood.holdout import Holdout
from llpbench.methods.adapter import PREPARED, Learner, memberships
from llpbench.methods.base import LLPClassifier, Params
from llpbench.methods.objects import grid_points, point_name
from llpbench.selection.scores import proportion_error
from llpbench.selection.splits import check_folds, fold_of_rows, holds_out_whole_bags

# Bags to fit on, and a function that measures a model on what was held out.
Trial = tuple[Bags, Callable[[Any], Any]]
Values = Mapping[str, Sequence[Any]]


class Failures(dict[int, Exception]):
    """By position in a grid: what each point that failed raised."""

    def summary(self, grid: Sequence[Params]) -> str:
        position, error = next(iter(self.items()))
        return (
            f"{len(self)} of {len(grid)} grid points failed, and were passed over. The first was "
            f"{point_name(grid[position])}: {type(error).__name__}: {error}"
        )


def totals(
    learner: Learner, grid: Sequence[Params], trials: Iterable[Trial], failures: Failures
) -> Array:
    """For each point of the grid, its measures summed over the trials. A point that fails in any
    has NaN, and is added to `failures`. If all do, the first one's error is raised."""
    sums: dict[int, Any] = {}
    for bags, measure in trials:
        with suppress(NoSignalError):  # a part of the bags can lack the signal that the whole has
            measures = _measures(learner, grid, bags, measure, failures)
            sums = {j: sums.get(j, 0) + value for j, value in measures.items()}
    if len(failures) == len(grid):
        raise next(iter(failures.values()))
    if not sums:
        raise NoSignalError(
            "No validation fold has bags with different proportions, so nothing can be tuned. "
            "Give one value for each parameter."
        )
    blank = np.nan * next(iter(sums.values()))
    return np.array([blank if j in failures else sums[j] for j in range(len(grid))])


def _measures(
    learner: Learner,
    grid: Sequence[Params],
    bags: Bags,
    measure: Callable[[Any], Any],
    failures: Failures,
) -> dict[int, Any]:
    measures: dict[int, Any] = {}
    while left := [j for j in range(len(grid)) if j not in measures and j not in failures]:
        try:
            models = learner.fit_grid(bags, [grid[j] for j in left])
            for j, (_, model) in zip(left, models, strict=True):
                measures[j] = measure(model)
        except NoSignalError:
            raise
        except Exception as error:  # the points after it go on
            position = next((j for j in left if j not in measures), left[-1])
            error.add_note(f"At the grid point {point_name(grid[position])}.")
            failures[position] = error
    return measures


def held_out_errors(
    learner: Learner,
    grid: Sequence[Params],
    bags: Bags,
    folds: int,
    used: int,
    whole: bool,
    failures: Failures,
) -> Array:
    """Each point's proportion error, rounded so that equals tie, or NaN if it fails. The folds hold
    `whole` bags, or else a part of each. Only the first `used` are run.

    Where bags are split, their parts' predictions are put together again before they are compared,
    because a part's own proportion is not known.
    """
    bags.require_signal()
    # The other tables cannot be told which part of a split bag's count is held out.
    fold = fold_of_rows(bags, folds, learner.seed, whole or bool(bags.others))
    counts = totals(learner, grid, _count_trials(bags, fold, used), failures)
    return np.round([proportion_error(one, bags) for one in counts], 12)


def _count_trials(bags: Bags, fold: Array, used: int) -> Iterator[Trial]:
    """Trials that measure the (n, K) predicted counts among each bag's held-out rows."""
    holdout = Holdout(bags)
    for k in range(min(used, fold.max() + 1)):
        held = np.flatnonzero(fold == k)
        measure = partial(
            _counts, bags.rows_of_X(held), bags.membership[:, held], len(bags.classes)
        )
        yield holdout.without(fold == k), measure


def _counts(X: Matrix, membership: Matrix, classes: int, model: Any) -> Array:
    return membership @ memberships(model, X, classes)


class BagSearchCV(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    """Choose an estimator's parameters without labels, and fit it with them.

    The point whose held-out predictions best add up to the bags' proportions wins; of equals, the
    first. It is the search of `llpbench fit` and of experiments. Its points share their work.

    Parameters
    ----------
    estimator : any of llpbench's. To scale X first, make the search a Pipeline's last step.
    param_grid : a dict of lists of values, or a list of such dicts.
    n_splits, whole_bags, random_state : as for `BagKFold`.

    Attributes
    ----------
    best_params_, best_estimator_ : the winning point, and the estimator fitted to all bags with it.
    best_score_ : minus its proportion error, as from `proportion_scorer`.
    cv_results_ : the `params` and the `mean_test_score` of every point; NaN for one that failed.

    Examples
    --------
    >>> search = BagSearchCV(LMM(), {"lam": [1, 10, 100]}).fit(X, bags, proportions)
    >>> search.best_params_, search.predict(X)
    """

    def __init__(
        self,
        estimator: LLPClassifier,
        param_grid: Values | Sequence[Values],
        *,
        n_splits: int = 5,
        whole_bags: bool | None = None,
        random_state: int = 0,
    ) -> None:
        self.estimator, self.param_grid = estimator, param_grid
        self.n_splits, self.whole_bags, self.random_state = n_splits, whole_bags, random_state

    def fit(self, X: Matrix, bags: ArrayLike, proportions: Proportions) -> Self:
        """The arguments are those of the estimator's own `fit`."""
        if not isinstance(self.estimator, LLPClassifier):
            raise InputError(
                f"BagSearchCV takes one of llpbench's estimators, not {self.estimator!r}. Make the "
                "search a Pipeline's last step, or give GridSearchCV a `proportion_scorer`."
            )
        check_folds(self.n_splits)
        grid = [p for one in ParameterGrid(self.param_grid).param_grid for p in grid_points(one)]
        # The whole table is read and scaled once, below; the folds must take it as it then is.
        params = self.estimator.get_params(deep=False)
        params = {k: v for k, v in params.items() if k not in (*PREPARED, "categorical", "text")}
        learner = Learner(type(self.estimator), params, self.random_state)
        learner.check(grid)
        checked = clone(self.estimator).checked_bags(X, bags, proportions)
        whole = holds_out_whole_bags(len(checked.sizes), self.whole_bags)
        folds, failures = self.n_splits, Failures()
        errors = held_out_errors(learner, grid, checked, folds, folds, whole, failures)
        if failures:
            warnings.warn(failures.summary(grid), FitFailedWarning, stacklevel=2)

        self.cv_results_ = {"params": grid, "mean_test_score": -errors}
        self.best_params_, self.best_score_ = grid[np.nanargmin(errors)], -float(np.nanmin(errors))
        best = clone(self.estimator).set_params(**self.best_params_)
        self.best_estimator_: LLPClassifier = best.fit(X, bags, proportions)
        self.classes_ = best.classes_
        return self

    def decision_function(self, X: Matrix) -> Array:
        return self._best().decision_function(X)

    def predict_proba(self, X: Matrix) -> Array:
        return self._best().predict_proba(X)

    def predict(self, X: Matrix) -> Array:
        return self._best().predict(X)

    def score(self, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        return self._best().score(X, y, sample_weight)

    def _best(self) -> LLPClassifier:
        check_is_fitted(self)
        return self.best_estimator_
