"""CSV and its relatives, read as text in batches."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from llpbench.errors import InputError, quoted

HEAD_LINES = 40  # the header must be among these
SNIFFED = 50_000  # characters; of a wide file, three lines are enough
BLOCK_BYTES = 2**22  # a batch, and the longest row
_NUMBER_CELL = re.compile(r'[,;\t|][\s"<]*[-\d.,]*\d%?[\s"]*([,;\t|]|$)|^\S+( [-\d.]+)+\s*$')


class Dialect(NamedTuple):
    encoding: str
    header: bool = True
    separator: str = ""  # if it is known
    notes: bool = False  # a line of another width that holds no number is a note


def _is_note(line: str) -> bool:
    return bool(re.match(r'"?(\*|(Source|Note)s?:)', line)) or not _NUMBER_CELL.search(line)


def _above_notes(head: Sequence[str]) -> Sequence[str]:
    with_numbers = [j for j, line in enumerate(head) if not _is_note(line)]
    return head[: with_numbers[-1] + 1] if len(with_numbers) > 1 else head


def _is_one_column(head: Sequence[str]) -> bool:
    """Of sentences, whose spaces and semicolons would part each line otherwise."""

    def widths(separator: str) -> pd.Series:
        return pd.Series([len(row) for row in csv.reader(head, delimiter=separator) if row])

    if widths(",").max() != 1:
        return False
    # A table parted by spaces, under a title of one word, would have numbers in it.
    has_numbers = 2 * sum(bool(re.search(r" [-\d.]+\s*$", line)) for line in head) > len(head)
    spaced = " " if has_numbers or widths(" ")[0] > 1 else ""
    others = (widths(separator) for separator in spaced + ";\t|")
    return not any(
        own.mode().max() > 1 and (own == own.mode().max()).mean() > 0.5 for own in others
    )


def _find_separator(head: Sequence[str]) -> str:
    lines = [line for line in head[:20] if line.strip()]
    if _is_one_column(head):
        return ","
    if sum(line.count(" ") > 1 and not set(line) & set(",;\t|") for line in lines) > 0.7 * len(
        lines
    ):
        return " "
    sample = "".join(line for j, line in enumerate(lines) if j < 3 or j * len(line) < SNIFFED)
    if not {*sample} & {*";\t|"}:
        return ","
    from clevercsv import Sniffer  # its import takes longer than reading a small file
    from clevercsv.exceptions import Error as SniffError

    try:
        dialect = Sniffer().sniff(sample.replace("\0", ""), delimiters=list(",;\t|"))
    except SniffError:
        dialect = None
    return str((dialect and dialect.delimiter) or ",")


def batches(
    path: Path, stream: IO[bytes], head: Sequence[str], dialect: Dialect, whole: bool
) -> Iterator[pd.DataFrame]:
    """Trimmed text, missing where a cell is empty. `head` holds the stream's first lines. If the
    `whole` file is kept, batches are larger, since each costs time for every column."""
    if dialect.notes:  # below a short table, they would outvote it
        head = _above_notes(head)
    separator = dialect.separator or _find_separator(head)
    skipped, names = _find_header(path, head, separator, dialect.header)
    keys = [str(position) for position in range(len(names))]
    ragged: list[Any] = []

    def on_ragged(row: Any) -> str:
        is_note = dialect.notes and _is_note(row.text)
        if row.text.strip(f" \t{separator}") and not is_note:
            ragged.append(row)
        return "error" if ragged else "skip"

    next_row = skipped + 1
    try:
        for batch in pa.csv.open_csv(
            stream,
            pa.csv.ReadOptions(
                use_threads=False,
                block_size=BLOCK_BYTES * (1 + whole * min(len(names) // 100, 15)),
                skip_rows=skipped,
                column_names=keys,
                encoding=dialect.encoding,
            ),
            pa.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=on_ragged,
            ),
            pa.csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.large_string())),
        ):
            rows = pd.RangeIndex(next_row, next_row + len(batch))
            next_row += len(batch)
            table = _tidied(batch, rows, names, path, separator)
            table.attrs["separator"] = separator
            yield table
    except pa.ArrowInvalid as error:
        if ragged:
            raise InputError(
                f"{path}, row {ragged[0].number}: {ragged[0].actual_columns} fields where the "
                f"table has {len(names)}. Complete or delete the row, and put quotes (with no "
                f"space before them) round any value that holds {separator!r}."
            ) from None
        if "UTF8" in str(error):
            raise UnicodeError from None
        if "straddl" in str(error):
            raise ValueError(f"a row has over {BLOCK_BYTES:,} bytes. Is a quote open?") from None
        if next_row > skipped + 1 or "Empty CSV" not in str(error):
            raise


def _tidied(
    batch: pa.RecordBatch, rows: pd.Index, names: list[str], path: Path, separator: str
) -> pd.DataFrame:
    """Without spaces round the cells, empty rows or unnamed columns. All the columns are treated
    as one array, so that a wide file costs no more than a long one."""
    cells = pa.concat_arrays(batch.columns)
    text = np.frombuffer(cells.buffers()[2] or b"", np.int8)
    if text.min(initial=127) <= ord('"'):  # else it has no space, quote, or byte beyond ASCII
        if pc.any(broken := pc.match_substring(cells, "\n")).as_py():
            at = np.tile(rows, len(names))[broken.to_numpy(zero_copy_only=False)]
            _require_closed_quotes(
                cells.filter(broken).to_pandas().set_axis(at), names, path, separator
            )
        cells = pc.utf8_trim_whitespace(cells)
        if pc.any(pc.starts_with(cells, '"')).as_py():  # quotes that came after a space
            cells = pc.replace_substring_regex(cells, r'^"(.*)"$', r"\1")
    if pc.any(empty := pc.equal(pc.binary_length(cells), 0)).as_py():
        cells = pc.if_else(empty, None, cells)
    filled = ~empty.to_numpy(zero_copy_only=False).reshape(len(names), len(rows)).all(axis=0)
    if not filled.all():
        cells, rows = cells.filter(np.tile(filled, len(names))), rows[filled]
    columns = [cells.slice(j * len(rows), len(rows)) for j, name in enumerate(names) if name]
    return pa.table(columns, [*filter(None, names)]).to_pandas().set_axis(rows)


def _require_closed_quotes(cells: pd.Series, names: list[str], path: Path, separator: str) -> None:
    """A stray quote makes one value of the rows after it, which shows in their separators.
    `cells` are those that hold a line break."""
    breaks, marks = cells.str.count("\n"), cells.str.count(re.escape(separator))
    rows_inside = (breaks - cells.str.endswith("\n")) * (len(names) - 1)
    swallowed = (rows_inside > 0) & (marks >= rows_inside) & ((breaks > 1) | (marks == rows_inside))
    if swallowed.any():
        raise InputError(
            f"{path}, row {cells.index[swallowed].min()}: a value opens with a quote that does not "
            "close on its line, and takes in the rows below. Remove the quote."
        )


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
    if not any(cells[-1] for cells, _ in rows if len(cells) == width):
        # The rows end in a separator, which the header above them may lack.
        rows = [([*cells, ""] if 1 < len(cells) == width - 1 else cells, n) for cells, n in rows]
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
            f"{quoted(names, 3)}. Add the missing names (in a config, `header: false` also works)."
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
