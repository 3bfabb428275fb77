"""`llpbench.rates`: each group's rates, from one table of units."""

from collections.abc import Sequence
from functools import cached_property
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import sparse

from llpbench.aggregates import Totals
from llpbench.analysis.layout import Names, positions_of
from llpbench.analysis.rates import posterior
from llpbench.analysis.rates.draws import GROUP_SD, Draws, draws_for
from llpbench.analysis.rates.intervals import are_barely_known, bounds_of, check_level, summarised
from llpbench.analysis.rates.units import Units
from llpbench.arrays import Array, Matrix
from llpbench.console import never_silent, say
from llpbench.errors import InputError, NoSignalError
from llpbench.features.encoder import Encoder
from llpbench.features.schema import Schema
from llpbench.io.tables import find_columns

if TYPE_CHECKING:
    from matplotlib.figure import Figure

COVARIATE_SDS = 0.3, 0.15  # the prior on a standardised one: for all groups, and for each
MOST_WEIGHTS = 4000


@never_silent()
def rates(
    table: pd.DataFrame,
    groups: Names,
    outcomes: Names,
    *,
    id: str | None = None,
    size: str | None = None,
    covariates: Names = (),
    among: Names = (),
    level: float = 0.95,
    seed: int = 0,
) -> Rates:
    """Estimate how each group divides among the outcomes, from each unit's two margins.

    Parameters
    ----------
    table : a pandas, polars or Arrow table with a line for each unit, such as a precinct.
    groups, outcomes : its columns that count each group, and each outcome.
    id : the column that names the units.
    size : the column of the units' sizes, which shares need.
    covariates : columns that the rates may depend on.
    among : outcomes whose shares are wanted alone, such as the candidates.
    level : of the intervals.

    Examples
    --------
    >>> found = rates(precincts, groups=["white", "black"], outcomes=["dem", "rep"])
    >>> found.summary, found.gap("black", "white"), found.plot()
    """
    check_level(level)
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"The seed should be a whole number from 0, not {seed!r}.")
    units = Units.read(table, groups, outcomes, id, size, covariates)
    chosen = positions_of(among, [*units.outcomes])
    people, counts = units.groups.to_numpy(float), units.outcomes.to_numpy(float)
    unit, group = np.nonzero(people)
    shares = counts / counts.sum(axis=1, keepdims=True)
    totals = Totals(unit, shares, np.array(units.outcomes.columns), weights=people[unit, group])
    X, sd = _design(units, unit, group)
    fitted = posterior.fit(X, sd, np.log(totals.overall.clip(1e-9)), totals)
    draws = Draws(totals, group, X @ fitted.mean, X, fitted, draws_for(level), seed)
    return Rates(units, draws, level, chosen)


def _design(units: Units, unit: Array, group: Array) -> tuple[Matrix, Array]:
    """The cells' features, and the prior's standard deviation for each."""
    X = sparse.eye_array(units.groups.shape[1], format="csr")[group]
    if units.covariates is None:
        return X, np.full(X.shape[1], GROUP_SD)
    try:
        typed = Schema.fit(units.covariates, say, trust_numbers=True, fewest=2)[1]
    except NoSignalError:
        raise InputError("No covariate has values that units share. Leave it out.") from None
    encoded = sparse.csr_array(Encoder.fit(typed).transform(typed))[unit]
    if (X.shape[1] + 1) * (encoded.shape[1] + 1) * units.outcomes.shape[1] > MOST_WEIGHTS:
        raise InputError(
            f"The covariates have {encoded.shape[1]:,} numbers and levels, too many for so many "
            "groups and outcomes. Leave one out, or merge its levels."
        )
    blocks = [X, encoded, *(encoded.multiply(X[:, [g]]) for g in range(X.shape[1]))]
    sds = [GROUP_SD, COVARIATE_SDS[0], *[COVARIATE_SDS[1]] * X.shape[1]]
    return sparse.hstack(blocks, format="csr"), np.repeat(sds, [one.shape[1] for one in blocks])


