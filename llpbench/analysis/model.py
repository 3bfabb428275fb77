"""A fitted method together with what it needs to read raw rows."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from llpbench.bags import Array, Bags
from llpbench.data.cells import Typer
from llpbench.data.encoding import Encoder
from llpbench.data.readers import find_column
from llpbench.errors import ConstantModelWarning, InputError, suggest
from llpbench.methods import adapter
from llpbench.methods.base import LLPClassifier
from llpbench.methods.names import METHODS
from llpbench.selection.search import held_out_errors
from llpbench.selection.splits import holds_out_whole_bags


@dataclass
class TableModel:
    """What `llpbench fit` saves. It takes a raw DataFrame, and finds its columns by name."""

    method: str
    estimator: LLPClassifier
    encoder: Encoder
    classes: list[str | int]
    bag_column: str = ""
    id_column: str | None = None
    warning: str = ""  # what `fit` said, if the data did not support the model

    @classmethod
    def train(cls, bags: Bags, method: str, learner: adapter.Learner) -> TableModel:
        """Encode the raw table `bags.X`, tune the method by the proportions, and fit it."""
        encoder = Encoder.fit(bags.X)
        X = bags.X[encoder.columns] if learner.has("encodes") else encoder.transform(bags.X)
        encoded, grid = bags.with_rows(X), adapter.grid_points(METHODS[method].grid)
        point, whole = grid[0], holds_out_whole_bags(len(bags.sizes))
        if len(grid) > 1:
            point = grid[int(held_out_errors(learner, grid, encoded, 5, 5, whole).argmin())]
        # A constant model is for the verdict to report.
        with warnings.catch_warnings(action="ignore", category=ConstantModelWarning):
            return cls(method, learner.fit(encoded, point), encoder, bags.classes.tolist())

    def features(self, table: pd.DataFrame, where: object = "The table") -> pd.DataFrame:
        """The model's columns, under the names that they had in training."""
        columns = self.encoder.columns
        if not set(columns) <= set(table.columns):
            table = table[[find_column(table, name, where) for name in columns]].set_axis(
                columns, axis=1
            )
        return table[columns]

    def predict_proba(self, table: pd.DataFrame) -> Array:
        """(m, K) probabilities, in the order of `classes`."""
        table = Typer(Path("The table")).typed(self.features(table), (), self.encoder.numbers)
        return self.estimator.predict_proba(
            table if self.estimator.encodes else self.encoder.transform(table)
        )

    def predict(self, table: pd.DataFrame) -> Array:
        return pd.Index(self.classes).to_numpy()[self.predict_proba(table).argmax(axis=1)]


def learner_of(method: str, seed: int, noisy: bool) -> adapter.Learner:
    if method not in METHODS:
        raise InputError(f"{method!r} is not a method. {suggest(method, METHODS)}")
    learner = adapter.Learner(METHODS[method].load(), dict(METHODS[method].params), seed)
    if "noisy" in learner.make({}).get_params():
        learner.params["noisy"] = noisy
    if learner.has("supervised"):
        raise InputError(f"{method} needs every row's label, so only experiments can run it.")
    return learner
