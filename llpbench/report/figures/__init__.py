"""Figures. Each kind is a function that draws on one pair of axes and returns its caption, or
nothing if the run has no data for it."""

import io
import warnings
from collections.abc import Callable, Iterator
from typing import NamedTuple

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from llpbench.experiment.report_settings import FigureSettings
from llpbench.experiment.results import Run
from llpbench.report.figures import curves, general, papers
from llpbench.report.figures.view import View
from llpbench.style import STYLE

KINDS: dict[str, Callable[[Axes, View], str | None]] = {
    "bag_size": general.bag_size,
    "time": general.time,
    "ranks": general.ranks,
    "published": papers.against_published,
    "spread": papers.spread,
    "heterogeneity": curves.heterogeneity,
    "entropy": curves.entropy,
    "supervision": curves.supervision,
    "rows": curves.time_by_rows,
}
_GENERAL = [FigureSettings(kind=kind) for kind in ("published", "bag_size", "time", "ranks")]


class Picture(NamedTuple):
    name: str
    caption: str
    content: bytes


def pictures(run: Run, file_type: str) -> Iterator[Picture]:
    """The config's figures, or else each general one for which the run has data."""
    listed = run.settings.figures
    for number, settings in enumerate(_GENERAL if listed is None else listed, 1):
        view = View(run, settings)
        with matplotlib.rc_context(STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph")  # a name in a script that the font lacks
            figure = Figure((6, max(3.6, 0.17 * view.scores.shape[1])), layout="constrained")
            caption = None if view.scores.empty else KINDS[settings.kind](figure.subplots(), view)
            if not caption:
                continue
            content = io.BytesIO()
            figure.savefig(content, format=file_type, dpi=170)
        name = settings.kind if listed is None else f"{number}-{settings.kind}"
        yield Picture(f"{name}.{file_type}", caption, content.getvalue())
