"""Refuse counts that the rows could not have given. None is ever clipped into range."""

from typing import Any

import numpy as np
import pandas as pd

from llpbench.analysis.counts import NOISY, Counts
from llpbench.analysis.meaning import ROWS
from llpbench.counting import AddedNoise
from llpbench.errors import quoted

IMPLAUSIBLE = 1e-6  # the chance below which noise is no excuse
_SAMPLE = (
    " If the rows are a sample, name the bags' true size with --size COLUMN (or --size sum, for "
    "that of the classes); if each row stands for several, give --weight."
)


def require_possible(counts: Counts) -> None:
    if counts.noisy:
        shown = counts.low.where(counts.low == counts.high)
        for names in [*([name] for name in shown), [*shown]]:
            _require_plausible(counts, shown[names])
    elif not counts.are_shares:
        _require_exact(counts)


def _require_exact(counts: Counts) -> None:
    low, sums = counts.low, counts.low.sum(axis=1)
    wrong = (low < 0) | ((low % 1 > 0) & (not counts.rows.survey))

    def not_whole(line: Any) -> str:
        name = wrong.loc[line].idxmax()
        return f"{name!r} is {low.loc[line, name]:.10g}, but must be a whole number from 0.{NOISY}"

    counts.matched.require(~wrong.any(axis=1), not_whole)
    counts.matched.require(
        sums <= counts.sizes + 1e-6,
        lambda line: f"{_described(counts, low, line)}. Correct it.{_SAMPLE}{NOISY}",
    )


def _require_plausible(counts: Counts, shown: pd.DataFrame) -> None:
    """Of the sum of some columns."""
    sums = shown.sum(axis=1, skipna=False).dropna()
    above, below = sums - counts.sizes[sums.index], -sums
    for excess in above, below:
        if len(excess) and not _noise_explains(excess, counts.layout.added, shown.shape[1]):
            worst = excess.idxmax()
            complaint = (
                f"{_described(counts, shown, worst)}. In all, {(excess > 0).sum():,} of "
                f"{len(excess):,} bags are out of range, which the noise cannot explain.{_SAMPLE}"
            )
            counts.matched.require(pd.Series(False, [worst]), complaint)


def _noise_explains(excess: pd.Series, added: AddedNoise | None, terms: int) -> bool:
    """Counts that pass one end of their range by `excess`, and have that many `terms` of noise."""
    n = len(excess)
    if added is None or np.isnan(
        added.scale
    ):  # at any scale, noise is as often negative as positive
        too_many = (excess > 0).sum() > n / 2 + 1.5 * np.sqrt(n)
        return not (too_many or (n > 5 and excess.mean() > 4 * excess.sem()))
    reach = np.sqrt(terms) * added.reach(IMPLAUSIBLE / n)
    return bool(
        excess.max() <= reach and excess.sum() <= reach + 5 * np.sqrt(n * terms * added.variance)
    )


def _described(counts: Counts, values: pd.DataFrame, line: Any) -> str:
    total, size = values.loc[line].sum(), counts.sizes[line]
    verb = "is" if values.shape[1] == 1 else "sum to"
    if counts.size == ROWS:
        whole = f"{counts.rows.source} has {size:,.0f} rows in it"
    else:
        whole = f"its {counts.size} is {size:,.0f}"
    return f"{quoted(values, 9)} {verb} {total:.10g}, but {whole}"
