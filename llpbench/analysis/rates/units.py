"""Read one table with a line for each unit, and counts of its groups and of its outcomes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import pandas as pd

from llpbench.analysis.amounts import Amounts
from llpbench.analysis.layout import Names, split_names
from llpbench.analysis.matching import TOTAL
from llpbench.analysis.meaning import are_percentages
from llpbench.analysis.proportions import REMAINDER
from llpbench.analysis.rows import with_named_index
from llpbench.console import say
from llpbench.errors import InputError, NoSignalError, quoted
from llpbench.features.cells import CellReader
from llpbench.io.tables import as_table, column_key, find_columns, listed, source_of
from llpbench.keyed import ROUNDING

MOST_CELLS = 2500  # groups times outcomes
MOST_EXCESS = 0.25  # outcomes beyond the groups, past which they cannot be the same people's


@dataclass
class Units:
    """Each unit's groups and outcomes add up to the same size."""

    groups: pd.DataFrame  # counts, indexed by the units' ids
    outcomes: pd.DataFrame
    covariates: pd.DataFrame  # as the table has them

    @classmethod
    def read(
        cls, data: Any, groups: Names, outcomes: Names, id: Any, size: Any, covariates: Names
    ) -> Units:
        table = with_named_index(as_table(data, "table"), [id])
        source = source_of(table)
        sides = [find_columns(table, split_names(n, table), source) for n in (groups, outcomes)]
        id, size = (name and find_columns(table, [name], source)[0] for name in (id, size))
        others = find_columns(
            table, [n for one in listed(covariates) for n in split_names(one, table)], source
        )
        counted = pd.Index([*sides[0], *sides[1], *others])
        if counted.has_duplicates or not all(sides):
            raise InputError("Name one or more groups and outcomes, and each column only once.")
        if (len(sides[0]) + 1) * (len(sides[1]) + 1) * (1 + len(others)) > MOST_CELLS:
            raise InputError(
                f"Groups times outcomes may be at most {MOST_CELLS:,}. Merge small ones."
            )

        labels = table.index
        table = table if labels.is_unique else table.reset_index(drop=True)
        lines = _of_units(table, [*sides[0], *sides[1]], id)
        reader = CellReader(table)
        sizes = _numbers(table[size][lines], reader)[0] if size else None
        counts = [_counts(table.loc[lines, names], sizes, reader) for names in sides]
        kept = _with_both(counts, source)
        margins = _evened(
            [one[kept] for one in counts], None if sizes is None else sizes[kept], source
        )
        at = table.index.get_indexer(margins[0].index)
        ids = pd.Index(table[id].iloc[at]) if id else labels[at].rename("unit")
        return cls(margins[0].set_axis(ids), margins[1].set_axis(ids), table[others].iloc[at])


def _of_units(table: pd.DataFrame, counted: list[Any], id: Any) -> pd.Series:
    """Which lines are no totals, notes or repeats."""
    lines = table[counted].notna().any(axis=1)
    for name in table.columns.difference(counted, sort=False):
        if not pd.api.types.is_numeric_dtype(table[name]):
            totals = table[name].astype("str").str.fullmatch(TOTAL.pattern)
            lines &= ~totals | (totals.mean() > 0.5)
    if id:
        lines &= ~table.duplicated()
        if (twice := table[id][lines].dropna().duplicated()).any():
            raise InputError(
                f"{source_of(table)} lists {quoted(table[id][twice.index[twice]])} twice, with "
                "different numbers. Keep one line for each unit."
            )
    return lines


def _numbers(cells: pd.Series, reader: CellReader) -> tuple[pd.Series, bool]:
    """And whether they are written as shares."""
    amounts = Amounts.read(cells, reader, noisy=False)
    if (wrong := ~(amounts.exact >= 0)).any():
        complaint = (
            "is no count. Fill it in, or delete the unit; `llpbench fit` takes suppressed counts"
        )
        raise reader.error(cells, wrong.to_numpy(), complaint)
    return amounts.exact, amounts.are_shares


def _counts(cells: pd.DataFrame, sizes: pd.Series | None, reader: CellReader) -> pd.DataFrame:
    read = {name: _numbers(own, reader) for name, own in cells.items()}
    values = pd.DataFrame({name: own for name, (own, _) in read.items()})
    are_shares = any(flag for _, flag in read.values()) or values.max(axis=None) <= 1
    in_percent = all(
        "%" in key or "percent" in key or "pct" in key for key in map(column_key, values)
    )
    if not are_shares and (in_percent or (sizes is not None and are_percentages(values, sizes))):
        values, are_shares = values / 100, True
    if not are_shares or (sizes is None and (values % 1 == 0).all(axis=None)):
        return values
    if sizes is None:
        raise InputError(
            f"{reader.source}: {quoted(values)} are shares. Name the units' size with --size."
        )
    sums = values.sum(axis=1)
    rounded = (sums - 1).abs() <= ROUNDING * values.shape[1] * (values.shape[1] > 1)
    return values.mul(sizes / sums.where(rounded, 1), axis=0)


def _with_both(counts: list[pd.DataFrame], source: str) -> pd.Series:
    """Which units have both groups and outcomes, and are not the sum of all the others."""
    both = pd.concat(counts, axis=1)
    is_total = ((2 * both - both.sum()).abs() < 1e-6).all(axis=1) & (len(both) > 2)
    filled = [one.sum(axis=1) > 0 for one in counts]
    if (half := filled[0] != filled[1]).any():
        say(f"{source}: skipped row {quoted(half.index[half])}, for lack of groups or outcomes.")
    if not (kept := filled[0] & filled[1] & ~is_total).any():
        raise NoSignalError(f"{source} has no unit with both groups and outcomes.")
    return kept


def _evened(counts: list[pd.DataFrame], sizes: pd.Series | None, source: str) -> list[pd.DataFrame]:
    """Whoever one side counts, and the other does not, forms a remainder on that other."""
    sums = [one.sum(axis=1) for one in counts]
    stated = sums[0] if sizes is None else sizes
    whole = pd.concat([*sums, stated], axis=1).max(axis=1)
    if whole.sum() > (1 + MOST_EXCESS) * stated.sum():
        raise InputError(
            f"{source}: the groups add up to {sums[0].sum():,.0f} and the outcomes to "
            f"{sums[1].sum():,.0f}, in units of {stated.sum():,.0f}. Name the outcomes of one "
            "contest and no totals; or if the groups leave people out, give the units' --size."
        )
    evened = []
    for kind, one, own in zip(["groups", "outcomes"], counts, sums, strict=True):
        if ((short := whole - own) > 1e-9 * whole).any():
            share = short.sum() / whole.sum()
            name = REMAINDER + "_" * (REMAINDER in map(column_key, one))
            say(f"{source}: {share:.2%} are in none of the {kind}, and form {name!r}.")
            one = one.assign(**{name: short})
        evened.append(one)
    if min(one.shape[1] for one in evened) < 2:
        raise InputError("Two or more groups and outcomes are needed. Name more, or give --size.")
    if len(empty := evened[0].columns[evened[0].sum() == 0]):
        say(f"{source}: nobody is in {quoted(empty)}, which has no rates.")
    return [evened[0].drop(columns=empty), evened[1]]
