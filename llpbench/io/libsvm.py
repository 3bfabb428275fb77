"""LIBSVM's sparse text: a label, and then index:value pairs."""

import io
import re
from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy import sparse

from llpbench.io import tables
from llpbench.io.tables import SparseTable

TARGET = "class"
_LINE = re.compile(r"[-+.,:\deE]+(\s+(\d+|qid):[-+.\w]+)*\s*")


def is_libsvm(head: Iterable[str]) -> bool:
    """Every line must fit: a table with times in it has rows that do, but its header does not."""
    lines = [content for line in head if (content := line.partition("#")[0].strip())]
    return any(len(line.split()) > 1 for line in lines) and all(map(_LINE.fullmatch, lines))


def read(lines: Iterable[str]) -> pd.DataFrame | SparseTable:
    from sklearn.datasets import load_svmlight_file

    text = "\n".join(map(_in_order, lines))
    X, y = load_svmlight_file(io.BytesIO(text.encode()), zero_based=True)
    first = 0 if X[:, 0].nnz else 1  # a column is named by its index, whichever the file starts at
    X, rows = X[:, first:], range(1, len(y) + 1)
    if X.shape[1] > tables.MOST_COLUMNS or X.shape[0] * X.shape[1] > tables.MOST_CELLS:
        return SparseTable(sparse.csr_array(X), pd.Series(y, rows, name=TARGET))
    names = [f"f{j + first}" for j in range(X.shape[1])] + [TARGET]
    table = pd.DataFrame(np.c_[X.toarray(), y], rows, names)
    table.attrs["absent"] = 0.0
    return table


def _in_order(line: str) -> str:
    """scikit-learn insists on rising indices."""
    fields = line.partition("#")[0].split()
    pairs = [pair for pair in fields[1:] if not pair.startswith("qid:")]
    return " ".join(fields[:1] + sorted(pairs, key=lambda pair: int(pair.partition(":")[0])))
