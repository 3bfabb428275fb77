"""The numbers in a column of totals, some of which may be suppressed."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from llpbench.arrays import Array
from llpbench.features.cells import CellReader
from llpbench.features.spellings import named
from llpbench.io.tables import column_key

_NUMBER = r"[\d.,]*\d ?%?"
_RANGE = (
    r"(?i)^(?:(?P<under><|under|less than|fewer than)|(?P<most><=|≤)"
    r"|(?P<over>>|over)|(?P<least>>=|≥)"
    rf"|(?P<from>{_NUMBER}) ?(?:[-–]|to)) ?(?P<end>{_NUMBER})$"
)


_PER = re.compile(r"per[ _]?(10[0, ]*)(k?)")
PERCENT = re.compile(r"(?i)percent|(?<![a-z])pct(?![a-z])")
_CODE = r"-(1|9+)(\.0)?"  # as surveys mark a hidden count
_RESPELT = {
    r"^(?:[nN] ?)?([<>≤≥][^*(]*?) *(?:\*+|\(.*\))?$": r"\1",
    r"(?i)^(\d+) or (?:fewer|less)$": r"<=\1",
    r"(?i)^(\d+)(?:\+| or more)$": r">=\1",
}


class Amounts(NamedTuple):
    """Each cell lies from `low` to `high`. Both are NaN where it hides its value and does not say
    within what range, as does a star, a word or an empty cell."""

    low: pd.Series
    high: pd.Series
    are_shares: bool

    @property
    def exact(self) -> pd.Series:
        return self.low.where(self.low == self.high)

    @classmethod
    def read(cls, cells: pd.Series, reader: CellReader, noisy: bool) -> Amounts:
        text = named(cells).str.strip()
        if not noisy and (codes := text[text.str.fullmatch(_CODE)]).nunique() == 1:
            cells = text = text.drop(codes.index).reindex(text.index, fill_value="*")
        if pd.api.types.is_numeric_dtype(cells):
            values = pd.Series(reader.numbers(cells), cells.index)
            return cls(values, values, False)
        # That counts are whole settles what 1,230 means. With noise, only a CSV's quotes do.
        grouped = reader.separator == "," and text.str.contains(",").any()
        whole = (grouped or not noisy) and column_key(cells.name) != "proportion"
        text = _plainly(text)
        stated = text[text.str.match(_RANGE)].str.extract(_RANGE).reindex(text.index)
        shown = text.where(text.str.contains(r"\d|(?i:^inf)"))
        low, high = (
            pd.Series(reader.numbers(ends.fillna(shown).rename(cells.name), whole), cells.index)
            for ends in (stated["from"].fillna(stated.end), stated.end)
        )
        are_shares = bool(text.str.endswith("%").any())
        step = 0 if are_shares else 1  # a count under 5 is at most 4
        under, over = stated.under.notna(), stated.over.notna()
        low = (low + step * over).mask(under | stated.most.notna(), 0)
        high = (high - step * (under & (high % 1 == 0))).mask(over | stated.least.notna(), np.inf)
        if (backwards := (low > high).to_numpy()).any():
            raise reader.error(cells, backwards, "is no number and no range. Correct it")
        return cls(low, high, are_shares)


def unit_in(name: object, values: pd.Series | Array) -> float:
    """What a column is out of, if its heading leaves no doubt; or else 0."""
    key = column_key(name)
    if per := _PER.search(key):
        return float(re.sub(r"\D", "", per[1])) * (1000 if per[2] else 1)
    # `pct` may head shares from 0 to 1, or stand for a precinct.
    return 100 * bool("%" in key or (PERCENT.search(key) and 1 < values.max() <= 100))


def _plainly(text: pd.Series) -> pd.Series:
    for pattern, plain in _RESPELT.items():
        text = text.str.replace(pattern, plain, regex=True)
    return text


def holds_amounts(cells: pd.Series, reader: CellReader) -> bool:
    """Or else names, dates or notes."""
    text = named(cells).str.strip()
    parsed = reader.parse(cells)
    numbers = pd.notna(parsed.any_values) & (parsed.kind == "number") if parsed else False
    amounts = (numbers | _plainly(text).str.match(_RANGE)) & (not parsed or parsed.kind != "date")
    return bool(amounts.any() and amounts.sum() >= text[~amounts & (text != "")].nunique())
