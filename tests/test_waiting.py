"""A command starts promptly, and shows that it is still at work."""

import subprocess
import sys
import time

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
def test_slow_work_is_never_silent(files, cli, words, module, step, monkeypatch, capsys):
    heard = []

    def stall(*_, **__):
        for _ in range(300):
            heard.append("still working" in capsys.readouterr().err)
            if heard[-1]:
                break
            time.sleep(0.1)
        raise llpbench.InputError("Enough.")

    monkeypatch.setattr("llpbench.console.SECONDS_OF_SILENCE", -0.5)
    monkeypatch.setattr(module, step, stall)
    cli(*words.split())
    assert heard[-1]
