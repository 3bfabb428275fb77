"""Read a user's file: CSV or TSV, Parquet, ARFF or LIBSVM, compressed or not."""

import csv
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO, Any

import fsspec
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
from fsspec.utils import infer_compression
from scipy import sparse

from llpbench.bags import Matrix
from llpbench.data import delimited
from llpbench.data.cells import Typer
from llpbench.errors import InputError, some, suggest

LIBSVM_TARGET = "class"
MOST_COLUMNS = 5000  # a wider ARFF or LIBSVM file stays a sparse matrix
MOST_CELLS = 100_000_000  # so does a larger LIBSVM file
_TOO_WIDE = (
    f"{{}} is a sparse file of over {MOST_COLUMNS:,} columns or {MOST_CELLS:,} cells. "
    "Only experiments and the Python estimators take that."
)
_LIBSVM_LINE = re.compile(r"[-+.\deE]+(\s+(\d+|qid):[-+.\deE]+)+\s*(#.*)?")


@dataclass
class SparseTable:
    """A file too wide for a DataFrame."""

    X: Matrix
    target: pd.Series


def column_key(name: object) -> str:
    """Column names match whatever their letter case and spacing."""
    return " ".join(str(name).split()).casefold()


def find_column(columns: Iterable[str], name: str, where: object) -> str:
    by_key = {column_key(column): column for column in columns}
    if column_key(name) not in by_key:
        raise InputError(f"{where} has no column {name!r}. {suggest(name, by_key.values())}")
    return by_key[column_key(name)]


def usual_target(columns: Iterable[str]) -> str:
    """The label column where none is named: one that is called so, or else the last."""
    names = list(columns)
    return ([one for one in names if column_key(one) in ("class", "label", "target")] or names)[-1]


def read_table(path: Path, text: Collection[str] = (), header: bool = True) -> pd.DataFrame:
    """The whole file. Columns named in `text` stay text, so that `007` is not `7`."""
    table = read_file(path, text, header)
    if isinstance(table, SparseTable):
        raise InputError(_TOO_WIDE.format(path))
    return table


def read_file(
    path: Path, text: Collection[str] = (), header: bool = True, target: str | None = None
) -> pd.DataFrame | SparseTable:
    typer = Typer(path)
    with _explained(path):
        parts = list(_raw_batches(path, typer, header, target))
    if parts and isinstance(parts[0], SparseTable):
        return parts[0]
    if not sum(map(len, parts)):
        raise InputError(f"{path} has no rows of data. Export it again.")
    table = pd.concat(parts)
    del parts
    keys = set(map(column_key, text))
    plain = table.select_dtypes(["str", "datetime", "datetimetz"])  # other types are the file's own
    kept = [name for name in table if column_key(name) in keys or name not in plain]
    return typer.typed(table, kept)


def read_batches(
    path: Path, numeric: Collection[str]
) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """The file in pieces of bounded size: each with the `numeric` columns as numbers, and as it
    was written."""
    typer, keys = Typer(path), set(map(column_key, numeric))
    with _explained(path):
        for table in _raw_batches(path, typer, header=True, target=None):
            if isinstance(table, SparseTable):
                raise InputError(_TOO_WIDE.format(path))
            if len(table):
                yield (
                    typer.typed(table, (), [name for name in table if column_key(name) in keys]),
                    table,
                )


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from None
    except (
        OSError,
        EOFError,
        ValueError,
        csv.Error,
        lzma.LZMAError,
        zlib.error,
        zipfile.BadZipFile,
    ) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', 0) or error}") from None


@contextmanager
def _open(path: Path) -> Iterator[IO[bytes]]:
    compression = infer_compression(path.name.lower())
    with fsspec.filesystem("file").open(str(path), compression=compression) as stream:
        yield stream


def _raw_batches(path: Path, typer: Typer, header: bool, target: str | None) -> Iterator[Any]:
    for table in _by_format(path, typer, header, target):
        if isinstance(table, pd.DataFrame):
            twice = table.columns[table.columns.map(column_key).duplicated()]
            if len(twice):
                raise InputError(f"{path} has two columns named {some(twice)}. Rename one.")
        yield table


