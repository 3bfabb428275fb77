"""What is known of the classes: the bag of each row, and each bag's counts. Validated once.

There are neither features nor labels here, so no method can leak a label.
"""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from llpbench.arrays import Array, Matrix
from llpbench.errors import InputError, NoSignalError, quoted

Proportions: TypeAlias = Any  # a dict, Series, DataFrame or array; see `Totals.of`

# Shares that were each rounded to whole percents miss 1 by up to this much per class.
ROUNDING = 0.005
WHOLE = 1e-6  # a count this close to a whole number is one


@dataclass(frozen=True, eq=False)
class Totals:
    """m rows in n bags, with K classes. Every bag has at least one row."""

    index: Array  # (m,) the bag of each row, in 0..n-1
    proportions: Array  # (n, K); each row sums to 1
    classes: Array  # (K,)

    @staticmethod
    def of(bags: ArrayLike, proportions: Proportions) -> Totals:
        """Join rows to proportions by bag id.

        `proportions` is a dict, Series or DataFrame keyed by bag id, or a plain array when the ids
        are 0..n-1. One number a bag is the share of class 1; otherwise each class has a column,
        and the classes are sorted.
        Bags are numbered as they first appear, so a model never depends on how they are named.
        """
        index, ids = numbered(bags)
        proportions = in_pandas(proportions)
        if isinstance(proportions, Mapping):
            proportions = pd.DataFrame([*proportions.values()], index=pd.Index([*proportions]))
        if isinstance(proportions, pd.Series | pd.DataFrame):
            proportions = pd.DataFrame(proportions)
            _require_keyed_by_bag(proportions, getattr(bags, "index", None), index)
        values, classes = _in_order(proportions, ids)
        shares = _checked_shares(values, ids)
        return Totals(index.astype(np.int64), shares, classes if len(classes) > 1 else np.arange(2))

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
                f"The proportions have the classes {quoted(own, 9)}, but the model has "
                f"{quoted(fitted, 9)}. Lay them out like those that it was fitted to."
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

    @property
    def are_whole(self) -> bool:
        """True counts are. Others were rounded as shares, or had noise added."""
        return bool(np.abs(self.counts - self.counts.round()).max() <= WHOLE)

    @property
    def could_be_whole(self) -> bool:
        """Whether rounding the shares explains the counts' fractions."""
        slack = ROUNDING * self.sizes[:, None] + WHOLE
        return bool((np.abs(self.counts - self.counts.round()) <= slack).all())

    def unrounded(self) -> Self:
        """With whole counts, if the shares were evidently rounded ones: 0.33 of 3 rows is 1."""
        whole = self.counts.round()
        plain = self.could_be_whole and np.abs(self.counts - whole).max() <= 0.25
        if plain and (whole.sum(axis=1) == self.sizes).all():
            return replace(self, proportions=whole / self.sizes[:, None])
        return self

    def against_rest(self, k: int) -> Self:
        """The binary problem of class k against the others."""
        share = self.proportions[:, k]
        return replace(self, proportions=np.c_[1 - share, share], classes=np.arange(2))

    def of_rows(self, rows: Array) -> Totals:
        """Of some of the rows. A bag that is cut keeps its proportions."""
        index, kept = pd.factorize(self.index[rows])
        return Totals(index.astype(np.int64), self.proportions[kept], self.classes)

    def bag_folds(self, folds: int, seed: int | np.random.Generator | None) -> Array:
        """(n,) the fold of each bag. Every fold gets low and high proportions alike."""
        return dealt(self.positive, folds, seed)


def dealt(keys: Array, folds: int, seed: int | np.random.Generator | None) -> Array:
    """The fold of each item, dealt like cards in the order of the keys. Ties are shuffled."""
    shuffle = np.random.default_rng(seed).random(len(keys))
    fold = np.empty(len(keys), int)
    fold[np.lexsort((shuffle, keys))] = np.arange(len(keys)) % folds
    return fold


