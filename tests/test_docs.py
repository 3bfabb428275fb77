"""The docs' examples are run as they are written."""

import re
import shlex
import tomllib
from pathlib import Path

import pandas as pd
import pytest
from packaging.version import Version

import llpbench
from llpbench.methods.names import METHODS

ROOT = Path(__file__).parent.parent


def follow(page, cli):
    """Write each block that opens with a file's name, and run the others. Returns the output."""
    output = ""
    for language, block in re.findall(r"```(\w+)\n(.*?)```", (ROOT / page).read_text(), re.DOTALL):
        if named := re.match(r"# (\S+\.\w+)\n", block):
            Path(named[1]).write_text(block)
        elif language == "python":
            exec(block, {})
        else:
            for line in block.splitlines():
                status, out, err = cli(*shlex.split(line)[1:])
                assert status == 0, err
                output += out
    return output


@pytest.mark.slow
def test_the_tutorial(cli):
    output = follow("docs/tutorial.md", cli)
    assert "The model beats a constant guess" in output
    assert len(pd.read_csv("predictions.csv")) == len(pd.read_csv("voters.csv")) == 41_990
    for race, truth in [("black", 0.904), ("white", 0.580)]:
        assert float(re.search(rf"\n{race},\d+,([\d.]+)", output)[1]) == pytest.approx(
            truth, abs=0.04
        )


def test_from_one_table_to_a_figure(cli):
    shown = re.findall(r"```\n(.*?)```", (ROOT / "docs/rates.md").read_text(), re.DOTALL)
    output = follow("docs/rates.md", cli)
    assert "black minus white" in output
    assert Path("rates.png").exists()
    assert Path("units.csv").read_text().startswith(shown[0])
    found = pd.read_csv("rates.csv", index_col=["group", "outcome"])
    for race, truth in [("black", 0.904), ("white", 0.580)]:
        assert found.lower[race, "dem"] < truth < found.upper[race, "dem"]


def test_choosing_parameters(blobs):
    X, bags, p, y = blobs(bags=6)
    names = {"X": X, "bags": bags, "proportions": dict(enumerate(p))}
    for block in re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/methods.md").read_text(), re.DOTALL
    ):
        exec(block, names)
    assert names["search"].score(X, y) > 0.95


@pytest.mark.slow
def test_from_a_new_method_to_a_paper(cli):
    assert re.search(r"MeanRidge .* \d\d\.\d", follow("docs/research.md", cli))
    assert r"MeanRidge ($\lambda$ = 100)" in Path("tables.tex").read_text()
    assert r"\label{tab:paper-auc}" in Path("tables.tex").read_text()
    assert Path("figures/sweep-alpha.pdf").exists()


@pytest.mark.parametrize(
    "page", [*ROOT.glob("*.md"), *ROOT.glob("[dr]*/*.md")], ids=lambda page: page.name
)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_type_checkers_see_every_public_name():
    source = (ROOT / "llpbench" / "__init__.py").read_text()
    declared = re.findall(r"from llpbench\.([\w.]+) import (\w+) as", source)
    assert {name: home for home, name in declared} == llpbench._HOMES
    assert all(getattr(llpbench, name) for name in llpbench.__all__)


def test_ci_installs_the_releases_that_the_lower_bounds_name():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    locked = (ROOT / "constraints.txt").read_text().lower().split()
    versions = {line.partition("==")[0]: line.partition("==")[2] for line in locked}
    for line in project["dependencies"] + extras["cluster"] + extras["images"] + extras["neural"]:
        name, lowest = line.split(">=")
        assert Version(versions[name]).release[:2] == Version(lowest).release[:2]


def test_the_leaderboard_page_is_its_reference_run():
    page = llpbench.render(llpbench.Run.load("leaderboard"), "markdown", tables=["leaderboard"])
    assert (ROOT / "docs" / "leaderboard.md").read_text() == page


def test_the_leaderboard_has_every_label_free_method():
    free = {name for name, method in METHODS.items() if not method.load().supervised}
    assert free - {*llpbench.Run.load("leaderboard").methods} == {"TableMean"}
