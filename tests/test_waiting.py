"""A command starts promptly, and shows that it is still at work."""

import subprocess
import sys
import time
from types import SimpleNamespace

import pandas as pd
import pytest

import llpbench
from llpbench.analysis import fit, predict
from llpbench.analysis.rates import estimate


@pytest.fixture
def files(blobs):
    X, bags, proportions, _ = blobs()
    pd.DataFrame(X).add_prefix("x").assign(bag=bags).to_csv("rows.csv", index=False)
    pd.Series(proportions, name="proportion").rename_axis("bag").to_csv("bags.csv")
    llpbench.save(llpbench.fit_files("rows.csv", "bag", "bags.csv")[0], "model")


@pytest.fixture
def heard(monkeypatch, capsys):
    """A step that will `stall` until there is a sign of life, and whether `it` came."""

    def stall(*_, **__):
        for _ in range(300):
            result.it = "still working" in capsys.readouterr().err
            if result.it:
                break
            time.sleep(0.1)
        raise llpbench.InputError("Enough.")

    monkeypatch.setattr("llpbench.console.SECONDS_OF_SILENCE", -0.5)
    result = SimpleNamespace(stall=stall, it=False)
    return result


def test_predict_imports_nothing_that_only_a_fit_needs(files):
    command = [sys.executable, "-X", "importtime", "-m", "llpbench", "predict", "model", "rows.csv"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "numba" in imported
    assert not imported & {"scipy.stats", "sklearn.metrics", "lightgbm", "clevercsv"}


@pytest.mark.parametrize(
    ("words", "module", "step"),
    [
        ("fit rows.csv --bag bag --proportions bags.csv --out model", fit, "read_table"),
        ("predict model rows.csv --out out.csv", predict, "read_batches"),
        ("predict model rows.csv", predict, "read_batches"),
        ("rates bags.csv --groups a,b --outcomes x,y", estimate, "check_level"),
    ],
)
def test_slow_work_is_never_silent(files, cli, words, module, step, monkeypatch, heard):
    monkeypatch.setattr(module, step, heard.stall)
    cli(*words.split())
    assert heard.it


def test_predicting_from_python_is_never_silent(files, monkeypatch, heard):
    monkeypatch.setattr(predict, "as_table", heard.stall)
    with pytest.raises(llpbench.InputError, match="Enough"):
        llpbench.predict_table(llpbench.load("model"), pd.read_csv("rows.csv"))
    assert heard.it
