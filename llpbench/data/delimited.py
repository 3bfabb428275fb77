"""CSV and its relatives, read as text in batches. `cells` turns the text into numbers."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.csv
from clevercsv import Sniffer
from clevercsv.exceptions import Error as SniffError

from llpbench.errors import InputError, some

HEAD_LINES = 40  # the header must be among these
BLOCK_BYTES = 2**22  # a batch, and the longest row


def find_separator(head: Sequence[str]) -> str:
    lines = [line for line in head[:20] if line.strip()]
    if sum(line.count(" ") > 1 and not set(line) & set(",;\t|") for line in lines) > 0.7 * len(
        lines
    ):
        return " "
    sample = "".join(lines)
    try:
        dialect = Sniffer().sniff(sample.replace("\0", ""), delimiters=list(",;\t|"))
    except SniffError:
        dialect = None
    return str((dialect and dialect.delimiter) or ",")


def text_batches(
    path: Path, stream: IO[bytes], head: Sequence[str], separator: str, header: bool
) -> Iterator[pd.DataFrame]:
    """Trimmed text, missing where a cell is empty, indexed by the row's number in the file."""
    skipped, names = _find_header(path, head, separator, header)
    keys = [str(position) for position in range(len(names))]
    ragged: list[Any] = []

    def on_ragged(row: Any) -> str:
        if row.text.strip(f" \t{separator}"):
            ragged.append(row)
        return "error" if ragged else "skip"

    next_row = skipped + 1
    try:
        for batch in pa.csv.open_csv(
            stream,
            pa.csv.ReadOptions(
                use_threads=False, block_size=BLOCK_BYTES, skip_rows=skipped, column_names=keys
            ),
            pa.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=on_ragged,
            ),
            pa.csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.large_string())),
        ):
            table = batch.to_pandas().set_axis(pd.RangeIndex(next_row, next_row + len(batch)))
            next_row += len(batch)
            _require_closed_quotes(table, path, separator)
            table = table.apply(_trimmed).dropna(how="all").set_axis(names, axis=1)
            yield table.loc[:, table.columns != ""]
    except pa.ArrowInvalid as error:
        if ragged:
            raise InputError(
                f"{path}, row {ragged[0].number}: {ragged[0].actual_columns} fields where the "
                f"table has {len(names)}. Complete or delete the row, and put quotes (with no "
                f"space before them) round any value that holds {separator!r}."
            ) from None
        if "UTF8" in str(error):
            raise UnicodeError from None
        if next_row > skipped + 1 or "Empty CSV" not in str(error):
            raise


def _require_closed_quotes(table: pd.DataFrame, path: Path, separator: str) -> None:
    """A stray quote makes one value of the rows after it, which shows in their separators."""
    for _, cells in table.items():
        cells = cells[cells.str.contains("\n", regex=False)]
        breaks, marks = cells.str.count("\n"), cells.str.count(re.escape(separator))
        rows_inside = (breaks - cells.str.endswith("\n")) * (table.shape[1] - 1)
        swallowed = (
            (rows_inside > 0) & (marks >= rows_inside) & ((breaks > 1) | (marks == rows_inside))
        )
        if swallowed.any():
            raise InputError(
                f"{path}, row {swallowed.idxmax()}: a value opens with a quote that does not close "
                "on its line, and takes in the rows below. Remove the quote."
            )


def _trimmed(text: pd.Series) -> pd.Series:
    text = text.str.strip()
    if text.str.startswith('"').any():  # quotes that came after a space
        text = text.str.replace(r'^"(.*)"$', r"\1", regex=True)
    return text.mask(text == "")


def _find_header(
    path: Path, head: Sequence[str], separator: str, header: bool
) -> tuple[int, list[str]]:
    """The number of lines above the data, and the column names.

    The table starts at the first row that is as wide as most rows, and is mostly filled in. It must
    name each column that has values, but the first: pandas and R leave their row numbers unnamed.
    """
    reader = csv.reader(io.StringIO("".join(head)), delimiter=separator, skipinitialspace=True)
    rows = [([cell.strip() for cell in row], reader.line_num) for row in reader]
    rows = [(cells, line) for cells, line in rows if any(cells)]
    if not rows:
        raise InputError(f"{path} is empty. Export it again.")
    width = int(pd.Series([len(cells) for cells, _ in rows]).mode().max())
    rows = [(cells, line) for cells, line in rows if len(cells) == width]
    if not header:
        return rows[0][1] - 1, [f"column{position + 1}" for position in range(width)]

    used = [any(column) for column in zip(*(cells for cells, _ in rows), strict=True)]

    def is_title(row: tuple[list[str], int]) -> bool:
        unnamed = [j for j in range(width) if used[j] and not row[0][j]]
        return len(unnamed) >= sum(used) / 2

    titles = len(list(takewhile(is_title, rows)))
    names, line = rows[titles % len(rows)]
    unnamed = any(used[j] and not names[j] for j in range(1, width))
    if (
        unnamed
        or titles == len(rows)
        or _is_data(names, [cells for cells, _ in rows[titles + 1 :]], titles > 0)
    ):
        raise InputError(
            f"{path}: found no header that names every column; row {line} begins "
            f"{some(names, 3)}. Add the missing names (in a config, `header: false` also works)."
        )
    return line, names


def _is_data(names: list[str], below: list[list[str]], skipped: bool) -> bool:
    """Whether a would-be header is a row of data. Whole numbers can be names, as years are."""
    numbers = pd.to_numeric(pd.Series(names).str.replace(",", "."), errors="coerce")
    words = [j for j, name in enumerate(names) if name and pd.isna(numbers[j])]
    numbers = numbers.dropna()
    if numbers.empty:
        return False
    recurs = any(row[j] == names[j] for row in below for j in words)
    jumbled = len(numbers) > 3 and not (
        numbers.is_monotonic_increasing or numbers.is_monotonic_decreasing
    )
    return bool(skipped or recurs or jumbled or (numbers % 1 != 0).any())
