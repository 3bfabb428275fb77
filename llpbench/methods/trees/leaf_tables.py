"""Score LightGBM's trees on byte codes by table look-ups, many times faster than by walking them.

A leaf is a box: a set of codes in each column that its tree uses. For each such column, a table
gives the leaves that admit each code, as bits. The bit that all columns share is the row's leaf.
"""

import numpy as np
from numba import types

from llpbench.arrays import Array
from llpbench.jit import FLOAT, INT, compiled, reads, writes

BYTE, BITS = types.uint8, types.uint32
CODES = np.arange(256)
SLOTS = 37  # the 32 powers of two all leave different remainders
ROWS_AT_ONCE = 2048


class LeafTables:
    """The sum of some boosters, given in LightGBM's text format. A tree has at most 32 leaves."""

    def __init__(self, models: list[str], outputs: int) -> None:
        trees = [_tables(text) for model in models for text in model.split("\nTree=")[1:]]
        columns, tables, values = zip(*trees, strict=True)
        self._starts = np.cumsum([0, *map(len, columns)])
        self._arrays = np.concatenate(columns), np.concatenate(tables), np.array(values)
        self._outputs = outputs

    def logits(self, codes: Array) -> Array:
        """(m, outputs)"""
        totals = np.zeros((self._outputs, len(codes)))
        _add_leaves(np.ascontiguousarray(codes.T), self._starts, *self._arrays, totals)
        return totals.T


def _tables(text: str) -> tuple[Array, Array, Array]:
    """One tree's columns, their (columns, 256) tables, and the value in each leaf's slot."""
    fields = dict(line.split("=") for line in text.partition("\n\n")[0].splitlines()[1:])

    def numbers(name: str, dtype: type = np.int64) -> Array:
        return np.array(fields.get(name, "").split(), dtype)

    column, threshold = numbers("split_feature"), numbers("threshold", float)
    goes_left = threshold[:, None] >= CODES
    words, bounds = numbers("cat_threshold", np.uint32), numbers("cat_boundaries")
    for node in np.flatnonzero(numbers("decision_type") & 1):  # a set of levels, as bits
        first, end = bounds[int(threshold[node]) :][:2]
        goes_left[node] = np.unpackbits(words[first:end].view("u1"), count=256, bitorder="little")

    # The leaves under each node. Leaf k is child ~k, and a child comes after its parent.
    leaves = numbers("leaf_value", float)
    under = {~leaf: 1 << leaf for leaf in range(len(leaves))}
    children = list(
        zip(numbers("left_child").tolist(), numbers("right_child").tolist(), strict=True)
    )
    for node, (left, right) in reversed(list(enumerate(children))):
        under[node] = under[left] | under[right]
    sides = np.array([under[child] for pair in children for child in pair], np.uint32)
    ruled_out = np.where(goes_left, sides[1::2, None], sides[::2, None])

    columns = np.unique(column)
    tables = np.full((len(columns), 256), 2 ** len(leaves) - 1, np.uint32)
    for table, bits in zip(columns.searchsorted(column), ruled_out, strict=True):
        tables[table] &= ~bits
    values = np.zeros(SLOTS)
    values[2 ** np.arange(len(leaves)) % SLOTS] = leaves
    return columns, tables, values


@compiled(
    reads(BYTE, 2),
    *[reads(INT)] * 2,
    reads(BITS, 2),
    reads(FLOAT, 2),
    writes(FLOAT, 2),
    allocates=True,
)
def _add_leaves(
    codes: Array, starts: Array, columns: Array, tables: Array, values: Array, totals: Array
) -> None:
    leaves = np.empty(ROWS_AT_ONCE, np.uint32)
    for first in range(0, codes.shape[1], ROWS_AT_ONCE):
        for tree in range(len(values)):
            total = totals[tree % len(totals), first : first + ROWS_AT_ONCE]
            leaves[:] = 2**32 - 1 if starts[tree] < starts[tree + 1] else 1
            for j in range(starts[tree], starts[tree + 1]):
                table, column = tables[j], codes[columns[j], first : first + ROWS_AT_ONCE]
                for i in range(len(total)):
                    leaves[i] &= table[column[i]]
            for i in range(len(total)):
                total[i] += values[tree, np.uint32(leaves[i] % np.uint32(SLOTS))]
