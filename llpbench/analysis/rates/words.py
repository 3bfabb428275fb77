"""Rates as a table to read, with no more digits than are known."""

import math
from typing import TYPE_CHECKING, Any

import pandas as pd

from llpbench.errors import quoted

if TYPE_CHECKING:
    from llpbench.analysis.rates.estimate import Rates


def described(found: Rates) -> str:
    summary = found.summary
    names = {
        "Group": summary.group.mask(summary.group.duplicated(), ""),
        "Size": summary["size"].map("{:,.0f}".format).mask(summary.group.duplicated(), ""),
        "Outcome": summary.outcome,
    }
    return "\n".join([_table(names, summary, "rate", found.level), *cautions(found.barely_known)])


def described_gap(gap: pd.DataFrame, level: float) -> str:
    return _table({"Outcome": gap.outcome}, gap, "gap", level)


def cautions(barely_known: list[Any]) -> list[str]:
    if not barely_known:
        return []
    names = quoted(barely_known, 9)
    return [f"The totals say little about {names}: quote the intervals there, and not the rates."]


def _table(names: dict[str, Any], values: pd.DataFrame, point: str, level: float) -> str:
    headings = [f"{point.capitalize()}, %", f"{100 * level:g}% interval", "Bounds"]
    cells = pd.DataFrame([_cells(line, point) for _, line in values.iterrows()], columns=headings)
    return str(pd.concat([pd.DataFrame(names), cells], axis=1).to_string(index=False))


def _cells(line: pd.Series, point: str) -> list[str]:
    if pd.isna(line[point]):
        return [""] * 3
    width = max(100 * (line.upper - line.lower), 1e-3)
    decimals = max(0, math.ceil(math.log10(5 / width)))
    unit = 100 * 10**decimals

    def span(low: float, high: float) -> str:
        ends = math.floor(round(low * unit, 6)), math.ceil(round(high * unit, 6))
        return " to ".join(f"{100 * end / unit:.{decimals}f}" for end in ends)

    rate = f"{round(100 * line[point], decimals) + 0.0:.{decimals}f}"
    return [rate, span(line.lower, line.upper), span(line.bound_lower, line.bound_upper)]
