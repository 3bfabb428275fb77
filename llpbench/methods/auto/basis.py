"""The features of the automatic model, and so its prior: logit = sum of

    a line and a smooth curve in each number,  an effect for each level,
    the leading principal components of those,  the leading components of an RBF kernel on them.

Every weight starts with the same prior variance, so a feature's scale is its prior importance.
Columns that say the same thing share theirs: otherwise a fact would count once for each copy.
The components say that classes tend to differ along the directions in which the rows vary most.
They matter when bags are few; with many, the evidence turns them down.
"""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.utils import gen_batches

from llpbench.arrays import Array, Matrix
from llpbench.errors import NoSignalError
from llpbench.features.bins import Binner, numbers, soft_ranks
from llpbench.features.column import FEWEST_SHARING
from llpbench.features.repeats import drawn
from llpbench.methods import rbf
from llpbench.methods.auto.design import BinnedDesign, bin_shares

LINE, CURVE, LEVEL, PRINCIPAL, KERNEL = range(5)

LINE_SCALE, CURVE_SCALE = 0.65, 0.3  # beside 1 for a level that holds half the rows
MOST_CURVES, CURVES_IN_ALL = 6, 400
# The variance that each set of components adds to the logit, beside 1 for all the columns.
PRINCIPAL_SHARE, KERNEL_SHARE = 0.4, 0.8
COMPONENTS, LANDMARKS, SAMPLE = 8, 100, 4000


@dataclass
class Basis:
    """Fitted on training rows. The components are binned too, as further columns of codes."""

    binner: Binner
    components: Components
    design: BinnedDesign

    @classmethod
    def fit(
        cls,
        X: pd.DataFrame | Matrix,
        random: np.random.Generator,
        repeats: Array | None = None,
        without: Collection[int] = (),
    ) -> tuple[Basis, Array]:
        """The basis, and the codes of X. Columns that it is `without` have no features."""
        binner = Binner.fit(X, random, repeats)
        codes = binner.transform(X)
        blocks, kinds = _column_blocks(binner, X, codes, repeats, without)
        plain = BinnedDesign.build(blocks, kinds, codes, repeats)
        sample = codes[drawn(len(codes), repeats, SAMPLE, random)]
        columns = plain.scaled(_shared_among_copies(plain.rows(sample), plain.column))
        components, more_blocks, more_kinds = Components.fit(columns, sample)
        codes = components.append(codes)
        if not more_blocks:
            return cls(binner, components, columns), codes
        more = BinnedDesign.build(more_blocks, more_kinds, codes[:, len(blocks) :], repeats)
        return cls(binner, components, columns.beside(more)), codes

    def codes(self, X: pd.DataFrame | Matrix) -> Array:
        return self.components.append(self.binner.transform(X))


@dataclass
class Components:
    """Principal components x'P, and kernel components exp(-|x - landmarks|^2)'Q."""

    columns: BinnedDesign
    principal: Array  # (d, r)
    landmarks: Array  # (l, d)
    kernel: Array  # (l, r)
    low: Array  # (2r,) where each component's 256 bins start
    width: Array  # (2r,) of one bin
    landmarks_are_rows: bool = False  # as in a model file of format 1

    @classmethod
    def fit(
        cls, columns: BinnedDesign, sample: Array
    ) -> tuple[Components, list[Array], list[Array]]:
        """The components of a shuffled sample of codes, with their blocks and kinds."""
        rows = columns.rows(sample)
        principal = _leading(rows, PRINCIPAL_SHARE, power=2)
        self = cls(columns, principal, _landmarks(rows), *np.zeros((3, 0)))
        similar = self.similarities(sample)
        whitening = rbf.whitening(rbf.kernel(self.landmarks, self.landmarks, 1), floor=1e-4)
        self.kernel = whitening @ _leading(similar @ whitening, KERNEL_SHARE, power=0.5)

        scores = np.c_[rows @ principal, similar @ self.kernel]
        span = np.ptp(scores, axis=0)
        self.low, self.width = scores.min(axis=0) - 0.1 * span, 1.2 * span / 256
        kinds = [PRINCIPAL] * principal.shape[1] + [KERNEL] * self.kernel.shape[1]
        blocks = [np.arange(256)[:, None] * width for width in self.width]
        return self, blocks, [np.array([kind]) for kind in kinds]

    def append(self, codes: Array) -> Array:
        """The codes, followed by those of the components."""
        longer = np.empty((len(codes), codes.shape[1] + len(self.low)), np.uint8)
        for batch in gen_batches(len(codes), 20_000):
            part = codes[batch]
            principal = self.columns.times(part, self.principal)
            scores = np.c_[principal, self.similarities(part) @ self.kernel]
            longer[batch] = np.c_[part, ((scores - self.low) / self.width).clip(0, 255)]
        return longer

    def similarities(self, codes: Array) -> Array:
        if len(codes) < self.columns.basis.shape[0]:  # fewer rows than bins
            return rbf.kernel(self.columns.rows(codes), self.landmarks, 1)
        # No two columns share a feature, so a squared distance is a sum over a row's bins.
        basis, landmarks = self.columns.basis, self.landmarks + self.columns.mean
        by_bin = basis.power(2).sum(axis=1)[:, None] - 2 * (basis @ landmarks.T)
        return np.exp(-self.columns.gather(codes, by_bin) - (landmarks**2).sum(axis=1))


