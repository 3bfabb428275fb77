"""Read one table with a line for each unit, and counts of its groups and of its outcomes."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from llpbench.analysis.layout import Names, split_names
from llpbench.analysis.matching import TOTAL
from llpbench.analysis.meaning import are_percentages
from llpbench.analysis.proportions import REMAINDER
from llpbench.analysis.rows import MOST_INDIVIDUALS, with_named_index
from llpbench.arrays import Array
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
    covariates: pd.DataFrame | None  # as the table has them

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

        lines = _of_units(table, [*sides[0], *sides[1]], id)
        table = table if lines.all() else table[lines]
        reader = CellReader(table)
        sizes = _numbers(table[[size]], reader)[0][:, 0] if size else None
        counts = [_counts(table[names], sizes, reader) for names in sides]
        kept = _with_both(counts, table)
        counts, sizes = [one[kept] for one in counts], None if sizes is None else sizes[kept]
        whole = _whole(counts, sizes, source)
        ids = (pd.Index(table[id]) if id else table.index.to_flat_index().rename("unit"))[kept]
        people, results = (
            _with_remainder(pd.DataFrame(one, ids, names), whole, f"{source}'s {kind}")
            for one, names, kind in zip(counts, sides, ["groups", "outcomes"], strict=True)
        )
        if len(empty := people.columns[~people.to_numpy().any(axis=0)]):
            say(f"{source}: nobody is in {quoted(empty)}, which has no rates.")
            people = people.drop(columns=empty)
        if min(people.shape[1], results.shape[1]) < 2:
            raise InputError(
                "Two or more groups and outcomes are needed. Name more, or give --size."
            )
        return cls(people, results, table.loc[kept, others] if others else None)


def _of_units(table: pd.DataFrame, counted: list[Any], id: Any) -> Array:
    """Which lines are no totals, notes or repeats."""
    lines = pd.notna(table[counted].to_numpy()).any(axis=1)
    for name, kind in table.dtypes.items():
        if name not in counted and not pd.api.types.is_numeric_dtype(kind):
            totals = table[name].astype("str").str.fullmatch(TOTAL.pattern).to_numpy(bool)
            lines &= ~totals | (totals.mean() > 0.5)
    if id:
        lines &= ~table.duplicated().to_numpy()
        ids = table[id][lines].dropna()
        if not ids.is_unique:
            raise InputError(
                f"{source_of(table)} lists {quoted(ids[ids.duplicated()])} twice, with different "
                "numbers. Keep one line for each unit."
            )
    return np.asarray(lines)


def _numbers(cells: pd.DataFrame, reader: CellReader) -> tuple[Array, bool]:
    """And whether they are written as percentages."""
    if all(map(pd.api.types.is_numeric_dtype, cells.dtypes)):
        values, in_percent = cells.to_numpy(float, na_value=np.nan), False
    else:
        values = np.transpose([reader.numbers(own, whole=True) for _, own in cells.items()])
        in_percent = any(own.astype("str").str.contains("%").any() for _, own in cells.items())
    if (wrong := ~((values >= 0) & (values <= MOST_INDIVIDUALS))).any():
        column = wrong.any(axis=0).argmax()
        complaint = "is no count. Fill it in, or delete the unit"
        raise reader.error(cells.iloc[:, column], wrong[:, column], complaint)
    return values, in_percent


def _counts(cells: pd.DataFrame, sizes: Array | None, reader: CellReader) -> Array:
    values, are_shares = _numbers(cells, reader)
    are_shares |= values.max() <= 1 and (sizes is not None or bool((values % 1 > 0).any()))
    named = all(re.search("%|percent|pct", column_key(name)) for name in cells)
    if sizes is None:  # whole numbers that add up to 100 may be the counts of equal units
        hundreds = (values % 1 > 0).any() and np.allclose(values.sum(axis=1), 100, atol=1)
    else:
        hundreds = are_percentages(pd.DataFrame(values), pd.Series(sizes))
    if not are_shares and (named or hundreds):
        values, are_shares = values / 100, True
    if not are_shares:
        return values
    if sizes is None:
        raise InputError(
            f"{reader.source}: {quoted(cells)} are shares. Name the units' size with --size."
        )
    sums = values.sum(axis=1)
    rounded = np.abs(sums - 1) <= ROUNDING * values.shape[1] * (values.shape[1] > 1)
    return values * (sizes / np.where(rounded, sums, 1))[:, None]


def _with_both(counts: list[Array], table: pd.DataFrame) -> Array:
    """Which units have both groups and outcomes, and are not the sum of all the others."""
    both, source = np.hstack(counts), source_of(table)
    is_total = (np.abs(2 * both - both.sum(axis=0)) < 1e-6).all(axis=1) & (len(both) > 2)
    filled = [one.any(axis=1) for one in counts]
    if (half := filled[0] != filled[1]).any():
        say(f"{source}: skipped row {quoted(table.index[half])}, for lack of groups or outcomes.")
    if not (kept := filled[0] & filled[1] & ~is_total).any():
        raise NoSignalError(f"{source} has no unit with both groups and outcomes.")
    return np.asarray(kept)


def _whole(counts: list[Array], sizes: Array | None, source: str) -> Array:
    """Each unit's size: the most that anything says of it."""
    sums = [one.sum(axis=1) for one in counts]
    stated = sums[0] if sizes is None else sizes
    whole = np.max([*sums, stated], axis=0)
    if whole.sum() > (1 + MOST_EXCESS) * stated.sum():
        raise InputError(
            f"{source}: the groups add up to {sums[0].sum():,.0f} and the outcomes to "
            f"{sums[1].sum():,.0f}, in units of {stated.sum():,.0f}. Name the outcomes of one "
            "contest and no totals; or if the groups leave people out, give the units' --size."
        )
    return np.asarray(whole)


def _with_remainder(counts: pd.DataFrame, whole: Array, what: str) -> pd.DataFrame:
    short = whole - counts.to_numpy().sum(axis=1)
    if not (short > 1e-9 * whole).any():
        return counts
    name = REMAINDER + "_" * (REMAINDER in map(column_key, counts))
    say(f"{what} leave out {short.sum() / whole.sum():.2%} of all, who form {name!r}.")
    return counts.assign(**{name: short.round(9)})
