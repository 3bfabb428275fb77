"""What was made of one column, and whether new rows resemble it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd

from llpbench.arrays import Array
from llpbench.features.spellings import factorize, positions_among

Kind = Literal["number", "date", "category", "left out"]
OTHER = "(other)"  # the level of rows whose own is rare, or was not seen in the fit
FEWEST_SHARING = 10  # rows; what fewer share could point to a person, so a model never holds it
MARGIN = 0.1  # of the fitted range, on each side of it
SHRUNK = 0.05  # of the fitted median: values so small are in another unit, such as 0.35 for 35


@dataclass
class Column:
    name: Any
    kind: Kind
    note: str = ""  # why it is left out, or what is odd about it
    known: float = 0  # the share of the fitted rows that had a number, or one of the levels
    levels: list[str] = field(default_factory=list)
    usual: list[float] = field(default_factory=list)  # a low value, the median and a high one
    convention: str = ""  # the decimal mark, or the order of day and month, that the fit showed
    skips_words: bool = False  # they are missing, because the user said that it holds numbers
    day: float = 1  # what a day counts for

    @classmethod
    def of_numbers(cls, name: Any, kind: Kind, values: Array) -> Column:
        present = values[~np.isnan(values)]
        if not len(present):
            return cls(name, kind)
        skipped = min(FEWEST_SHARING - 1, len(present) // 20)
        ranks = [skipped, len(present) // 2, len(present) - 1 - skipped]
        usual = np.partition(present, ranks)[ranks].tolist()
        return cls(name, kind, known=len(present) / len(values), usual=usual)

    @property
    def is_number(self) -> bool:
        return self.kind in ("number", "date")

    def categorical(self, codes: Array, names: list[str]) -> pd.Categorical:
        """Rows with these `factorize`d levels, in the fitted ones. Missing stays missing."""
        found = positions_among(names, [*self.levels, OTHER])
        found[found < 0] = len(self.levels)
        found[[not name.strip() for name in names]] = -1
        return pd.Categorical.from_codes(found[codes], pd.Index([*self.levels, OTHER], dtype="str"))

    def read_levels(self, cells: pd.Series) -> pd.Categorical:
        return self.categorical(*factorize(cells))

    def outside(self, values: Array) -> Array:
        """Which numbers lie beyond those of the fit. A constant column shows no unit."""
        if not self.usual or self.usual[0] == self.usual[2]:
            return np.zeros(np.shape(values), bool)
        low, median, high = self.usual
        margin = MARGIN * high - MARGIN * low
        beyond = (values < low - margin) | (values > high + margin)
        return beyond | ((values > 0) & (values < SHRUNK * median) & (low >= 0))

    def __str__(self) -> str:
        levels = f"{len(self.levels):,} levels" if self.kind == "category" else ""
        detail = "; ".join(filter(None, [levels, self.note]))
        return f"{self.name}: {self.kind}" + (f" ({detail})" if detail else "")
