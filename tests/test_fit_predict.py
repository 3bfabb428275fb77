import io
import json
import zipfile
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy.spatial.distance import cdist
from scipy.special import expit
from sklearn.metrics import roc_auc_score

import llpbench
from llpbench.io import delimited
from llpbench.report import published
from llpbench.report.render import FORMATS

FIT = "fit", "rows.csv", "--bag", "ward", "--proportions", "wards.csv", "--id", "person"
FAST = *FIT, "--method", "BagRidge", "--out", "m"


@pytest.fixture
def people():
    """40 wards of 20 people, as rows.csv and wards.csv. Returns both tables and the true labels."""
    random = np.random.default_rng(0)
    ward = np.repeat(np.arange(40), 20)
    rows = pd.DataFrame(
        {
            "person": [f"{j:04}" for j in range(800)],
            "ward": np.array(["007", "7", *(f"w{j}" for j in range(38))])[ward],
            "age": (random.normal(45, 8, 40)[ward] + random.normal(0, 10, 800)).round(1),
            "job": random.choice(["NA", "cook", "=cmd"], 800),
            "noise": random.random(800).round(2),
        }
    )
    labels = pd.Series(random.random(800) < expit((rows.age - 45) / 4 + (rows.job == "NA") - 0.3))
    wards = labels.groupby(rows.ward).agg(count="sum", size="size").reset_index()
    rows.to_csv("rows.csv", index=False)
    wards.to_csv("wards.csv", index=False)
    return rows, wards, labels


def read(text):
    return pd.read_csv(io.StringIO(text), dtype={"person": str}, keep_default_na=False)


@pytest.mark.parametrize("method", ["auto", "AMMmin_MM"])
def test_from_two_files_to_predictions(method, people, cli):
    rows, _, labels = people
    status, report, _ = cli(*FIT, "--method", method, "--out", "m")
    assert status == 0
    assert "beats a constant guess" in report
    assert (
        "age: higher values favour class 1"
        in report.split("shuffled, in points\n")[1].split("\n")[0]
    )
    predicted = read(cli("predict", "m", "rows.csv")[1])
    assert list(predicted) == ["person", "prediction", "probability"]
    assert list(predicted.person) == list(rows.person)
    assert roc_auc_score(labels, predicted.probability) > 0.88
    assert_allclose(llpbench.load("m").predict_proba(rows)[:, 1], predicted.probability, atol=1e-6)


@pytest.mark.parametrize(
    "form", ["shares", "percent", "european", "shuffled", "headers", "parquet"]
)
def test_other_forms_give_the_clean_files_model(form, people, cli):
    rows, wards, _ = people
    expected = cli(*FAST)[1], llpbench.load("m").predict_proba(rows).tolist()
    shares, options = wards[["ward"]].assign(proportion=wards["count"] / 20), {"index": False}
    new_rows, new_wards = rows, shares
    if form == "percent":
        new_wards = shares.assign(proportion=shares.proportion.map("{:.0%}".format), note="x")
    elif form == "european":
        options |= {"sep": ";", "decimal": ",", "encoding": "utf-8-sig", "lineterminator": "\r\n"}
    elif form == "shuffled":
        new_rows, new_wards = rows.sample(frac=1, random_state=0).iloc[:, ::-1], wards[::-1]
    elif form == "headers":
        new_wards = wards.rename(columns=lambda name: f" {name.upper()} ")
    new_rows.to_csv("rows.csv", **options)
    new_wards.to_csv("wards.csv", **options)
    rows.to_parquet("rows.parquet")
    arguments = (
        [word.replace("rows.csv", "rows.parquet") for word in FAST] if form == "parquet" else FAST
    )
    assert (cli(*arguments)[1], llpbench.load("m").predict_proba(rows).tolist()) == expected


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("ward,count\na,1", "wards.csv has no bag 'b', which rows.csv names from row 4"),
        ("ward,count\na,1\nb2,2", "It does have 'b2': ids must be spelt alike"),
        ("ward,count\na,1\nb,2\na,0", "row 4, bag 'a': it is listed twice"),
        ("ward,count\na,1\nb,3", "row 3, bag 'b': 'count' is 3, but rows.csv has 2 rows"),
        ("ward,count\na,0.5\nb,1", "row 2, bag 'a': 'count' is 0.5"),
        ("ward,count\na,-2\nb,1", "row 2, bag 'a': 'count' is -2"),
        ("ward,count\na,1x\nb,1", "row 2, column 'count': '1x' is not a number"),
        ("ward,count\na,2-1\nb,1", "row 2, column 'count': '2-1' is no number and no range"),
        ("ward,count,size\na,1,2\nb,9,3", "row 3, bag 'b': 'count' is 9, but its size is 3"),
        ("ward,count,proportion\na,1,0.5\nb,2,0.5", "bag 'b': `count` and `proportion` disagree"),
        ("ward,proportion\na,35\nb,1", "bag 'a': 'proportion' is 35, but must be from 0 to 1"),
        ("ward,proportion\na,\nb,1", "row 2, bag 'a': 'proportion' holds no number"),
        ("ward,proportion\na,inf\nb,1", "row 2, column 'proportion': 'inf' is infinite"),
        ("ward,proportion\na,half\nb,1", "row 2, bag 'a': 'proportion' holds no number"),
        ("ward,x,y\na,0.5,0.5\nb,0.2,0.7", "bag 'b': the shares of 'x', 'y' sum to 0.9, not 1"),
        ("ward,x,y\na,1,1\nb,2,1", "it is open what they mean"),
        ("ward,count,no,yes\na,2,1,1\nb,1,0,2", "--classes no,yes"),
        ("ward,proportion,no,yes\na,.5,.5,.5\nb,.5,0,1", "--classes no,yes"),
        ("ward,share\na,0.5\nb,1", "give --count share"),
        ("area,count\na,1\nb,2", "wards.csv has no column 'ward'"),
        ("ward,count\na,1\nb,1", "wards.csv cannot support a model"),
        ("", "wards.csv is empty"),
    ],
)
def test_bad_proportions_are_explained(lines, message, cli):
    Path("rows.csv").write_text("person,ward,x\n1,a,1\n2,a,2\n3,b,3\n4,b,4\n")
    Path("wards.csv").write_text(lines)
    status, _, err = cli(*FAST)
    assert (status, Path("m").exists()) == (2, False)
    assert message in err


