"""Make one-hot data sparser by moving each column's commonest value into a constant.

[X, 1] = S A exactly, where A has full row rank and S's last column is the constant:
- in a block of columns that holds exactly one 1 in each row, the commonest is 1 minus the others;
- a number that most rows share (a standardised zero, say) is subtracted from its column.
"""

import numpy as np
from numba import types
from scipy import sparse

from llpbench.arrays import Array, Matrix
from llpbench.jit import CSR, FLOAT, INT, compiled, csr_arrays, reads, writes


def sparsify(X: Matrix, intercept: bool) -> tuple[Matrix, Array]:
    """S and A, for a CSR matrix with sorted indices."""
    m, d = X.shape
    arrays = csr_arrays(X)
    stored, ones = np.zeros((2, d), np.int64)
    _count_entries(*arrays, stored, ones)
    blocks = _one_hot_blocks(X, stored, ones)
    if not blocks and not intercept:
        return X, np.eye(d)

    # A value that most rows share is the median. A column with gaps would fill up, so it stays.
    common, full = np.zeros(d), np.flatnonzero(stored == m)
    common[full] = np.median(X[:: max(1, m // 200)][:, full].toarray(), axis=0)
    A = np.eye(d + 1, d + intercept)
    keep = np.ones(d + 1, bool)
    for block in blocks:
        dropped = block[stored[block].argmax()]
        A[block, dropped], common[dropped], keep[dropped] = -1, 1, False
    A[d, :d] = common

    position = np.cumsum(keep) - 1
    indptr = np.zeros(m + 1, np.int32)
    indices, data = np.empty(X.nnz + m, np.int32), np.empty(X.nnz + m)
    _subtract(*arrays, common, position, indptr, indices, data)
    S = sparse.csr_array((data[: indptr[-1]], indices[: indptr[-1]], indptr), (m, keep.sum()))
    return S, A[keep]


def _one_hot_blocks(X: Matrix, stored: Array, ones: Array) -> list[Array]:
    m, d = X.shape
    blocks, first, total = [], 0, 0
    for column in range(d):
        total += stored[column]
        while total > m:
            first, total = first + 1, total - stored[first]
        indicator = ones[column] == stored[column]
        if indicator and total == m:
            blocks.append(np.arange(first, column + 1))
        if total == m or not indicator:
            first, total = column + 1, 0
    # A block with m ones has one in every row unless some row has two.
    block_of = np.full(d, -1)
    for number, block in enumerate(blocks):
        block_of[block] = number
    repeats = np.zeros(len(blocks), np.int64)
    _count_repeats(*csr_arrays(X), block_of, repeats)
    return [block for block, repeated in zip(blocks, repeats, strict=True) if not repeated]


@compiled(*CSR, writes(INT), writes(INT))
def _count_entries(indptr: Array, indices: Array, data: Array, stored: Array, ones: Array) -> None:
    for a in range(len(data)):
        stored[indices[a]] += 1
        ones[indices[a]] += data[a] == 1


@compiled(*CSR, reads(INT), writes(INT))
def _count_repeats(
    indptr: Array, indices: Array, data: Array, block_of: Array, repeats: Array
) -> None:
    for i in range(len(indptr) - 1):
        previous = -1
        for a in range(indptr[i], indptr[i + 1]):
            block = block_of[indices[a]]
            if block == previous and block >= 0:
                repeats[block] += 1
            previous = block


@compiled(*CSR, reads(FLOAT), reads(INT), writes(types.int32), writes(types.int32), writes(FLOAT))
def _subtract(
    indptr: Array,
    indices: Array,
    data: Array,
    common: Array,
    position: Array,
    new_indptr: Array,
    new_indices: Array,
    new_data: Array,
) -> None:
    size = 0
    for i in range(len(indptr) - 1):
        for a in range(indptr[i], indptr[i + 1]):
            value = data[a] - common[indices[a]]
            new_indices[size], new_data[size] = position[indices[a]], value
            size += value != 0
        new_indices[size], new_data[size] = position[-1], 1.0
        size += 1
        new_indptr[i + 1] = size
