"""Bags: rows, the bag of each row and each bag's class shares, validated once.

There are no labels here, so no method can leak them.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeAlias, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from llpbench.errors import InputError, NoSignalError, some

Array: TypeAlias = NDArray[Any]
Matrix: TypeAlias = Any  # a NumPy array or a SciPy CSR array
Proportions: TypeAlias = Any  # a dict, Series, DataFrame or array; see `Bags.build`
T = TypeVar("T")

# Shares that were each rounded to whole percents miss 1 by up to this much per class.
ROUNDING = 0.005
WHOLE = 1e-6  # a count this close to a whole number is one


@dataclass(frozen=True, eq=False)
class Bags:
    """m rows in n bags, with K classes. Every bag has at least one row."""

    X: Matrix  # (m, d), or a DataFrame for a method that does its own encoding
    index: Array  # (m,) the bag of each row, in 0..n-1
    proportions: Array  # (n, K); each row sums to 1
    classes: Array  # (K,)
    _memo: dict[Callable[..., Any], tuple[Any, Any]] = field(default_factory=dict, repr=False)

    @classmethod
    def build(cls, X: Matrix, bags: ArrayLike, proportions: Proportions) -> Bags:
        """Join rows to proportions by bag id.

        `proportions` is a dict, Series or DataFrame keyed by bag id, or a plain array when the ids
        are 0..n-1. One number a bag is the share of class 1; otherwise each class has a column,
        and the classes are sorted.
        Bags are numbered as they first appear, so a model never depends on how they are named.
        """
        index, ids = numbered(bags)
        if len(index) != X.shape[0]:
            raise InputError(f"X has {X.shape[0]:,} rows, but bags has {len(index):,} ids.")
        values, classes = _in_order(proportions, ids)
        shares = _checked_shares(values, ids)
        return cls(X, index.astype(np.int64), shares, classes if len(classes) > 1 else np.arange(2))

    def require_signal(self) -> None:
        """Refuse bags from which any model would be arbitrary."""
        if len(self.sizes) == 1:
            raise NoSignalError(
                "All rows are in one bag, which says nothing about which rows are in which class. "
                "At least two bags with different proportions are needed."
            )
        if not self.varies:
            raise NoSignalError(
                "Every bag has the same proportions, which says nothing about which rows are in "
                "which class. At least two bags with different proportions are needed."
            )

    def require_classes(self, classes: ArrayLike) -> None:
        """Refuse proportions that are laid out otherwise than those a model was fitted to."""
        own, fitted = (
            [str(name).casefold() for name in np.asarray(c)] for c in (self.classes, classes)
        )
        if own != fitted:
            raise InputError(
                f"The proportions have the classes {some(own, 9)}, but the model has "
                f"{some(fitted, 9)}. Lay them out like those that it was fitted to."
            )

    @property
    def varies(self) -> bool:
        return bool(np.ptp(self.proportions, axis=0).max() > 1e-9)

    @cached_property
    def sizes(self) -> Array:
        return np.bincount(self.index, minlength=len(self.proportions))

    @cached_property
    def counts(self) -> Array:
        """(n, K) rows of each class; fractional where the shares were rounded or noisy."""
        return self.proportions * self.sizes[:, None]

    @cached_property
    def positive(self) -> Array:
        """(n,) the share of the last class: the positive one, of two."""
        return np.ascontiguousarray(self.proportions[:, -1])

    @cached_property
    def starts(self) -> Array:
        """Bag j holds the rows `order[starts[j]:starts[j + 1]]`."""
        return np.append(0, np.cumsum(self.sizes))

    @cached_property
    def order(self) -> Array:
        return self.membership.indices.astype(np.int64)

    @cached_property
    def membership(self) -> Matrix:
        """(n, m) sparse indicator: `membership @ values` sums the values over each bag."""
        m = len(self.index)
        # 32-bit indices, or SciPy would copy X's to 64 bits in every product.
        entries = np.ones(m), self.index.astype(np.int32), np.arange(m + 1, dtype=np.int32)
        return sparse.csc_array(entries, shape=(len(self.sizes), m)).tocsr()

    def mean(self, values: Matrix) -> Matrix:
        """The mean in each bag of values of shape (m,) or (m, k); sparse if they are."""
        totals = self.membership @ values
        if sparse.issparse(totals):
            return sparse.csr_array(totals.multiply(1 / self.sizes[:, None]))
        return (totals.T / self.sizes).T

    def with_rows(self, X: Matrix) -> Bags:
        """The same bags over other features."""
        return replace(self, X=X, _memo={})

    def against_rest(self, k: int) -> Bags:
        """The binary problem of class k against the others."""
        share = self.proportions[:, k]
        return replace(self, proportions=np.c_[1 - share, share], classes=np.arange(2))

    def take(self, rows: Array) -> Bags:
        """Some of the rows. A bag that is cut keeps its proportions."""
        index, kept = pd.factorize(self.index[rows])
        X = self.X.iloc[rows] if isinstance(self.X, pd.DataFrame) else self.X[rows]
        return Bags(X, index.astype(np.int64), self.proportions[kept], self.classes)

    def shared(self, compute: Callable[..., T], *settings: Hashable) -> T:
        """`compute(self, *settings)`, remembered for the latest settings.

        This is how the points of a grid, and the classes of one against the rest, share work.
        `compute` may read the rows and their bags, but not the proportions.
        """
        if compute not in self._memo or self._memo[compute][0] != settings:
            self._memo.pop(compute, None)  # free the old value first
            self._memo[compute] = settings, compute(self, *settings)
        value: T = self._memo[compute][1]
        return value


def numbered(bags: ArrayLike) -> tuple[Array, pd.Index]:
    """Each row's bag as a number from 0, and the ids that the numbers stand for."""
    if getattr(bags, "ndim", 1) != 1 or not hasattr(bags, "__len__"):
        raise InputError("bags must be one-dimensional: one bag id for each row.")
    index, ids = pd.factorize(pd.Series(bags))
    if (index < 0).any():
        raise InputError(f"Row {np.argmin(index)} has no bag id. Give it one, or drop the row.")
    return index, ids