def test_counts_out_of_range_are_taken_only_as_noisy(people, cli):
    _, wards, _ = people
    wards.assign(count=wards["count"] * 1.5 - 5.2).to_csv("wards.csv", index=False)
    assert "--noisy" in cli(*FAST)[2]
    assert "beats a constant guess" in cli(*FAST, "--noisy")[1]


def test_auto_is_told_of_noise_that_left_the_counts_whole(people):
    fits = [
        llpbench.fit_files("rows.csv", "ward", "wards.csv", noisy=noisy)[0]
        for noisy in (False, True)
    ]
    assert [model.estimator.noise_.scale > 0 for model in fits] == [False, True]


def test_noise_does_not_excuse_a_column_that_is_no_class(people, cli):
    _, wards, _ = people
    wards[["ward"]].assign(yes=wards["count"], no=20 - wards["count"], all=25).to_csv(
        "wards.csv", index=False
    )
    assert "--classes yes,no" in cli(*FAST, "--noisy")[2]


def test_a_sample_of_each_bag_cannot_be_conditioned_on(people, cli):
    rows, wards, _ = people
    cli(*FAST)
    rows.groupby("ward").head(1).to_csv("rows.csv", index=False)
    wards[["ward"]].assign(proportion=wards["count"] / 20).to_csv("wards.csv", index=False)
    assert "needs every row" in cli("predict", "m", "rows.csv", "--proportions", "wards.csv")[2]


def test_an_output_keeps_its_link_and_its_privacy(people, cli):
    cli(*FAST)
    Path("real.csv").touch(0o600)
    Path("link.csv").symlink_to("real.csv")
    cli("predict", "m", "rows.csv", "--out", "link.csv")
    assert Path("real.csv").stat().st_mode & 0o777 == 0o600
    assert Path("real.csv").read_text().startswith("person,")


def test_unrelated_proportions_are_called_out_at_fit_and_at_predict(people, cli):
    _, wards, _ = people
    wards.assign(count=np.random.default_rng(0).permutation(wards["count"])).to_csv(
        "wards.csv", index=False
    )
    assert "The data cannot" in cli(*FAST)[1]
    assert "The data cannot" in cli("predict", "m", "rows.csv")[2]


def test_row_ids_and_endless_levels_stay_out_of_the_model(people):
    rows, wards, _ = people
    rows = pd.concat([rows] * 5, ignore_index=True)
    rows.assign(
        person=rows.index,
        email=[f"p{j}@x" for j in rows.index],
        home=[f"h{j // 2}" for j in rows.index],
    ).to_csv("rows.csv", index=False)
    wards.assign(count=5 * wards["count"], size=100).to_csv("wards.csv", index=False)
    model, _ = llpbench.fit_files("rows.csv", "ward", "wards.csv", method="BagRidge")
    assert [column.name for column in model.schema.used] == ["age", "job", "noise"]


