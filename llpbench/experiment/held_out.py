"""What a job's model made of its held-out rows, and the file in which a run keeps that."""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from llpbench.arrays import Array
from llpbench.experiment.metrics import Measure
from llpbench.threshold import Threshold

_LARGEST = np.finfo(np.float32).max


@dataclass(frozen=True)
class HeldOut:
    """Classes are positions in `classes`. Scores and probabilities are (m,) of the second of two
    classes, or else (m, K); None where the method gives none."""

    classes: Array
    row: Array  # (m,) positions in the dataset
    label: Array
    bag: Array  # as the training rows' scheme would make them of these rows; -1 for none
    prediction: Array
    at_share: Array  # the prediction when the cut matches the training rows' overall shares
    score: Array | None = None
    probability: Array | None = None

    def measured(self, measure: Measure) -> float:
        return measure.of(
            {
                "y_true": self.label,
                "y_pred": self._predicted(measure.threshold),
                "y_score": self.score,
                "y_proba": self.probability,
                "bags": self.bag,
                "rows": self.row,
                "classes": len(self.classes),
            }
        )

    def table(self, threshold: Threshold) -> pd.DataFrame:
        columns = {"row": self.row, "label": self.label, "prediction": self._predicted(threshold)}
        for name, values in [("score", self.score), ("probability", self.probability)]:
            if values is not None and values.ndim == 2:
                columns |= {f"{name}_{one}": values[:, k] for k, one in enumerate(self.classes)}
            elif values is not None or len(self.classes) == 2:
                columns[name] = np.full(len(self.row), np.nan) if values is None else values
        return pd.DataFrame(columns)

    def _predicted(self, threshold: Threshold) -> Array:
        return self.at_share if threshold == "share" else self.prediction

    def packed(self) -> bytes:
        """In the order of the rows, whose positions then take a bit each."""
        order = np.argsort(self.row)
        parts = {name: one for name, one in vars(self).items() if one is not None}
        arrays = {name: parts[name][order] for name in parts if name not in ("classes", "row")}
        return pack(classes=self.classes, row=np.packbits(np.bincount(self.row)), **arrays)

    @classmethod
    def read(cls, path: Path) -> HeldOut:
        arrays = unpack(path)
        row = np.flatnonzero(np.unpackbits(arrays["row"].astype(np.uint8)))
        return cls(**arrays | {"row": row})


def pack(**arrays: Array) -> bytes:
    """An .npz file, with whole numbers in as few bytes as hold them, and others in four."""
    small: dict[str, Any] = dict(arrays)
    for name, values in arrays.items():
        if values.dtype.kind == "f":
            small[name] = values.clip(-_LARGEST, _LARGEST).astype(np.float32)
        elif values.dtype.kind == "i":
            small[name] = values.astype(np.min_scalar_type(-values.max(initial=0) - 1))
    np.savez_compressed(content := io.BytesIO(), **small)
    return content.getvalue()


def unpack(path: Path) -> dict[str, Array]:
    wide = {"f": float, "i": np.int64}
    with np.load(path, allow_pickle=False) as file:
        return {name: one.astype(wide.get(one.dtype.kind, one.dtype)) for name, one in file.items()}
