"""Cross-validation folds that respect the bags."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import BaseCrossValidator

from llpbench.aggregates import Totals, dealt
from llpbench.arrays import Array, Matrix
from llpbench.errors import InputError
from llpbench.keyed import numbered

# With fewer bags, holding some out leaves too little to fit on, so every bag is split instead.
MANY_BAGS = 20


def holds_out_whole_bags(bags: int, asked: bool | None = None) -> bool:
    return bags >= MANY_BAGS if asked is None else asked


def fold_of_rows(bags: Totals, folds: int, seed: int | None, whole: bool) -> Array:
    """Deal out whole bags, evenly along their proportions, or else the rows of each bag (Franco et
    al. 2023). Each part of a split bag keeps the bag's proportions."""
    return bags.bag_folds(folds, seed)[bags.index] if whole else dealt(bags.index, folds, seed)


def check_folds(folds: object) -> None:
    if not isinstance(folds, int | np.integer) or folds < 2:
        raise InputError(f"n_splits should be a whole number of at least 2, not {folds!r}.")


class BagKFold(BaseCrossValidator):
    """K folds for scikit-learn's `cv=`. It reads the bag ids from `groups`, or else from `y`.

    Parameters
    ----------
    n_splits : the number of folds.
    whole_bags : whether a fold holds whole bags, or a part of every bag. By default it holds whole
        ones if there are at least 20.
    random_state : shuffles the bags, or their rows.

    See `proportion_scorer` for an example.
    """

    def __init__(
        self, n_splits: int = 5, *, whole_bags: bool | None = None, random_state: int | None = 0
    ) -> None:
        check_folds(n_splits)
        self.n_splits, self.whole_bags, self.random_state = n_splits, whole_bags, random_state

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.n_splits

    def _iter_test_masks(
        self, X: Matrix = None, y: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Iterator[Array]:
        bags = y if groups is None else groups
        if bags is None:
            raise InputError("BagKFold needs each row's bag id: call split(X, bags).")
        index, ids = numbered(bags)
        whole = holds_out_whole_bags(len(ids), self.whole_bags)
        fold = dealt(np.zeros(len(ids)) if whole else index, self.n_splits, self.random_state)
        if len(fold) < self.n_splits:
            raise InputError(
                f"{len(fold)} {'bags' if whole else 'rows'} cannot fill {self.n_splits} folds. "
                "Lower n_splits."
            )
        for k in range(self.n_splits):
            yield (fold[index] if whole else fold) == k
