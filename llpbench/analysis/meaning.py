"""Which columns of a totals file are the classes, and which is the size.

Names settle some of this, and so do sums that come out exactly. Whatever they leave open is an
error that names the option to give: no column of numbers is ignored, or made a class, on a guess.
"""

import re
import shlex
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from llpbench.analysis.layout import Layout, split_names
from llpbench.analysis.matching import TOTAL, Matched
from llpbench.errors import InputError, quoted
from llpbench.io.tables import column_key, find_column, find_columns, source_of

ROWS, SUM = "rows", "sum"  # what --size takes in place of a column
NEARLY = 0.05
LEAST_TURNOUT = 0.25  # below it, columns are as likely to be separate outcomes as one contest
MOST_SEARCHED = 10  # columns, for a subset that adds up
_SIZES = re.compile(r"size|total|n|pop|.*(population|denominator).*")


class Meaning(NamedTuple):
    classes: list[Any]  # columns
    size: Any  # a column, ROWS or SUM
    is_single: bool = False  # the one column holds the positives, of the classes 0 and 1


def meaning_of(values: pd.DataFrame, matched: Matched, rows: pd.Series, layout: Layout) -> Meaning:
    """`values` holds the columns that are numbers, with NaN where one is hidden. `rows` is the size
    of each line's bag among the rows."""
    columns, source = [*matched.lines], source_of(matched.lines)
    names = {column_key(name): name for name in values}
    size = layout.size
    if size and (size not in (ROWS, SUM) or size in names):
        size = find_column(columns, size, source)
    size = size or names.get("size")
    if layout.count or layout.classes:
        asked = [layout.count] if layout.count else split_names(layout.classes, columns)
        chosen = [*dict.fromkeys(find_columns(columns, asked, source))]
        meaning = Meaning(chosen, size, bool(layout.count))
    else:
        own = values.drop(columns=[size, *matched.beside], errors="ignore")
        meaning = _by_names_and_sums(own, size, values.get(size, rows), layout, matched)
    for name in [] if meaning.size else values.columns.difference(meaning.classes):
        _require_no_denominator(values[name], values.reindex(columns=meaning.classes), rows, source)
    return meaning._replace(size=meaning.size or ROWS)


def _by_names_and_sums(
    values: pd.DataFrame, size: Any, whole: pd.Series, layout: Layout, matched: Matched
) -> Meaning:
    left = [*values]
    single = [name for key in ("count", "proportion") for name in left if column_key(name) == key]
    for name, column in values.items():  # drop those that restate the size, or add the others up
        others = [other for other in left if other != name]
        if len(others) < 2 and not {*others} & {*single}:
            continue
        is_sum = len(others) > 1 and _equal(column, values[others].sum(axis=1, skipna=False))
        if _equal(column, whole) or (is_sum and name not in single):
            left.remove(name)
            if is_sum and not size and TOTAL.fullmatch(str(name)) and (column > whole).mean() > 0.5:
                size, whole = name, column
    single, values = [name for name in single if name in left], values[left]
    if single and len(single) == len(left):
        return Meaning(single, size, True)
    if not single and len(left) > 1 and _are_classes(values, whole, size == SUM, layout):
        return Meaning(left, size)
    raise InputError(_question(values, single, whole, matched))


def are_percentages(values: pd.DataFrame, sizes: pd.Series) -> bool:
    """Whether every line adds up to 100, but for rounding, in bags that are of other sizes."""
    sums = values.sum(axis=1, skipna=False).where(lambda sums: sums != 0).dropna()
    if len(sums) < 3 or ((sums - 100).abs() > values.shape[1] / 2).any():
        return False
    return bool((sizes - 100).abs().median() > values.shape[1])


def _equal(one: pd.Series, other: pd.Series) -> bool:
    both = one.notna() & other.notna()
    return bool(both.any() and np.allclose(one[both], other[both]))


def _could_be_size(column: pd.Series, rows: pd.Series) -> bool:
    """Whether it is nearly some multiple of the rows, as the population behind a sample is."""
    ratios = (column / rows).dropna()
    if len(ratios) < 3 or ratios.median() < 1:
        return False
    return bool(ratios.std() / ratios.mean() <= max(column.std() / column.mean() / 2, 1e-9))