def test_predict_matches_columns_by_name_and_streams(people, cli, monkeypatch):
    rows, _, _ = people
    cli(*FAST)
    expected = read(cli("predict", "m", "rows.csv")[1])
    new = rows.drop(columns="ward").iloc[:, ::-1].rename(columns={"age": "AGE "}).assign(extra=1)
    new.loc[0, ["job", "AGE ", "person"]] = "pilot", np.nan, "=2+2"
    new.to_csv("new.csv", index=False)
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 4096)
    status, _, err = cli("predict", "m", "new.csv", "--out", "out.csv")
    predicted = read(Path("out.csv").read_text())
    assert (status, predicted.person[0]) == (0, "'=2+2")
    assert "In 1 of 800 rows, 'job'" in err
    assert 0.2 < predicted.probability[0] < 0.8
    assert_frame_equal(predicted[1:], expected[1:])

    # An error in a late batch leaves the earlier output as it was.
    before = Path("out.csv").read_text()
    Path("new.csv").write_text(Path("new.csv").read_text() + "0.5,cook,old,9,1\n")
    status, _, err = cli("predict", "m", "new.csv", "--out", "out.csv")
    assert (status, Path("out.csv").read_text()) == (2, before)
    assert "row 802, column 'AGE': 'old' is not a number" in err
    Path("new.csv").write_text(Path("rows.csv").read_text() + "Total,,36000,,400\n")
    assert "row 802 begins 'Total'" in cli("predict", "m", "new.csv")[2]
    rows.drop(columns="age").to_csv("new.csv", index=False)
    assert "new.csv has no column 'age'" in cli("predict", "m", "new.csv")[2]


def test_conditioning_and_subgroup_rates_with_named_classes(people, cli):
    rows, wards, labels = people
    counts = wards[["ward"]].assign(yes=wards["count"], no=20 - wards["count"], never=0)
    counts.to_csv("wards.csv", index=False)
    cli(*FAST)
    given = "predict", "m", "rows.csv", "--proportions", "wards.csv"
    posterior = read(cli(*given)[1])
    assert list(posterior)[2:] == ["probability_never", "probability_no", "probability_yes"]
    assert_allclose(posterior.probability_yes.groupby(rows.ward).sum(), wards["count"], atol=1e-4)
    assert ((posterior.prediction == "yes") == labels).mean() > 0.82
    rates = read(cli(*given, "--by", "JOB")[1])
    assert list(rates.job) == ["'=cmd", "NA", "cook"]
    assert_allclose(rates.rate_yes, posterior.probability_yes.groupby(rows.job).mean(), atol=6e-4)
    wards.to_csv("wards.csv", index=False)
    assert "have the classes '0', '1'" in cli(*given)[2]


def test_no_output_replaces_an_input(people, cli):
    before = Path("rows.csv").read_text()
    Path("link.csv").symlink_to("rows.csv")
    assert cli(*FIT, "--out", "./rows.csv")[0] == 2
    cli(*FAST)
    assert [cli("predict", "m", "rows.csv", "--out", out)[0] for out in ("link.csv", "m")] == [2, 2]
    assert Path("rows.csv").read_text() == before


def test_dataframes_give_what_the_files_give(people, cli):
    rows, wards, _ = people
    report = cli(*FAST)[1]
    totals, rows = wards.set_index("ward"), rows.set_index("person")
    model, trust = llpbench.fit_table(rows, "ward", totals, id="person", method="BagRidge")
    assert f"{trust}\n" == report
    given = "predict", "m", "rows.csv", "--proportions", "wards.csv"
    predicted = llpbench.predict_table(model, rows, proportions=totals)
    assert_frame_equal(predicted.reset_index(drop=True), read(cli(*given)[1]))
    assert predicted.index.equals(rows.index)
    ids = [2**60, 2**60 + 1, None]
    for form in pl.DataFrame, pa.table:
        table = form(rows[:3].to_dict("list") | {"id": ids})
        assert list(llpbench.predict_table(model, table, id="id").id[:2]) == ids[:2]
    rates = llpbench.predict_table(model, rows, proportions=totals, by="job")
    assert_allclose(rates.rate, read(cli(*given, "--by", "job")[1]).rate, atol=6e-4)


