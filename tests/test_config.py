import subprocess
import sys

import pytest

from llpbench.experiment.config import load_config
from llpbench.experiment.plan import Plan
from llpbench.files import shipped_configs

GOOD = """\
datasets:
  - heart
bagging: {scheme: random, size: 8}
methods:
  - MM
  - {name: LMM_G, grid: {lam: [1], gamma: 1e-2}}
protocol:
  folds: 2
"""


@pytest.mark.parametrize("name", shipped_configs())
def test_shipped_configs_make_a_plan(name):
    plan = Plan(name, {}, print, fetch=False)
    assert plan.config.name == name
    assert len({task.key for task in plan.tasks if task.key}) == sum(
        bool(t.key) for t in plan.tasks
    )


def test_table3_has_the_papers_shape():
    rows = [task.job.row("") for task in Plan("table3", {}, print, fetch=False).tasks]
    assert len({row["method"] for row in rows}) == 15
    assert len({(row["dataset"], row["bagging"]) for row in rows}) == 12


def test_plain_values_mean_what_they_say(tmp_path):
    text = GOOD.replace("- heart", "- {name: bank, positive: no, drop: 007}")
    (tmp_path / "mine.yaml").write_bytes(("\ufeff" + text.replace("\n", "\r\n")).encode())
    config = load_config(tmp_path / "mine.yaml")
    assert (config.name, config.datasets[0].positive, config.datasets[0].drop) == (
        "mine",
        "no",
        ["007"],
    )
    assert config.methods[1].grid == {"lam": [1], "gamma": [0.01]}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "heart",
            "haert",
            "line 2, datasets[0]: 'haert' is not in the catalogue. Did you mean 'heart'",
        ),
        ("- MM", "- lmm_gs", "line 5, methods[0]: 'lmm_gs' is not a method. Did you mean 'LMM_Gs'"),
        ("folds", "fold", "line 8, protocol.fold: unknown key 'fold'. Did you mean 'folds'"),
        ("methods", "Methods", "line 4, Methods: unknown key 'Methods'. Did you mean 'methods'"),
        (
            "random",
            "randm",
            "line 3, bagging.scheme: 'randm' is not an option. Did you mean 'random'",
        ),
        ("size", "bags", "line 3, bagging: the random scheme needs `size`"),
        (
            "folds: 2",
            "folds: 1",
            "line 8, protocol.folds: Input should be greater than or equal to 2",
        ),
        ("folds: 2", "folds: 2\n  folds: 3", "line 9: not valid YAML: 'folds' is given twice"),
        ("  folds", "\tfolds", "Indent with spaces"),
        ("lam:", "lamb:", "line 6, methods[1]: there is no parameter 'lamb'. Did you mean 'lam'"),
        ("[1]", "[1, -1]", "line 6, methods[1]: lam should be greater than or equal to 0, not -1"),
        ("- MM", "- LMM_G", "line 6, methods[1]: 'LMM_G' is listed twice"),
        ("- MM", "- {name: x, estimator: 'nowhere:X'}", "No module named 'nowhere'"),
        ("random, size: 8", "feature, column: sx", "has no column 'sx'. Did you mean 'sex'"),
        ("size: 8", "size: 500", "random:500 needs more than the 135 training rows"),
        ("- heart", "- {name: x, path: x.csv}", "x.csv does not exist"),
        ("- heart", "- bank", "LLPBENCH_OFFLINE forbids downloads"),
        (GOOD, "", "must hold the keys datasets, methods"),
    ],
)
def test_a_mistake_is_reported_with_its_place_before_any_fit(old, new, message, cli, tmp_path):
    (tmp_path / "bad.yaml").write_text(GOOD.replace(old, new))
    status, out, err = cli("run", "bad.yaml")
    assert (status, out) == (2, "")
    assert message in err
    assert not (tmp_path / "results").exists()


def test_only_adds_up_and_a_dry_run_writes_nothing(cli, tmp_path):
    only = ["--only", "method=MM", "--only", "method=EMM", "--only", "dataset=mushroom"]
    status, out, err = cli("run", "table3", "--dry-run", *only)
    assert status == 0
    assert "mushroom\tfeature:habitat\tMM\t1 to run" in out
    assert "6 jobs: 6 to run" in err
    assert not (tmp_path / "results").exists()
    assert "Did you mean 'adult'" in cli("run", "table3", "--only", "dataset=adlt")[2]
    assert "Did you mean 'table3'" in cli("run", "configs/tabel3.yaml")[2]


@pytest.mark.parametrize(
    ("kind", "name"), [("datasets", "census"), ("methods", "LMM_nc"), ("configs", "toy")]
)
def test_list(kind, name, cli):
    status, out, _ = cli("list", kind)
    assert status == 0
    assert f"\n{name} " in out


def test_fetch(cli):
    status, out, err = cli("fetch", "heart", "bank")
    assert (status, out.split()[0]) == (1, "heart")
    assert "LLPBENCH_OFFLINE" in err


def test_help_imports_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "llpbench", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "pandas", "sklearn", "numba", "openml"}


@pytest.mark.parametrize(
    "value",
    [
        "[&a0 [1, 1], " + ", ".join(f"&a{j + 1} [*a{j}, *a{j}]" for j in range(40)) + "]",
        "[" * 3000 + "]" * 3000,
        "&itself [*itself]",
    ],
    ids=["aliases", "nesting", "a cycle"],
)
def test_an_endless_config_is_refused(value, tmp_path, cli):
    (tmp_path / "mine.yaml").write_text(f"{GOOD}seed: {value}\n")
    status, _, err = cli("run", "mine.yaml", "--dry-run")
    assert (status, "too complex" in err) == (2, True)
