"""An effect for each level of an id, or of a key, that has too many for the additive model.

Effects are normal around 0, so a level with few rows moves little. Their variance is the one at
which the fitted effects are as large as those fitted to simulated counts.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from llpbench.aggregates import Totals
from llpbench.arrays import Array, Matrix
from llpbench.bags import Bags
from llpbench.features.column import FEWEST_SHARING, OTHER
from llpbench.features.spellings import factorize
from llpbench.likelihood.linearised import Linearised
from llpbench.likelihood.link import moments, probabilities
from llpbench.likelihood.noise import Noise
from llpbench.methods.auto.evidence import LONGEST_STEP

VARIANCE, BELIEF = 0.1, 2  # the prior on that variance, and how many levels it counts for
ROUNDS, SIMULATIONS = 10, 3


@dataclass
class LevelEffects:
    column: int
    levels: list[str]
    effects: Array  # (levels, outputs)

    def logits(self, X: pd.DataFrame) -> Array:
        """(m, outputs). Any other level adds nothing."""
        return _indicators(X.iloc[:, self.column], self.levels) @ self.effects

    @classmethod
    def fit(
        cls,
        X: pd.DataFrame,
        column: int,
        levels: list[str],
        start: Array,
        table: Totals,
        noise: Noise,
        random: np.random.Generator,
    ) -> LevelEffects:
        """The effects to add to the (m, outputs) logits `start`, from one table's counts."""
        Z, outputs = _indicators(X.iloc[:, column], levels), start.shape[1]
        effects, variance, usual_effect = np.zeros((len(levels), outputs)), VARIANCE, noise.effect
        made_up = [random.normal(size=(n, SIMULATIONS)) for n in (len(levels), len(table.sizes))]
        for _ in range(ROUNDS):
            p = probabilities(start + Z @ effects)
            mu, v = moments(p, table)
            residual, errors, reported = Linearised.of(table, mu, v, noise)
            of_levels, of_bags = np.zeros((2, 1 + SIMULATIONS))
            for output, c in enumerate(range(p.shape[1])[-outputs:]):
                sd = np.sqrt(errors[:, c])
                J = table.membership @ sparse.diags_array(p[:, c] * (1 - p[:, c])) @ Z
                J = sparse.diags_array(reported.slope[:, c] / sd) @ J
                seen = residual[:, c] / sd + J @ effects[:, output]
                z = np.c_[seen, J @ made_up[0] * np.sqrt(variance) + made_up[1]]
                fitted = _ridge(J, z, variance)
                step = fitted[:, 0] - effects[:, output]
                effects[:, output] += step.clip(-LONGEST_STEP, LONGEST_STEP) * (
                    1 - 1 / p.shape[1] if outputs > 1 else 1
                )
                of_levels += (fitted**2).sum(axis=0)
                of_bags += (noise.effect * v[:, c] / sd) ** 2 @ (z - J @ fitted) ** 2
            variance = _updated(variance, VARIANCE, of_levels)
            if noise.effect:  # it held what the levels now explain
                noise = replace(noise, effect=_updated(noise.effect, usual_effect, of_bags))
        return cls(column, levels, effects)


def categories_of(bags: Bags) -> dict[int, pd.Series]:
    """By their positions."""
    if sparse.issparse(bags.X):
        return {}
    return {c: bags.X.iloc[:, c] for c in np.flatnonzero(bags.X.dtypes == "category").tolist()}


def keys_among(bags: Bags) -> dict[int, Totals]:
    """The categories whose levels are a table's bags, and those tables."""
    return {
        c: table
        for c, column in categories_of(bags).items()
        for table in bags.tables
        if _names_the_bags(column, table)
    }


def common_levels(column: pd.Series, repeats: Array | None) -> list[str]:
    codes, names = factorize(column)
    common = np.flatnonzero(np.bincount(codes, repeats, len(names)) >= FEWEST_SHARING)
    return sorted({names[j] for j in common})


def _names_the_bags(column: pd.Series, table: Totals) -> bool:
    """Whether a category's levels are a table's bags. Rare ones may be pooled, and labelled rows
    have left theirs."""
    level, names = column.array.codes, column.cat.categories
    pooled, telling = names.get_indexer([OTHER])[0], table.covered & (table.sizes > 1)
    for rows in (slice(200), slice(None)):  # nearly all columns stop at the first
        used = telling[table.index[rows]] & (level[rows] != pooled)
        pairs = pd.unique(
            table.index[rows][used].astype(np.int64) << 32 | level[rows][used] + np.int64(1)
        )
        if any(len(np.unique(part)) < len(pairs) for part in divmod(pairs, 2**32)):
            return False
    return len(pairs) > 1


def _indicators(column: pd.Series, levels: list[str]) -> Matrix:
    codes, names = factorize(column)
    found = pd.Index(levels).get_indexer(names)[codes]
    rows = np.flatnonzero(found >= 0)
    return sparse.csr_array((np.ones(len(rows)), (rows, found[rows])), (len(column), len(levels)))


def _ridge(J: Matrix, z: Array, variance: float) -> Array:
    """The posterior mean of u in z = J u + e, for each column of z."""
    diagonal, transposed = J.power(2).sum(axis=0) + 1 / variance, J.T.tocsr()
    precision = LinearOperator((len(diagonal),) * 2, lambda u: transposed @ (J @ u) + u / variance)
    scaling = sparse.diags_array(1 / diagonal)
    return np.transpose(
        [cg(precision, transposed @ one, rtol=1e-4, maxiter=200, M=scaling)[0] for one in z.T]
    )


def _updated(variance: float, prior: float, squares: Array) -> float:
    """MacKay's step. `squares` sums the fitted effects' squares: the real ones, then simulated."""
    return float((squares[0] + BELIEF * prior) / (squares[1:].mean() / variance + BELIEF))
