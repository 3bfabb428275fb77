"""What was made of one column, and whether new rows resemble it."""

import math
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd

from llpbench.arrays import Array
from llpbench.features.spellings import factorize, positions_among

Kind = Literal["number", "date", "category", "text", "image", "left out"]
OTHER = "(other)"  # the level of rows whose own is rare, or was not seen in the fit
FEWEST_SHARING = 10  # rows; what fewer share could point to a person, so a model never holds it
MARGIN = 0.1  # of the fitted range, on each side of it
DATE_MARGIN = 3650  # days; new rows are often later than all the fitted ones
SHRUNK = 0.05  # of the median size: values so small are in another unit, such as 0.35 for 35


@dataclass
class Column:
    name: Any
    kind: Kind
    note: str = ""  # why it is left out, or what is odd about it
    known: float = 0  # the share of the fitted rows that had a number, or one of the levels
    levels: list[str] = field(default_factory=list)
    usual: list[float] = field(default_factory=list)  # the range, rounded and without its extremes
    tiny: float = 0  # hardly any fitted number but 0 was smaller in size
    convention: str = ""  # the decimal mark, or the order of day and month, that the fit showed
    skips_words: bool = False  # they are missing, because the user said that it holds numbers
    day: float = 1  # what a day counts for
    step: Any = None  # makes numbers of a text or an image; see `contents.py`
    resembles: Any = None  # tells whether those numbers are like the fitted ones

    @classmethod
    def of_numbers(cls, name: Any, kind: Kind, values: Array) -> Column:
        present = values[~np.isnan(values)]
        column = cls(name, kind, known=len(present) / len(values))
        if len(present) < FEWEST_SHARING:
            return column
        skipped = min(FEWEST_SHARING - 1, len(present) // 20)
        low, high = np.partition(present, [skipped, -1 - skipped])[[skipped, -1 - skipped]]
        if -1e300 < low < high < 1e300:  # a constant column shows no unit
            column.usual = [_rounded(end, high / 2 - low / 2) for end in (low, high)]
            sizes = np.abs(present[present != 0])
            small, median = np.quantile(sizes, [0.02, 0.5], method="lower")
            tiny = min(small, SHRUNK * median)
            column.tiny = _rounded(tiny, tiny) if kind == "number" and tiny else 0
        return column

    @property
    def is_number(self) -> bool:
        return self.kind in ("number", "date")

    def categorical(self, codes: Array, names: list[str]) -> pd.Categorical:
        """Rows with these `factorize`d levels, in the fitted ones. Missing stays missing."""
        # In typed rows, this one name would start a search through other spellings of every level.
        sought = names if OTHER in self.levels else ["" if n == OTHER else n for n in names]
        found = positions_among(sought, self.levels)
        blank = np.array([not name.strip() and name not in self.levels for name in names])
        found = np.where(blank, -1, np.where(found < 0, len(self.levels), found))
        other = OTHER * 2 if OTHER in self.levels else OTHER  # format 1 did not reserve the name
        return pd.Categorical.from_codes(found[codes], pd.Index([*self.levels, other], dtype="str"))

    def read_levels(self, cells: pd.Series) -> pd.Categorical:
        return self.categorical(*factorize(cells))

    def outside(self, values: Array) -> Array:
        """Which numbers are unlike those of the fit."""
        if not self.usual:
            return np.zeros(np.shape(values), bool)
        low, high = self.usual
        margin = max(MARGIN * high - MARGIN * low, DATE_MARGIN if self.kind == "date" else 0)
        beyond = (values < low - margin) | (values > high + margin)
        return beyond | ((values != 0) & (np.abs(values) < self.tiny))

    def __str__(self) -> str:
        levels = f"{len(self.levels):,} levels" if self.kind == "category" else ""
        words = f"{len(self.step.vocabulary):,} words" if hasattr(self.step, "vocabulary") else ""
        detail = "; ".join(
            filter(None, [levels, words, getattr(self.step, "encoder", ""), self.note])
        )
        return f"{self.name}: {self.kind}" + (f" ({detail})" if detail else "")


def _rounded(value: float, scale: float) -> float:
    """To about a hundredth of the scale, so that it is no longer one row's own value."""
    digits = 1 - math.floor(math.log10(max(scale, 1e-300)))
    return round(float(value), digits)
