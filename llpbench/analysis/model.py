"""A fitted method together with what it needs to read raw rows."""

from __future__ import annotations

import math
import warnings
from dataclasses import dataclass, field

import pandas as pd

from llpbench.analysis.layout import Layout
from llpbench.arrays import Array
from llpbench.bags import Bags
from llpbench.errors import ColumnWarning, ConstantModelWarning, InputError, suggest, warn_of_column
from llpbench.features.encoder import MOST_LEVELS, Encoder
from llpbench.features.schema import Schema
from llpbench.io.tables import as_table
from llpbench.methods import adapter
from llpbench.methods.base import LLPClassifier
from llpbench.methods.names import METHODS
from llpbench.selection.search import held_out_errors
from llpbench.selection.splits import holds_out_whole_bags

FOLDS = 5


@dataclass
class TableModel:
    """What `llpbench fit` saves. It takes a raw DataFrame, and finds its columns by name.

    Attributes
    ----------
    schema : what was made of each column; print it.
    classes : in the order of `predict_proba`'s columns.
    warning : what `fit` said, if the data did not support the model.
    """

    method: str
    schema: Schema
    encoder: Encoder | None  # unless the estimator encodes for itself
    estimator: LLPClassifier
    classes: list[str | int]
    keys: list[list[str]] = field(default_factory=list)  # of each table that it was fitted to
    layout: Layout | None = None  # of those tables
    id_column: str | None = None
    weight_column: str | None = None
    survey: bool = False
    label_column: str | None = None
    individuals: float = 0  # that it was fitted to
    warning: str = ""

    @classmethod
    def train(cls, bags: Bags, schema: Schema, method: str, learner: adapter.Learner) -> TableModel:
        """Encode the typed table `bags.X`, tune the method by the proportions, and fit it."""
        # The count methods' ridge shrinks any number of levels, at no cost for each.
        levels = math.inf if learner.has("fits_counts") else MOST_LEVELS
        encoder = (
            None
            if learner.has("encodes")
            else Encoder.fit(bags.X, repeats=bags.repeats, most_levels=levels)
        )
        encoded = bags.with_rows(encoder.transform(bags.X)) if encoder else bags
        grid = adapter.grid_points(METHODS[method].grid)
        point, whole = grid[0], holds_out_whole_bags(len(bags.sizes))
        with warnings.catch_warnings():  # the schema and the verdict say these in their own words
            warnings.simplefilter("ignore", ColumnWarning)
            warnings.simplefilter("ignore", ConstantModelWarning)
            if len(grid) > 1:
                point = grid[held_out_errors(learner, grid, encoded, FOLDS, FOLDS, whole).argmin()]
            return cls(method, schema, encoder, learner.fit(encoded, point), bags.classes.tolist())

    def predict_proba(self, table: pd.DataFrame, extrapolate: bool = False) -> Array:
        """(m, K) probabilities of a pandas, polars or Arrow table's rows. Unless it may
        `extrapolate`, a column that lies almost wholly outside what was fitted is an error."""
        return self.of_typed(self.schema.read(as_table(table), warn_of_column, extrapolate))

    def predict(self, table: pd.DataFrame, extrapolate: bool = False) -> Array:
        best = self.predict_proba(table, extrapolate).argmax(axis=1)
        return pd.Index(self.classes).to_numpy()[best]

    def by_class(self, classes: list[int], values: dict[str, Array]) -> pd.DataFrame:
        """Each (rows, classes) array as columns that end in the classes' names. Of the classes 0
        and 1, only the second is given."""
        if self.classes == [0, 1]:
            return pd.DataFrame({name: own[:, 1] for name, own in values.items()}).round(6)
        return pd.DataFrame(
            {
                f"{name}_{self.classes[k]}": own[:, j]
                for j, k in enumerate(classes)
                for name, own in values.items()
            }
        ).round(6)

    def of_typed(self, typed: pd.DataFrame) -> Array:
        """The probabilities of rows that the schema has read."""
        return self.estimator.predict_proba(
            self.encoder.transform(typed) if self.encoder else typed
        )


def learner_of(method: str, seed: int, noisy: bool) -> adapter.Learner:
    if method not in METHODS:
        raise InputError(f"{method!r} is not a method. {suggest(method, METHODS)}")
    learner = adapter.Learner(METHODS[method].load(), dict(METHODS[method].params), seed)
    if "noisy" in learner.make({}).get_params():
        learner.params["noisy"] = noisy
    if learner.has("supervised"):
        raise InputError(f"{method} needs every row's label, so only experiments can run it.")
    return learner
