"""Parquet: one file, or a folder of parts as Spark and pandas write it."""

from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

BATCH_ROWS = 2**19
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


def parts_in(folder: Path) -> list[Path]:
    """Names that begin with a dot or an underscore are the writer's own bookkeeping."""
    return [
        path
        for path in sorted(folder.rglob("*"))
        if path.is_file() and not any(part[0] in "._" for part in path.relative_to(folder).parts)
    ]


def folder_batches(folder: Path) -> Iterator[pd.DataFrame]:
    """A sub-folder named `key=value` gives its rows that column, as text."""
    first = 1
    for path in parts_in(folder):
        pairs = [
            part.split("=", 1) for part in path.relative_to(folder).parent.parts if "=" in part
        ]
        for table in batches(path, first):
            for key, value in pairs:
                cell = None if value == _NO_VALUE else unquote(value)
                table[unquote(key)] = pd.Series(cell, table.index, "str")
            first += len(table)
            yield table


def batches(file: Path | IO[bytes], first: int = 1) -> Iterator[pd.DataFrame]:
    with pa.parquet.ParquetFile(file) as content:
        # pandas stores an index of evenly spaced numbers, such as bags 1..n, as metadata alone.
        from_pandas = content.schema_arrow.pandas_metadata or {}
        indexes, columns = from_pandas.get("index_columns", []), from_pandas.get("columns", [])
        coded = {one["field_name"] for one in columns if one["pandas_type"] == "categorical"}
        ranges = [index for index in indexes if isinstance(index, dict) and index["name"]]
        done = 0
        for batch in content.iter_batches(BATCH_ROWS):
            table = pd.DataFrame(
                {
                    position: _plain(name, column)
                    for position, (name, column) in enumerate(
                        zip(batch.schema.names, batch.columns, strict=True)
                    )
                }
            ).set_axis(batch.schema.names, axis=1)
            table = table.loc[:, ~table.columns.str.startswith("__index_level_")]  # row numbers
            table = table.astype(dict.fromkeys(coded & {*table}, "category"))
            rows = pd.RangeIndex(done, done + len(batch))
            for index in ranges:
                if index["name"] not in table:
                    table.insert(0, index["name"], index["start"] + index["step"] * rows)
            done += len(batch)
            yield table.set_axis(first + rows)


def _plain(name: str, column: Any) -> pd.Series:
    """The column as a CSV export would give it. A float would make long ids collide."""
    kind = column.type
    if pa.types.is_nested(kind):
        raise ValueError(f"column {name!r} holds lists or records. Flatten or remove it.")
    if pa.types.is_boolean(kind) or pa.types.is_decimal(kind) or pa.types.is_time(kind):
        column = column.cast(pa.string())
    elif pa.types.is_integer(kind) and column.null_count:
        return pd.Series(column, dtype=pd.ArrowDtype(kind))
    return column.to_pandas(date_as_object=False)
