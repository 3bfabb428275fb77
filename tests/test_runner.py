import errno
import json
import shutil
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import llpbench
from llpbench.bags import Bags
from llpbench.experiment import metrics
from llpbench.experiment.config import Split
from llpbench.experiment.folds import gini_entropy, heterogeneity, splits
from llpbench.experiment.plan import Plan
from llpbench.experiment.workers import Workers
from llpbench.files import write_text

STABLE = ["dataset", "bagging", "method", "repeat", "fold", "auc", "accuracy", "params"]


def plugin(name, **params):
    return {"name": name, "estimator": "my_methods:Regression", "params": params}


def test_measures_of_a_bagging_and_of_calibration():
    X, labels = np.array([[0.0], [2], [4], [8]]), np.array([0, 1, 0, 1])
    bags = Bags.build(X, [0, 0, 1, 1], [0.5, 0.1])
    assert heterogeneity(bags, labels) == pytest.approx(np.sqrt(2 * 2**2 + 2 * 3**2))
    assert gini_entropy(bags) == pytest.approx(4 * (0.25 + 0.09) / 2)
    p = np.array([0.1, 0.3, 0.8, 0.9])
    assert metrics.calibration_error(labels, np.c_[1 - p, p], 2) == pytest.approx((0.6 + 0.7) / 4)


@pytest.mark.parametrize("split", [Split(folds=5), Split(holdout=0.2)])
def test_splits_are_stratified_disjoint_and_shuffled(split):
    labels = np.repeat([0, 1], [70, 30])
    for train, test in splits(labels, split, 0):
        assert sorted([*train, *test]) == list(range(100))
        assert list(np.bincount(labels[test])) == [14, 6]
        assert (np.diff(labels[train]) < 0).any()


def test_whole_bags_can_be_held_out_though_they_are_few(config):
    settings = {"bagging": {"scheme": "random", "size": 32}}
    run = llpbench.run(config(protocol={"folds": 2, "whole_bags": True}, **settings), debug=True)
    assert set(run.results["select"]) == {"proportions (whole bags)"}


@pytest.mark.slow
def test_numbers_depend_on_neither_jobs_nor_the_other_cells(config):
    bagging = [{"scheme": "kmeans", "bags": 4}, {"scheme": "feature", "column": [["Sex", "thal"]]}]
    settings = {"bagging": bagging, "protocol": {"folds": 2, "repeats": 2}}
    methods = ["AMMmin_10ran", "LLP-ELM", "Oracle"]
    one = llpbench.run(config(methods=methods, **settings), "one", jobs=1).results
    two = llpbench.run(config(methods=["MM", *methods], **settings), "two", jobs=2).results
    assert_frame_equal(one[STABLE], two[two.method != "MM"][STABLE].reset_index(drop=True))
    assert set(one.bagging) == {"kmeans:4", "feature:Sex+thal"}
    assert one.groupby("method")["select"].first().to_dict() == {
        "AMMmin_10ran": "proportions (split bags)",
        "LLP-ELM": "none",
        "Oracle": "labels",
    }
    assert one[one.method == "Oracle"].auc.between(0.8, 0.97).all()


def test_a_method_sees_no_test_row_and_no_label(config, tmp_path, monkeypatch):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"x": random.random(60), "group": ["007", "7", "7.0"] * 20})
    table["y"] = random.random(60) < table.x
    table.assign(row=range(60)).to_csv("mine.csv", index=False)
    monkeypatch.setenv("SEEN", str(tmp_path))
    path = config(
        datasets=[{"name": "mine", "path": "mine.csv", "target": "Y"}],
        bagging={"scheme": "feature", "column": "group"},
        methods=[{"name": "spy", "estimator": "my_methods:Spy", "grid": {"sign": [-1, 1]}}],
        protocol={"holdout": 0.25, "scaling": "none"},
    )
    llpbench.run(path, debug=True)
    *searches, final = (np.load(file) for file in sorted(tmp_path.glob("*.npz")))
    assert (len(searches), final["X"].shape, len(final["p"])) == (2, (45, 1), 3)
    train = table.set_index("x").loc[final["X"][:, 0]]
    assert np.allclose(final["p"][final["bags"]], train.groupby("group").y.transform("mean"))
    for seen in searches:  # only training rows, and only the whole bags' proportions
        assert set(seen["X"][:, 0]) < set(final["X"][:, 0])
        assert set(seen["p"]) == set(final["p"])


@pytest.mark.slow
def test_failures_are_alone_shown_and_tried_again(config, cli, monkeypatch):
    methods = [
        plugin("scribbles", fault="scribble"),
        plugin("raises", fault="raise"),
        plugin("dies", fault="die"),
        plugin("hangs", pause=600),
        {"name": "tuned", "estimator": "my_methods:Regression", "grid": {"sign": [-1, 1]}},
    ]
    path = config(
        methods=methods,
        datasets=["heart", {"name": "bank", "optional": True}],
        protocol={"holdout": 0.3},
        time_limit=3,
    )
    status, out, err = cli("run", path, "--out", "run")
    results = llpbench.Run.load("run").results.set_index(["dataset", "method"])
    heart = results.loc["heart"]
    assert status == 1
    assert list(heart.status) == ["ok", "failed", "failed", "failed", "ok"]
    assert "KeyError: 'broken' (my_methods.py, line" in err
    assert "worker died" in heart.message["dies"]
    assert "time limit of 3 s" in heart.message["hangs"]
    assert json.loads(heart.params["tuned"]) == {"sign": 1}
    assert heart.accuracy["tuned"] == heart.accuracy["scribbles"] > 0.7
    assert set(results.loc["bank"].status) == {"skipped"}
    assert all(word in out for word in ("failed", "skipped", "LLPBENCH_DATA"))

    monkeypatch.setenv("MENDED", "1")
    again = llpbench.run(path, "run", only={"method": "raises"}).results
    assert list(again.status[:5]) == ["ok", "ok", "failed", "failed", "ok"]


