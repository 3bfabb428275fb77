"""Choose hyper-parameters from the proportions alone."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from llpbench.bags import Array, Bags
from llpbench.errors import NoSignalError
from llpbench.methods.adapter import Learner, memberships
from llpbench.methods.base import Params

# With fewer bags, holding some out leaves too little to fit on, so every bag is split instead.
MANY_BAGS = 20

# Bags to fit on, and a function that scores a model on what was held out (higher is better).
Trial = tuple[Bags, Callable[[Any], float]]


def best_point(learner: Learner, grid: Sequence[Params], trials: Iterable[Trial]) -> Params:
    """The point with the best mean score; of equals, the first."""
    results = []
    for bags, score in trials:
        with suppress(NoSignalError):  # a part of the bags can lack the signal that the whole has
            results.append([score(model) for _, model in learner.fit_grid(bags, grid)])
    if not results:
        raise NoSignalError(
            "No validation fold has bags with different proportions, so nothing can be tuned. "
            "Give one value for each parameter."
        )
    return grid[int(np.mean(results, axis=0).round(12).argmax())]


def proportion_error(estimated: Array, bags: Bags) -> float:
    """The share of rows that would have to change class for the (n, K) estimates to be right.
    For two classes, this is the mean absolute error of the bags' proportions, by size."""
    return float(
        np.average(np.abs(estimated - bags.proportions).sum(axis=1), weights=bags.sizes) / 2
    )


def holds_out_whole_bags(bags: Bags) -> bool:
    return len(bags.sizes) >= MANY_BAGS


def fold_of_rows(bags: Bags, folds: int, seed: int, whole: bool) -> Array:
    """Deal out whole bags, evenly along their proportions, or else the rows of each bag (Franco et
    al. 2023). Each part of a split bag keeps the bag's proportions."""
    random = np.random.default_rng(seed)
    groups = bags.positive if whole else bags.index
    fold = np.empty(len(groups), int)
    fold[np.lexsort((random.random(len(groups)), groups))] = np.arange(len(groups)) % folds
    return fold[bags.index] if whole else fold


def proportion_trials(bags: Bags, folds: int, used: int, seed: int) -> Iterator[Trial]:
    """The first `used` of `folds` trials, each scored by the proportion error of its bags."""
    fold = fold_of_rows(bags, folds, seed, holds_out_whole_bags(bags))
    for k in range(min(used, fold.max() + 1)):
        held = bags.take(np.flatnonzero(fold == k))
        yield bags.take(np.flatnonzero(fold != k)), partial(_proportion_score, held)


def _proportion_score(bags: Bags, model: Any) -> float:
    return -proportion_error(bags.mean(memberships(model, bags.X, len(bags.classes))), bags)
