"""The `report:` part of a config."""

from typing import TYPE_CHECKING, Annotated, Literal, TypeAlias

from llpbench.experiment.measures import MEASURES, TABLES
from llpbench.strict import Listed, Strict

if TYPE_CHECKING:
    Metric: TypeAlias = str
    TableName: TypeAlias = str
else:  # pydantic checks a config against these
    Metric, TableName = Literal[*MEASURES], Literal[*TABLES]
FigureName = Literal[
    "bag_size",
    "time",
    "ranks",
    "published",
    "spread",
    "heterogeneity",
    "entropy",
    "supervision",
    "rows",
]


class FigureSettings(Strict):
    kind: FigureName
    datasets: Annotated[list[str], Listed] = []  # patterns such as `shift_*`; default: all
    baggings: Annotated[list[str], Listed] = []
    methods: Annotated[list[str], Listed] = []
    relative_to: str | None = None  # a method by whose score the others' are divided


class ReportSettings(Strict):
    title: str | None = None
    note: str | None = None
    # The first is the run's main score, which the wins and the figures use.
    tables: Annotated[list[TableName], Listed] = ["auc", "accuracy", "fit_seconds", "wins"]
    figures: list[FigureSettings] | None = None  # default: each general kind that has data
    published: str | None = None  # a table in results/published
