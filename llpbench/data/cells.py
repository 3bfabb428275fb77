"""Which text columns are numbers, and what those numbers are."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from llpbench.errors import InputError, some

# Missing in a column of numbers. In a column of text they are levels like any other.
MISSING = ["na", "n/a", "#n/a", "nan", "null", "none", "?", "."]


def _pattern(decimal: str, grouping: str) -> str:
    whole = rf"\d+|[1-9]\d{{0,2}}(?:[{grouping} ']\d{{3}})+"
    digits = rf"(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+"
    return rf"[+-]?(?:(?:{digits})(?:e[+-]?\d+)?|inf|infinity) ?%?"


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}


@dataclass
class Typer:
    """Types the batches of one file, remembering its decimal mark once a value has shown it."""

    path: Path
    separator: str = ","
    decimal: str | None = None

    def typed(
        self, table: pd.DataFrame, text: Collection[str], numeric: Collection[str] | None = None
    ) -> pd.DataFrame:
        """Columns in `text` stay text, and those in `numeric` must be numbers. Without `numeric`,
        any other column is numbers if it looks it."""
        undecided: dict[str, dict[str, pd.Series]] = {}
        columns = dict(table.items())
        for name, cells in table.items():
            wanted = name not in text if numeric is None else name in numeric
            if not wanted or pd.api.types.is_numeric_dtype(cells):
                continue
            if (days := _days(cells)) is not None:
                columns[name] = days
                continue
            readings = self._readings(cells.astype("str"), must=numeric is not None)
            if len(readings) == 1:
                ((mark, columns[name]),) = readings.items()
                self.decimal = self.decimal or mark or None
            elif readings:
                undecided[name] = readings
        for name, readings in undecided.items():
            columns[name] = readings[self._decide(table[name], readings)]
        for name, values in columns.items():
            if pd.api.types.is_float_dtype(values) and np.isinf(values).any():
                raise self._error(table[name][np.isinf(values)], "is infinite. Correct or empty it")
        return pd.DataFrame(columns, copy=False)

    def _readings(self, cells: pd.Series, must: bool) -> dict[str, pd.Series]:
        """The column's numbers under each decimal mark that fits it ("" where it shows none)."""
        sample = _sample(cells)
        if not must and len(sample):
            if cells.str.fullmatch(r"0\d+").any():  # postal codes and the like
                return {}
            if not sample.str.contains(r"^[^\pL]*\pN").any() and not _missing(sample).all():
                return {}
        try:
            plain = cells.astype("float64[pyarrow]").astype(float)
        except ValueError:
            return self._spelled_readings(cells, must)
        if not cells.str.contains(".", regex=False).any():
            return {"": plain}
        if sample.str.fullmatch(_PATTERNS[","]).all():  # 1.234 may be over a thousand
            return self._spelled_readings(cells, must)
        return {".": plain}

    def _spelled_readings(self, cells: pd.Series, must: bool) -> dict[str, pd.Series]:
        """Each distinct spelling is read once."""
        codes, distinct = pd.factorize(cells.mask(_missing(cells)))
        spelled = pd.Series(distinct).str.normalize("NFKC").str.lower().str.replace("−", "-")
        spelled = spelled.str.replace(" ?[$€£¥] ?", "", regex=True)
        fits = {mark: spelled.str.fullmatch(pattern) for mark, pattern in _PATTERNS.items()}
        readings = {
            mark: pd.Series(np.r_[_numbers(spelled, mark), np.nan][codes], cells.index)
            for mark in fits
            if fits[mark].all()
        }
        if len(readings) == 2 and readings["."].equals(readings[","]):
            return {"": readings["."]}
        if not readings:
            numbers = max(fits.values(), key=pd.Series.sum)
            odd = cells[np.r_[~numbers, False][codes]]
            stray = len(odd) == 1 and numbers.sum() > 1
            if must or stray or numbers.sum() > max(20, 3 * (~numbers).sum()):
                remedy = "" if must else ", or name the column as categorical"
                raise self._error(
                    odd, f"is not a number like the rest. Correct or empty it{remedy}"
                )
        return readings

    def _decide(self, cells: pd.Series, readings: dict[str, pd.Series]) -> str:
        if self.decimal:
            return self.decimal
        if self.separator != ";" and not cells.str.contains(",").any():
            return "."
        raise self._error(
            cells[(readings["."] - readings[","]).abs() > 0],
            "could hold a decimal mark or a thousands separator. Save the file without thousands "
            "separators, or with other than three decimals",
        )

    def _error(self, cells: pd.Series, complaint: str) -> InputError:
        return InputError(
            f"{self.path}, row {cells.index[0]}, column {cells.name!r}: "
            f"{some(cells.head(1))} {complaint}."
        )


def _sample(cells: pd.Series) -> pd.Series:
    present = cells.dropna()
    return present.iloc[:: max(1, len(present) // 500)]


def _days(cells: pd.Series) -> pd.Series | None:
    """Times, and dates written year first, as days since 1970. Other orders are ambiguous."""
    if cells.dtype.kind != "M":
        dated = _sample(cells).astype("str").str.match(r"\d{4}-\d\d-\d\d")
        if dated.empty or dated.mean() < 0.9:
            return None
    try:
        present = cells if cells.dtype.kind == "M" else cells.mask(_missing(cells.astype("str")))
        times = pd.to_datetime(present, format="ISO8601", utc=True)
    except ValueError:
        return None
    return (times - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)


def _missing(cells: pd.Series) -> pd.Series:
    return cells.str.lower().isin(MISSING)


def _numbers(spelled: pd.Series, decimal: str) -> pd.Series:
    grouping = re.escape("," if decimal == "." else ".")
    bare = spelled.str.replace(f"[{grouping} '%]", "", regex=True).str.replace(decimal, ".")
    percent = spelled.str.endswith("%")
    # Rounded, so that 12.3% is the same number as 0.123.
    return bare.astype(float).mask(percent, (bare[percent].astype(float) / 100).round(14))
