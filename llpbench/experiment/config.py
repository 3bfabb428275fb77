"""What a config says. docs/configs.md is the reference."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from llpbench.datasets.bagging import BaggingSpec
from llpbench.datasets.source import Source
from llpbench.errors import InputError, suggest
from llpbench.experiment import yaml_file
from llpbench.experiment.report_settings import ReportSettings
from llpbench.features.encoder import Scaling
from llpbench.files import shipped_configs
from llpbench.methods.names import METHODS, Method
from llpbench.strict import Listed, Strict

# A dataset or a method may be given by its name alone.
Named = BeforeValidator(lambda value: {"name": value} if isinstance(value, str) else value)
Baggings = Annotated[list[BaggingSpec], Listed]
Repeats = Annotated[int, Field(ge=1, le=1000)]


class Split(Strict):
    """k-fold cross-validation, or one held-out share."""

    folds: int | None = Field(default=None, ge=2, le=100)
    holdout: float | None = Field(default=None, gt=0, lt=1)

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if self.folds and self.holdout:
            raise ValueError("give `folds` or `holdout`, not both.")
        return self

    @property
    def runs(self) -> int:
        return 1 if self.holdout else self.folds or 5


class Protocol(Split):
    repeats: Repeats = 1
    select: Literal["proportions", "labels"] = "proportions"
    whole_bags: bool = False  # selection by proportions holds out whole bags, however few they are
    metric: Literal["auc", "accuracy"] = "auc"  # what selection by labels maximises
    inner: Split | None = None  # how training rows are split for selection; default: as above
    scaling: Scaling = "standard"


class Search(Strict):
    """A cheaper inner search, for a slow method."""

    inner: Split | None = None
    params: dict[str, Any] = {}


class DatasetSpec(Source):
    optional: bool = False
    scaling: Scaling | None = None  # if not the protocol's
    bagging: Baggings = []
    repeats: Repeats | None = None  # if not the protocol's
    methods: Annotated[list[str], Listed] = []  # patterns for those to run here; default: all


class MethodSpec(Strict):
    name: str = Field(min_length=1)
    method: str | None = None  # the name in the table of names, where it is not `name`
    estimator: str | None = Field(default=None, pattern=r"^[\w.]+:[\w.]+$")
    params: dict[str, Any] = {}
    grid: dict[str, Annotated[list[Any], Listed, Field(min_length=1)]] | None = None
    search: Search = Search()

    @model_validator(mode="after")
    def _is_known(self) -> Self:
        name = self.method or self.name
        if self.estimator and self.method:
            raise ValueError("give `method` or `estimator`, not both.")
        if not self.estimator and name not in METHODS:
            raise ValueError(
                f"{name!r} is not a method. {suggest(name, METHODS)} "
                'For your own, give `estimator: "module:Class"`.'
            )
        if both := set(self.params) & set(self.grid or ()):
            raise ValueError(f"{min(both)!r} is in both `params` and `grid`. Keep one.")
        return self

    def resolve(self) -> Method:
        """The table's entry with this config's changes. A `grid` replaces the default grid."""
        base = Method(self.estimator, "") if self.estimator else METHODS[self.method or self.name]
        default = {key: values for key, values in base.grid.items() if key not in self.params}
        grid = default if self.grid is None else self.grid
        return Method(base.estimator, base.about, {**base.params, **self.params}, grid, base.effort)


class Config(Strict):
    name: str = Field(pattern=r"^[^/\\.][^/\\]*$")  # it names a folder
    seed: int = Field(default=0, ge=0)
    datasets: Annotated[list[Annotated[DatasetSpec, Named]], Listed, Field(min_length=1)]
    bagging: Baggings = []
    methods: Annotated[list[Annotated[MethodSpec, Named]], Listed, Field(min_length=1)]
    protocol: Protocol = Protocol()
    time_limit: float | None = Field(default=None, gt=0)  # seconds for one job
    report: ReportSettings = ReportSettings()


def find_config(name: str | Path) -> Path:
    """A config's file, from its path or the name of a shipped one."""
    shipped = shipped_configs()
    if Path(name).is_file():
        return Path(name)
    if str(name) in shipped:
        return shipped[str(name)]
    raise InputError(
        f"{name} is not a file or a shipped config. {suggest(Path(name).stem, shipped)}"
    )


def load_config(path: Path) -> Config:
    return yaml_file.load(path, Config, name=path.stem)
