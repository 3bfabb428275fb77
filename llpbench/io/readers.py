"""Read a user's file in any format. A new format is a module here, and a branch in `_by_format`."""

import codecs
import csv
import io
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from llpbench.errors import InputError, quoted
from llpbench.io import arff, delimited, libsvm, parquet, pictures, pixels, streams
from llpbench.io.tables import MOST_CELLS, MOST_COLUMNS, SparseTable, column_key

Paths = str | Path | Sequence[str | Path]

WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_DAMAGE = (
    *(OSError, EOFError, ValueError, OverflowError, RuntimeError, pa.ArrowException),
    *(csv.Error, lzma.LZMAError, tarfile.TarError, zlib.error, zipfile.BadZipFile),
)


@dataclass(frozen=True)
class _Options:
    encoding: str
    header: bool = True
    target: str | None = None  # the label of a file that stays sparse
    whole: bool = False  # it is all kept, so batches may as well be large
    notes: bool = False  # lines of words may stand among the rows
    labelled: bool = False  # labels are wanted, even from a file of their own


def read_file(
    path: Path, encoding: str = "utf-8", header: bool = True, target: str | None = None
) -> pd.DataFrame | SparseTable:
    """A labelled dataset."""
    return _whole(path, _Options(encoding, header, target, whole=True, labelled=True))


def _whole(path: Path, options: _Options) -> pd.DataFrame | SparseTable:
    parts = list(_batches(path, options))
    if len(parts) == 1:
        return parts[0]
    # Batches whose levels differ would lose their type.
    return pd.concat(parts).astype(dict.fromkeys(parts[0].select_dtypes("category"), "category"))


def read_table(path: Path, encoding: str = "utf-8") -> pd.DataFrame:
    """The whole file, as `llpbench.io.tables` describes."""
    return _dense(_whole(path, _Options(encoding, whole=True)), path)


def read_totals_files(paths: Paths, encoding: str = "utf-8") -> list[pd.DataFrame]:
    """The same of one file or several, which may have notes at the foot."""
    options = _Options(encoding, whole=True, notes=True)
    files = [*map(Path, [paths] if isinstance(paths, str | Path) else paths)]
    return [_dense(_whole(path, options), path) for path in files]


def read_batches(path: Path, encoding: str = "utf-8") -> Iterator[pd.DataFrame]:
    """The same, in pieces of bounded size."""
    return (_dense(table, path) for table in _batches(path, _Options(encoding)))


def _dense(table: pd.DataFrame | SparseTable, path: Path) -> pd.DataFrame:
    if isinstance(table, SparseTable):
        raise InputError(
            f"{path} is a sparse file of over {MOST_COLUMNS:,} columns or {MOST_CELLS:,} cells. "
            "Only experiments and the Python estimators take that."
        )
    return table


def _batches(path: Path, options: _Options) -> Iterator[Any]:
    columns = None
    with _explained(path, options.encoding):
        for table in _by_format(path, options):
            if isinstance(table, SparseTable):
                yield table
                return
            if len(twice := table.columns[table.columns.map(column_key).duplicated()]):
                raise InputError(f"{path} has two columns named {quoted(twice)}. Rename one.")
            if columns is not None and (odd := {*columns} ^ {*table.columns}):
                raise InputError(f"Only some parts of {path} have the column {quoted(odd)}.")
            _require_finite(table, path)
            if len(table):
                columns, table.attrs["source"] = table.columns, str(path)
                yield table
    if columns is None:
        raise InputError(f"{path} has no rows of data. Export it again.")


def _require_finite(table: pd.DataFrame, path: Path) -> None:
    """Of a format that has floats of its own."""
    floats = table.select_dtypes("floating")
    if len(infinite := np.argwhere(np.isinf(floats.to_numpy(float)))):
        row, name = floats.index[infinite[0, 0]], floats.columns[infinite[0, 1]]
        raise InputError(f"{path}, row {row}, column {name!r} is infinite. Correct or empty it.")


@contextmanager
def _explained(path: Path, encoding: str) -> Iterator[None]:
    try:
        "".encode(encoding)
    except LookupError, ValueError:
        raise InputError(f"There is no encoding {encoding!r}. Try cp1252 or utf-16.") from None
    try:
        yield
    except InputError:
        raise
    except UnicodeError:
        raise InputError(
            f"{path} is not {encoding.upper()} text. Save it as 'CSV UTF-8', or name its encoding, "
            "as in --encoding cp1252 or --encoding utf-16."
        ) from None
    except _DAMAGE as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', 0) or error}") from None


def _by_format(path: Path, options: _Options) -> Iterator[Any]:
    file, part = streams.split_part(path)
    if (images := _images(file, part, options)) is not None:
        yield images
        return
    if path.is_dir():
        yield from parquet.folder_batches(path)
        return
    with streams.opened(file, part) as (stream, suffixes):
        if suffixes[-1] in WORKBOOKS:
            sheet = _sheet_as_csv(stream, file, part if file.suffix.lower() in WORKBOOKS else "")
            head = sheet.splitlines(keepends=True)[: delimited.HEAD_LINES]
            dialect = delimited.Dialect("utf-8", options.header, ",")
            yield from delimited.batches(path, io.BytesIO(sheet.encode()), head, dialect, True)
        elif part and file.suffix.lower() != ".zip":
            raise InputError(f"{file} is not a folder, so there is no {path}.")
        elif streams.is_parquet(stream) or {".parquet", ".pq"} & {*suffixes}:
            yield from parquet.batches(stream)
        else:
            yield from _text(path, stream, suffixes, options)


def _images(file: Path, part: str, options: _Options) -> pd.DataFrame | None:
    if file.suffix.lower() == ".npz":
        return pixels.read_npz(file, part)
    if pixels.is_idx(file):
        return pixels.read_idx(file, options.labelled)
    if part or not pictures.holds_pictures(file):
        return None
    table = pictures.read(file)
    table.attrs["names_images"] = [pictures.FILE, pictures.FOLDER]
    return table


def _text(path: Path, stream: IO[bytes], suffixes: list[str], options: _Options) -> Iterator[Any]:
    is_utf8 = codecs.lookup(options.encoding).name == "utf-8"
    text = io.TextIOWrapper(stream, "utf-8-sig" if is_utf8 else options.encoding)
    lines = streams.lines(text)
    head = list(islice(lines, delimited.HEAD_LINES))
    if any(suffix.endswith("arff") for suffix in suffixes):
        yield arff.read(chain(head, lines), options.target)
    elif libsvm.is_libsvm(head) and not {".csv", ".tsv"} & {*suffixes}:
        yield libsvm.read(chain(head, lines))
    else:
        text.detach().seek(0)
        dialect = delimited.Dialect(options.encoding, options.header, notes=options.notes)
        yield from delimited.batches(path, stream, head, dialect, options.whole)


def _sheet_as_csv(stream: IO[bytes], file: Path, asked: str) -> str:
    """So that titles, empty rows and numbers typed as text are treated as in any CSV file."""
    from python_calamine import CalamineError

    try:
        sheets = pd.read_excel(
            stream, None, header=None, dtype=object, engine="calamine", na_filter=False
        )
    except CalamineError as error:
        raise ValueError(error) from None
    filled = [name for name, sheet in sheets.items() if not sheet.empty]
    # Beside a longer table, a sheet of one column or one row holds notes.
    longest = max(map(len, sheets.values()))
    tables = [n for n in filled if min(sheets[n].shape) > 1 or len(sheets[n]) == longest]
    return sheets[
        streams.only_part(tables if tables and not asked else filled, asked, file)
    ].to_csv(header=False, index=False)
