"""A caller's bag ids, and the proportions keyed by them, in any container."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from llpbench.arrays import Array
from llpbench.errors import InputError, quoted

type Proportions = Any  # a dict, Series, DataFrame or array; see `joined`

# Shares that were each rounded to whole percents miss 1 by up to this much per class.
ROUNDING = 0.005


def joined(bags: ArrayLike, proportions: Proportions) -> tuple[Array, Array, Array]:
    """Each row's bag as a number, the (n, K) shares of those bags, and the classes.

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
    return index.astype(np.int64), shares, classes if len(classes) > 1 else np.arange(2)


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


def combined(codes: Sequence[Array]) -> Array:
    """A number for each row's combination of some non-negative codes, in order of appearance."""
    index = np.zeros(len(codes[0]), np.int64)
    for own in codes:
        index = pd.factorize(index * (int(own.max()) + 1) + own)[0]
    return index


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
            stacklevel=6,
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