class Rates:
    """What `rates` found. All of it is read from one set of draws. Print it for a table.

    Attributes
    ----------
    summary : a line for each `group` and `outcome`, with the group's `size`, the `rate`, its
        interval from `lower` to `upper`, and the `bound_lower` and `bound_upper` that must hold.
    units : the same for each unit.
    draws : (draws, groups, outcomes) rates, in the order of `groups` and `outcomes`.
    """

    def __init__(self, margins: Units, draws: Draws, level: float, among: Sequence[int]) -> None:
        self.margins, self.level, self._draws, self._among = margins, level, draws, among
        self.groups, self.outcomes = [*margins.groups], [*margins.outcomes.columns[among]]
        self._bounds = bounds_of(draws.totals)
        bounds = np.array([draws.members @ end for end in self._bounds])
        found = summarised(draws.overall, bounds, level, among)
        self.summary = self._table(found, np.arange(len(self.groups)))

    @property
    def draws(self) -> Array:
        chosen = self.individuals[:, :, self._among]
        return chosen / chosen.sum(axis=2, keepdims=True).clip(1e-300)

    @property
    def individuals(self) -> Array:
        """The same draws as counts, and of every outcome."""
        return self._draws.overall.transpose(2, 0, 1)

    @cached_property
    def units(self) -> pd.DataFrame:
        parts = [
            summarised(own, self._bounds[:, rows], self.level, self._among)
            for rows, own in self._draws
        ]
        found = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        table, ids = self._table(found, self._draws.group), self.margins.groups.index
        unit = ids[self._draws.totals.index.repeat(len(self.outcomes))]
        table.insert(0, "unit" if ids.name in table else ids.name, unit)
        return table

    def gap(self, first: Any, second: Any) -> pd.DataFrame:
        """The first group's rates minus the second's, with intervals and bounds."""
        a, b = map(self.groups.index, find_columns(self.groups, [first, second], "The table"))
        one, other = (
            self.summary[self.summary.group == self.groups[g]].reset_index() for g in (a, b)
        )
        tails = (1 - self.level) / 2, (1 + self.level) / 2
        lower, upper = np.quantile(self.draws[:, a] - self.draws[:, b], tails, axis=0)
        return pd.DataFrame(
            {
                "outcome": self.outcomes,
                "gap": one.rate - other.rate,
                "lower": np.where((one.rate - other.rate).isna(), np.nan, lower),
                "upper": np.where((one.rate - other.rate).isna(), np.nan, upper),
                "bound_lower": one.bound_lower - other.bound_upper,
                "bound_upper": one.bound_upper - other.bound_lower,
            }
        )

    @property
    def barely_known(self) -> list[Any]:
        """The groups that have a very wide interval."""
        width = (self.summary.upper - self.summary.lower).to_numpy().reshape(len(self.groups), -1)
        counts = self.margins.outcomes[self.outcomes].to_numpy().sum(axis=0)
        return [*compress(self.groups, are_barely_known(width, counts / counts.sum()))]

    def plot(self, group: Any = None, outcome: Any = None) -> Figure:
        """The intervals inside their bounds, and the tomography plot of one group and outcome."""
        from llpbench.analysis.rates.figure import figure_of

        return figure_of(self, group, outcome)

    def __repr__(self) -> str:
        from llpbench.analysis.rates.words import described

        return described(self)

    def _table(self, found: dict[str, Array], group: Array) -> pd.DataFrame:
        names = {
            "group": pd.Index(self.groups)[group.repeat(len(self.outcomes))],
            "outcome": pd.Index(self.outcomes)[np.tile(np.arange(len(self.outcomes)), len(group))],
        }
        found["size"] = found["size"].round(3)
        return pd.DataFrame(names | {name: values.ravel() for name, values in found.items()})
