"""Weka's ARFF, dense or sparse, through liac-arff."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from llpbench.io import tables
from llpbench.io.tables import SparseTable, find_column

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_QUOTED_OR_COMMENT = re.compile(rf"({_QUOTED})|(?:^|\s)%.*")
_ATTRIBUTE = re.compile(rf"(?i)\s*@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\w*)(.*)")
# liac-arff knows no dates, and cuts the fraction off an `integer`, which Weka does not.
_JAVA_FIELDS = {
    "yyyy": "%Y",
    "yy": "%y",
    "MM": "%m",
    "dd": "%d",
    "HH": "%H",
    "mm": "%M",
    "ss": "%S",
}
_TYPES = {"date": "string", "integer": "numeric"}


def read(lines: Iterable[str], target: str | None) -> pd.DataFrame | SparseTable:
    import arff

    dated: dict[int, str] = {}  # the declared pattern of each date column
    plain, columns = [], 0
    for line in lines:
        line = (_QUOTED_OR_COMMENT.sub(r"\1", line) if "%" in line else line).strip()
        if found := _ATTRIBUTE.match(line):
            name, kind, rest = found.groups()
            line = f"@attribute {name} {_TYPES.get(kind.lower(), kind + rest)}"
            if kind.lower() == "date":
                dated[columns] = rest.strip()
            columns += 1
        plain.append(line)
    wide = columns > tables.MOST_COLUMNS and any(line.startswith("{") for line in plain)
    try:
        content = arff.load(
            plain, encode_nominal=wide, return_type=arff.LOD if wide else arff.DENSE
        )
    except arff.ArffException as error:
        # Its messages are templates that hold the line, so a % in the file would break them.
        message = error.message.replace("line %d", f"line {error.line}")
        raise ValueError(f"not valid ARFF: {message}") from None
    kinds, rows = content["attributes"], content["data"]
    if wide:
        return _sparse(dict(kinds), rows, target)
    table = pd.DataFrame(rows, range(1, len(rows) + 1), [name for name, _ in kinds])
    types = {"NUMERIC": float, "REAL": float, "STRING": "str"}
    table = table.astype({name: types.get(str(kind), "category") for name, kind in kinds})
    for position, pattern in dated.items():
        table.isetitem(position, _dates(table.iloc[:, position], pattern))
    return table


def _dates(text: pd.Series, pattern: str) -> pd.Series:
    """By the Java pattern that the file declares. Under any other, they are read like any text."""
    form = re.sub(
        "['\"]", "", re.sub("|".join(_JAVA_FIELDS), lambda m: _JAVA_FIELDS[m[0]], pattern)
    )
    try:
        return pd.to_datetime(text, format=form or "ISO8601")
    except ValueError, re.error:
        return text


def _sparse(kinds: dict[str, Any], rows: list[dict[int, Any]], target: str | None) -> SparseTable:
    names = list(kinds)
    label = find_column(names, target or names[-1], "it")
    for name, kind in kinds.items():
        if kind == "STRING" or (isinstance(kind, list) and len(kind) > 2 and name != label):
            raise ValueError(f"so wide a file may hold only numbers, but {name!r} is not one.")
    values = np.array([value for row in rows for value in row.values()], float)
    arrays = values, [j for row in rows for j in row], np.cumsum([0, *map(len, rows)])
    X, j = sparse.csr_array(arrays, (len(rows), len(names))).sorted_indices(), names.index(label)
    labels = pd.Series(X[:, [j]].toarray().ravel(), range(1, len(rows) + 1), name=label)
    if isinstance(kinds[label], list):
        labels = labels.map(dict(enumerate(kinds[label])))
    return SparseTable(X[:, np.arange(len(names)) != j], labels)