def _by_format(path: Path, typer: Typer, header: bool, target: str | None) -> Iterator[Any]:
    suffixes = {suffix.lower() for suffix in path.suffixes[-2:]}
    if suffixes & {".xlsx", ".xls", ".ods"}:
        raise InputError(f"{path} is a workbook. Save its sheet as 'CSV UTF-8'.")
    with _open(path) as stream:
        if suffixes & {".parquet", ".pq"}:
            yield from _parquet(stream)
            return
        text = io.TextIOWrapper(stream, "utf-8-sig")
        head = list(islice(text, delimited.HEAD_LINES))
        lines = [line.strip() for line in head if line.strip() and not line.startswith("#")]
        if ".arff" in suffixes:
            yield _arff(path, "".join(head) + text.read(), target)
            return
        if any(map(_LIBSVM_LINE.fullmatch, lines[:5])):
            yield _libsvm([*head, *text])
            return
    typer.separator = delimited.find_separator(head)
    with _open(path) as stream:
        yield from delimited.text_batches(path, stream, head, typer.separator, header)


def _parquet(stream: IO[bytes]) -> Iterator[pd.DataFrame]:
    first = 1
    for batch in pa.parquet.ParquetFile(stream).iter_batches(2**19):
        table = batch.cast(pa.schema(map(_plain_field, batch.schema))).to_pandas(
            date_as_object=False
        )
        table = table.loc[:, ~table.columns.str.startswith("__index_level_")]  # pandas' row numbers
        yield table.set_axis(pd.RangeIndex(first, first + len(table)))
        first += len(table)


def _plain_field(field: pa.Field) -> pa.Field:
    """The type that a CSV export of the column would be read as."""
    if pa.types.is_nested(field.type):
        raise ValueError(f"column {field.name!r} holds lists or records. Flatten or remove it.")
    if pa.types.is_boolean(field.type):
        return field.with_type(pa.string())
    return field.with_type(pa.float64()) if pa.types.is_decimal(field.type) else field


def _arff(path: Path, text: str, target: str | None) -> pd.DataFrame | SparseTable:
    import arff

    wide = len(re.findall(r"(?im)^\s*@attribute", text)) > MOST_COLUMNS
    wide = wide and bool(re.search(r"(?m)^\s*\{", text))
    try:
        content = arff.loads(
            text, encode_nominal=wide, return_type=arff.COO if wide else arff.DENSE
        )
    except arff.ArffException as error:
        raise InputError(f"{path} is not valid ARFF: {error}") from None
    names, kinds = zip(*content["attributes"], strict=True)
    if wide:
        values, rows, columns = content["data"]
        X = sparse.csr_array(
            (np.array(values, float), (rows, columns)), (max(rows) + 1, len(names))
        )
        j = names.index(find_column(names, target or names[-1], path))
        labels = X[:, [j]].toarray().ravel()
        labels = np.array(kinds[j])[labels.astype(int)] if isinstance(kinds[j], list) else labels
        return SparseTable(X[:, np.arange(len(names)) != j], pd.Series(labels))
    table = pd.DataFrame(content["data"], columns=names, index=range(1, len(content["data"]) + 1))
    numbers = ("NUMERIC", "REAL", "INTEGER")
    return table.astype(
        {name: float if kind in numbers else "category" for name, kind in content["attributes"]}
    )


def _libsvm(lines: list[str]) -> pd.DataFrame | SparseTable:
    from sklearn.datasets import load_svmlight_file

    def in_order(line: str) -> str:  # scikit-learn insists on rising indices
        fields = line.partition("#")[0].split()
        pairs = [pair for pair in fields[1:] if not pair.startswith("qid:")]
        return " ".join(fields[:1] + sorted(pairs, key=lambda pair: int(pair.partition(":")[0])))

    text = "\n".join(map(in_order, lines))
    X, y = load_svmlight_file(io.BytesIO(text.encode()), zero_based=True)
    first = 0 if X[:, 0].nnz else 1  # a column is named by its index, whichever the file starts at
    X = X[:, first:]
    if X.shape[1] > MOST_COLUMNS or X.shape[0] * X.shape[1] > MOST_CELLS:
        return SparseTable(sparse.csr_array(X), pd.Series(y))
    names = [f"f{j + first}" for j in range(X.shape[1])] + [LIBSVM_TARGET]
    return pd.DataFrame(np.c_[X.toarray(), y], range(1, len(y) + 1), names)
