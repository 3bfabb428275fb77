"""Read one table with a line for each unit, and counts of its groups and of its outcomes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from llpbench.analysis.amounts import PERCENT, unit_in
from llpbench.analysis.layout import Names, split_names
from llpbench.analysis.matching import TOTAL
from llpbench.analysis.meaning import are_percentages, grow_with
from llpbench.analysis.proportions import REMAINDER
from llpbench.analysis.rows import MOST_INDIVIDUALS, with_named_index
from llpbench.arrays import Array
from llpbench.console import say
from llpbench.errors import InputError, NoSignalError, quoted
from llpbench.features.cells import CellReader
from llpbench.io.tables import as_table, column_key, find_columns, listed, source_of
from llpbench.keyed import ROUNDING

MOST_CELLS = 2500  # groups times outcomes
FEWEST_IN_A_TOTAL = 20  # smaller counts can add up by chance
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

        if len(sides[0]) == 1 and not size:
            raise InputError("Name two or more groups, or one and the units' --size.")
        lines = _of_units(table, [*sides[0], *sides[1]], id)
        table = table if lines.all() else table[lines]
        reader = CellReader(table)
        sizes = _numbers(table[[size]], reader)[:, 0] if size else None
        counts = [_counts(table[names], sizes, reader) for names in sides]
        kept = _reported(counts, sizes, table)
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
    """Which lines are no notes or repeats, and are not called a total."""
    lines = pd.notna(table[counted].to_numpy()).any(axis=1)
    for name, kind in table.dtypes.items():
        if name not in counted and not pd.api.types.is_numeric_dtype(kind):
            cells = table[name].astype("str")
            if cells.nunique() > len(cells) / 2:  # it names units, where "All" is not just a level
                lines &= ~cells.str.fullmatch(TOTAL.pattern).to_numpy(bool)
    if id:
        lines &= ~table.duplicated().to_numpy()
        ids = table[id][lines].dropna()
        if (twice := ids.duplicated() & ~ids.astype("str").str.fullmatch(TOTAL.pattern)).any():
            raise InputError(
                f"{source_of(table)} lists {quoted(ids[twice])} twice, with different numbers. "
                "Keep one line for each unit; or if they are different units, leave out --id."
            )
    return np.asarray(lines)


def _numbers(cells: pd.DataFrame, reader: CellReader) -> Array:
    if all(map(pd.api.types.is_numeric_dtype, cells.dtypes)):
        values = cells.to_numpy(float, na_value=np.nan)
    else:
        values = np.transpose([reader.numbers(own, whole=True) for _, own in cells.items()])
    if (wrong := ~((values >= 0) & (values <= MOST_INDIVIDUALS))).any():
        column = wrong.any(axis=0).argmax()
        complaint = "is no count. Fill it in, or delete the unit"
        raise reader.error(
            cells.iloc[:, column].astype(object).fillna(""), wrong[:, column], complaint
        )
    return values


def _counts(cells: pd.DataFrame, sizes: Array | None, reader: CellReader) -> Array:
    """Of columns of counts, shares or percentages."""
    values = _numbers(cells, reader)
    units = np.array([_unit(cells, j, values, sizes, reader) for j in range(values.shape[1])])
    if not units.any():
        is_sum = (2 * values == values.sum(axis=1)[:, None]).all(axis=0) & values.any(axis=0)
        if values.shape[1] > 2 and is_sum.any():
            raise InputError(f"One of {quoted(cells, 9)} is the sum of the others. Leave it out.")
        return values
    if sizes is None:
        raise InputError(
            f"{reader.source}: {quoted(cells.columns[units > 0])} are shares. Name the units' "
            "size with --size."
        )
    counts = values * np.where(units > 0, sizes[:, None] / units.clip(1), 1)
    sums = counts.sum(axis=1) / sizes.clip(1e-300)
    rounded = np.abs(sums - 1) <= ROUNDING * values.shape[1] * (values.shape[1] > 1)
    return np.asarray(counts / np.where(rounded, sums, 1)[:, None])


def _unit(
    cells: pd.DataFrame, j: int, values: Array, sizes: Array | None, reader: CellReader
) -> float:
    """What column j is out of, or 0 if it holds counts."""
    name, own = cells.columns[j], values[:, j]
    if (
        not pd.api.types.is_numeric_dtype(cells.dtypes.iloc[j])
        and cells[name].astype("str").str.contains("%").any()
    ):
        return 1  # they have been read as shares
    if unit := unit_in(name, own):
        return unit
    fractional = bool((values % 1 > 0).any())
    if values.max() <= 1 and fractional:
        if not PERCENT.search(str(name)) or np.allclose(values.sum(axis=1), 1, atol=0.02):
            return 1
    elif sizes is None:  # whole numbers that add up to 100 may be the counts of equal units
        return 100 * (fractional and np.allclose(values.sum(axis=1), 100, atol=1))
    elif are_percentages(pd.DataFrame(values), pd.Series(sizes)):
        return 100
    elif not _could_be_percentages(own, sizes):
        return 0
    raise InputError(
        f"{reader.source}: it is open whether {name!r} holds counts, shares or percentages. Write "
        "percentages as in 35%, or put % in the heading; give counts as whole numbers."
    )


def _could_be_percentages(values: Array, sizes: Array) -> bool:
    if values.max() > 100 or np.median(sizes) <= 100:
        return False
    if (values % 1 > 0).any():
        return True
    return float(values.mean()) >= 5 and not grow_with(pd.DataFrame(values), pd.Series(sizes))


def _reported(counts: list[Array], sizes: Array | None, table: pd.DataFrame) -> Array:
    """Which lines are units with people in them, of which both sides are known."""
    source, sums = source_of(table), [one.sum(axis=1) for one in counts]
    people = sums[0] if sizes is None else sizes
    shares = [own.sum() / max(people[own > 0].sum(), 1e-300) for own in sums]
    # Nobody in a named group, or with a rare outcome, is a fact. But some must vote.
    missing = (sums[0] == 0) & (shares[0] > 0.95) | (people == 0)
    missing |= (sums[1] == 0) & (shares[1] > 0.25) & ((1 - min(shares[1], 1)) ** people < 1e-4)
    if (half := missing & (sums[0] + sums[1] > 0)).any():
        say(f"{source}: skipped row {quoted(table.index[half])}, for lack of groups or outcomes.")
    if (totals := _add_up_others(np.hstack(counts))).any():
        say(f"{source}: skipped row {quoted(table.index[totals])}, which adds up other rows.")
    if not (kept := ~missing & ~totals).any() or not sums[1][kept].any():
        raise NoSignalError(f"{source} has no unit with both groups and outcomes.")
    return np.asarray(kept)


def _add_up_others(lines: Array) -> Array:
    """Subtotals of the lines just above them, and then nearly the total of all the rest."""
    marks = lines.round().astype(np.int64) @ (1_000_003 ** np.arange(lines.shape[1]))  # a hash
    above = np.cumsum(np.append(0, marks[:-1]))
    first = pd.Index(above).drop_duplicates(keep="last")
    start = np.flatnonzero(~pd.Index(above).duplicated(keep="last"))
    found = first.get_indexer(above - marks)
    long_enough = (found >= 0) & (start[found] < np.arange(len(lines)) - 1)
    totals = long_enough & ((lines >= FEWEST_IN_A_TOTAL).sum(axis=1) >= 3)
    rest = lines[~totals].sum(axis=0) - lines
    is_whole = (np.abs(lines - rest) <= 0.01 * rest).all(axis=1) & ((~totals).sum() > 3)
    return np.asarray(totals | is_whole)


def _whole(counts: list[Array], sizes: Array | None, source: str) -> Array:
    """Each unit's size: the most that anything says of it."""
    sums = [one.sum(axis=1) for one in counts]
    stated = sums[0] if sizes is None else sizes
    whole = np.max([*sums, stated], axis=0)
    if whole.sum() > (1 + (MOST_EXCESS if sizes is None else 0.02)) * stated.sum():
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
