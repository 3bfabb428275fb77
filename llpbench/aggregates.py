"""One published table: the bag of each row, and what is known of each bag's classes.

There are no features here, and no labels but those that the user gave.
"""

from dataclasses import KW_ONLY, dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from llpbench.arrays import Array, Matrix
from llpbench.errors import InputError, NoSignalError, quoted
from llpbench.keyed import ROUNDING, Proportions, joined

WHOLE = 1e-6  # a count this close to a whole number is one
_BY_BAG = "proportions", "low", "high", "added", "population"


@dataclass(frozen=True, eq=False)
class Totals:
    """m rows in n bags, with K classes. Every bag has at least one row.

    The first three fields are all that the papers' methods know of. Counts are held as shares,
    which still hold for a bag whose rows are only a sample of it.
    """

    index: Array  # (m,) the bag of each row, in 0..n-1
    proportions: Array  # (n, K); each row sums to 1. Noise can take a share outside 0..1
    classes: Array  # (K,)
    _: KW_ONLY
    weights: Array | None = None  # (m,) how many individuals each row stands for
    survey: bool = False  # each row is one sampled individual, so its weight is only relative
    population: Array | None = None  # (n,) the denominators, if the rows are a sample
    # (n, K) where a share is only known to lie in a range; it is then a guess within that.
    # Rows that a table does not cover form a bag whose ranges are 0..1.
    low: Array | None = None
    high: Array | None = None
    added: Array | None = None  # (n, K) the variance of the noise in a share; NaN if not known
    laplace: bool = False  # whether that noise has Laplace's distribution, or else is near normal

    @staticmethod
    def of(bags: Any, proportions: Proportions) -> Totals:
        """The arguments are those of `keyed.joined`."""
        return Totals(*joined(bags, proportions))

    def require_signal(self) -> None:
        """Refuse bags from which any model would be arbitrary."""
        if all(len(table.proportions) == 1 for table in self.tables):
            raise NoSignalError(
                "All rows are in one bag, which says nothing about which rows are in which class. "
                "At least two bags with different proportions are needed."
            )
        if not self.varies:
            raise NoSignalError(
                "Every bag has the same proportions, which says nothing about which rows are in "
                "which class. At least two bags with different proportions are needed."
            )

    def require_classes(self, classes: Any) -> None:
        """Refuse proportions that are laid out otherwise than those a model was fitted to."""
        own, fitted = (
            [str(name).casefold() for name in np.asarray(c)] for c in (self.classes, classes)
        )
        if own != fitted:
            raise InputError(
                f"The proportions have the classes {quoted(own, 9)}, but the model has "
                f"{quoted(fitted, 9)}. Lay them out like those that it was fitted to."
            )

    @property
    def tables(self) -> tuple[Totals, ...]:
        """This and any others over the same rows."""
        return (self,)

    @property
    def varies(self) -> bool:
        return any(np.ptp(table.proportions, axis=0).max() > 1e-9 for table in self.tables)

    @property
    def is_exact(self) -> bool:
        """Whether the counts are simply those of the rows."""
        noisy = self.added is not None and self.added.any()
        return not noisy and self.low is None and self.population is None

    @property
    def has_unknown_noise(self) -> bool:
        return self.added is not None and bool(np.isnan(self.added).any())

    @property
    def repeats(self) -> Array | None:
        """(m,) the number of individuals that were seen in each row, unless it is always one."""
        return None if self.survey else self.weights

    @property
    def row_weights(self) -> Array:
        return np.ones(len(self.index)) if self.weights is None else self.weights

    @cached_property
    def sizes(self) -> Array:
        """(n,) each bag's rows, or their weight."""
        return np.bincount(self.index, self.weights, len(self.proportions))

    @property
    def denominators(self) -> Array:
        return self.sizes if self.population is None else self.population

    @cached_property
    def counts(self) -> Array:
        """(n, K) rows of each class; fractional where the shares were rounded or noisy."""
        return self.proportions * self.sizes[:, None]

    @cached_property
    def covered(self) -> Array:
        """(n,) whether anything is known of a bag."""
        if self.low is None or self.high is None:
            return np.ones(len(self.proportions), bool)
        return np.asarray(((self.low > 0) | (self.high < 1)).any(axis=1))

    @property
    def overall(self) -> Array:
        """(K,) the shares among all the rows."""
        return self.counts.sum(axis=0) / self.sizes.sum()

    @property
    def effective_bags(self) -> float:
        """n for equal bags, and far less when a few bags hold most of the rows."""
        return float(np.sqrt(self.sizes[self.covered]).sum() ** 2 / self.sizes.sum())

    @cached_property
    def positive(self) -> Array:
        """(n,) the share of the last class: the positive one, of two."""
        return np.ascontiguousarray(self.proportions[:, -1])

    @cached_property
    def starts(self) -> Array:
        """Bag j holds the rows `order[starts[j]:starts[j + 1]]`."""
        return self.membership.indptr.astype(np.int64)

    @cached_property
    def order(self) -> Array:
        return self.membership.indices.astype(np.int64)

    @cached_property
    def membership(self) -> Matrix:
        """(n, m) sparse weights: `membership @ values` sums the values over each bag."""
        m = len(self.index)
        # 32-bit indices, or SciPy would copy X's to 64 bits in every product.
        entries = self.row_weights, self.index.astype(np.int32), np.arange(m + 1, dtype=np.int32)
        return sparse.csc_array(entries, shape=(len(self.sizes), m)).tocsr()

    def mean(self, values: Matrix) -> Matrix:
        """The mean in each bag of values of shape (m,) or (m, k); sparse if they are."""
        totals = self.membership @ values
        if sparse.issparse(totals):
            return sparse.csr_array(totals.multiply(1 / self.sizes[:, None]))
        return (totals.T / self.sizes).T

    def weighted(self, values: Array) -> Array:
        """(m,) or (m, k) values, times their rows' weights."""
        return values if self.weights is None else (values.T * self.weights).T

    def nearest(self, shares: Array) -> Array:
        """(n, K): what was published; of a range, the point that is nearest to these shares."""
        return self.proportions if self.low is None else np.clip(shares, self.low, self.high)

    @property
    def _fractions(self) -> Array:
        """(n, K) how far each count is from a whole number, where it ought to be one."""
        counts = self.proportions * self.denominators[:, None]
        explained = self.survey | (self.added is not None and self.added > 0)
        if self.low is not None:
            explained = explained | (self.low != self.high)
        return np.where(explained, 0, np.abs(counts - counts.round()) - 1e-14 * np.abs(counts))

    @property
    def are_whole(self) -> bool:
        """True counts are. Others were rounded as shares, or had noise added."""
        return bool(self._fractions.max() <= WHOLE)

    @property
    def could_be_whole(self) -> bool:
        """Whether rounding the shares explains the counts' fractions."""
        return bool((self._fractions <= ROUNDING * self.denominators[:, None] + WHOLE).all())

    def unrounded(self) -> Self:
        """With whole counts, if the shares were evidently rounded ones: 0.33 of 3 rows is 1."""
        whole = self.counts.round()
        plain = self.is_exact and self.could_be_whole and self._fractions.max() <= 0.25
        if plain and (whole.sum(axis=1) == self.sizes).all():
            return replace(self, proportions=whole / self.sizes[:, None])
        return self

    def in_range(self) -> Array:
        """(n, K) the shares, brought back between 0 and 1 if noise took them outside."""
        if self.proportions.min() >= 0:
            return self.proportions
        shares = self.proportions.clip(0)
        return shares / shares.sum(axis=1, keepdims=True)

    def against_rest(self, k: int) -> Self:
        """The binary problem of class k against the others."""
        share = self.proportions[:, k]
        return replace(self, proportions=np.c_[1 - share, share], classes=np.arange(2))

    def parts(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(Totals)}

    def of_rows(self, rows: Array) -> Totals:
        """Of some of the rows. A bag that is cut keeps its proportions."""
        index, kept = pd.factorize(self.index[rows])
        own = self.parts() | {"index": index.astype(self.index.dtype)}
        own |= {name: own[name][kept] for name in _BY_BAG if own[name] is not None}
        if self.low is not None and (own["low"] == own["high"]).all():
            own |= {"low": None, "high": None}
        own["weights"] = None if self.weights is None else self.weights[rows]
        return Totals(**own)

    def less(self, taken: Array) -> Totals:
        """With (n, K) individuals of known classes taken out of the counts. Their rows must then
        be taken out of the bags."""
        before = self.denominators[:, None]
        after = (before - taken.sum(axis=1, keepdims=True)).clip(WHOLE)
        own = self.parts() | {"proportions": (self.proportions * before - taken) / after}
        if self.low is not None:
            own |= {
                end: ((own[end] * before - taken) / after).clip(0, 1) for end in ("low", "high")
            }
            point = self.low == self.high
            own |= {end: np.where(point, own["proportions"], own[end]) for end in ("low", "high")}
        if self.added is not None:
            own["added"] = self.added * (before / after) ** 2
        if self.population is not None:
            own["population"] = after[:, 0]
        return Totals(**own)

    def with_bags(self, rows: Array, bag: Array, low: Array, high: Array) -> Totals:
        """With some rows moved to new bags: `bag` numbers those from 0, and their shares are known
        to lie between `low` and `high`. Bags that this empties are gone."""
        index = self.index.astype(np.int64)
        index[rows] = len(self.proportions) + bag
        point = (low == high).all(axis=1, keepdims=True)
        own, new = self.parts(), {"proportions": np.where(point, low, self.overall)}
        if self.low is not None or not point.all():
            new |= {"low": low, "high": high}
            own |= {end: self.proportions for end in ("low", "high") if own[end] is None}
        if self.added is not None:
            new["added"] = np.zeros(low.shape)
        if self.population is not None:
            new["population"] = np.bincount(bag, self.row_weights[rows])
        own |= {name: np.concatenate([own[name], values]) for name, values in new.items()}
        own["index"] = index
        return Totals(**own).of_rows(np.arange(len(index)))

    def bag_folds(self, folds: int, seed: int | np.random.Generator | None) -> Array:
        """(n,) the fold of each bag. Every fold gets low and high proportions alike."""
        return dealt(self.positive, folds, seed)


def dealt(keys: Array, folds: int, seed: int | np.random.Generator | None) -> Array:
    """The fold of each item, dealt like cards in the order of the keys. Ties are shuffled."""
    shuffle = np.random.default_rng(seed).random(len(keys))
    fold = np.empty(len(keys), int)
    fold[np.lexsort((shuffle, keys))] = np.arange(len(keys)) % folds
    return fold
