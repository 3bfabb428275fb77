"""A model that scores every row the same is always pointed out."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import llpbench
from llpbench import LLPELM, ConstantModelWarning, CountBoost, InvCal, MeanMap
from llpbench.methods.base import is_constant


@pytest.mark.parametrize("cls", [MeanMap, InvCal, CountBoost, LLPELM])
def test_fit_warns(cls, blobs):
    X, bags, p, _ = blobs()
    with pytest.warns(ConstantModelWarning):
        cls().fit(np.ones_like(X), bags, p)


def test_one_row_that_differs_is_enough():
    X = np.zeros((1000, 1))
    assert is_constant(None, np.ravel, X + 5)
    X[777] = 1e-6
    assert not is_constant(None, np.ravel, X)


@pytest.mark.slow
def test_a_run_marks_them_keeps_their_scores_and_reuses_them(config, cli):
    methods = [
        "MM",
        {"name": "wide", "method": "InvCal", "params": {"eps": 1}, "grid": {}},
        {"name": "mine", "estimator": "my_methods:Regression", "params": {"sign": 0}},
    ]
    path = config(methods=methods)
    status, out, err = cli("run", path, "--out", "run")
    run = llpbench.Run.load("run")
    assert status == 0
    assert list(run.results.status) == ["ok", "constant", "constant"] * 2
    assert run.table("auc").wide.tolist() == [0.5]
    assert "† 50.0" in out
    assert "(2 of wide, 2 of mine)" in " ".join(out.split())
    assert "wide, repeat 0, fold 0: The model gives every row the same score" in err
    assert "Reusing 6 finished jobs; 0 to run" in cli("run", path, "--out", "run")[2]


def test_rounding_errors_are_not_ranked(config):
    # Standardised rows have a mean of 0, but for rounding, and that is all that EMM sees.
    path = config(datasets=["heart", "breast_w"], methods=[{"name": "EMM", "grid": {}}])
    results = llpbench.run(path, debug=True).results
    assert results[["status", "auc"]].to_numpy().tolist() == [["constant", 0.5]] * 4


def test_the_fit_and_predict_commands_say_so(cli, blobs):
    _, bags, p, _ = blobs()
    pd.DataFrame({"bag": bags, "x": 1.5}).to_csv("rows.csv", index=False)
    Path("p.csv").write_text("bag,proportion\n" + "".join(f"{j},{s}\n" for j, s in enumerate(p)))
    _, out, _ = cli(
        "fit", "rows.csv", "--bag", "bag", "--proportions", "p.csv", "--out", "m", "--method", "MM"
    )
    assert "every row the same score" in out
    assert "every row the same score" in cli("predict", "m", "rows.csv")[2]