def test_a_share_merged_into_the_rows_changes_nothing_unless_it_is_asked_for(people, cli):
    rows, wards, _ = people
    expected = cli(*FAST)[1]
    rows.merge(wards[["ward", "count"]]).to_csv("rows.csv", index=False)
    _, report, messages = cli(*FAST)
    assert (report, "Left out 'count'" in messages) == (expected, True)
    assert "count: higher values" in cli(*FAST, "--numeric", "count")[1]


def test_other_units_stop_predict_before_any_row_is_written(people, cli, monkeypatch):
    rows, _, _ = people
    cli(*FAST)
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 4096)
    rows.assign(age=12 * rows.age).to_csv("new.csv", index=False)
    status, out, err = cli("predict", "m", "new.csv")
    assert (status, out, "'age'" in err) == (2, "", True)
    assert len(read(cli("predict", "m", "new.csv", "--extrapolate")[1])) == 800
    rows.assign(job=rows.job.mask(rows.index < 300, "pilot")).to_csv("new.csv", index=False)
    assert list(read(cli("predict", "m", "new.csv")[1]).person) == list(rows.person)


def test_groups_merge_spellings_and_harmless_ids_stay_as_they_are(people, cli):
    rows, _, _ = people
    cli(*FAST)
    new = rows.assign(
        job=rows.job.replace("cook", "COOK"), city=["Lyon", "lyon.", "Lyon", "Pau"] * 200
    )
    new.loc[:1, "person"] = "+44 7700 900123", "@ann"
    new.to_csv("new.csv", index=False)
    rates = read(cli("predict", "m", "new.csv", "--by", "city", "--by", "CITY")[1])
    assert rates[["city", "rows"]].to_numpy().tolist() == [["Lyon", 600], ["Pau", 200]]
    assert "\ncook," in cli("predict", "m", "new.csv", "--by", "job")[1]
    assert list(read(cli("predict", "m", "new.csv")[1]).person) == list(new.person)


def test_a_libsvm_file_may_lack_the_last_feature(cli):
    Path("rows").write_text("".join(f"{j % 4} 1:{j % 4 + j / 40} 2:{j % 3}\n" for j in range(40)))
    Path("p.csv").write_text("class,count\n0,1\n1,3\n2,6\n3,9\n")
    cli("fit", "rows", "--bag", "class", "--proportions", "p.csv", "--method", "MM", "--out", "m")
    Path("short").write_text("0 1:3\n")
    Path("full").write_text("0 1:3 2:0\n")
    assert cli("predict", "m", "short")[:2] == (0, cli("predict", "m", "full")[1])


def test_an_output_replaces_only_its_own_kind(people, cli):
    cli(*FAST)
    report = "report", published.REFERENCE / "toy", "--format"
    commands = [
        FAST[:-2],
        ("predict", "m", "rows.csv"),
        ("predict", "m", "rows.csv", "--by", "job"),
    ]
    commands += [(*report, kind) for kind in FORMATS] + [(*report, "latex", "--standalone")]
    mine = "id,prediction,probability_a,probability_b,my notes\n"
    for command in commands:
        Path("out").write_text(mine)
        assert (cli(*command, "--out", "out")[0], Path("out").read_text()) == (2, mine)
        assert cli(*command, "--out", "out", "--force")[0] == cli(*command, "--out", "out")[0] == 0


def test_an_interrupted_test_leaves_the_fit_with_a_warning(people, cli, monkeypatch):
    monkeypatch.setattr("llpbench.analysis.fit.assess", Mock(side_effect=KeyboardInterrupt))
    assert cli(*FAST)[0] == 130
    status, out, err = cli("predict", "m", "rows.csv")
    assert (status, len(read(out)), "interrupted" in err) == (0, 800, True)


@pytest.mark.filterwarnings("default::llpbench.PrivacyWarning")
def test_the_default_model_holds_no_row_and_no_rare_level(people, cli):
    rows, _, _ = people
    surnames = [f"Rare{j // 9}" for j in range(790)] + ["Smith"] * 10
    rows.assign(surname=surnames).to_csv("rows.csv", index=False)
    assert "training rows" not in cli(*FIT, "--out", "m")[2]
    with zipfile.ZipFile("m") as file:
        content = json.dumps(json.loads(file.read("model.json")))
    assert ("Smith" in content, "Rare" in content) == (True, False)
    model = llpbench.load("m")
    basis, typed = model.estimator.basis_, model.schema.read(rows.assign(surname=surnames), print)
    encoded = basis.components.columns.rows(basis.binner.transform(typed))
    assert cdist(basis.components.landmarks, encoded).min() > 0.01
    assert "m holds training rows" in cli(*FIT, "--method", "InvCal-rbf", "--out", "m")[2]
