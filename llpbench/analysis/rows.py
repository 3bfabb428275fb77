"""The columns of the rows that are not features: keys, weights and known labels."""

import re
from collections.abc import Iterable
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from llpbench.arrays import Array
from llpbench.console import say
from llpbench.errors import InputError, quoted
from llpbench.features.cells import MISSING, CellReader
from llpbench.features.spellings import factorize, loosely
from llpbench.io.tables import column_key, find_column, source_of

MOST_INDIVIDUALS = 1e12
_BINARY = {"0": 0, "0.0": 0, "false": 0, "no": 0, "1": 1, "1.0": 1, "true": 1, "yes": 1} | {
    "n": 0,
    "y": 1,
}
_SURELY_WEIGHTS = re.compile(
    r"n|count|freq(uency)?|((survey|sampl\w+|person|design|case|final)\W?_?|[pf])?(weights?|wg?t)"
)
_MAYBE_WEIGHTS = re.compile(r"weight|wgt|wt$|^wt")


def with_named_index(table: pd.DataFrame, wanted: Iterable[Any]) -> pd.DataFrame:
    """The table with a column for each wanted name that only its index has, as after a groupby."""
    names = [name for name in wanted if name and name in table.index.names and name not in table]
    return table.assign(**{name: table.index.get_level_values(name) for name in names})


def key_levels(cells: pd.Series) -> tuple[Array, list[str]]:
    """Each row's id as a number, and the ids as text. A missing one is ""."""
    codes, names = factorize(cells)
    # Workbooks and Parquet give a day a time.
    places, distinct = pd.factorize(pd.Index(names).str.strip().str.removesuffix(" 00:00:00"))
    return places[codes], [*distinct]


class Rows:
    """A table of rows, and what each stands for."""

    def __init__(
        self,
        table: pd.DataFrame,
        weight: str | None = None,
        survey_weight: str | None = None,
        labels: str | None = None,
    ) -> None:
        if weight and survey_weight:
            raise InputError("Give --weight or --survey-weight, not both.")
        self.table, self.source, self.survey = table, source_of(table), bool(survey_weight)
        self._roles = weight, survey_weight, labels
        self._levels: dict[Any, tuple[Array, list[str]]] = {}
        self.weights = self._label_cells = None
        if name := weight or survey_weight:
            self.weights = read_weights(table[find_column(table, name, self.source)], self.survey)
        self.is_labelled = np.zeros(len(table), bool)
        if labels:
            self._label_cells = table[find_column(table, labels, self.source)]
            codes, names = factorize(self._label_cells)
            self.is_labelled = np.array([bool(name.strip()) for name in names])[codes]

    def without_nobody(self) -> Self:
        """Without the rows whose weight is 0."""
        if self.weights is None or self.weights.all():
            return self
        if not self.weights.any():
            raise InputError(f"Every row of {self.source} has a weight of 0. Correct them.")
        return type(self)(self.table[self.weights > 0], *self._roles)

    @property
    def are_relative(self) -> bool:
        """Whether a survey's weights were scaled to its own size, and not to the population's."""
        return self.survey and self.weights is not None and float(self.weights.mean()) < 1.5

    @cached_property
    def relative_weights(self) -> Array | None:
        """As `Totals` takes them: a survey's have a mean of 1."""
        if self.weights is None or not self.survey:
            return self.weights
        return self.weights / self.weights.mean()

    def levels(self, name: Any) -> tuple[Array, list[str]]:
        """`key_levels` of a column, which many tables may share."""
        if name not in self._levels:
            self._levels[name] = key_levels(self.table[name])
        return self._levels[name]

    def labels(self, classes: Array) -> Array:
        """(m,) each row's class as a number, or -1."""
        if self._label_cells is None:
            return np.full(len(self.table), -1)
        known = dict.fromkeys(MISSING, -1) | (_BINARY if classes.tolist() == [0, 1] else {})
        known |= {loosely(str(name)): k for k, name in enumerate(classes)}
        codes, names = factorize(self._label_cells)
        labels = np.array([known.get(loosely(name), -2) for name in names])[codes]
        if (labels == -2).any():
            complaint = f"is none of the classes {quoted(classes, 9)}. Correct or empty it"
            raise CellReader(self.table).error(self._label_cells, labels == -2, complaint)
        return labels


def read_weights(cells: pd.Series, survey: bool) -> Array:
    reader = CellReader(cells)
    weights = reader.numbers(cells, whole=not survey)
    if (wrong := ~((weights >= 0) & (weights <= MOST_INDIVIDUALS))).any():
        complaint = f"is not a weight from 0 to {MOST_INDIVIDUALS:.0e}. Correct it"
        raise reader.error(cells, wrong, complaint)
    if not survey and (weights % 1 > 0).any():
        complaint = (
            "is no whole number of individuals. For a survey's weights, give --survey-weight"
        )
        raise reader.error(cells, weights % 1 > 0, complaint)
    return weights


def is_called_weight(name: Any) -> bool:
    return bool(_SURELY_WEIGHTS.fullmatch(column_key(name)))


def require_no_weights_among(features: pd.DataFrame, settled: Iterable[Any], source: str) -> None:
    """Weights that pass for a feature leave every rate wrong. `settled` columns are features."""
    of_bodies = any(re.search("height|bmi", column_key(name)) for name in features)
    for name, values in features.select_dtypes("number").items():
        key = column_key(name)
        sure = is_called_weight(name) and not of_bodies
        if name in settled or not (sure or _MAYBE_WEIGHTS.search(key)) or not (values >= 0).all():
            continue
        remedy = (
            f"If a row stands for that many like it, give --weight {name}; if it was sampled and "
            f"represents that many, --survey-weight {name}."
        )
        if sure:
            raise InputError(
                f"{source}: {name!r} looks like a weight. {remedy} If it is a feature, give "
                f"--numeric {name}."
            )
        say(f"{name!r} is used as a feature, but may be a weight. {remedy}")
