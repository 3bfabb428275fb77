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


@pytest.mark.parametrize("name", shipped_configs())
def test_the_reference_runs_miss_only_the_claims_that_the_docs_admit(name):
    verdicts = llpbench.check(published.reference(name))
    assert verdicts
    missed = [
        verdict.claim.partition(":")[0] for verdict in verdicts if verdict.status != claims.HELD
    ]
    assert missed == (["alter-pSVM-rbf"] if name == "psvm" else [])


def test_shifted_results_fail(cli):
    status, out, _ = cli("check", copy_of("table3", lambda r: r.assign(auc=r.auc - 0.03)))
    assert status == 1
    assert "failed   Oracle: auc on mushroom, adult, census, each cell, must be within 1" in out
    assert (
        "failed   AMMmax_G: auc, mean distance, must be within 2 of the reference run (+3.00" in out
    )


def test_a_partial_run_is_judged_on_what_it_has(cli):
    status, out, _ = cli("check", copy_of("table3", lambda r: r[r.dataset == "adult"]))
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


def test_a_method_broken_on_purpose_fails_where_the_real_one_holds(cli):
    only = "--only", "dataset=adult", "--only", "method=LMM_G", "--jobs", 1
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
    assert "failed   LMM_G: auc on adult" in out