def test_each_config_gets_its_own_plugin_and_an_edit_to_what_it_imports_counts(config, tmp_path):
    path = config(methods=[{"name": "own", "estimator": "own:Own"}], protocol={"holdout": 0.3})

    def accuracy(folder, sign):
        shutil.copytree(
            tmp_path,
            folder,
            ignore=lambda _, names: {*names} - {path.name, "my_methods.py"},
            dirs_exist_ok=True,
        )
        write_text(Path(folder, "parts", "sign.py"), f"SIGN = {sign:+}")
        Path(folder, "own.py").write_text(
            "from functools import partialmethod\nfrom my_methods import Regression\n"
            "from parts.sign import SIGN\n"
            "class Own(Regression):\n    __init__ = partialmethod(Regression.__init__, SIGN)\n"
        )
        return llpbench.run(Path(folder, path.name), "run", debug=True).results.accuracy[0]

    right = accuracy("a", 1)
    assert right > 0.7
    assert accuracy("b", -1) == accuracy("a", -1) == pytest.approx(1 - right, abs=1e-5)


def test_a_dataset_may_have_its_own_repeats_and_methods(config):
    simulated = {"name": "drift", "simulate": "shifted_bags", "repeats": 3, "methods": "M*"}
    simulated["bagging"] = {"scheme": "feature", "column": "bag"}
    path = config(datasets=["heart", simulated], methods=["MM", "EMM"], protocol={"holdout": 0.5})
    run = llpbench.run(path, debug=True)
    jobs = run.results.groupby(["dataset", "method"]).size().to_dict()
    assert jobs == {("drift", "MM"): 3, ("heart", "EMM"): 1, ("heart", "MM"): 1}
    assert run.table().notna().to_numpy().tolist() == [[True, True], [True, False]]
    assert run.results[run.results.dataset == "drift"].entropy.std() > 0.01  # new draws
    assert "not run" not in llpbench.render(run)
    with pytest.raises(llpbench.InputError, match="no method 'M\\*'"):
        llpbench.run(config(datasets=[simulated], methods=["EMM"]))


@pytest.mark.parametrize("error", [NotImplementedError(), OSError(errno.ENOLCK, "No locks")])
def test_a_file_system_without_locks_is_no_obstacle(error, config, cli, monkeypatch):
    monkeypatch.setattr("filelock.FileLock.acquire", Mock(side_effect=error))
    status, _, err = cli("run", config(), "--debug")
    assert (status, "without locks" in err) == (0, True)


@pytest.mark.slow
def test_the_staged_data_outlasts_the_workers_that_map_it(config, monkeypatch):
    staged, stage, close = [], Plan.stage, Workers.close
    monkeypatch.setattr(Plan, "stage", lambda *a: (staged.append(a[2]), stage(*a)))
    monkeypatch.setattr(Workers, "close", lambda w: (close(w), staged.append(staged[0].exists())))
    llpbench.run(config(), jobs=1)
    assert (staged[1], staged[0].exists()) == (True, False)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("results.csv", "mine"),
        ("run.json", '{"format": 1}'),
        ("run.json", "{"),
        ("journal.jsonl", "{}"),
    ],
)
def test_a_folder_with_someone_elses_results_is_left_alone(name, content, config):
    write_text(Path("run", name), content)
    with pytest.raises(llpbench.InputError, match="is not from llpbench"):
        llpbench.run(config(), "run")
    assert [path.read_text() for path in Path("run").iterdir()] == [content]


def test_a_damaged_journal_is_reported_and_mended(config, cli):
    before = llpbench.run(config(), "run", debug=True).results[STABLE]
    first, second = Path("run/journal.jsonl").read_text().strip().splitlines()
    lines = [first, second.replace('"status"', '"statu"'), "[1]", "[" * 5000]
    Path("run/journal.jsonl").write_text("\n".join(lines))
    status, _, err = cli("run", config(), "--out", "run", "--debug")
    assert (status, "3 lines of the journal" in err, "1 to run" in err) == (0, True, True)
    assert_frame_equal(llpbench.Run.load("run").results[STABLE], before)


def test_only_what_is_missing_or_stale_is_computed(config, tmp_path, monkeypatch):
    log = tmp_path / "fits"
    monkeypatch.setenv("FITS", str(log))
    data = pd.DataFrame({"x": np.linspace(-1, 1, 40), "y": np.repeat(["a", "b"], 20)})
    data.to_csv("mine.csv", index=False)

    def fits(methods, edit=""):
        log.write_text("")
        path = config(methods=methods, datasets=[{"name": "mine", "path": "mine.csv"}])
        with (tmp_path / "my_methods.py").open("a") as module:
            module.write(edit)
        assert len(llpbench.run(path, "run", debug=True).results) == 2 * len(methods)
        return len(log.read_text().split())

    assert fits([plugin("a")]) == 2
    first = (tmp_path / "run" / "results.csv").read_text()
    assert fits([plugin("a")]) == 0
    assert fits([plugin("a"), plugin("b")]) == 2
    assert not (tmp_path / "run" / "superseded").exists()
    assert fits([plugin("a", sign=-1)]) == 2
    (kept,) = (tmp_path / "run" / "superseded").glob("*/results.csv")
    assert set(first.splitlines()) < set(kept.read_text().splitlines())
    assert fits([plugin("a")]) == 0  # the journal still has it
    assert fits([plugin("a")], edit="# changed") == 2
    data[1:].to_csv("mine.csv", index=False)
    assert fits([plugin("a")]) == 2
