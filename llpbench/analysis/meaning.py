"""Which columns of a totals file are the classes, and which is the size.

Names settle some of this, and so do sums that come out exactly. Whatever they leave open is an
error that names the option to give: no column of numbers is ignored, or made a class, on a guess.
"""

import re
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from llpbench.analysis.layout import Layout, split_names
from llpbench.analysis.matching import TOTAL
from llpbench.errors import InputError, quoted
from llpbench.io.tables import column_key, find_column, find_columns

ROWS, SUM = "rows", "sum"  # what --size takes in place of a column
NEARLY = 0.05
LEAST_TURNOUT = 0.25  # below it, columns are as likely to be separate outcomes as one contest
MOST_SEARCHED = 10  # columns, for a subset that adds up
_SIZES = re.compile(r"size|total|n|pop|.*(population|denominator).*")


class Meaning(NamedTuple):
    classes: list[Any]  # columns
    size: Any  # a column, ROWS or SUM
    is_single: bool = False  # the one column holds the positives, of the classes 0 and 1


def meaning_of(
    values: pd.DataFrame, columns: list[Any], rows: pd.Series, layout: Layout, source: str
) -> Meaning:
    """`values` holds those of the `columns` that are numbers, with NaN where one is hidden. `rows`
    is the size of each line's bag among the rows."""
    names = {column_key(name): name for name in values}
    size = layout.size
    if size and (size not in (ROWS, SUM) or size in names):
        size = find_column(columns, size, source)
    size = size or names.get("size")
    left = [name for name in values if name != size]
    if layout.count or layout.classes:
        asked = [layout.count] if layout.count else split_names(layout.classes, columns)
        chosen = [*dict.fromkeys(find_columns(columns, asked, source))]
        for name in [] if size else left:
            if name not in chosen and _SIZES.fullmatch(column_key(name)):
                _require_no_denominator(values[name], values.reindex(columns=chosen), rows, source)
        return Meaning(chosen, size or ROWS, bool(layout.count))

    whole = values.get(size, rows)
    single = [names[key] for key in ("count", "proportion") if key in names]
    for name in [*left]:  # those that only restate the size, or add the others up
        others = [other for other in left if other != name]
        if len(others) < 2 and not {*others} & {*single}:
            continue
        is_sum = len(others) > 1 and _equal(values[name], values[others].sum(axis=1, skipna=False))
        if _equal(values[name], whole) or (is_sum and name not in single):
            left.remove(name)
            if (
                is_sum
                and not size
                and TOTAL.fullmatch(str(name))
                and (values[name] > rows).mean() > 0.5
            ):
                size, whole = name, values[name]
    single = [name for name in single if name in left]
    if single and len(single) == len(left):
        return Meaning(single, size or ROWS, True)
    are_shares = len(left) > 1 and (values[left] % 1 > 0).any(axis=None) and not layout.added
    are_shares = are_shares and values[left].max(axis=None) <= 1  # their sums are checked later
    if (
        not single
        and len(left) > 1
        and (size == SUM or are_shares or _are_classes(values[left], whole, layout))
    ):
        return Meaning(left, size or ROWS)
    raise InputError(_question(values[left], single, whole, columns, source))


def are_percentages(values: pd.DataFrame, sizes: pd.Series) -> bool:
    """Whether every line adds up to 100, but for rounding, in bags that are of other sizes."""
    sums = values.sum(axis=1, skipna=False).where(lambda sums: sums != 0).dropna()
    if len(sums) < 3 or ((sums - 100).abs() > values.shape[1] / 2).any():
        return False
    return bool((sizes - 100).abs().median() > values.shape[1])


def _equal(one: pd.Series, other: pd.Series) -> bool:
    both = one.notna() & other.notna()
    return bool(both.any() and np.allclose(one[both], other[both]))


