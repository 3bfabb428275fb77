import io
import json
import re
import shutil
import subprocess
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from llpbench import InputError, Run, render
from llpbench.experiment.report_settings import FigureSettings, ReportSettings
from llpbench.files import shipped_configs
from llpbench.report import published
from llpbench.report.figures import pictures
from llpbench.report.figures.view import View
from llpbench.report.render import FORMATS
from llpbench.text import for_spreadsheet, from_spreadsheet

ODD = ["a_b%c&d#e∝", "=1+1", "<script>$x^2$\\input{/x}", "[é]|*\x1b[31m中"]


def write_run(scores, **fields):
    """A run folder from {(dataset, bagging, method): [the AUC, or the status, of each fold]}."""
    rows = [
        {"dataset": d, "bagging": b, "method": m, "repeat": 0, "fold": fold, "fit_seconds": 0.5}
        | (
            {"status": value, "message": "no luck"}
            if isinstance(value, str)
            else {"status": "ok", "auc": value}
        )
        | fields
        for (d, b, m), values in scores.items()
        for fold, value in enumerate(values)
    ]
    Path("run").mkdir(exist_ok=True)
    pd.DataFrame(rows).to_csv("run/results.csv", index=False)
    return Run.load("run")


@pytest.fixture
def partial():
    return write_run(
        {
            ("x", "random:2", "A"): [0.8, 0.9],
            ("x", "random:2", "B"): [0.7, 0.7],
            ("x", "random:2", "Oracle"): [0.99, 0.99],
            ("y", "random:2", "A"): [0.1, "failed"],
            ("y", "random:2", "B"): [0.2, 0.2],
            ("y", "random:2", "Oracle"): [0.9],
            ("z", "random:2", "A"): ["skipped", "skipped"],
        },
        select="labels",
    )


@pytest.fixture
def odd():
    cells = product(enumerate(ODD), ["random:2", "random:4"], enumerate(ODD))
    return write_run({(d, b, m): [0.5 + i / 50 + j / 10] for (i, d), b, (j, m) in cells})


def test_a_partial_run_marks_its_gaps_and_says_what_the_mean_is_over(partial):
    text = render(partial, "markdown", tables=["auc"])
    assert "| A | **85.0 ± 7.1** | failed | skipped | **85.0** | **1.0** |" in text
    assert "| B | 70.0 ± 0.0 | 20.0 ± 0.0 | not run | 70.0 | 2.0 |" in text
    assert "| Oracle | 99.0 ± 0.0 | 1 of 2 | not run | 99.0 | – |" in text
    for note in ["over the 1 of 3 cells", "chosen with true labels", "Failed (A): no luck"]:
        assert note in text


def test_wins_say_when_there_are_too_few_pairs(partial):
    text = render(partial, "markdown", tables=["wins"])
    assert "| B | 0/1 |" in text
    assert "fewer than 6 unequal pairs" in text


def test_csv_holds_the_numbers(partial):
    table = pd.read_csv(io.StringIO(render(partial, "csv", tables=["auc", "wins"])))
    assert table.loc[0, ["table", "dataset", "method", "mean"]].tolist() == ["auc", "x", "A", 0.85]
    assert table.iloc[-1][["table", "method", "against", "losses"]].tolist() == [
        "wins",
        "B",
        "A",
        1,
    ]


def test_names_stay_text_in_every_format(odd):
    text = {name: render(odd, name) for name in FORMATS}
    assert all("\x1b" not in text[name] for name in ("text", "markdown", "latex"))
    assert "<script>" not in text["html"] + text["markdown"]
    assert ",=1+1" not in text["csv"]
    assert r"a\_b\%c\&d\#e$\propto$" in text["latex"]
    assert r"\input" not in text["latex"]
    assert set(re.findall(r'(?:src|href)="(.{,5})', text["html"].replace('href="#', ""))) == {
        "data:"
    }


@given(st.text("'=+-@\t1.e a", max_size=5))
def test_spreadsheet_escaping_is_undone_exactly(text):
    assert from_spreadsheet(for_spreadsheet(text)) == text


def assert_compiles_and_fits(source):
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not installed")
    # Without the box that would shrink it, a table that is too wide is an overfull line.
    Path("t.tex").write_text(re.sub(r"\\resizebox.*{!}", "", source))
    assert min(map(int, re.findall(r"\\fontsize{(\d+)}", source))) >= 7
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "t.tex"], capture_output=True, text=True, input=""
    )
    assert done.returncode == 0, done.stdout
    assert not re.search("Overfull|too large", done.stdout)


@pytest.mark.parametrize("maths", [r"$\input{/x}$", "$^^5cinput$", "$a%$", r"$\frac{$"])
def test_a_display_name_may_hold_only_maths(maths):
    with pytest.raises(ValueError, match="not maths"):
        ReportSettings(names={"A": maths})


def test_display_names_are_typeset_and_nothing_else_is(odd):
    names = {ODD[0]: r"100% $\alpha_1$"}
    named = replace(odd, settings=ReportSettings(names=names))
    source = render(named, "latex", standalone=True)
    assert r"100\% $\alpha_1$" in source
    assert "$x^2$" not in source
    assert_compiles_and_fits(source)
    assert "alpha" not in render(named) + render(named, "csv")


def test_no_two_methods_look_alike():
    view = View(published.reference("table2"), FigureSettings(kind="time"))
    looks = {(one["color"], one["marker"]) for one in map(view.style, view.run.methods)}
    assert len(looks) == 23