def _require_no_denominator(
    column: pd.Series, chosen: pd.DataFrame, rows: pd.Series, source: str
) -> None:
    is_sum = _equal(column, chosen.sum(axis=1, skipna=False)) and not (column > rows).any()
    suspect = _SIZES.fullmatch(column_key(column.name)) or _could_be_size(column, rows)
    if suspect and not is_sum and not _equal(column, rows):
        raise InputError(
            f"{source}: {column.name!r} is not the number of each bag's rows. If they are a sample "
            f"of it, give --size {_typed(column.name)}; if they are the whole bag, --size {ROWS}."
        )


def _adds_up(values: pd.DataFrame, whole: pd.Series, slack: float = NEARLY) -> bool:
    """Whether the typical line does: to its size, or as shares or percentages."""
    sums = values.sum(axis=1, skipna=False).where(lambda sums: sums != 0)
    adds_up = any(abs((sums / full).median() - 1) < slack for full in (whole, 1))
    return adds_up or are_percentages(values, whole)


def _are_classes(values: pd.DataFrame, whole: pd.Series, is_summed: bool, layout: Layout) -> bool:
    """Either they add up to the size, or they are plainly one contest that not all took part in."""
    if any(_equal(column, whole) for _, column in values.items()):
        return False
    if _adds_up(values, whole, NEARLY if layout.added else 1e-9):
        return True
    if layout.added and not is_summed:  # noise moves single sums, but not their mean
        gaps = (values.sum(axis=1, skipna=False) - whole).dropna()
        return bool(abs(gaps.mean()) < 3 * gaps.sem())
    if (values % 1 > 0).any(axis=None) and not layout.added:
        return bool(values.max(axis=None) <= 1)  # shares, whose sums are checked later
    values, whole = values.dropna(), whole[values.notna().all(axis=1)]
    sums = values.sum(axis=1)
    if layout.long or values.empty:
        return bool(layout.long) and not _has_two_contests(values)
    if (values.nunique() == 1).any() and values.loc[:, values.nunique() == 1].any(axis=None):
        return False  # a year, or a number of seats
    if not is_summed and _adds_up(values, whole, NEARLY):
        return not _has_two_contests(values)
    # Of two columns, one may hold the other, as clicks do conversions.
    is_race = values.shape[1] == 2 and not any((2 * own >= sums).all() for _, own in values.items())
    fits = is_summed or ((sums <= whole).all() and sums.sum() >= LEAST_TURNOUT * whole.sum())
    return bool(is_race and fits and grow_with(values, whole))


def grow_with(values: pd.DataFrame, whole: pd.Series) -> bool:
    """Unless a column clearly does not, as percentages and ages do not."""
    x = whole / whole.mean() - 1
    if len(x) < 3 or not x.any():
        return True
    y = values / values.mean().clip(1e-9) - 1
    slopes = x @ y / (x @ x)
    errors = (y - np.outer(x, slopes)).std() / np.sqrt(x @ x)
    return bool((slopes + 3 * errors > 0.5).all())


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


def _question(values: pd.DataFrame, single: list[Any], whole: pd.Series, matched: Matched) -> str:
    source = source_of(matched.lines)
    if values.shape[1] < 2:
        remedy = f"Besides the bags it has: {quoted(matched.lines) or 'nothing'}."
        for name in values:
            remedy = (
                f"If {name!r} is the count or the share of positives, give --count {_typed(name)}."
            )
        return (
            f"{source} needs a `proportion` column, a `count` column, or one column for each "
            f"class. {remedy}"
        )
    sizes = [name for name, column in values.items() if _could_be_size(column, whole)]
    others = [name for name in values if name not in sizes]
    parts = [name for name in others if name not in single][:MOST_SEARCHED]
    subsets = (some for n in range(len(parts), 1, -1) for some in combinations(parts, n))
    fitting = next((s for s in subsets if _adds_up(values[[*s]], whole, NEARLY / 5)), "AB")
    classes = _typed(",".join(map(str, fitting)))
    count, size = (_typed(own[0]) if len(own) == 1 else "COLUMN" for own in (others, sizes))
    return (
        f"{source} has the numbers {quoted(values, 9)}, and it is open what they mean. If one "
        f"counts the positives, name it and any denominator: --count {count} --size {size}. If "
        f"some count the classes of one question, name those: --classes {classes}."
    )


def _typed(name: object) -> str:
    return shlex.quote(str(name))
