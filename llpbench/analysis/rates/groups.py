"""`predict --by`: a model's rates in groups of rows, with the intervals of `rates`."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import softmax

from llpbench.aggregates import Totals
from llpbench.analysis.model import TableModel
from llpbench.analysis.rates import posterior
from llpbench.analysis.rates.draws import CONFOUNDING_SD, GROUP_SD, Draws, draws_for
from llpbench.analysis.rates.intervals import (
    ENDS,
    are_barely_known,
    bounds_of,
    check_level,
    summarised,
)
from llpbench.analysis.rates.words import cautions
from llpbench.analysis.rows import read_weights
from llpbench.arrays import Array
from llpbench.console import say
from llpbench.errors import InputError
from llpbench.features.spellings import commonest_spellings, named, positions_among
from llpbench.io.tables import column_if_any, column_key, find_columns
from llpbench.keyed import combined

MOST_WEIGHTS = 400  # groups times classes. With more, the bags are not asked what they know of each
MOST_CELLS = 200_000  # with more, bags that are alike are pooled, which only widens the intervals
MOST_RATES = 200_000  # that get draws
LEVEL_SD = 0.05  # of a group's logit, in rows whose counts are roughly known
USUAL_EFFECT = 0.1  # for a method that does not estimate its own
_OWN_COLUMNS = re.compile("rows|rate|" + "|".join(ENDS))


@dataclass
class Grouping:
    model: TableModel
    by: list[str]
    weights: str | None
    survey: bool

    def rates(
        self,
        scored: Iterable[tuple[pd.DataFrame, Array]],
        tables: list[Totals],
        classes: list[int],
        level: float,
    ) -> pd.DataFrame:
        """`rows` is the number of individuals in each group who are in one of the `classes`."""
        check_level(level)
        if taken := [name for name in self.by if _OWN_COLUMNS.fullmatch(str(name))]:
            raise InputError(f"The result has a column {taken[0]!r} of its own. Rename yours.")
        keys, sums, squares = self._cells(scored, tables)
        spelt = [self._one_spelling(keys[name], sums.sum(axis=1)) for name in keys if name != 0]
        grouped = pd.DataFrame(sums[:, classes]).groupby(spelt)
        totals = grouped.sum().sort_index(key=_numbers_or_names)
        group = totals.index.get_indexer(grouped.size().index)[grouped.ngroup()]
        rows = totals.sum(axis=1).to_numpy()
        rate = totals.to_numpy() / rows[:, None].clip(1e-300)

        sizes = np.bincount(group, sums.sum(axis=1))
        bounds = np.array([0 * sizes, sizes])[:, :, None].repeat(sums.shape[1], axis=2)
        for table in tables:  # its rows are the cells
            own = _bounds_by_group(table, group)
            bounds = np.array([np.maximum(bounds[0], own[0]), np.minimum(bounds[1], own[1])])
        level_sd = self._level_sd(tables, keys[0].any(), sizes)
        each = squares / sums.sum() if self.survey else 1  # so that a survey has its effective size
        if len(sizes) * sums.shape[1] <= MOST_RATES:
            draws = self._draws(pd.factorize(keys[0])[0], group, sums / each, level_sd, level)
            found = summarised(draws, bounds / each, level, classes)
        else:
            say(f"With over {MOST_RATES:,} rates, their intervals are only their bounds.")
            means = pd.DataFrame(sums).groupby(group).sum().to_numpy()
            found = summarised(means[:, :, None], bounds, level, classes)
            found |= {"lower": found["bound_lower"], "upper": found["bound_upper"]}
        rate = rate.clip(found["bound_lower"], found["bound_upper"])
        found["lower"], found["upper"] = (
            np.minimum(found["lower"], rate),
            np.maximum(found["upper"], rate),
        )
        values = self.model.by_class(classes, {"rate": rate} | {end: found[end] for end in ENDS})
        names = totals.index.to_frame(index=False)
        wide = are_barely_known(
            found["upper"] - found["lower"], totals.sum().to_numpy() / rows.sum()
        )
        for caution in cautions([*map(", ".join, names[wide].to_numpy())]):
            say(caution)
        return pd.concat([names, pd.Series(rows.round().astype(int), name="rows"), values], axis=1)

    def _level_sd(self, tables: list[Totals], has_bags: bool, sizes: Array) -> float:
        """Of each group's logit, beyond what meeting the bags' counts leaves open."""
        if tables:
            return 0.0 if tables[0].is_exact else LEVEL_SD
        if has_bags and 0.9 < sizes.sum() / max(self.model.individuals, 1) < 1.1:
            return LEVEL_SD  # these are the rows whose counts the model was fitted to
        # Other rows may be of any make-up. One group alone does not even show what the bags knew.
        return GROUP_SD if len(sizes) == 1 else 2**0.5 * CONFOUNDING_SD

    def _cells(
        self, scored: Iterable[tuple[pd.DataFrame, Array]], tables: list[Totals]
    ) -> tuple[pd.DataFrame, Array, float]:
        """Each cell's group, and its bag in the column 0; its (cells, K) individuals; and the sum
        of the squared weights. Where tables are given, the cells are their rows."""
        parts: list[pd.DataFrame] = []
        squares = 0.0
        for kept, probabilities in scored:
            column = column_if_any(kept, self.weights)
            each = np.ones(len(kept)) if column is None else read_weights(kept[column], self.survey)
            squares += float(each @ each)
            kept, sums = kept[each > 0], (probabilities * each[:, None])[each > 0]
            names = [
                named(kept[name]).reset_index(drop=True) for name in find_columns(kept, self.by, "")
            ]
            if tables:
                return pd.concat([pd.Series(tables[0].index), *names], axis=1), sums, squares
            parts.append(pd.DataFrame(sums).groupby([self._bags(kept), *names]).sum())
            if sum(map(len, parts[1:])) > len(parts[0]):  # memory follows the cells, not the rows
                parts = [_added(parts)]
        if self.weights and column is None:
            say(f"The rows have no column {self.weights!r}, so each counts once.")
        if not squares:
            raise InputError("Every row has a weight of 0. Correct them.")
        cells = _added(parts)
        return (
            cells.index.to_frame(index=False, name=[0, *cells.index.names[1:]]),
            cells.to_numpy(),
            squares,
        )

    def _bags(self, rows: pd.DataFrame) -> Array:
        """A number for each row's bag. Rows without the fit's key are all in one."""
        key = [column_if_any(rows, name) for key in self.model.keys[:1] for name in key]
        if not key or None in key:
            return np.zeros(len(rows), np.uint64)
        return pd.util.hash_pandas_object(rows[key], index=False).to_numpy()

    def _draws(self, bag: Array, group: Array, sums: Array, level_sd: float, level: float) -> Array:
        """(groups, K, draws) individuals."""
        bag, group, sums = _merged(bag, group, sums)
        if len(group) > MOST_CELLS:
            bag, group, sums = _merged(_pooled(bag, group, sums), group, sums)
        weights, classes = sums.sum(axis=1), np.arange(sums.shape[1])
        counts = pd.DataFrame(sums).groupby(bag).sum().to_numpy()
        totals = Totals(bag, counts / counts.sum(axis=1, keepdims=True), classes, weights=weights)
        logits = np.log((sums / weights[:, None]).clip(1e-6))
        X = sparse.eye_array(group.max() + 1, format="csr")[group]
        if (size := X.shape[1] * len(classes)) <= MOST_WEIGHTS:
            fitted = posterior.fit(X, np.full(X.shape[1], GROUP_SD), logits, totals, moves=False)
        else:
            fitted = posterior.Posterior(np.empty(0), GROUP_SD * sparse.eye_array(size), 0.0)
        # The counts are the model's own, so they cannot show how much the cells vary.
        fitted = fitted._replace(cell_effect=posterior.EFFECTS[1])
        relative = logits - np.log(totals.proportions.clip(1e-6))[bag]
        draws = Draws(totals, group, relative, X, fitted, draws_for(level), 0).overall
        if not level_sd:
            return draws
        # The bags' counts are not known either: each has its own effect, and each row its luck.
        noise, sizes = getattr(self.model.estimator, "noise_", None), np.bincount(group, weights)
        effect = (
            (noise.effect if noise else USUAL_EFFECT) * np.bincount(group, weights**2) / sizes**2
        )
        variance = ((level_sd**2 + effect) / 2)[:, None] + 1 / (draws.mean(axis=2) + 1)
        shifts = np.sqrt(variance)[:, :, None] * np.random.default_rng(1).normal(size=draws.shape)
        return sizes[:, None, None] * softmax(np.log(draws.clip(1e-300)) + shifts, axis=1)

    def _one_spelling(self, names: pd.Series, rows: Array) -> pd.Series:
        """Each group's name as the model spells it, or else as most rows do."""
        fitted = {column_key(column.name): column.levels for column in self.model.schema.used}
        levels = fitted.get(column_key(names.name), [])
        counts = pd.Series(rows).groupby(names).sum()
        spellings = commonest_spellings([*counts.index], counts.to_numpy())
        found = zip(spellings, positions_among(spellings, levels), strict=True)
        # A spelling that is a group of its own is another level, as Aa is beside aa.
        own = set(spellings)
        merged = [name if at < 0 or levels[at] in own else levels[at] for name, at in found]
        return names.map(dict(zip(counts.index, merged, strict=True)))