def test_the_band_of_a_mean_over_cells_pairs_those_of_one_dataset():
    a, b = np.array([[0.6, 0.9, 0.7, 0.8], [0.7, 0.7, 0.9, 0.6]])
    view = View(
        write_run({("x", "random:2", "A"): a, ("x", "random:4", "A"): b}),
        FigureSettings(kind="time"),
    )
    low, high = stats.ttest_1samp((a + b) / 2, 0).confidence_interval()
    assert view.margin_of_mean("A", view.common.index) == pytest.approx(50 * (high - low))


def test_the_leaderboard():
    scores = {"A": lambda j: 0.5 + j / 50, "B": lambda j: 0.6 + j / 40, "Oracle": lambda j: 0.99}
    run = write_run({(f"d{j}", "random:2", m): [f(j)] for j in range(7) for m, f in scores.items()})
    lines = render(run, "markdown", tables=["leaderboard"]).splitlines()[6:9]
    assert lines[0].startswith("| B | **1.0** | **67.5** | 0.0 | – |")
    assert lines[1] == "| A | 2.0 | 56.0 | 13.0 | 0/7 | .016 | 0.5 |"  # 2 / 2^7
    assert lines[2].startswith("| Oracle | – | 99.0 |")


def test_odd_names_compile(odd):
    assert_compiles_and_fits(render(odd, "latex", standalone=True))


@pytest.mark.parametrize("name", shipped_configs())
@pytest.mark.slow
def test_every_shipped_config_has_a_whole_reference_that_fits_the_window_and_the_page(name):
    run = published.reference(name)
    unable = run.results[run.results.message.str.contains("cannot use")]
    unable = {*zip(unable.dataset, unable.bagging, unable.method, strict=True)}
    assert all(
        (bool(run.planned(cell[0], cell[2])) and cell not in unable) == pd.notna(score)
        for cell, score in run.table().stack().items()
    )
    beside = bool(run.settings.published)
    assert max(map(len, render(run, width=80, published=beside).splitlines())) <= 80
    assert_compiles_and_fits(render(run, "latex", standalone=True, published=beside))


def test_published_numbers_stand_beside_the_measure_that_they_are():
    run = published.reference("elm_binary")
    table = pd.read_csv(io.StringIO(render(run, "csv", published=True)))
    sonar = table.query("dataset == 'sonar' and bagging == 'random:2'").dropna(subset="published")
    assert sonar[["table", "method", "published"]].to_numpy().tolist() == [
        ["accuracy", "InvCal", 0.76],
        ["accuracy", "alter-pSVM", 0.74],
        ["train_accuracy", "LLP-ELM", 0.91],
        ["fit_seconds", "InvCal", 0.83],
        ["fit_seconds", "alter-pSVM", 1.66],
        ["fit_seconds", "LLP-ELM", 0.03],
    ]
    assert "on the training rows" in render(run, tables=["train_accuracy"])


@pytest.mark.slow
def test_figures(cli):
    status, out, _ = cli(
        "report", published.REFERENCE / "elm_binary", "--out", "a.tex", "--figures", "f"
    )
    assert (status, out) == (0, "")
    assert r"\toprule" in Path("a.tex").read_text()
    assert {path.name: path.read_bytes()[:4] for path in Path("f").iterdir()} == {
        f"{kind}.pdf": b"%PDF" for kind in ("published", "bag_size", "time", "ranks")
    }
    assert len(list(pictures(published.reference("figure1"), "png"))) == 6


def test_a_newer_format_and_a_missing_run_are_explained(partial, cli):
    assert cli("report")[0] == 2
    assert "part of the run" in cli("report", "run", "--out", "run/results.csv")[2]
    Path("run/run.json").write_text(json.dumps({"format": 3}))
    with pytest.raises(InputError, match="newer llpbench"):
        Run.load("run")


def test_published_wins_are_the_papers_table_2():
    text = render(published.reference("table2"), "markdown", tables=["wins"], published=True)
    assert re.search(r"AMMmin_G \|([^|]+\|){2} \d+/\d+ \(35/14\)", text)  # against LMM_G
    assert "(35/14)" not in render(published.reference("table2"), "markdown", tables=["wins"])


def test_published_values_are_placed_in_the_spread():
    cell = "adult", "feature:race"  # published: MM 80.93, LMM_G 81.79, LMM_Gs 84.89
    write_run({(*cell, method): [0.81, 0.83, 0.82] for method in ("MM", "LMM_G", "LMM_Gs")})
    report = {"published": "patrini2014_table3"}
    Path("run/run.json").write_text(json.dumps({"format": 1, "config": {"report": report}}))
    text = render(Run.load("run"), "markdown", tables=["spread"])
    assert r"| MM | 80.9 \< 81.0–83.0 | 1 | 0 | 0 |" in text
    assert "| LMM_G | 81.8 in 81.0–83.0 | 0 | 1 | 0 |" in text
    assert r"| LMM_Gs | 84.9 \> 81.0–83.0 | 0 | 0 | 1 |" in text


def test_inverted_models_are_counted(partial):
    text = render(partial, "markdown", tables=["inverted"])
    assert "| A | 1 of 3 (33%) | 0 of 1 (0%) |" in text
    assert "| B | 2 of 4 (50%) | 1 of 2 (50%) |" in text


def test_bands_are_t_intervals_and_relative_ones_are_paired():
    a = [0.6, 0.9, 0.7, 0.8]
    run = write_run({("x", "random:2", "A"): a, ("x", "random:2", "B"): [0.9 * v for v in a]})
    low, high = stats.ttest_1samp(a, 0).confidence_interval()
    plain, relative = (FigureSettings(kind="entropy", relative_to=name) for name in (None, "B"))
    assert View(run, plain).margins("A").item() == pytest.approx(50 * (high - low))
    assert View(run, relative).margins("A").item() == pytest.approx(0)