def _shared_among_copies(rows: Array, column: Array) -> Array:
    """(d,) scales that divide each column's variance by its number of copies, and keep the total.
    Another column counts as a copy by the square of their RV coefficient, a matrix correlation."""
    rows = rows * (np.ptp(rows, axis=0) > 0)  # flags too rare for the sample are not copies
    covariance, first = rows.T @ rows, np.flatnonzero(np.diff(column, prepend=-1))
    overlap = np.add.reduceat(np.add.reduceat(covariance**2, first, axis=0), first, axis=1)
    own = np.sqrt(np.diag(overlap)).clip(1e-100)
    copies = ((overlap / own / own[:, None]) ** 2).sum(axis=1).clip(1)
    shares = np.repeat(1 / copies, np.diff(first, append=len(column)))
    return np.sqrt(shares / np.average(shares, weights=np.diag(covariance) + 1e-100))


def _landmarks(rows: Array) -> Array:
    """The means of disjoint groups of neighbours. Rows themselves must not stay in the model."""
    lengths, left, means = (rows**2).sum(axis=1), np.ones(len(rows), bool), []
    for _ in range(max(1, min(LANDMARKS, len(rows) // FEWEST_SHARING))):
        distances = np.where(left, lengths - 2 * (rows @ rows[left.argmax()]), np.inf)
        group = np.argsort(distances.round(9), kind="stable")[:FEWEST_SHARING]
        left[group] = False
        means.append(rows[group].mean(axis=0))
    return np.array(means)


def _leading(rows: Array, variance: float, power: float) -> Array:
    """Leading eigenvectors of the covariance, each scaled by a power of its eigenvalue, and all so
    that the scores have the given total variance."""
    values, vectors = np.linalg.eigh(np.atleast_2d(np.cov(rows, rowvar=False, bias=True)))
    kept = np.flatnonzero(values > max(1e-6 * values[-1], 1e-12))[-COMPONENTS:]
    scales = values[kept] ** power
    return vectors[:, kept] * scales * np.sqrt(variance / (scales**2 @ values[kept] + 1e-300))


def _column_blocks(
    binner: Binner,
    X: pd.DataFrame | Matrix,
    codes: Array,
    repeats: Array | None,
    without: Collection[int],
) -> tuple[list[Array], list[Array]]:
    """Each column's (bins, features) block, scaled to a total variance of 1, and the kinds."""
    curved = sum(edges is not None and len(edges) > 1 for edges in binner.edges)
    curves = min(MOST_CURVES, CURVES_IN_ALL // max(curved, 1))
    blocks, kinds, total = [], [], 0.0
    for c, (column, edges) in enumerate(zip(binner.columns(X), binner.edges, strict=True)):
        bins = len(binner.encoder.levels[column.name]) + 1 if edges is None else len(edges) + 2
        shares = bin_shares(codes[:, c], bins, repeats)
        if edges is None:
            block = _indicators(shares)[:, bins if c in without else 1 :]
            kind = np.full(block.shape[1], LEVEL)
        else:
            values = numbers(column)
            block, kind = _number(values, codes[:, c], shares, curves, repeats)
            if binner.projection is not None:
                # Singular directions keep their order of importance.
                block *= np.sqrt(np.cov(values, aweights=repeats, bias=True))
        variances = shares @ (block - shares @ block) ** 2
        varies = variances > 1e-14
        blocks.append(block[:, varies])
        kinds.append(kind[varies])
        total += variances.sum()
    if not any(map(len, kinds)):
        raise NoSignalError("Every row is the same, so none can be told from another.")
    return [block / np.sqrt(total) for block in blocks], kinds


def _indicators(shares: Array) -> Array:
    """One feature a bin, halfway (in logs) between plain one-hot and standardised."""
    return np.diag((4 * (shares * (1 - shares) + 0.002)) ** -0.25)


def _number(
    values: Array, codes: Array, shares: Array, curves: int, repeats: Array | None
) -> tuple[Array, Array]:
    """A flag for missing; then a line and cosines of the rank, or a flag if there are two values.
    A missing number takes the mean of the other features."""
    flags, weights = _indicators(shares), shares[1:] / max(shares[1:].sum(), 1e-300)
    if len(weights) <= 2:
        features, kinds = np.sqrt(2) * flags[1:, -1:], [LEVEL]  # as much as two levels
    else:
        values = np.nan_to_num(values / np.nanmax(np.abs(values)))
        sums = np.bincount(codes, values if repeats is None else values * repeats)
        centres = sums[1:] / np.maximum(np.bincount(codes, repeats)[1:], 1e-300)
        waves = np.arange(1, min(curves, len(weights) - 1) + 1)
        cosines = np.sqrt(2) * np.cos(np.pi * np.outer(soft_ranks(weights), waves)) / waves
        features = np.c_[LINE_SCALE * _tamed(centres, weights), CURVE_SCALE * cosines]
        kinds = [LINE] + [CURVE] * len(waves)
    block = np.c_[flags[:, 0], np.vstack([weights @ features, features])]
    return block, np.array([LEVEL, *kinds])


def _tamed(values: Array, weights: Array) -> Array:
    """Rising values, standardised so that a few wild ones do not flatten the rest."""
    low, high = values[np.searchsorted(np.cumsum(weights), [0.005, 0.995])]
    if low < high:
        values = values.clip(low, high)
    for limit in 3, np.inf:
        values = (values - weights @ values) / np.ptp(values)
        values = (values / np.sqrt(weights @ values**2)).clip(-limit, limit)
    return values
