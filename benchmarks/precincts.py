"""party by race in senc_precincts, against the known truth (errors in percentage points)"""

import numpy as np
import pandas as pd

from benchmarks.common import show
from llpbench import AutoLLP
from llpbench.datasets.source import Source, load
from llpbench.experiment.metrics import calibration_error


def main() -> None:
    data = load(Source(name="senc_precincts"))
    voters, truth = data.features, pd.DataFrame(np.eye(3)[data.labels])
    shares = truth.groupby(voters.precinct).mean()

    # Goodman's ecological regression: the party shares on the race shares, weighted by size.
    races = pd.get_dummies(voters.race, dtype=float)
    root = np.sqrt(voters.groupby("precinct").size().to_numpy())[:, None]
    rates = np.linalg.lstsq(root * races.groupby(voters.precinct).mean(), root * shares)[0]
    estimates = {"ecological regression": races.to_numpy() @ rates}
    for columns in (["race"], ["race", "county"]):
        X = voters[columns]
        model, name = AutoLLP().fit(X, voters.precinct, shares), f"auto on {', '.join(columns)}"
        estimates[name] = model.predict_proba(X)
        estimates[f"{name}, given the counts"] = model.predict_proba_given(
            X, voters.precinct, shares
        )

    for name, estimate in estimates.items():
        gaps = pd.DataFrame(estimate) - truth
        overall = gaps.groupby(voters.race).mean().abs().mean(axis=None)
        local = gaps.groupby([voters.precinct, voters.race]).transform("mean").abs().mean(axis=None)
        calibration = calibration_error(data.labels, estimate)
        show(
            name,
            f"by race {100 * overall:.1f}, by precinct and race {100 * local:.1f}, "
            f"calibration {100 * calibration:.1f}",
        )
