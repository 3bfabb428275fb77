"""Figures. Each kind is a function that draws on one pair of axes and returns its caption, or
nothing if the run has no data for it."""

from __future__ import annotations

import io
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle
from typing import Any, NamedTuple

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from llpbench.report import published, stats
from llpbench.report.results import CELL, SCORES, Run, matching
from llpbench.report.settings import FigureSettings
from llpbench.report.tables import LOWEST_WINS, TITLES

_GENERAL = [FigureSettings(kind=kind) for kind in ("published", "bag_size", "time", "ranks")]
_COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#8C564B"]
_STYLE: Any = {
    "font.size": 9,
    "text.parse_math": False,  # names are text
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "pdf.fonttype": 42,
}


class Picture(NamedTuple):
    name: str
    caption: str
    content: bytes


class View:
    """The cells and methods that a figure shows."""

    def __init__(self, run: Run, settings: FigureSettings) -> None:
        self.run, table = run, run.table()
        rows = matching(table.index.get_level_values("dataset"), settings.datasets)
        scores = table.loc[rows, matching(table.columns, settings.methods)]
        self.label = TITLES[run.metric]
        if settings.relative_to:
            base = table.reindex(columns=[settings.relative_to]).iloc[:, 0][rows]
            scores = scores.div(base.where(base > 0), axis=0) / 100
            self.label = f"{self.label.partition(' ×')[0]} relative to {settings.relative_to}"
        self.scores = 100 * scores.dropna(how="all").dropna(how="all", axis=1)
        self.common = stats.comparable(self.scores)
        done = run.results[run.results.status == "ok"]
        facts = done.groupby(CELL)[["rows", "bags", "entropy", "heterogeneity"]].mean()
        self.facts = facts.reindex(self.scores.index)

    def style(self, method: str, size: float = 4.5) -> dict[str, Any]:
        """A method looks the same in every figure of a run. The ceilings are grey."""
        j = self.run.methods.index(method)
        marker = "os^Dv"[(j + j // len(_COLOURS)) % 5]
        colour = "#999999" if method in self.run.ceilings else _COLOURS[j % len(_COLOURS)]
        return {"color": colour, "marker": marker, "markersize": size}

    def over(self, cells: int) -> str:
        return f"over {cells} of the {len(self.run.cells)} cells"


def _legend(axes: Axes) -> None:
    lines = [line for line in axes.lines if line.get_gid()]
    labels = [str(line.get_gid()) for line in lines]
    axes.legend(
        lines, labels, loc="upper left", bbox_to_anchor=(1, 1), fontsize=8, labelspacing=0.25
    )


def _log_axis(axes: Axes, label: str) -> None:
    axes.set(xscale="log", xlabel=label)
    axes.xaxis.set_major_formatter("{x:g}")
    low, high = axes.get_xlim()
    axes.xaxis.set_minor_formatter("{x:g}" if high < 6 * low else "")


def _bag_size(axes: Axes, view: View) -> str | None:
    setting = view.common.index.get_level_values("bagging").str.extract(r"^(random|kmeans):(\d+)$")
    scheme = setting[0].mode().max()
    kept = (setting[0] == scheme).to_numpy()
    scores = view.common[kept].droplevel("bagging")
    scores["_x"] = setting[1][kept].astype(int).to_numpy()
    if scores["_x"].nunique() < 2:
        return None
    # Only datasets that have every setting, so that each point averages the same ones.
    scores = scores[scores.groupby("dataset")["_x"].transform("size") == scores["_x"].nunique()]
    means = scores.groupby("_x").mean()
    for method in means:
        axes.plot(means.index, means[method], gid=method, **view.style(method))
    name = "Rows in a bag" if scheme == "random" else "Number of bags"
    _log_axis(axes, name)
    axes.set(xticks=means.index, ylabel=view.label)
    axes.minorticks_off()
    _legend(axes)
    return f"Score against the {name.lower()}: the mean {view.over(len(scores))}."


def _time(axes: Axes, view: View) -> str | None:
    seconds = view.run.table("fit_seconds").reindex_like(view.common).mean()
    if not (seconds > 0).any():
        return None
    for method in view.common:
        point = seconds[method], view.common[method].mean()
        axes.plot(*point, linestyle="", gid=method, **view.style(method, size=7))
    _log_axis(axes, TITLES["fit_seconds"])
    axes.set_ylabel(view.label)
    _legend(axes)
    return f"Score against time: the means {view.over(len(view.common))}."


def _ranks(axes: Axes, view: View) -> str | None:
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


def _published(axes: Axes, view: View) -> str | None:
    shown = 0
    for metric in SCORES:
        ours, theirs = view.run.table(metric), published.beside(view.run, metric)
        for method in view.scores:
            both = (
                100
                * pd.concat([theirs[method], ours[method]], axis=1).loc[view.scores.index].dropna()
            )
            if len(both):
                name = method + " (training rows)" * (metric == "train_accuracy")
                axes.plot(
                    *both.to_numpy().T, linestyle="", alpha=0.75, gid=name, **view.style(method)
                )
                shown += len(both)
    if not shown:
        return None
    limits = (
        min(axes.get_xlim()[0], axes.get_ylim()[0]),
        max(axes.get_xlim()[1], axes.get_ylim()[1]),
    )
    axes.plot(limits, limits, color="grey", linewidth=0.8, zorder=0)
    measure = view.label.partition(" on ")[0].replace("Accuracy", "accuracy")
    axes.set(xlim=limits, ylim=limits, xlabel=f"Published {measure}", ylabel=f"Our {measure}")
    _legend(axes)
    return "Ours against published, a point for each cell. Above the line, ours is higher."


def _against(
    label: str, fact: Callable[[pd.DataFrame], pd.Series], axes: Axes, view: View
) -> str | None:
    x = fact(view.facts).dropna().sort_values()
    if x.empty:
        return None
    datasets = x.index.unique("dataset")
    series = len(datasets) in (1, len(x))  # the cells are steps of one thing
    if view.scores.shape[1] == 1 and not series:  # one method: tell the datasets apart instead
        for dataset, colour, marker in zip(datasets, cycle(_COLOURS), cycle("os^Dv")):
            points = x[dataset], view.scores.loc[x.index].loc[dataset]
            axes.plot(*points, marker, color=colour, markersize=4.5, gid=dataset)
    else:
        for method in view.scores:
            line = "-" if series else ""
            axes.plot(
                x,
                view.scores.loc[x.index, method],
                linestyle=line,
                gid=method,
                **view.style(method),
            )
    axes.set(xlabel=label, ylabel=view.label)
    if x.min() > 0 and x.max() > 100 * x.min():
        _log_axis(axes, label)
    _legend(axes)
    where = f" on {datasets[0]}" if len(datasets) == 1 else ""
    return f"{', '.join(view.scores)}{where}: score against {label[0].lower()}{label[1:]}."


KINDS: dict[str, Callable[[Axes, View], str | None]] = {
    "bag_size": _bag_size,
    "time": _time,
    "ranks": _ranks,
    "published": _published,
    "heterogeneity": partial(_against, "Violation of homogeneity", lambda f: f.heterogeneity),
    "entropy": partial(_against, "Entropy (Gini) of the bags", lambda f: f.entropy),
    "supervision": partial(_against, "Bags per row, n/m", lambda f: f.bags / f.rows),
}


def pictures(run: Run, file_type: str) -> Iterator[Picture]:
    """The config's figures, or else each general one for which the run has data."""
    listed = run.settings.figures
    for number, settings in enumerate(_GENERAL if listed is None else listed, 1):
        view = View(run, settings)
        with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph")  # a name in a script that the font lacks
            figure = Figure((6, max(3.6, 0.17 * view.scores.shape[1])), layout="constrained")
            caption = None if view.scores.empty else KINDS[settings.kind](figure.subplots(), view)
            if not caption:
                continue
            content = io.BytesIO()
            figure.savefig(content, format=file_type, dpi=170)
        name = settings.kind if listed is None else f"{number}-{settings.kind}"
        yield Picture(f"{name}.{file_type}", caption, content.getvalue())
