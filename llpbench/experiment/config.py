"""What a config says. docs/configs.md is the reference."""

from functools import cached_property
from itertools import combinations
from math import prod
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from llpbench.calls import REFERENCE
from llpbench.datasets.bagging_spec import BaggingSpec
from llpbench.datasets.source import Source
from llpbench.errors import InputError, suggest
from llpbench.experiment import yaml_file
from llpbench.experiment.report_settings import MetricSpec, ReportSettings
from llpbench.features.encoder import Scaling
from llpbench.files import shipped_configs
from llpbench.methods import objects
from llpbench.methods.names import METHODS, Method
from llpbench.strict import Listed, Strict

# A dataset or a method may be given by its name alone.
Named = BeforeValidator(lambda value: {"name": value} if isinstance(value, str) else value)
Baggings = Annotated[list[BaggingSpec], Listed]
Values = dict[str, Annotated[list[Any], Listed, Field(min_length=1)]]
Params = dict[str, Any]
MOST_SWEPT, MOST_EXTENDED = 1000, 10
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

    def source(self, folder: Path) -> Source:
        """With paths that start from the config's folder."""
        return Source(**self.model_dump(include=set(Source.model_fields)) | self.paths(folder))

    def paths(self, folder: Path) -> Params:
        given = {"path": self.path, "test": self.test}
        return {k: folder / one.expanduser() for k, one in given.items() if isinstance(one, Path)}


class MethodSpec(Strict):
    name: str = Field(min_length=1)
    method: str | None = None  # the name in the table of names, where it is not `name`
    estimator: str | None = Field(default=None, pattern=REFERENCE)
    params: dict[str, Any] = {}
    grid: Values | None = None
    sweep: Values = {}  # every point is a method of its own
    search: Search = Search()
    embed: bool | str = False  # texts and images go through the default encoder, or this one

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
        for one, other in combinations(["params", "grid", "sweep"], 2):
            if both := {*(getattr(self, one) or ())} & {*(getattr(self, other) or ())}:
                raise ValueError(f"{min(both)!r} is in both `{one}` and `{other}`. Keep one.")
        if prod(map(len, self.sweep.values())) > MOST_SWEPT:
            raise ValueError(f"a sweep may have at most {MOST_SWEPT:,} points.")
        return self

    def points(self) -> list[tuple[MethodSpec, Params]]:
        """An entry for each point of the sweep, with that point. Without a sweep, this one."""
        if not self.sweep:
            return [(self, {})]
        own: Params = {"sweep": {}, "method": None if self.estimator else self.method or self.name}
        return [
            (self.model_copy(update=own | {"name": name, "params": self.params | point}), point)
            for point in objects.grid_points(self.sweep)
            for name in [f"{self.name} ({objects.point_name(point)})"]
        ]

    @cached_property
    def references(self) -> tuple[str, ...]:
        """What it imports beyond llpbench."""
        named = objects.references([self.params, self.grid, self.search.params])
        return (*filter(None, [self.estimator]), *named)

    def resolve(self) -> Method:
        """The table's entry with this config's changes. A `grid` replaces the default grid."""
        base = Method(self.estimator, "") if self.estimator else METHODS[self.method or self.name]
        default = {key: values for key, values in base.grid.items() if key not in self.params}
        grid = default if self.grid is None else self.grid
        return Method(base.estimator, base.about, {**base.params, **self.params}, grid, base.effort)


class Config(Strict):
    name: str = Field(pattern=r"^[^/\\.][^/\\]*$")  # it names a folder
    extends: str | None = None  # a config whose keys are this one's defaults
    seed: int = Field(default=0, ge=0)
    datasets: Annotated[list[Annotated[DatasetSpec, Named]], Listed, Field(min_length=1)]
    bagging: Baggings = []
    methods: Annotated[list[Annotated[MethodSpec, Named]], Listed, Field(min_length=1)]
    protocol: Protocol = Protocol()
    time_limit: float | None = Field(default=None, gt=0)  # seconds for one job
    metrics: Annotated[list[MetricSpec], Listed] = []
    keep: Annotated[list[Literal["predictions", "models", "bags"]], Listed] = []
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


def load_config(path: Path, depth: int = 0) -> Config:
    content, defaults = yaml_file.read(path), {}
    if isinstance(content, dict) and isinstance(name := content.get("extends"), str):
        try:
            if depth >= MOST_EXTENDED:
                raise InputError("the configs extend each other in a circle.")
            base = path.parent / name if (path.parent / name).is_file() else find_config(name)
        except InputError as error:
            raise InputError(yaml_file.mistake(path, ["extends"], str(error))) from None
        defaults = _inherited(load_config(base, depth + 1), base.parent.resolve(), content)
    return yaml_file.validated(path, content, Config, defaults | {"name": path.stem})


def _inherited(base: Config, folder: Path, own: dict[str, Any]) -> dict[str, Any]:
    """The base's keys, with paths that hold from any folder. What names its methods goes with
    them."""
    methods: Params = {"methods": []} if "methods" in own else {}
    datasets = [spec.model_copy(update=spec.paths(folder) | methods) for spec in base.datasets]
    report = base.report.model_copy(update={"figures": None}) if "methods" in own else base.report
    return dict(base) | {"datasets": datasets, "report": report}
