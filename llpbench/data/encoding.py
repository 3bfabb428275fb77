"""From a raw table to a matrix: numbers filled and scaled, categories one-hot."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from scipy import sparse

from llpbench.bags import Array, Matrix

Scaling = Literal["standard", "range", "none"]

MOST_LEVELS = 1000  # in a column with more, only levels that hold 1 row in this many are kept
MOST_DENSE = 500_000  # entries; a larger matrix is sparse if that makes it smaller
_ID_NAME = re.compile(r"(?i:(^|[^a-z])(id|index|key|row|serial|nr|no|number)\.?)$|[a-z]I[dD]$")
_PLAIN_MARKS = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--")


def is_numeric(column: pd.Series) -> bool:
    return bool(pd.api.types.is_numeric_dtype(column))


def level_name(value: object) -> str:
    """One spelling for a level, whether a file gave it as 7, 7.0 or '7'."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        value = int(value)
    return unicodedata.normalize("NFC", str(value))


def _loosely(level: str) -> str:
    """What stays the same when a level is typed in another case or with other punctuation."""
    plain = unicodedata.normalize("NFKC", level).translate(_PLAIN_MARKS)
    return " ".join(plain.split()).casefold().removesuffix(".")


def with_one_spelling(column: pd.Series, say: Callable[[str], object]) -> pd.Series:
    """The column as a category, in which `Cook` and `cook.` take the commoner spelling. Codes of
    one or two letters stay apart, since case may be their meaning, as in genotypes."""
    codes, names = factorize(column)
    counts = np.bincount(codes, minlength=len(names))
    spelling: dict[str, str] = {}
    for j in sorted(range(len(names)), key=lambda j: (-counts[j], names[j])):
        key = _loosely(names[j])
        first = spelling.setdefault(key if len(key) > 2 or key == "no" else names[j], names[j])
        if first != names[j] and len(names) <= MOST_LEVELS:
            say(f"In {column.name!r}, {names[j]!r} is read as {first!r}.")
        names[j] = first
    levels = pd.Index(sorted(set(names) - {""}), dtype="str")
    merged = pd.Categorical.from_codes(levels.get_indexer(names)[codes], levels)
    return pd.Series(merged, column.index, name=column.name)


def factorize(column: pd.Series) -> tuple[Array, list[str]]:
    """Each row's level, and the levels' names. Missing is the last level, named ""."""
    codes, values = pd.factorize(column)
    return np.where(codes < 0, len(values), codes), [*map(level_name, values.tolist()), ""]


def is_row_id(column: pd.Series) -> bool:
    """Whether a column names rows rather than describes them. Such a column can leak how the
    file was sorted."""
    sample = column.iloc[:: max(1, len(column) // 5000)].dropna()
    if len(sample) < 20 or sample.nunique() < 0.9 * len(sample):
        return False
    if is_numeric(column) and (sample % 1 != 0).any():
        return False
    distinct = column.dropna().unique()
    if len(distinct) < 0.9 * len(column) or not is_numeric(column):
        return len(distinct) >= 0.9 * len(column)
    steps = np.diff(np.sort(np.asarray(distinct, float)))
    return bool(_ID_NAME.search(str(column.name)) or np.mean(steps == steps.min()) > 0.8)


@dataclass
class Encoder:
    """Fitted on training rows. A missing number becomes the mean; a missing category is a level
    of its own; a level that was not seen in training has no column."""

    numbers: list[str]
    fill: Array
    shift: Array
    scale: Array
    levels: dict[str, list[str]]

    @classmethod
    def fit(cls, table: pd.DataFrame | Matrix, scaling: Scaling = "standard") -> Encoder:
        """`standard` gives numbers mean 0 and variance 1, and `range` maps them onto [-1, 1].
        A sparse matrix is only divided by each column's largest size, so it stays sparse."""
        if sparse.issparse(table):
            size = abs(table).max(axis=0).toarray().ravel() * (scaling != "none")
            return cls([], np.zeros(0), np.zeros(0), np.where(size > 0, size, 1), {})
        numbers = [name for name, column in table.items() if is_numeric(column)]
        values = _values(table, numbers)
        missing = np.isnan(values)
        fill = np.nansum(values, axis=0) / np.maximum((~missing).sum(axis=0), 1)
        values = np.where(missing, fill, values)
        low, high = values.min(axis=0), values.max(axis=0)
        if scaling == "standard":
            shift, scale = np.where(low < high, fill, low), values.std(axis=0)
        elif scaling == "range":
            shift, scale = (low + high) / 2, (high - low) / 2
        else:
            shift, scale = np.zeros(len(numbers)), np.ones(len(numbers))
        levels = {
            name: levels_of(column) for name, column in table.items() if not is_numeric(column)
        }
        return cls(numbers, fill, shift, np.where(low < high, scale, 1), levels)

    @property
    def columns(self) -> list[str]:
        return [*self.numbers, *self.levels]

    def codes(self, column: pd.Series) -> Array:
        """The position of each row's level among the column's known ones, or -1."""
        known = self.levels[column.name]
        # pandas reads the code 007 as the number 7.
        position = {level.lstrip("0"): j for j, level in enumerate(known) if level.isdecimal()}
        position.pop("", None)
        position |= {_loosely(level): j for j, level in enumerate(known)}
        position |= {level: j for j, level in enumerate(known)}
        codes, names = factorize(column)
        found = [
            position[name] if name in position else position.get(_loosely(name), -1)
            for name in names
        ]
        return np.array(found, np.int32)[codes]

    def transform(self, table: pd.DataFrame | Matrix) -> Matrix:
        """Numbers first, then each category's levels. An array, or CSR where that is smaller."""
        if sparse.issparse(table):
            return sparse.csr_array(table.multiply(1 / self.scale))
        values = _values(table, self.numbers)
        values = (np.where(np.isnan(values), self.fill, values) - self.shift) / self.scale
        m, width = values.shape
        if not self.levels:
            return np.ascontiguousarray(values)

        # One entry for each row and source column, so the CSR arrays can be written directly.
        indices = np.empty((len(self.columns), m), np.int32)
        indices[:width] = np.arange(width)[:, None]
        for j, (name, known) in enumerate(self.levels.items(), width):
            codes = self.codes(table[name])
            indices[j] = np.where(codes < 0, -1, width + codes)
            width += len(known)
        indices = np.ascontiguousarray(indices.T)
        data = (indices >= 0).astype(float)
        data[:, : len(self.numbers)] = values
        indptr = np.arange(m + 1, dtype=np.int32) * np.int32(len(self.columns))
        X = sparse.csr_array((data.ravel(), indices.ravel(), indptr), (m, width))
        X.eliminate_zeros()
        return X.toarray() if m * width <= max(MOST_DENSE, 2 * X.nnz) else X


def _values(table: pd.DataFrame, names: list[str]) -> Array:
    return table[names].to_numpy(dtype=float, na_value=np.nan)


def levels_of(column: pd.Series) -> list[str]:
    codes, names = factorize(column)
    counts = np.bincount(codes, minlength=len(names))
    least = len(column) / MOST_LEVELS if len(names) > MOST_LEVELS else 1
    return sorted({names[j] for j in np.flatnonzero(counts >= max(least, 1))})