def _require_no_denominator(
    column: pd.Series, chosen: pd.DataFrame, rows: pd.Series, source: str
) -> None:
    is_sum = _equal(column, chosen.sum(axis=1, skipna=False)) and not (column > rows).any()
    if not (is_sum or _equal(column, rows)):
        raise InputError(
            f"{source}: {column.name!r} is not the number of each bag's rows. If they are a sample "
            f"of it, give --size {column.name}; if they are the whole bag, --size {ROWS}."
        )


def _adds_up(values: pd.DataFrame, whole: pd.Series, slack: float = NEARLY) -> bool:
    """Whether the typical line does: to its size, or as shares or percentages."""
    sums = values.sum(axis=1, skipna=False).where(lambda sums: sums != 0)
    adds_up = any(abs((sums / full).median() - 1) < slack for full in (whole, 1))
    return adds_up or are_percentages(values, whole)


def _are_classes(values: pd.DataFrame, whole: pd.Series, layout: Layout) -> bool:
    if values.isna().any(axis=1).all():  # no line can be added up
        return bool(layout.long)
    if any(_equal(column, whole) for _, column in values.items()):
        return False
    if layout.added:  # noise moves single sums, but not the typical one
        gaps = (values.sum(axis=1, skipna=False) - whole).dropna()
        return _adds_up(values, whole) or abs(gaps.mean()) < 3 * gaps.sem()
    return _adds_up(values, whole, NEARLY / 5) or _is_turnout(values.dropna(), whole, layout)


def _is_turnout(values: pd.DataFrame, whole: pd.Series, layout: Layout) -> bool:
    """Whether columns look like the choices of one contest, in which not everyone took part."""
    whole, sums = whole[values.index], values.sum(axis=1)
    if (sums > whole).any() or (values % 1 != 0).any(axis=None) or _has_two_contests(values):
        return False
    if layout.long or _adds_up(values, whole):
        return True
    # One that holds the others, as clicks do conversions; or one that ignores size, such as an age.
    nested = any((2 * column >= sums).all() for _, column in values.items())
    unequal = whole.std() > 0.3 * whole.mean()
    with np.errstate(all="ignore"):
        unrelated = unequal and not (values.rank().corrwith(whole.rank()) > 0.2).all()
    return not (nested or unrelated) and sums.sum() >= LEAST_TURNOUT * whole.sum()


def _has_two_contests(values: pd.DataFrame) -> bool:
    """Each contest draws nearly the same voters, and its columns stand together."""
    if values.shape[1] < 4:
        return False
    running = np.c_[np.zeros(len(values)), values.cumsum(axis=1)]
    for first, second in combinations(range(2, values.shape[1] + 1), 2):
        one, other = running[:, first], running[:, second] - running[:, first]
        if second - first > 1 and np.abs(one - other).sum() < NEARLY * one.sum():
            return True
    return False


def _question(
    values: pd.DataFrame, single: list[Any], whole: pd.Series, columns: list[Any], source: str
) -> str:
    if values.shape[1] < 2:
        remedy = f"Besides the bags it has: {quoted(columns) or 'nothing'}."
        for name in values:
            remedy = f"If {name!r} is the count or the share of positives, give --count {name}."
        return (
            f"{source} needs a `proportion` column, a `count` column, or one column for each "
            f"class. {remedy}"
        )
    parts = [name for name in values if name not in single and not _equal(values[name], whole)]
    subsets = (s for n in range(len(parts), 1, -1) for s in combinations(parts[:MOST_SEARCHED], n))
    fitting = next((s for s in subsets if _adds_up(values[[*s]], whole, NEARLY / 5)), None)
    classes = ",".join(map(str, fitting or ["A", "B"]))
    by_size = values.sum().sort_values().index
    count, size = single[0] if single else by_size[0], by_size[-1]
    if len(by_size) > 2 or size == count:
        count, size = single[0] if single else "COLUMN", "COLUMN"
    return (
        f"{source} has the numbers {quoted(values, 9)}, and it is open what they mean. If one "
        f"counts the positives, name it and any denominator: --count {count} --size {size}. If "
        f"some count the classes of one question, name those: --classes {classes}."
    )