def _in_order(proportions: Proportions, ids: pd.Index) -> tuple[Array, Array]:
    """The proportions with a row for each of `ids` and a column for each class, and the classes."""
    if isinstance(proportions, Mapping):
        proportions = pd.DataFrame(list(proportions.values()), index=pd.Index(list(proportions)))
    if isinstance(proportions, pd.Series | pd.DataFrame):
        table = _by_id(pd.DataFrame(proportions), ids)
        numbers = pd.api.types.is_numeric_dtype(table.columns)
        key = None if numbers else lambda names: names.map(str).str.casefold()
        table = table.sort_index(axis=1, key=key)
        return table.to_numpy(), np.asarray(table.columns)

    values = np.asarray(proportions)
    if values.ndim not in (1, 2):
        raise InputError("proportions must be a dict, Series, DataFrame or array: one per bag.")
    position = pd.RangeIndex(len(values)).get_indexer(ids)
    if len(values) != len(ids) or (position < 0).any() or ids.dtype == bool:
        raise InputError(
            f"A plain array of {len(values):,} proportions needs the bag ids 0..{len(values) - 1}"
            f", but they are {some(ids)}. Pass a dict or Series keyed by bag id."
        )
    values = values[position].reshape(len(ids), -1)
    return values, np.arange(values.shape[1])


def _by_id(table: pd.DataFrame, ids: pd.Index) -> pd.DataFrame:
    if table.index.has_duplicates:
        twice = table.index[table.index.duplicated()].unique()
        raise InputError(f"The proportions list bag {some(twice)} twice. Keep one entry a bag.")
    position = table.index.get_indexer(ids)
    if (position < 0).any():
        raise InputError(
            f"Bag {some(ids[position < 0])} has rows but no proportion (the proportions name "
            f"{some(table.index, 3)}). Add it, or drop its rows. Ids must match in type too."
        )
    return table.iloc[position]


def _checked_shares(values: Array, ids: pd.Index) -> Array:
    shares = pd.to_numeric(values.ravel(), errors="coerce").astype(float).reshape(values.shape)
    wrong = ~((shares >= -1e-9) & (shares <= 1 + 1e-9))
    if wrong.any():
        j, k = np.argwhere(wrong)[0]
        raise InputError(
            f"Bag {some([ids[j]])} has the proportion {values[j, k]}. Give a number from 0 to 1."
        )
    shares = shares.clip(0, 1)
    if shares.shape[1] == 1:
        return np.hstack([1 - shares, shares])
    totals = shares.sum(axis=1)
    off = np.abs(totals - 1) > ROUNDING * shares.shape[1] + 1e-9
    if off.any():
        raise InputError(
            f"The shares of bag {some([ids[off.argmax()]])} sum to "
            f"{totals[off.argmax()]:.4g}, not 1. Correct them, or add the missing class."
        )
    return np.asarray(shares / totals[:, None])