def _added(parts: list[pd.DataFrame]) -> pd.DataFrame:
    both = pd.concat(parts)
    return both.groupby(level=[*range(both.index.nlevels)]).sum()


def _merged(bag: Array, group: Array, sums: Array) -> tuple[Array, Array, Array]:
    """One cell for each bag and group, in the order of the bags."""
    cells = pd.DataFrame(sums).groupby([bag, group]).sum()
    bags, groups = (cells.index.get_level_values(j).to_numpy() for j in (0, 1))
    return pd.factorize(bags)[0], groups, cells.to_numpy()


def _pooled(bag: Array, group: Array, sums: Array) -> Array:
    """Larger bags, of those that have the same largest group and about the same share of it."""
    weights = pd.Series(sums.sum(axis=1))
    largest = weights.groupby(bag).idxmax().to_numpy()
    share = weights.to_numpy()[largest] / np.bincount(bag, weights)
    return combined([group[largest], (20 * share).astype(int)])[bag]


def _bounds_by_group(table: Totals, group: Array) -> Array:
    """(2, groups, K)"""
    cell = combined([table.index, group])
    first = np.unique(cell, return_index=True)[1]
    weights = np.bincount(cell, table.weights).astype(float)
    ends = bounds_of(replace(table, index=table.index[first], weights=weights))
    if table.survey:  # its weights are only relative, and a sample bounds nothing
        ends[1] = np.inf
    return np.array([pd.DataFrame(end).groupby(group[first]).sum() for end in ends])


def _numbers_or_names(names: pd.Index) -> Any:
    numbers = pd.to_numeric(names, errors="coerce")
    return names if numbers.hasnans else numbers
