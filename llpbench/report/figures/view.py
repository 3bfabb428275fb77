"""What all figures share: the cells that they show, and how methods and axes look."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy.stats import t as student

from llpbench.experiment.measures import TITLES
from llpbench.experiment.report_settings import FigureSettings
from llpbench.experiment.results import CELL, JOB, Run, matching
from llpbench.report import stats
from llpbench.style import COLOURS


class View:
    """The cells and methods that a figure shows."""

    def __init__(self, run: Run, settings: FigureSettings) -> None:
        self.run, self.relative_to, table = run, settings.relative_to, run.table()
        rows = np.logical_and(
            matching(table.index.get_level_values("dataset"), settings.datasets),
            matching(table.index.get_level_values("bagging"), settings.baggings),
        )
        scores = table.loc[rows, matching(table.columns, settings.methods)]
        self.label = TITLES[run.metric]
        if settings.relative_to:
            base = table.reindex(columns=[settings.relative_to]).iloc[:, 0][rows]
            scores = scores.div(base.where(base > 0), axis=0) / 100
            self.label = f"{self.label.partition(' ×')[0]} relative to {settings.relative_to}"
        self.scores = 100 * scores.dropna(how="all").dropna(how="all", axis=1)
        self.common = stats.comparable(self.scores)
        facts = run.scored.groupby(CELL)[["rows", "bags", "entropy", "heterogeneity"]].mean()
        self.facts = facts.reindex(self.scores.index)

    def margins(self, method: str) -> pd.Series:
        """Half the 95% interval of each of the method's scores, over its cell's runs. A relative
        score's runs are paired with those that it is divided by."""
        runs = self.run.scored.set_index(JOB)[self.run.metric].unstack("method")
        values = 100 * runs[method]
        if self.relative_to:  # a ratio of means, linearised
            base = runs[self.relative_to]
            own_mean, base_mean = (
                one.groupby(CELL).transform("mean") for one in (runs[method], base)
            )
            values = (runs[method] - base * own_mean / base_mean) / base_mean
        cells = values.groupby(CELL)
        return (cells.sem() * student.ppf(0.975, cells.count() - 1)).reindex(self.scores.index)

    def style(self, method: str, size: float = 4.5) -> dict[str, Any]:
        """A method looks the same in every figure of a run. The ceilings are grey."""
        j = self.run.methods.index(method)
        marker = "os^Dv"[(j + j // len(COLOURS)) % 5]
        colour = "#999999" if method in self.run.ceilings else COLOURS[j % len(COLOURS)]
        return {"color": colour, "marker": marker, "markersize": size}

    def over(self, cells: int) -> str:
        return f"over {cells} of the {len(self.run.cells)} cells"


def legend(axes: Axes) -> None:
    lines = [line for line in axes.lines if line.get_gid()]
    labels = [str(line.get_gid()) for line in lines]
    axes.legend(
        lines, labels, loc="upper left", bbox_to_anchor=(1, 1), fontsize=8, labelspacing=0.25
    )


def log_axis(axes: Axes, label: str) -> None:
    axes.set(xscale="log", xlabel=label)
    axes.xaxis.set_major_formatter("{x:g}")
    low, high = axes.get_xlim()
    axes.xaxis.set_minor_formatter("{x:g}" if high < 6 * low else "")
