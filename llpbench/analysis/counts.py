"""A totals file's lines as counts, whether it gave counts, shares or percentages."""

import re
from typing import Any

import numpy as np
import pandas as pd

from llpbench.analysis.amounts import PERCENT, Amounts, holds_amounts, unit_in
from llpbench.analysis.layout import Layout
from llpbench.analysis.matching import Matched
from llpbench.analysis.meaning import ROWS, SUM, are_percentages, meaning_of
from llpbench.analysis.rows import Rows
from llpbench.console import say
from llpbench.errors import InputError, quoted
from llpbench.features.cells import CellReader
from llpbench.io.tables import column_key, source_of
from llpbench.keyed import ROUNDING

NOISY = " If the counts have noise added, give --noise, or --noisy if its scale is not known."
FAR_MORE = 100  # than its sample, is a population of which nothing is known
_RATE = re.compile(r"(?i)(?<![a-z])(rate|ratio|share|prevalence|incidence|[cv][tv]r)(?![a-z])")


class Counts:
    """`low` and `high` have a line for each bag, a column for each class that the file counts,
    and NaN where a count is hidden without a range. `sizes` are the bags' denominators."""

    def __init__(self, matched: Matched, rows: Rows, layout: Layout) -> None:
        self.matched, self.rows, self.layout = matched, rows, layout
        self.source, self.noisy = source_of(matched.lines), bool(layout.added)
        self.bag = matched.bag.drop_duplicates()  # a bag's further lines are added to its first
        in_rows = np.bincount(matched.index, rows.weights)
        self.sizes = pd.Series(in_rows[self.bag], self.bag.index)

        lines, self._reader = matched.lines, CellReader(matched.lines)
        amounts = {n: self._read(n) for n in lines if holds_amounts(lines[n], self._reader)}
        values = pd.DataFrame({name: one.exact for name, one in amounts.items()}, self.bag.index)
        classes, self.size, self.is_single = meaning_of(values, matched, self.sizes, layout)
        if self.size not in (ROWS, SUM) or self.size in amounts:
            self.sizes = self._read(self.size).exact
            matched.require(~(self.sizes < 0), f"{self.size!r} is negative. Correct it.")
        unused = [name for name in amounts if name not in (*classes, self.size)]
        if unused and (layout.count or layout.classes or matched.beside):
            say(f"{self.source}: {quoted(unused, 9)} {'are' if unused[1:] else 'is'} not used.")
        self._count({name: amounts.get(name) or self._read(name) for name in classes})

    def ids(self, which: pd.Series) -> str:
        """Of the bags whose lines are true, for a message."""
        return quoted(self.matched.ids[self.bag[which.index[which]]])

    def _read(self, name: Any) -> Amounts:
        cells, bag = self.matched.lines[name], self.matched.bag
        one = Amounts.read(cells, self._reader, self.noisy)
        if len(self.bag) == len(bag):
            return one
        # What each of a bag's lines repeats, such as its size, is not added up.
        how = "first" if (cells.groupby(bag).nunique() <= 1).all() else "sum"
        low, high = (
            end.groupby(bag).transform(how, skipna=False)[self.bag.index] for end in one[:2]
        )
        return Amounts(low, high, one.are_shares)

    def _count(self, chosen: dict[Any, Amounts]) -> None:
        if self.is_single and len(chosen) == 2:
            counts, shares = (one.exact for one in chosen.values())
            agree = ~((counts / self.sizes - shares).abs() > ROUNDING)
            self.matched.require(agree, "`count` and `proportion` disagree. Keep one.")
            chosen.popitem()
        low, high = (pd.DataFrame({n: one[end] for n, one in chosen.items()}) for end in (0, 1))
        self.are_shares = any(one.are_shares for one in chosen.values())
        if len(chosen) > 1 and are_percentages(low, self.sizes):
            say(f"{self.source}: {quoted(chosen, 9)} add up to 100, so they are percentages.")
            low, high = low / 100, high / 100
        elif not self.are_shares and (unit := self._unit_in_the_names(low)):
            low, high, self.are_shares = low / unit, high / unit, True
        self.are_shares |= self._are_shares(low)
        if self.are_shares:
            self._require_shares(low)
            if self.rows.are_relative and self.size == ROWS:
                self.sizes = self.sizes * FAR_MORE
            low, high = low.mul(self.sizes, axis=0), high.mul(self.sizes, axis=0)
        elif self.rows.are_relative and self.size == ROWS:
            raise InputError(
                f"The weights of {self.rows.source} average about 1, so they do not tell how many "
                f"{self.source} has counted. Give --size COLUMN or --size sum."
            )
        elif self.size == SUM or self._classes_correct_the_survey(low):
            if len(chosen) == 1:
                raise InputError("--size sum needs a column for each class.")
            middle = ((low + high) / 2).fillna(np.mean(self.layout.hidden_range or np.nan))
            self.sizes, self.size = middle.sum(axis=1, skipna=False), SUM
        self.low, self.high = low, high

    def _unit_in_the_names(self, values: pd.DataFrame) -> float:
        """What the columns are out of, if their names say so; or else 0."""
        large = values.max(axis=None) > 1
        if len(units := {unit_in(name, own) for name, own in values.items()}) == 1 and any(units):
            return units.pop()
        for name in filter(_RATE.search if large else PERCENT.search, map(str, values)):
            if large or values.shape[1] == 1:
                raise InputError(
                    f"{self.source}: it is open what {name!r} is out of. Write its cells as in "
                    "35%, or rename it: to `count`, to `proportion` for shares from 0 to 1, or as "
                    "in `cases per 1000`."
                )
        return 0

    def _are_shares(self, values: pd.DataFrame) -> bool:
        if self.is_single and (name := column_key(values.columns[0])) in ("count", "proportion"):
            return name == "proportion"
        sums = values.sum(axis=1, skipna=False).dropna()
        if (values % 1 > 0).any(axis=None):  # noisy counts have fractions too, but vary more
            return bool(sums.abs().quantile(0.9 if self.noisy else 0.5) <= 2)
        return values.shape[1] > 1 and len(sums) > 0 and bool((sums == 1).all())

    def _classes_correct_the_survey(self, counts: pd.DataFrame) -> bool:
        """A survey's weights only estimate the sizes, which the classes then add up to."""
        near = 0.97 < counts.sum(axis=None) / self.sizes.sum() < 1.25
        return self.rows.survey and self.size == ROWS and counts.shape[1] > 1 and near

    def _require_shares(self, shares: pd.DataFrame) -> None:
        # Noise does not explain a column that is mostly above 1: that is percentages.
        excused = (shares.median() <= 1.5) & self.noisy
        wrong = ((shares < 0) | (shares > 1)) & ~excused

        def out_of_range(line: Any) -> str:
            name = wrong.loc[line].idxmax()
            return (
                f"{name!r} is {shares.loc[line, name]:.10g}, but must be from 0 to 1. Write 35% "
                f"or 0.35, not 35.{NOISY}"
            )

        self.matched.require(~wrong.any(axis=1), out_of_range)
        sums, slack = shares.sum(axis=1, skipna=False), ROUNDING * shares.shape[1] + 1e-9
        least = 0 if shares.shape[1] == 1 or self.layout.classes else 1 - slack
        self.matched.require(
            sums.between(least, 1 + slack) | ~(sums > 0) | self.noisy,
            lambda line: (
                f"the shares of {quoted(shares, 9)} sum to {sums[line]:.4g}, not 1. Correct them; "
                "or if the rest are in no class, name these with --classes."
            ),
        )
