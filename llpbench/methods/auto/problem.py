"""The counts of one class as a linear model of the weights, with independent errors of variance 1.

Tables over the same rows are correlated: with their memberships stacked as A, the rows give them
the covariance C = A diag(v) A'. A bag's effect moves its rows, and so every table: that adds
C diag(effect) C. The leading table's bags are disjoint, so its own block is diagonal. The other
tables are whitened given it, which also leaves them independent of any of its bags that a fold
holds out.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import cholesky, lapack

from llpbench.aggregates import Totals
from llpbench.arrays import Array
from llpbench.likelihood.linearised import Linearised
from llpbench.likelihood.link import FLOOR, moments
from llpbench.likelihood.noise import Noise, sampling
from llpbench.methods.auto.design import BinnedDesign

# The first of the other tables that these allow are solved together with the leading one.
MOST_TABLES, MOST_BAGS = 8, 2000
ROUNDOFF = 1e-10


class Lines(NamedTuple):
    """A line for each bag, in units of the sum of its rows' probabilities."""

    J: Array
    residual: Array
    variance: Array  # of the residual
    v: Array
    of_rows: Array  # the part of the variance that is the rows' own
    effect: Array  # the variance of the bag's effect


@dataclass
class Whitened:
    """The leading table's lines come first."""

    J: Array
    residual: Array
    counts: Callable[[Noise], Linearised]  # the leading table's, under any noise
    # For each other table, (other lines, its bags): how one sd of a bag's effect moves those lines.
    moves: list[Array]


class Problem:
    """The rows and the counts, which no round changes."""

    def __init__(
        self, design: BinnedDesign, codes: Array, bags: Totals, keyed: Collection[Totals]
    ) -> None:
        self.design, self.codes, self.bags, self.keyed = design, codes, bags, keyed
        self.classes = np.arange(len(bags.classes))[1 if len(bags.classes) == 2 else 0 :]
        self.others: list[Totals] = []
        for table in bags.tables[1:]:
            room = MOST_BAGS - sum(len(other.proportions) for other in self.others)
            if len(table.proportions) <= room and len(self.others) + 1 < MOST_TABLES:
                self.others.append(table)

    def whitened(self, output: int, p: Array, noise: Noise, effects: Array) -> Whitened:
        """`effects` holds each other table's own, in place of that of the `noise`."""
        own, counts = self._lines(self.bags, output, p, noise)
        sd = np.sqrt(own.variance)
        J = np.divide(own.J, sd[:, None], out=own.J)
        if not self.others:
            return Whitened(J, own.residual / sd, counts, [])

        each = [
            self._lines(table, output, p, Noise(own, noise.scale))[0]
            for table, own in zip(self.others, effects, strict=True)
        ]
        rest = Lines(*map(np.concatenate, zip(*each, strict=True)))
        members = sparse.vstack([table.membership for table in self.others], format="csr")
        by_row = sparse.diags_array(p * (1 - p)) @ sparse.csr_array(members.T > 0)
        among, across = (members @ by_row).toarray(), self.bags.membership @ by_row

        def through_leading(weights: Array) -> Array:
            return (across.T @ sparse.diags_array(weights) @ across).toarray()

        # The tables of a sample have more in common than v, or less.
        common = min((lines.of_rows / lines.v).min() for lines in (own, rest))
        reach = common + own.effect * own.v  # of a leading bag's signal into the other tables
        moves = (among - through_leading(1 / own.v)) * np.sqrt(rest.effect)
        private = rest.variance - rest.effect * rest.v**2 - common * rest.v
        covariance = common * among - through_leading(reach**2 / own.variance - own.effect)
        covariance += moves @ moves.T
        covariance += np.diag(private.clip(0) + ROUNDOFF * rest.variance)

        whitening = lapack.dtrtri(cholesky(covariance, lower=True), lower=True)[0]
        leading = np.c_[J, own.residual / sd]
        given = np.c_[rest.J, rest.residual] - across.T @ (leading * (reach / sd)[:, None])
        both = np.vstack([leading, whitening @ given])
        ends = np.cumsum([len(lines.v) for lines in each[:-1]], dtype=int)
        return Whitened(
            both[:, :-1], both[:, -1], counts, np.split(whitening @ moves, ends, axis=1)
        )

    def _lines(
        self, table: Totals, output: int, p: Array, noise: Noise
    ) -> tuple[Lines, Callable[[Noise], Linearised]]:
        mu, v = moments(p[:, None], table)
        free, c = table not in self.keyed, self.classes[output]

        def counts(noise: Noise) -> Linearised:
            own = replace(noise, effect=noise.effect * free)
            return Linearised.of(table, mu, v, own, slice(c, c + 1))

        (residual, variance, reported), slopes = counts(noise), p * (1 - p)
        if table.population is not None:
            # A sample's make-up is measured with error, which would flatten every slope. Letting
            # the variance's own slope into the Jacobian undoes that, as in total least squares.
            centre, lever = mu / table.sizes[:, None], sampling(table)[1] * residual / variance
            slopes *= 1 + lever[table.index, 0] * (p - centre[table.index, 0])
        by_bag = (
            *(residual / reported.slope, variance / reported.slope**2),
            *(v + FLOOR, reported.of_rows + FLOOR, np.full(v.shape, noise.effect * free)),
        )
        J = self.design.bag_sums(self.codes, slopes, table)
        return Lines(J, *(values[:, 0] for values in by_bag)), counts
