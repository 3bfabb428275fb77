"""The `report:` and `metrics:` parts of a config, which no fit depends on."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from llpbench.calls import REFERENCE
from llpbench.experiment.metrics import Measure
from llpbench.strict import Listed, Strict
from llpbench.threshold import Threshold

MATHS = re.compile(r"\$[^$]+\$")
FigureName = Literal[
    "bag_size",
    "sweep",
    "time",
    "ranks",
    "published",
    "spread",
    "heterogeneity",
    "entropy",
    "supervision",
    "rows",
]


def _with_sound_maths(name: str) -> str:
    """matplotlib knows only commands that typeset, so what it accepts can do nothing else."""
    for maths in MATHS.findall(name):
        from matplotlib.mathtext import MathTextParser

        try:
            if not maths.isascii() or not maths.isprintable() or re.search(r"\^\^|[%#&]", maths):
                raise ValueError
            MathTextParser("path").parse(maths)
        except ValueError, RecursionError:
            raise ValueError(
                f"{maths} is not maths that both LaTeX and matplotlib can set. Keep to symbols "
                r"such as \alpha, subscripts and \mathrm, and write the name in single quotes."
            ) from None
    return name


Shown = Annotated[str, Field(min_length=1, max_length=200), AfterValidator(_with_sound_maths)]


class MetricSpec(Strict):
    name: str = Field(pattern=r"^[A-Za-z]\w*$")
    function: str = Field(pattern=REFERENCE)
    params: dict[str, Any] = {}
    title: str | None = None
    lowest_wins: bool = False
    percent: bool = False
    threshold: Threshold = "model"

    @property
    def measure(self) -> Measure:
        """Without its function, which only a run imports."""
        title = self.title or self.name[0].upper() + self.name[1:].replace("_", " ")
        return Measure(title, None, self.lowest_wins, self.percent, self.threshold)


class FigureSettings(Strict):
    kind: FigureName
    datasets: Annotated[list[str], Listed] = []  # patterns such as `shift_*`; default: all
    baggings: Annotated[list[str], Listed] = []
    methods: Annotated[list[str], Listed] = []
    metric: str | None = None  # default: the run's main score
    parameter: str | None = None  # of a sweep; default: a figure for each
    relative_to: str | None = None  # a method by whose score the others' are divided


class ReportSettings(Strict):
    title: str | None = None
    note: str | None = None
    # The first is the run's main score, which the wins and the figures use.
    tables: Annotated[list[str], Listed] = ["auc", "accuracy", "fit_seconds", "wins"]
    figures: list[FigureSettings] | None = None  # default: each general kind that has data
    published: str | None = None  # a table in results/published
    names: dict[str, Shown] = {}  # of methods, datasets, baggings and swept parameters
    width: float = Field(default=5.5, ge=3, le=20)  # of the paper's text, in inches
