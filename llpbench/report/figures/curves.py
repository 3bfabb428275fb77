"""Scores, and time, against a property of each cell: Figure 1 of Patrini et al., and its kin."""

from itertools import cycle

import pandas as pd
from matplotlib.axes import Axes

from llpbench.datasets.bagging import BaggingName
from llpbench.experiment.measures import TITLES
from llpbench.report.figures.view import View, legend, log_axis
from llpbench.style import COLOURS


def heterogeneity(axes: Axes, view: View) -> str | None:
    return _against("Violation of homogeneity", view.facts.heterogeneity, axes, view)


def entropy(axes: Axes, view: View) -> str | None:
    return _against("Entropy (Gini) of the bags", view.facts.entropy, axes, view)


def supervision(axes: Axes, view: View) -> str | None:
    return _against("Bags per row, n/m", view.facts.bags / view.facts.rows, axes, view)


def time_by_rows(axes: Axes, view: View) -> str | None:
    seconds = view.run.table("fit_seconds").reindex_like(view.scores)
    seconds = seconds.groupby(view.facts.rows).mean()
    if len(seconds) < 2:
        return None
    for method in seconds:
        axes.plot(seconds[method].dropna(), gid=method, **view.style(method))
    log_axis(axes, "Training rows")
    axes.set(yscale="log", ylabel=TITLES["fit_seconds"])
    axes.yaxis.set_major_formatter("{x:g}")
    legend(axes)
    return "The time of one fit against its rows."


def _against(label: str, fact: pd.Series, axes: Axes, view: View) -> str | None:
    x = fact.dropna().sort_values()
    if x.empty:
        return None
    datasets, scores = x.index.unique("dataset"), view.scores.loc[x.index]
    series = len(datasets) in (1, len(x))  # the cells are steps of one thing
    if scores.shape[1] == 1 and not series:  # one method: tell the datasets apart instead
        for dataset, colour, marker in zip(datasets, cycle(COLOURS), cycle("os^Dv")):
            points = x[dataset], scores.loc[dataset]
            axes.plot(*points, marker, color=colour, markersize=4.5, gid=dataset)
    else:
        for method in scores:
            if series:
                _lines(axes, view, method, x)
            else:
                axes.plot(x, scores[method], linestyle="", gid=method, **view.style(method))
    if view.relative_to:
        axes.axhline(1, color="grey", linewidth=0.8, zorder=0)
    axes.set(xlabel=label, ylabel=view.label)
    if x.min() > 0 and x.max() > 100 * x.min():
        log_axis(axes, label)
    legend(axes)
    where = f" on {datasets[0]}" if len(datasets) == 1 else ""
    caption = f"{', '.join(scores)}{where}: score against {label[0].lower()}{label[1:]}."
    if series and len(schemes := _schemes(x).unique()) > 1:
        caption += f" From the left, the lines are for {' and '.join(schemes)} bags."
    if series and view.run.planned(datasets[0], scores.columns[0]) > 1:
        caption += " Bands are 95% intervals of the mean over the runs."
    return caption


def _lines(axes: Axes, view: View, method: str, x: pd.Series) -> None:
    """One for each scheme of bagging, since a step between schemes is no trend."""
    style, margins = view.style(method), view.margins(method)
    for number, (_, part) in enumerate(x.groupby(_schemes(x))):
        y, margin = view.scores.loc[part.index, method], margins[part.index]
        axes.plot(part, y, gid=None if number else method, **style)
        axes.fill_between(part, y - margin, y + margin, color=style["color"], alpha=0.13, lw=0)


def _schemes(x: pd.Series) -> pd.Index:
    return x.index.get_level_values("bagging").map(lambda name: BaggingName.parse(name).scheme)
