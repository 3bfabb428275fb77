"""A design matrix that is never built: x_i = sum_c basis[offsets_c + codes_ic] - mean.

Each cell of a table is one byte, the number of its bin, and each bin has a sparse row of features.
Memory is then a byte a cell, however many features a column expands into.
"""

from dataclasses import dataclass, replace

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

    def scaled(self, scales: Array) -> BinnedDesign:
        """With each feature multiplied by its own number."""
        return replace(self, basis=self.basis @ sparse.diags_array(scales), mean=self.mean * scales)

    def beside(self, other: BinnedDesign) -> BinnedDesign:
        """For codes that are followed by those of the other's columns."""
        return BinnedDesign(
            sparse.csr_array(sparse.block_diag([self.basis, other.basis])),
            np.r_[self.offsets, other.offsets + self.basis.shape[0]],
            np.r_[self.mean, other.mean],
            np.r_[self.column, other.column + len(self.offsets)],
            np.r_[self.kind, other.kind],
        )

    def gather(self, codes: Array, values: Array) -> Array:
        """(m, k): for each row, the sum of the (bins, k) values of its bins."""
        totals = np.zeros((len(codes), values.shape[1]))
        _gather(np.ascontiguousarray(codes), self.offsets, np.ascontiguousarray(values), totals)
        return totals

    def times(self, codes: Array, weights: Array) -> Array:
        """X @ weights, for (d, k) weights."""
        return self.gather(codes, self.basis @ weights) - self.mean @ weights

    def variances(self, codes: Array, repeats: Array | None) -> Array:
        """(d,) of the features, over all of the training rows."""
        bins = np.diff(self.offsets, append=self.basis.shape[0])
        shares = [bin_shares(codes[:, c], count, repeats) for c, count in enumerate(bins)]
        return (np.concatenate(shares) @ self.basis.power(2) - self.mean**2).clip(1e-12)

    def rows(self, codes: Array) -> Array:
        """X itself, for a few rows."""
        each = np.arange(len(codes) + 1)
        return self._sums(codes, np.ones(len(codes)), each, each)[:, :-1]

    def bag_sums(self, codes: Array, weights: Array, bags: Totals) -> Array:
        """(n, d + 1): the sum of weights_i (x_i, 1) over each bag, with the rows' own."""
        weights = np.ascontiguousarray(bags.weighted(weights))
        return self._sums(codes, weights, bags.order, bags.starts)

    def _sums(self, codes: Array, weights: Array, order: Array, starts: Array) -> Array:
        sums = np.zeros((len(starts) - 1, len(self.mean) + 1))
        design = np.ascontiguousarray(codes), self.offsets, *csr_arrays(self.basis), self.mean
        _bag_sums(*design, weights, order, starts, sums, np.zeros(self.basis.shape[0]))
        return sums


def bin_shares(codes: Array, bins: int, repeats: Array | None) -> Array:
    counts = np.bincount(codes, repeats, bins)
    return counts / counts.sum()


@compiled(CODES, reads(INT), reads(FLOAT, 2), writes(FLOAT, 2))
def _gather(codes: Array, offsets: Array, values: Array, totals: Array) -> None:
    if values.shape[1] == 1:  # a loop of one turn would cost more than its body
        for i in range(codes.shape[0]):
            total = 0.0
            for c in range(codes.shape[1]):
                total += values[np.uint32(offsets[c] + codes[i, c]), 0]
            totals[i, 0] = total
        return
    for i in range(codes.shape[0]):
        for c in range(codes.shape[1]):
            row = offsets[c] + codes[i, c]
            for k in range(values.shape[1]):
                totals[i, k] += values[row, k]


@compiled(
    *(CODES, reads(INT), *CSR, *[reads(FLOAT)] * 2, *[reads(INT)] * 2),
    *(writes(FLOAT, 2), writes(FLOAT)),
)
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
    sums: Array,
    in_bins: Array,
) -> None:
    """A bag's rows are first summed in their bins, so that each bin is expanded once."""
    for j in range(len(sums)):
        total, out, rows = 0.0, sums[j], order[starts[j] : starts[j + 1]]
        for i in rows:
            total += weights[i]
            for c in range(codes.shape[1]):
                in_bins[np.uint32(offsets[c] + codes[i, c])] += weights[i]
        cells = len(rows) * codes.shape[1]
        place = c = 0
        for turn in range(min(cells, len(in_bins))):  # by cell or by bin, whichever are fewer
            row = offsets[c] + codes[rows[place], c] if cells < len(in_bins) else turn
            place, c = (place, c + 1) if c + 1 < codes.shape[1] else (place + 1, 0)
            weight, in_bins[row] = in_bins[row], 0.0
            if weight != 0:
                for entry in range(indptr[row], indptr[row + 1]):
                    out[indices[entry]] += weight * data[entry]
        for feature in range(len(mean)):
            out[feature] -= total * mean[feature]
        out[-1] = total
