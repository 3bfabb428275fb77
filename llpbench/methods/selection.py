"""Choose hyper-parameters from the proportions alone."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from llpbench.bags import Array, Bags, Matrix
from llpbench.errors import NoSignalError
from llpbench.methods.adapter import Learner, memberships
from llpbench.methods.base import Params

# With fewer bags, holding some out leaves too little to fit on, so every bag is split instead.
MANY_BAGS = 20

# Bags to fit on, and a function that measures a model on what was held out.
Trial = tuple[Bags, Callable[[Any], Any]]


def totals(learner: Learner, grid: Sequence[Params], trials: Iterable[Trial]) -> Array:
    """For each point of the grid, its measures summed over the trials."""
    total = None
    for bags, measure in trials:
        with suppress(NoSignalError):  # a part of the bags can lack the signal that the whole has
            measures = np.array([measure(model) for _, model in learner.fit_grid(bags, grid)])
            total = measures if total is None else total + measures
    if total is None:
        raise NoSignalError(
            "No validation fold has bags with different proportions, so nothing can be tuned. "
            "Give one value for each parameter."
        )
    return total


def by_proportions(
    learner: Learner, grid: Sequence[Params], bags: Bags, folds: int, used: int, whole: bool
) -> Params:
    """The point whose held-out predictions best add up to the bags' proportions; of equals, the
    first. The folds hold `whole` bags, or else a part of each. Only the first `used` are run.

    Where bags are split, their parts' predictions are put together again before they are compared,
    because a part's own proportion is not known.
    """
    bags.require_signal()
    fold = fold_of_rows(bags, folds, learner.seed, whole)
    counts = totals(learner, grid, count_trials(bags, fold, used))
    return grid[int(np.round([proportion_error(one, bags) for one in counts], 12).argmin())]


def proportion_error(counts: Array, bags: Bags) -> float:
    """The share of rows that would have to change class for (n, K) predicted counts to have the
    bags' proportions. For two classes: the mean absolute error in proportion, weighted by size."""
    expected = bags.proportions * counts.sum(axis=1, keepdims=True)
    return float(np.abs(counts - expected).sum() / (2 * counts.sum()))


def has_many_bags(bags: Bags) -> bool:
    return len(bags.sizes) >= MANY_BAGS


def fold_of_rows(bags: Bags, folds: int, seed: int, whole: bool) -> Array:
    """Deal out whole bags, evenly along their proportions, or else the rows of each bag (Franco et
    al. 2023). Each part of a split bag keeps the bag's proportions."""
    random = np.random.default_rng(seed)
    groups = bags.positive if whole else bags.index
    fold = np.empty(len(groups), int)
    fold[np.lexsort((random.random(len(groups)), groups))] = np.arange(len(groups)) % folds
    return fold[bags.index] if whole else fold


def count_trials(bags: Bags, fold: Array, used: int) -> Iterator[Trial]:
    """Trials that measure the (n, K) predicted counts among each bag's held-out rows."""
    for k in range(min(used, fold.max() + 1)):
        held = np.flatnonzero(fold == k)
        measure = partial(_counts, bags.take(held).X, bags.membership[:, held], len(bags.classes))
        yield bags.take(np.flatnonzero(fold != k)), measure


def _counts(X: Matrix, membership: Matrix, classes: int, model: Any) -> Array:
    return membership @ memberships(model, X, classes)
