"""The two figures of ecological inference: intervals inside their bounds, and tomography."""

from typing import TYPE_CHECKING, Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from llpbench.io.tables import find_column
from llpbench.style import COLOURS, STYLE

if TYPE_CHECKING:
    from llpbench.analysis.rates.estimate import Rates

MOST_LINES = 500
RARE, LONGEST_NAME = 0.1, 24
GREY = "#d4d4d4"


def figure_of(found: Rates, group: Any, outcome: Any) -> Figure:
    """By default, the tomography is of the second largest group, where it differs most."""
    groups, outcomes = found.margins.groups, found.margins.outcomes
    default = groups.sum().nlargest(2).index[-1]
    group = default if group is None else find_column(groups, group, "The table")
    if outcome is None:
        overall = outcomes[found.outcomes].sum() / outcomes[found.outcomes].sum(axis=None)
        outcome = (
            found.summary[found.summary.group == group].set_index("outcome").rate - overall
        ).idxmax()
        outcome = overall.idxmin() if overall.min() < RARE and len(overall) == 2 else outcome
    outcome = find_column(outcomes, outcome, "The table")
    lines = len(found.summary) + 0.6 * len(found.groups)
    with matplotlib.rc_context(STYLE):
        figure = Figure((9.5, max(4.4, 0.2 * lines + 1.2)), layout="constrained")
        left, right = figure.subplots(1, 2)
        _intervals(left, found)
        _tomography(right, found, group, outcome)
        figure.draw_without_rendering()  # so that tick labels are made under this style
    return figure


def _short(name: object) -> str:
    """Long names often differ only at their ends."""
    text, half = str(name), LONGEST_NAME // 2
    return text if len(text) <= LONGEST_NAME else f"{text[: half - 1]}…{text[-half:]}"


def _range(rates: Any) -> tuple[float, float]:
    """Of an axis in percent."""
    highest = float(np.nanmax(rates))
    return 0, 200 * highest if 0 < highest < 2 * RARE else 100


def _intervals(axes: Axes, found: Rates) -> None:
    table, classes = found.summary, len(found.outcomes)
    if classes == 2:  # one mirrors the other, and a rare one needs a finer scale
        rarer = found.margins.outcomes[found.outcomes].sum().idxmin()
        table, classes = table[table.outcome == rarer], 1
    y = np.arange(len(table)) + 0.6 * (np.arange(len(table)) // classes)
    colours = [COLOURS[j % classes % len(COLOURS)] for j in range(len(table))]
    axes.hlines(y, 100 * table.bound_lower, 100 * table.bound_upper, GREY, linewidth=7)
    axes.hlines(y, 100 * table.lower, 100 * table.upper, colours, linewidth=2)
    axes.scatter(100 * table.rate, y, 22, colours, zorder=3, clip_on=False)
    axes.set_yticks(
        y, [f"{_short(g)}: {_short(k)}" for g, k in zip(table.group, table.outcome, strict=True)]
    )
    axes.set(xlim=_range(table.upper), ylim=(y[-1] + 0.7, -0.7), xlabel="Rate, %")
    axes.set_title(f"Rates and {100 * found.level:g}% intervals; bounds in grey")


def _tomography(axes: Axes, found: Rates, group: Any, outcome: Any) -> None:
    """Each unit's margins confine the group's rate, and that of everyone else, to one line."""
    groups, outcomes = found.margins.groups, found.margins.outcomes
    own, count = groups[group].to_numpy(), outcomes[outcome].to_numpy()
    rest = groups.sum(axis=1).to_numpy() - own
    mixed = np.flatnonzero((own > 0) & (rest > 0))
    shown = mixed[:: len(mixed) // MOST_LINES + 1]
    ends = np.array([(count - rest).clip(0), np.minimum(count, own)])[:, shown]
    segments = np.stack([ends / own[shown], (count[shown] - ends) / rest[shown]], axis=2)
    alpha = min(0.6, 4 / np.sqrt(len(shown) + 1))
    axes.add_collection(
        LineCollection(
            [*100 * segments.swapaxes(0, 1)], colors="#555555", linewidths=0.6, alpha=alpha
        )
    )

    drawn = found.individuals[:, found.groups.index(group), [*outcomes].index(outcome)]
    x, y = 100 * drawn / own.sum(), 100 * (count.sum() - drawn) / max(rest.sum(), 1)
    axes.scatter(x, y, 8, COLOURS[1], alpha=0.35, linewidths=0, zorder=3)
    axes.scatter(x.mean(), y.mean(), 50, COLOURS[1], edgecolors="black", zorder=4, clip_on=False)
    both = _range(np.append(x, y) / 100)
    axes.set(xlim=both, ylim=both, aspect="equal", anchor="N")
    group, outcome = _short(group), _short(outcome)
    axes.set(xlabel=f"{outcome} among {group}, %", ylabel=f"{outcome} among everyone else, %")
    axes.set_title("Each unit's line, and the overall draws")
