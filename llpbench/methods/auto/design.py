"""A design matrix that is never built: x_i = sum_c basis[offsets_c + codes_ic] - mean.

Each cell of a table is one byte, the number of its bin, and each bin has a sparse row of features.
Memory is then a byte a cell, however many features a column expands into.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numba import types
from scipy import sparse

from llpbench.aggregates import Totals
from llpbench.arrays import Array, Matrix
from llpbench.jit import CSR, FLOAT, INT, compiled, csr_arrays, reads, writes

CODES = reads(types.uint8, 2)


@dataclass
class BinnedDesign:
    """The features of each bin, scaled so that every weight has the same prior variance."""

    basis: Matrix  # (bins, d) CSR
    offsets: Array  # (columns,) each column's first bin
    mean: Array  # (d,) over the training rows
    column: Array  # (d,) the column that a feature comes from
    kind: Array  # (d,) a small number, shared by features that are made in the same way

    @classmethod
    def build(
        cls, blocks: list[Array], kinds: list[Array], codes: Array, repeats: Array | None
    ) -> BinnedDesign:
        """From each column's (bins, features) block and its features' kinds."""
        means = [
            bin_shares(codes[:, c], len(block), repeats) @ block for c, block in enumerate(blocks)
        ]
        return cls(
            sparse.csr_array(sparse.block_diag([sparse.coo_array(block) for block in blocks])),
            np.cumsum([0, *map(len, blocks[:-1])]),
            np.concatenate(means),
            np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks]),
            np.concatenate(kinds),
        )

    def gather(self, codes: Array, values: Array) -> Array:
        """(m, k): for each row, the sum of the (bins, k) values of its bins."""
        totals = np.zeros((len(codes), values.shape[1]))
        _gather(np.ascontiguousarray(codes), self.offsets, np.ascontiguousarray(values), totals)
        return totals

    def times(self, codes: Array, weights: Array) -> Array:
        """X @ weights, for (d, k) weights."""
        return self.gather(codes, self.basis @ weights) - self.mean @ weights

    def rows(self, codes: Array) -> Array:
        """X itself, for a few rows."""
        each = np.arange(len(codes) + 1)
        return self._sums(codes, np.ones(len(codes)), each, each, each[:-1])[:, :-1]

    def bag_sums(self, codes: Array, weights: Array, bags: Totals, chosen: Array) -> Array:
        """(chosen bags, d + 1): the sum of weights_i (x_i, 1) over each, with the rows' own."""
        weights = np.ascontiguousarray(bags.weighted(weights))
        return self._sums(codes, weights, bags.order, bags.starts, chosen)

    def _sums(
        self, codes: Array, weights: Array, order: Array, starts: Array, chosen: Array
    ) -> Array:
        sums = np.zeros((len(chosen), len(self.mean) + 1))
        design = np.ascontiguousarray(codes), self.offsets, *csr_arrays(self.basis), self.mean
        _bag_sums(*design, weights, order, starts, chosen, sums)
        return sums


def bin_shares(codes: Array, bins: int, repeats: Array | None) -> Array:
    counts = np.bincount(codes, repeats, bins)
    return counts / counts.sum()


@compiled(CODES, reads(INT), reads(FLOAT, 2), writes(FLOAT, 2))
def _gather(codes: Array, offsets: Array, values: Array, totals: Array) -> None:
    for i in range(codes.shape[0]):
        for c in range(codes.shape[1]):
            row = offsets[c] + codes[i, c]
            for k in range(values.shape[1]):
                totals[i, k] += values[row, k]


@compiled(
    CODES, reads(INT), *CSR, *[reads(FLOAT)] * 2, *[reads(INT)] * 3, writes(FLOAT, 2)
)  # fmt: skip
def _bag_sums(
    codes: Array,
    offsets: Array,
    indptr: Array,
    indices: Array,
    data: Array,
    mean: Array,
    weights: Array,
    order: Array,
    starts: Array,
    chosen: Array,
    sums: Array,
) -> None:
    for place in range(len(chosen)):
        total, out = 0.0, sums[place]
        for i in order[starts[chosen[place]] : starts[chosen[place] + 1]]:
            total += weights[i]
            for c in range(codes.shape[1]):
                row = offsets[c] + codes[i, c]
                for entry in range(indptr[row], indptr[row + 1]):
                    out[indices[entry]] += weights[i] * data[entry]
        for feature in range(len(mean)):
            out[feature] -= total * mean[feature]
        out[-1] = total
