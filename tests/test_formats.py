"""Files that a release stored must open, whole, in every later one."""

import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import llpbench
from llpbench.methods.names import METHODS

STORED = Path(__file__).parent / "data" / "format1"
EXPECTED = pd.read_csv(STORED / "probabilities.csv")


@pytest.mark.parametrize("name", EXPECTED)
def test_a_stored_model_predicts_what_it_did(name):
    model = llpbench.load(STORED / f"{name}.model")
    probabilities = model.predict_proba(pd.read_csv(STORED / "rows.csv"))
    assert_allclose(probabilities[:, 1], EXPECTED[name], atol=1e-5)


def test_every_class_that_fit_can_save_has_a_stored_model():
    stored = {METHODS[name].estimator for name in EXPECTED}
    assert stored == {one.estimator for one in METHODS.values() if not one.load().supervised}


def test_a_stored_run_opens_whole():
    run = llpbench.Run.load(STORED / "run")
    assert (run.name, len(run.results), run.runs_per_cell) == ("toy", 25, 5)
    assert run.table("accuracy").iloc[0].tolist() == [0, 0, 1, 1, 1]
    assert "Two bags" in llpbench.render(run)


def rewritten(change):
    with zipfile.ZipFile(STORED / "MM.model") as old, zipfile.ZipFile("m", "w") as new:
        for name in old.namelist():
            content = old.read(name)
            new.writestr(name, change(content.decode()) if name == "model.json" else content)
    return "m"


def test_newer_foreign_and_damaged_models_are_refused():
    with pytest.raises(llpbench.InputError, match="newer llpbench"):
        llpbench.load(rewritten(lambda text: json.dumps(json.loads(text) | {"format": 3})))
    with pytest.raises(llpbench.InputError, match="not a model"):
        llpbench.load(rewritten(lambda text: text.replace('"MeanMap"', '"os:system"')))
    Path("m").write_bytes((STORED / "auto.model").read_bytes()[:5000])
    with pytest.raises(llpbench.InputError, match="damaged"):
        llpbench.load("m")


def test_a_failed_save_leaves_the_old_file():
    shutil.copy(STORED / "MM.model", "m")
    with pytest.raises(llpbench.InputError, match="only llpbench's own"):
        llpbench.save(np.random.default_rng(), "m")
    assert Path("m").read_bytes() == (STORED / "MM.model").read_bytes()
