"""What a plug-in's results depend on, and what they may be scored by."""

import json
import os
from pathlib import Path

import pytest

import llpbench
from llpbench.files import write_text

OWN = """
import importlib.util, os, sys
from my_methods import Regression
HERE = os.path.dirname(__file__)

class Own(Regression):
    def fit(self, X, bags, proportions):
        {statement}
        self.sign = helper.SIGN
        super().fit(X, bags, proportions)
"""
WAYS = {
    "lib/deep/helper.py": "from lib.deep import helper",
    "computed.py": "helper = importlib.import_module('comp' + 'uted')",
    "../outside/far.py": "sys.path.append(HERE + '/../outside'); import far as helper",
    "loaded.py": "spec = importlib.util.spec_from_file_location('h', HERE + '/loaded.py'); "
    "spec.loader.exec_module(helper := importlib.util.module_from_spec(spec))",
}


@pytest.fixture
def run(config, tmp_path, monkeypatch):
    """Run the config in a sub-folder: the accuracy of each method, and the number of fits."""
    log = tmp_path / "fits"
    monkeypatch.setenv("FITS", str(log))

    def call(*modules):
        methods = [{"name": name, "estimator": f"{name}:Own"} for name in modules]
        path = config(methods=methods, protocol={"holdout": 0.3})
        for name in (path.name, "my_methods.py"):
            write_text(Path("own", name), Path(name).read_text())
        log.write_text("")
        results = llpbench.run(Path("own", path.name), "run", jobs=1).results
        return results.accuracy.tolist(), len(log.read_text().split())

    return call


@pytest.mark.slow
def test_an_edit_to_what_fit_imports_counts_and_no_other_does(run):
    for number, (file, statement) in enumerate(WAYS.items()):
        write_text(Path(os.path.normpath(f"own/{file}")), "SIGN = -1")
        write_text(Path(f"own/m{number}.py"), OWN.format(statement=statement))
    write_text(Path("own/twin.py"), Path("own/m0.py").read_text())  # shares a helper, in one worker
    modules = "m0", "m1", "m2", "m3", "twin"
    wrong, fits = run(*modules)
    assert (max(wrong) < 0.3, fits) == (True, 5)

    write_text(Path("own/plot.py"), "print('unrelated')")
    write_text(Path("own/lib/unused.py"), "")
    write_text(Path("own/lib/deep/helper.py"), "SIGN = +1")
    right = pytest.approx(1 - wrong[0], abs=1e-5)
    assert run(*modules) == ([right, *wrong[1:4], right], 2)
    assert len(list(Path("run/superseded").iterdir())) == 1

    write_text(Path("own/computed.py"), "SIGN = +1")
    write_text(Path("own/loaded.py"), "SIGN = +1")
    write_text(Path("outside/far.py"), "SIGN = +1")
    write_text(Path("own/lib/deep/helper.py"), "SIGN = -1")  # undone, so the journal has it
    assert run(*modules) == ([wrong[0], right, right, right, wrong[4]], 3)


def test_predicted_classes_alone_have_no_auc_and_no_rank(config):
    hard = {"name": "hard", "estimator": "my_methods:Regression", "grid": {"sign": [-1, 1]}}
    path = config(methods=["MM", "InvCal", hard], protocol={"folds": 2, "select": "labels"})
    run = llpbench.run(path, debug=True)
    own = run.results[run.results.method == "hard"]
    assert own.auc.isna().all()
    assert (own.accuracy > 0.7).all()
    assert [*map(json.loads, own.params)] == [{"sign": 1}] * 2
    text = llpbench.render(run, "markdown", tables=["auc", "wins"])
    assert "| hard | n/a | – | – |" in text
    assert "lack this measure: hard" in text
