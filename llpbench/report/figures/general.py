"""Figures that suit any run."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from llpbench.datasets.bagging import BaggingName
from llpbench.experiment.measures import LOWEST_WINS, TITLES
from llpbench.report import stats
from llpbench.report.figures.view import View, legend, log_axis


def bag_size(axes: Axes, view: View) -> str | None:
    names = [*map(BaggingName.parse, view.common.index.get_level_values("bagging"))]
    scheme = pd.Series([name.scheme for name in names if name.number], dtype=str).mode().max()
    numbers = np.array([name.number if name.scheme == scheme else 0 for name in names], int)
    scores = view.common[numbers > 0].droplevel("bagging").assign(_x=numbers[numbers > 0])
    if scores["_x"].nunique() < 2:
        return None
    # Only datasets that have every setting, so that each point averages the same ones.
    scores = scores[scores.groupby("dataset")["_x"].transform("size") == scores["_x"].nunique()]
    means = scores.groupby("_x").mean()
    for method in means:
        axes.plot(means.index, means[method], gid=method, **view.style(method))
    name = "Rows in a bag" if scheme == "random" else "Number of bags"
    log_axis(axes, name)
    axes.set(xticks=means.index, ylabel=view.label)
    axes.minorticks_off()
    legend(axes)
    return f"Score against the {name.lower()}: the mean {view.over(len(scores))}."


def time(axes: Axes, view: View) -> str | None:
    seconds = view.run.table("fit_seconds").reindex_like(view.common).mean()
    if not (seconds > 0).any():
        return None
    for method in view.common:
        point = seconds[method], view.common[method].mean()
        axes.plot(*point, linestyle="", gid=method, **view.style(method, size=7))
    log_axis(axes, TITLES["fit_seconds"])
    axes.set_ylabel(view.label)
    legend(axes)
    return f"Score against time: the means {view.over(len(view.common))}."


def ranks(axes: Axes, view: View) -> str | None:
    scores = view.common.drop(columns=view.run.ceilings, errors="ignore")
    cells, k = scores.shape
    if cells < 2 or k < 2:
        return None
    ranks = stats.mean_ranks(scores, view.run.metric in LOWEST_WINS).sort_values()
    gap = stats.critical_difference(k, cells)
    reach = np.searchsorted(ranks, ranks + gap) - 1  # the last method that each is not clear of
    groups = [(j, reach[j]) for j in range(k) if reach[j] > max([j, *reach[:j]])]
    for depth, (first, last) in enumerate(groups, 1):
        axes.plot(ranks.iloc[[first, last]], [-depth / 2] * 2, color="black", linewidth=3, zorder=3)
    top = len(groups) / 2 + 1
    for j, (method, rank) in enumerate(ranks.items()):
        left = j < k / 2
        y, end = -top - (j if left else k - 1 - j), 1 if left else k
        axes.plot([rank, rank, end], [0, y, y], color=view.style(method)["color"], linewidth=1)
        place: dict[str, Any] = {"ha": "right" if left else "left", "va": "center"}
        axes.text(end, y, f" {method} ({rank:.1f}) ", **place)
    axes.set(xlim=(1, k), ylim=(-top - k / 2, 0), yticks=[])
    axes.set_title(f"Mean rank (critical difference {gap:.2f})", fontsize=9)
    axes.xaxis.tick_top()
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.spines[["left", "bottom"]].set_visible(False)
    axes.spines["top"].set_visible(True)
    axes.figure.set_figheight(1.2 + 0.19 * (top + k / 2))  # type: ignore[union-attr]
    return (
        f"Mean ranks {view.over(cells)}. "
        "A bar joins methods that Nemenyi's test cannot tell apart at 0.05."
    )