def in_pandas(data: Any) -> Any:
    """A polars or Arrow table or column as pandas has it; anything else as it is."""
    if not type(data).__module__.startswith(("polars", "pyarrow")) or not hasattr(
        data, "to_pandas"
    ):
        return data
    # With a missing value they would become floats, in which long ids collide.
    whole = {"int64": pd.Int64Dtype(), "uint64": pd.UInt64Dtype()}
    return data.to_pandas(types_mapper=lambda kind: whole.get(str(kind)))


def numbered(bags: ArrayLike) -> tuple[Array, pd.Index]:
    """Each row's bag as a number from 0, and the ids that the numbers stand for."""
    if getattr(bags, "ndim", 1) != 1 or not hasattr(bags, "__len__"):
        raise InputError("bags must be one-dimensional: one bag id for each row.")
    index, ids = pd.factorize(pd.Series(in_pandas(bags)))
    if (index < 0).any():
        raise InputError(f"Row {np.argmin(index)} has no bag id. Give it one, or drop the row.")
    return index, ids


def _require_keyed_by_bag(table: pd.DataFrame, labels: object, index: Array) -> None:
    """Row numbers look like bag ids, so a column of some other table would pass for proportions.
    `labels` is the index of the rows, if they have one."""
    if len(table) >= len(index) > index.max() + 1:
        pairings = [np.arange(len(index))]
        if isinstance(labels, pd.Index) and table.index.is_unique:
            pairings.append(table.index.get_indexer(labels))
        if any(
            (table.iloc[rows].groupby(index).nunique() == 1).all(axis=None) for rows in pairings
        ):
            raise InputError(
                f"proportions has a value for each of {len(table):,} rows, not one for each bag. "
                "Key it by bag id: proportions.groupby(bags).first()."
            )
    named = table.shape[1] == 1 and isinstance(table.columns[0], str)
    if named and isinstance(table.index, pd.RangeIndex) and table.index.name is None:
        warnings.warn(
            f"The proportions {table.columns[0]!r} have only row numbers for an index, which are "
            "taken for the bag ids. If the ids are in another column, call set_index on it first.",
            stacklevel=5,
        )


def _in_order(proportions: Proportions, ids: pd.Index) -> tuple[Array, Array]:
    """The proportions with a row for each of `ids` and a column for each class, and the classes."""
    if isinstance(proportions, pd.DataFrame):
        table = _by_id(proportions, ids)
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
            f", but they are {quoted(ids)}. Pass a dict or Series keyed by bag id."
        )
    values = values[position].reshape(len(ids), -1)
    return values, np.arange(values.shape[1])


def _by_id(table: pd.DataFrame, ids: pd.Index) -> pd.DataFrame:
    if table.index.has_duplicates:
        twice = table.index[table.index.duplicated()].unique()
        raise InputError(f"The proportions list bag {quoted(twice)} twice. Keep one entry a bag.")
    position = table.index.get_indexer(ids)
    if (position < 0).any():
        raise InputError(
            f"Bag {quoted(ids[position < 0])} has rows but no proportion (the proportions name "
            f"{quoted(table.index, 3)}). Add it, or drop its rows. Ids must match in type too."
        )
    return table.iloc[position]


def _checked_shares(values: Array, ids: pd.Index) -> Array:
    shares = pd.to_numeric(values.ravel(), errors="coerce").astype(float).reshape(values.shape)
    wrong = ~((shares >= -1e-9) & (shares <= 1 + 1e-9))
    if wrong.any():
        j, k = np.argwhere(wrong)[0]
        raise InputError(
            f"Bag {quoted([ids[j]])} has the proportion {values[j, k]}. Give a number from 0 to 1."
        )
    shares = shares.clip(0, 1)
    if shares.shape[1] == 1:
        return np.hstack([1 - shares, shares])
    totals = shares.sum(axis=1)
    off = np.abs(totals - 1) > ROUNDING * shares.shape[1] + 1e-9
    if off.any():
        raise InputError(
            f"The shares of bag {quoted([ids[off.argmax()]])} sum to "
            f"{totals[off.argmax()]:.4g}, not 1. Correct them, or add the missing class."
        )
    return np.asarray(shares / totals[:, None])
