"""A fitted method together with what it needs to read raw rows."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from llpbench.analysis.layout import Layout
from llpbench.arrays import Array
from llpbench.bags import Bags
from llpbench.errors import InputError, warn_of_column
from llpbench.features.contents import ImageStack
from llpbench.features.encoder import Encoder
from llpbench.features.repeats import drawn
from llpbench.features.schema import Schema
from llpbench.io.tables import as_table
from llpbench.methods.base import LLPClassifier
from llpbench.threshold import ShareThreshold, require_threshold

THRESHOLD_ROWS = 50_000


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
    encoder: Encoder | ImageStack | None  # unless the estimator encodes for itself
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
    threshold: ShareThreshold | None = None  # at which the fitted rows have their overall shares

    def with_threshold(self, bags: Bags) -> TableModel:
        rows = drawn(len(bags.index), bags.weights, THRESHOLD_ROWS, np.random.default_rng(0))
        scores = _log_odds(self.of_typed(bags.rows_of_X(rows)))
        return replace(self, threshold=ShareThreshold.fit(scores, bags.overall))

    def likeliest(self, probabilities: Array, threshold: str, among: Any = slice(None)) -> Array:
        """(m,) each row's predicted class, as a position `among` the classes."""
        require_threshold(threshold)
        if threshold == "model":
            return probabilities[:, among].argmax(axis=1)
        if self.threshold is None:
            raise InputError("This model is older than the `share` threshold. Fit it again.")
        return (_log_odds(probabilities) + self.threshold.offsets)[:, among].argmax(axis=1)

    def predict_proba(self, table: pd.DataFrame, extrapolate: bool = False) -> Array:
        """(m, K) probabilities of a pandas, polars or Arrow table's rows. Unless it may
        `extrapolate`, a column that lies almost wholly outside what was fitted is an error."""
        return self.of_typed(self.schema.read(as_table(table), warn_of_column, extrapolate))

    def predict(
        self, table: pd.DataFrame, extrapolate: bool = False, threshold: str = "model"
    ) -> Array:
        """The likeliest class; or with `threshold="share"`, each class about as often as the
        fitted totals held it."""
        best = self.likeliest(self.predict_proba(table, extrapolate), threshold)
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


def _log_odds(probabilities: Array) -> Array:
    """Up to a constant in each row."""
    return np.log(probabilities.clip(1e-300))
