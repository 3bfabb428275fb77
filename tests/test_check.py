import shutil
from pathlib import Path

import pandas as pd
import pytest
import yaml

import llpbench
from llpbench.files import shipped_configs
from llpbench.report import claims, published


def copy_of(name, change=lambda results: results):
    shutil.copytree(published.REFERENCE / name, "run", dirs_exist_ok=True)
    change(pd.read_csv("run/results.csv")).to_csv("run/results.csv", index=False)
    return "run"


def verdicts_on(name, method, change=lambda results: results):
    run = llpbench.Run.load(copy_of(name, change))
    return [verdict for verdict in llpbench.check(run) if verdict.claim.startswith(f"{method}:")]


def moved(method, metric, by):
    return lambda r: r.assign(**{metric: r[metric] + by * (r.method == method)})


# `llpbench check` fails on these, and docs/reproduction.md says so.
MISSED = {"psvm": ["alter-pSVM-rbf: accuracy, mean, must not be below published by more than 2"]}


@pytest.mark.parametrize("name", shipped_configs())
@pytest.mark.slow
def test_each_reference_run_has_only_its_stated_misses_and_is_not_compared_with_itself(name):
    verdicts = llpbench.check(published.reference(name))
    assert [v.claim for v in verdicts if v.status == claims.FAILED] == MISSED.get(name, [])
    assert claims.passed([v for v in verdicts if v.claim not in MISSED.get(name, [])])
    assert all((v.status == claims.NOT_RUN) == ("reference run" in v.claim) for v in verdicts)


def test_the_same_scores_computed_again_are_compared():
    assert verdicts_on("toy", "MM")[-1].status == claims.NOT_RUN
    assert verdicts_on("toy", "MM", moved("MM", "fit_seconds", 1e-3))[-1].status == claims.HELD


@pytest.mark.parametrize(("by", "status"), [(0.02, "held"), (0, "not shown"), (-0.02, "failed")])
def test_an_ordering_holds_or_fails_only_beyond_noise(by, status):
    verdicts = verdicts_on("table2", "AMMmin_G", moved("AMMmin_G", "auc", by))
    assert [v.status for v in verdicts if v.claim.endswith("below LMM_G")] == [status]


@pytest.mark.parametrize(("over", "at"), [("mean", ""), ("each cell", "two_bags feature:bag")])
@pytest.mark.parametrize(
    ("by", "status", "code"), [(0, "held", 0), (-0.052, "known gap", 0), (-0.06, "failed", 1)]
)
def test_a_known_gap_is_shown_and_fails_if_it_widens(over, at, by, status, code, cli, monkeypatch):
    gap = {"method": "conv-pSVM", "at": at, "size": 0.05, "reason": "Looked into."}
    claim = {"runs": "toy", "methods": "*-pSVM", "over": over, "must": "not be below", "against": 1}
    claim |= {"tolerance": 0.02, "reason": "Published.", "known_gaps": [gap]}
    Path("claims.yaml").write_text(yaml.safe_dump([claim]))
    monkeypatch.setattr(claims, "PUBLISHED", Path())
    found, out, _ = cli("check", copy_of("toy", moved("conv-pSVM", "accuracy", by)))
    assert (found, f"{status:8} conv-pSVM" in out, "Looked into" in out) == (code, True, by != 0)
    assert cli("check", copy_of("toy", moved("alter-pSVM", "accuracy", -0.03)))[0] == 1


def test_one_collapsed_cell_of_a_baseline_fails():
    def collapse(r):
        return r.assign(accuracy=r.accuracy.mask(r.dataset + r.bagging == "splicerandom:2", 0.5))

    failed = [v for v in verdicts_on("elm_binary", "InvCal", collapse) if v.status == "failed"]
    assert "at splice random:2" in failed[0].found


def test_nine_cells_in_ten_allows_one_bad_cell_in_ten():
    def status(datasets):
        def spoil(r):
            return r.assign(auc=r.auc.mask(r.dataset.isin(datasets) & (r.method == "AMMmin_G"), 0))

        return verdicts_on("figure1", "AMMmin_G", spoil)[0].status

    assert (status(["mushroom"]), status(["wine", "vote"])) == ("held", "failed")


def test_shifted_results_fail(cli):
    status, out, _ = cli("check", copy_of("table3", lambda r: r.assign(auc=r.auc - 0.03)))
    assert status == 1
    assert "failed   Oracle: auc on mushroom, adult, census, each cell, must be within 1" in out
    assert (
        "failed   AMMmax_G: auc, mean distance, must be within 2 of the reference run (+3.00" in out
    )


def test_a_partial_run_is_judged_on_what_it_has(cli):
    status, out, _ = cli("check", copy_of("table3_splits", lambda r: r[r.dataset == "adult"]))
    assert status == 0
    assert "held     MM: auc on adult, each cell" in out
    assert (
        "not run  MM: auc, mean, must not be below published by more than 3 (3 of 12 cells)" in out
    )


def test_a_failed_job_fails_the_check(cli):
    folder = copy_of("toy", lambda r: r.assign(status=r.status.mask(r.index == 0, "failed")))
    assert cli("check", folder)[0] == 1


def test_nothing_to_check_is_a_failure(cli):
    status, _, err = cli("check", copy_of("table3", lambda r: r.assign(status="skipped")))
    assert (status, "Nothing could be checked" in err) == (1, True)


@pytest.mark.slow
def test_a_method_broken_on_purpose_fails_where_the_real_one_holds(cli):
    only = "--only", "dataset=adult", "--only", "method=LMM_G", "--debug"
    assert cli("run", "table3", *only)[0] == cli("check")[0] == 0

    Path("broken.py").write_text(
        "from llpbench import LMM\n"
        "class Broken(LMM):\n"
        "    def _bag_labels(self, bags):\n"
        "        return super()._bag_labels(bags)[::-1]\n"
    )
    config = yaml.safe_load(shipped_configs()["table3"].read_text())
    config["methods"] = [{"name": "LMM_G", "estimator": "broken:Broken"}]
    Path("table3.yaml").write_text(yaml.safe_dump(config))
    assert cli("run", "table3.yaml", *only)[0] == 0
    status, out, _ = cli("check")
    assert status == 1
    assert "failed   LMM_G: auc, mean distance" in out


def test_sources_together_beat_each_alone_in_the_references():
    four = published.reference("four_tables").table("auc").auto
    together = four.index.get_level_values("bagging").str.contains(",")
    assert (four[together].droplevel(1) > four[~together].groupby("dataset").max()).all()
    assert gain_of_labels_and_bags_over_either() > 0


@pytest.mark.xfail(strict=True, reason="a known miss: the gain is 1.4, see docs/totals.md")
def test_labels_and_bags_together_gain_three_points():
    assert gain_of_labels_and_bags_over_either() > 0.03


def gain_of_labels_and_bags_over_either():
    few = published.reference("few_labels").table("auc").auto.reset_index()
    sources = few.bagging.str.replace(r":[\w-]+", "", regex=True)
    means = few.groupby([sources, "dataset"]).auto.mean().groupby("bagging").mean()
    return means.pop("feature with 100 labels") - means.max()
