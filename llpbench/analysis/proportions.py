"""From one totals file to `Totals`: its remainder, its hidden counts and its silent bags."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from llpbench.aggregates import Totals
from llpbench.analysis.counts import Counts
from llpbench.analysis.layout import Layout
from llpbench.analysis.long_tables import widened
from llpbench.analysis.matching import Matched
from llpbench.analysis.possible import require_possible
from llpbench.analysis.rows import Rows
from llpbench.console import say
from llpbench.counting import totals_of_counts
from llpbench.errors import InputError, quoted
from llpbench.io.tables import column_key
from llpbench.keyed import ROUNDING

REMAINDER = "remainder"
MOST_UNKNOWN = 0.05  # of the rows may be in bags that hide a count and do not say how large it is
NOBODY_BY_CHANCE = 1e-4  # a line of zeros that is less likely than this has not been reported


def read_totals(table: pd.DataFrame, key: Sequence[Any], rows: Rows, layout: Layout) -> Totals:
    matched = Matched.of(table, key, rows, layout)
    if layout.long:
        matched = widened(matched, layout)
    else:
        matched.require_once()
    counts = Counts(matched, rows, layout)
    _forget_unreported(counts)
    require_possible(counts)
    has_remainder = counts.low.shape[1] == 1 or _falls_short(counts)
    _give_ranges(counts, has_remainder)
    return _totals(counts, has_remainder).unrounded()


def _forget_unreported(counts: Counts) -> None:
    """A bag with no size, or with nobody in any class though it has many rows."""
    sums, sizes = counts.high.sum(axis=1, skipna=False), counts.sizes
    empty = (sums == 0) & (counts.low.shape[1] > 1) & (not counts.noisy)
    turnout = min(sums.sum() / max(sizes[sums > 0].sum(), 1), 1)
    silent = ~sizes.between(0, np.inf, "neither")
    silent |= empty & ((1 - turnout) ** sizes < NOBODY_BY_CHANCE)
    if silent.all():
        raise InputError(f"{counts.source} has no bag with a size and a count. Correct it.")
    if silent.any():
        say(f"{counts.source}: {counts.ids(silent)} reported nothing, and so is skipped.")
        counts.low, counts.high = counts.low[~silent], counts.high[~silent]
        counts.sizes = sizes[~silent]


def _falls_short(counts: Counts) -> bool:
    """Whether the classes leave some rows out."""
    short = (counts.sizes - counts.high.sum(axis=1, skipna=False)).dropna()
    if counts.noisy:
        return bool(short.mean() > 4 * short.sem() and short.sum() > 0.01 * counts.sizes.sum())
    rounding = ROUNDING * counts.low.shape[1] * counts.are_shares
    return bool((short > rounding * counts.sizes[short.index] + 1e-6).any())


def _give_ranges(counts: Counts, has_remainder: bool) -> None:
    """To the counts that are hidden and have none."""
    hidden, stated, sizes = counts.low.isna(), counts.layout.hidden_range, counts.sizes
    if not hidden.any(axis=None):
        return
    unknown = hidden.sum(axis=1) > (0 if has_remainder else 1)  # or the others give it away
    if not stated and sizes[unknown].sum() > MOST_UNKNOWN * sizes.sum():
        smallest = np.nan_to_num(counts.low.where(counts.low > 0).min(axis=None), nan=5)
        counts.matched.require(
            ~unknown,
            lambda line: (
                f"{hidden.loc[line].idxmax()!r} holds no number. If small counts are hidden, give "
                f"their range, as in --suppressed 0-{max(smallest - 1, 1):.0f}: to leave them out "
                "would raise every rate. If they could be anything, give --suppressed 0-inf."
            ),
        )
    say(f"{counts.source}: a count is hidden in {counts.ids(hidden.any(axis=1))}.")
    least, most = stated or (0, np.inf)
    low, high = counts.low.fillna(least), counts.high.fillna(most)
    # A count outside the range may be hidden too, so that it cannot give a small one away.
    too_few = (high.sum(axis=1) < sizes) & (not has_remainder)
    counts.high = high.mask(hidden.mul(too_few, axis=0), np.inf)
    counts.low = low.mask(hidden.mul(low.sum(axis=1) > sizes, axis=0), 0)


def _classes(counts: Counts, has_remainder: bool) -> list[Any]:
    names = [*counts.low]
    if has_remainder:
        share = 1 - counts.low.sum(axis=None) / counts.sizes.sum()
        name = REMAINDER + "_" * (REMAINDER in map(column_key, names))
        say(
            f"{counts.source}: {share:.2%} of the rows are in none of {quoted(names, 9)}, and form "
            f"the class {name!r}."
        )
        names.append(name)
    numbers = all(isinstance(name, int | float) for name in names)
    return sorted(names, key=None if numbers else lambda name: str(name).casefold())


def _totals(counts: Counts, has_remainder: bool) -> Totals:
    rows, matched, n = counts.rows, counts.matched, len(counts.sizes)
    classes = [0, 1] if counts.is_single else _classes(counts, has_remainder)
    published = [1] if counts.is_single else pd.Index(classes).get_indexer(counts.low.columns)
    # The rows that the table does not cover form one more bag, whose counts could be anything.
    place = np.full(len(matched.ids), n, np.min_scalar_type(-n - 1))
    place[counts.bag[counts.sizes.index]] = np.arange(n)
    index = place[matched.index]
    seen = np.bincount(index, rows.weights)
    sizes = np.append(counts.sizes, seen[n:])
    high = np.full((len(sizes), len(classes)), np.inf)
    low = -high
    low[:n, published], high[:n, published] = counts.low, counts.high

    sampled = not np.allclose(sizes, seen)
    if sampled and not rows.survey:
        say(
            f"{counts.source} counts {sizes.sum():,.0f} in all, where the rows are "
            f"{seen.sum():,.0f}. So the rows are taken for a sample."
        )
    return totals_of_counts(
        index,
        low,
        high,
        sizes,
        np.array(classes, int if counts.is_single else object),
        counts.layout.added,
        weights=rows.relative_weights,
        survey=rows.survey,
        population=sizes if sampled or rows.survey else None,
    )
