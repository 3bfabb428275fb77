"""The numbers in a column's cells, whatever their type or spelling.

Some text has two readings: 1,234 and 01/02/2024 depend on a convention. The cells that can be read
only one way show which convention a table follows.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from llpbench.arrays import Array
from llpbench.errors import InputError, quoted
from llpbench.features import dates, numbers
from llpbench.io.tables import source_of

# Missing in a column of numbers. In a column of text they are levels like any other.
MISSING = ["", "na", "n/a", "#n/a", "nan", "null", "none", "?", "."]
FLAGS = {"false": 0.0, "true": 1.0}
SAMPLE = 200

_AMBIGUOUS = {
    "number": "could hold a decimal mark or a thousands separator. Save the file without thousands "
    "separators, or with other than three decimals",
    "date": "could have the day or the month first. Write the dates as in 2020-01-31",
}


class Parsed(NamedTuple):
    kind: Literal["number", "date", "flag"]
    options: dict[str, Array]  # the values under each convention that fits; "" if none matters
    odd: Array | None = None  # which cells are neither missing nor numbers, if any is

    @property
    def any_values(self) -> Array:
        return next(iter(self.options.values()))


class CellReader:
    """Reads the columns of one table, or of one file in batches, and remembers its conventions."""

    def __init__(self, table: pd.DataFrame | pd.Series) -> None:
        self.source, self.separator = source_of(table), table.attrs.get("separator", ",")
        self._shown: set[str] = set()

    def parse(self, cells: pd.Series, force: bool = False) -> Parsed | None:
        """None if the column is plainly words, unless it is `force`d. Parse all of a table's
        columns before asking for any `values`, since one may show how to read another."""
        cells = cells.infer_objects() if cells.dtype == object else cells
        if cells.dtype.kind in "mM":
            return Parsed("date", {"": dates.days(cells)})
        if pd.api.types.is_numeric_dtype(cells) and cells.dtype.kind != "c":
            values = cells.to_numpy(float, na_value=np.nan)
            infinite = np.isinf(values)
            kind: Literal["flag", "number"] = "flag" if cells.dtype.kind == "b" else "number"
            return Parsed(
                kind, {"": np.where(infinite, np.nan, values) if infinite.any() else values}
            )
        text = as_text(cells)
        present = text.drop_null() if text.null_count else text
        sample = present[:: max(1, len(present) // SAMPLE)]
        try:
            parsed = _plain(text, sample) or _spelled(text, sample, force)
        except ValueError as error:
            raise InputError(f"{self.source}, column {cells.name!r} {error}.") from None
        if parsed and (infinite := np.isinf(parsed.any_values)).any() and parsed.odd is None:
            raise self.error(cells, infinite, "is infinite. Correct or empty it")
        if parsed and len(parsed.options) == 1 and parsed.odd is None:
            self._shown |= {*parsed.options}
        return parsed

    def values(
        self, cells: pd.Series, parsed: Parsed, otherwise: Sequence[str] = ()
    ) -> tuple[Array, str]:
        """The numbers, and their convention. If the table does not show that, `otherwise` does."""
        options = parsed.options
        for known in (options, self._shown, otherwise):
            if len(fitting := [one for one in options if one in known]) == 1:
                return options[fitting[0]], fitting[0]
        if parsed.kind == "number" and self._points_are_decimal(as_text(cells)):
            return options[numbers.POINT], ""
        first, second = options.values()
        differ = ~np.isclose(first, second, rtol=0, atol=0, equal_nan=True)
        raise self.error(cells, differ, _AMBIGUOUS[parsed.kind])

    def numbers(self, cells: pd.Series, whole: bool = False) -> Array:
        """Of a column that may hold nothing else. If they should be `whole`, 1,230 is not 1.23."""
        parsed = self.parse(cells, force=True)
        assert parsed
        if parsed.odd is not None:
            raise self.error(cells, parsed.odd, "is not a number. Correct it")
        largest = max(parsed.options, key=lambda one: np.nansum(np.abs(parsed.options[one])))
        return self.values(cells, parsed, [largest] if whole else [])[0]

    def error(self, cells: pd.Series, wrong: Array, complaint: str) -> InputError:
        first = int(np.argmax(wrong))
        return InputError(
            f"{self.source}, row {cells.index[first]}, column {cells.name!r}: "
            f"{quoted([cells.iloc[first]])} {complaint}."
        )

    def _points_are_decimal(self, text: pa.Array) -> bool:
        """They are in dollars and pounds, and where commas part the fields. Semicolons suggest that
        they are not, and elsewhere so does 987 beside 1.234."""
        if pc.all(pc.match_substring_regex(text, "^[-(]?[$£]")).as_py() and self.separator != ";":
            return True
        if _any(pc.match_substring(text, ",")) or self.separator == ";":
            return False
        return self.separator == "," or not _any(pc.utf8_is_digit(text))


def as_text(cells: pd.Series) -> pa.Array:
    """Trimmed, and null where a cell is missing."""
    if not isinstance(cells.dtype, pd.StringDtype):
        cells = cells.astype(object).astype("str")
    text = pa.array(cells.array, pa.large_string())
    text = text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text
    return pc.utf8_trim_whitespace(text)


def _any(mask: pa.Array) -> bool:
    return bool(pc.any(mask).as_py())


def _plain(text: pa.Array, sample: pa.Array) -> Parsed | None:
    """Most numbers are spelt as a program would, and Arrow reads those many times faster."""
    try:
        pc.cast(sample, pa.float64())  # failing is slow, so it is tried on a few cells first
        values = pc.cast(text, pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None
    if not _any(pc.match_substring(text, ".")):
        return Parsed("number", {"": values})
    if all(numbers.COULD_BE_THOUSANDS.fullmatch(cell.as_py()) for cell in sample):
        return None
    return Parsed("number", {numbers.POINT: values})


def _spelled(text: pa.Array, sample: pa.Array, force: bool) -> Parsed | None:
    """Each distinct spelling is read once."""
    seen = [cell for cell in pc.utf8_lower(sample).to_pylist() if cell not in MISSING]
    with_digits = [cell for cell in seen if any(map(str.isdigit, cell))]
    flags = bool(seen) and set(seen) <= set(FLAGS)
    if seen and not (with_digits or flags or force):
        return None
    dated = sum(bool(dates.LOOKS_LIKE.match(cell)) for cell in with_digits) > len(with_digits) / 2
    read = dates.readings if dated else numbers.readings
    # A sample spares reading all of a long column of words with digits in them.
    sampled = len(text) > 10 * SAMPLE and with_digits and not force
    if sampled and np.isnan([*read(pd.Series(with_digits, dtype="str")).values()]).all():
        return None

    codes, distinct = pd.factorize(text.to_pandas())
    spelled = pd.Series(distinct, dtype="str").str.normalize("NFKC").str.lower()
    missing = (spelled.isin(MISSING) | (dates.is_marker(spelled) & dated)).to_numpy(bool)
    options = {"": spelled.map(FLAGS).to_numpy(float)} if flags else read(spelled.mask(missing, ""))
    counts = np.bincount(codes[codes >= 0], minlength=len(spelled))
    misses = {key: counts[np.isnan(values)].sum() for key, values in options.items()}
    options = {key: options[key] for key in options if misses[key] == min(misses.values())}
    first, *others = options.values()
    if others and np.array_equal(first, others[0], equal_nan=True):
        options = {"": first}
    odd = np.isnan(first) & ~missing
    return Parsed(
        "flag" if flags else "date" if dated else "number",
        {key: np.append(values, np.nan)[codes] for key, values in options.items()},
        np.append(odd, False)[codes] if odd.any() else None,
    )
