"""`fit` and `predict` on totals as they are published, against the truth behind them."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.metrics import roc_auc_score

import llpbench
from llpbench.methods.names import METHODS


def people(m=6000, areas=60, base=-0.5, seed=0):
    """Areas differ in their share of old people, who are more often positive."""
    random = np.random.default_rng(seed)
    area = random.integers(areas, size=m)
    rows = pd.DataFrame(
        {
            "area": area,
            "age": np.where(
                random.random(m) < np.linspace(0.05, 0.95, areas)[area], "old", "young"
            ),
            "town": random.choice(list("abcd"), m),
            "x": random.normal(size=m),
        }
    )
    p = expit(base + 1.5 * (rows.age == "old") + (rows.town == "a") - (rows.town == "b"))
    return rows, pd.Series(random.random(m) < p)


def counts(rows, y, *key):
    return y.groupby([rows[name] for name in key]).sum().rename("count").reset_index()


def rates(model, rows, **options):
    return llpbench.predict_table(model, rows, by="age", **options).rate


def test_several_tables_from_files(cli):
    rows, y = people()
    rows.to_csv("rows.csv", index=False)
    counts(rows, y, "area").to_csv("areas.csv", index=False)
    counts(rows, y, "town", "age").to_csv("towns.csv", index=False)
    first = "fit", "rows.csv", "--out", "m", "--bag", "area", "--proportions", "areas.csv"
    assert "2 --bag and 1 --proportions" in cli(*first, "--bag", "town,age")[2]
    both = *first, "--bag", "TOWN, age", "--proportions", "towns.csv"
    assert "InvCal cannot use several tables" in cli(*both, "--method", "InvCal")[2]
    assert "held-out bags of area" in cli(*both)[1]
    by_town = pd.read_csv(io.StringIO(cli("predict", "m", "rows.csv", "--by", "town")[1]))
    assert_allclose(by_town.rate, y.groupby(rows.town).mean(), atol=0.01)

    given = "--proportions", "towns.csv", "--proportions", "areas.csv"
    q = pd.read_csv(io.StringIO(cli("predict", "m", "rows.csv", *given)[1])).probability
    for key in ["area"], ["town", "age"]:
        assert_allclose(counts(rows, q, *key)["count"], counts(rows, y, *key)["count"], atol=0.2)
    counts(rows, y & (rows.x > 0), "town", "age").to_csv("towns.csv", index=False)
    assert "must count the same rows and outcome" in cli(*both)[2]


@pytest.mark.parametrize("method", ["auto", "CountLinear", "MM"])
def test_many_tables_give_what_the_labels_would(method):
    random = np.random.default_rng(0)
    rows = pd.DataFrame(random.choice(list("abc"), (4000, 11))).add_prefix("c")
    p = expit((rows == "a") @ np.linspace(-1.5, 1.5, 11))
    y = pd.Series(random.random(4000) < p)
    tables = [counts(rows, y, name) for name in rows]
    model, trust = llpbench.fit_table(rows, [*rows], tables, method=method)
    assert roc_auc_score(y, model.predict_proba(rows)[:, 1]) > roc_auc_score(y, p) - 0.01
    assert not trust.warning


def test_tables_of_noise_get_no_reassurance():
    rows, y = people()
    y = y.sample(frac=1, random_state=0, ignore_index=True)
    tables = [counts(rows, y, "area"), counts(rows, y, "town")]
    assert "The data cannot" in llpbench.fit_table(rows, ["area", "town"], tables)[1].warning


def test_a_weight_gives_the_model_of_the_rows_written_out():
    rows, y = people()
    totals, rows = counts(rows, y, "area"), rows.drop(columns="x")
    grouped = rows.value_counts().rename("n").reset_index()
    with pytest.raises(llpbench.InputError, match="--weight n"):
        llpbench.fit_table(grouped, "area", totals.assign(count=totals["count"] % 5))
    weighted, written = (
        llpbench.fit_table(grouped, "area", totals, weight="n"),
        llpbench.fit_table(rows, "area", totals),
    )
    assert_allclose(weighted[0].predict_proba(rows), written[0].predict_proba(rows), atol=1e-6)
    assert str(weighted[1]) == str(written[1])
    given = {"proportions": totals}
    assert_allclose(
        rates(weighted[0], grouped, **given), rates(written[0], rows, **given), atol=1e-5
    )


@pytest.mark.parametrize("method", ["auto", "CountLinear"])
def test_a_sample_gives_the_populations_rates(method):
    rows, y = people(100_000, base=-4.5)
    totals = counts(rows, y, "area").assign(population=rows.groupby("area").size())
    model, trust = llpbench.fit_table(rows[:6000], "area", totals, size="population", method=method)
    assert_allclose(rates(model, rows), y.groupby(rows.age).mean(), atol=0.005)
    assert_allclose(rates(model, rows[:6000], proportions=totals), rates(model, rows), atol=0.003)
    assert not trust.warning
    assert f"  {100 * trust.error:.2f}  this model" in str(trust)


def test_survey_weights_undo_unequal_sampling():
    rows, y = people(60_000)
    weight = np.where(rows.age == "old", 5, 25)
    sample = rows.assign(w=weight)[np.random.default_rng(0).random(len(rows)) < 1 / weight]
    shares = y.groupby(rows.area).mean().rename("proportion").reset_index()
    model, _ = llpbench.fit_table(sample, "area", shares, survey_weight="w")
    found = llpbench.predict_table(model, sample, by="age")
    assert_allclose(found.rate, y.groupby(rows.age).mean(), atol=0.025)
    assert_allclose(found.rows, rows.groupby("age").size(), rtol=0.06)


@pytest.mark.parametrize("method", ["auto", "CountLinear", "CountBoost"])
@pytest.mark.parametrize("form", ["suppressed", "noise"])
def test_hidden_and_noisy_small_counts_leave_the_rate_unbiased(form, method):
    rows, y = people(20_000, areas=200, base=-4.3)
    totals = counts(rows, y, "area")
    if form == "noise":
        added = np.random.default_rng(0).laplace(0, 3, 100)
        totals["count"] = totals["count"] + np.ravel([added, -added], "F")
        options = {"noise": "laplace:3"}
    else:
        totals["count"] = totals["count"].astype(str).mask(totals["count"] < 5, "*")
        options = {"suppressed": "0-4"}
    model, _ = llpbench.fit_table(rows, "area", totals, method=method, **options)
    assert model.predict_proba(rows)[:, 1].mean() == pytest.approx(y.mean(), rel=0.08)


def test_labelled_rows_fit_and_test_the_model():
    rows, _ = people(3000, areas=4)
    y = pd.Series(np.random.default_rng(1).random(3000) < expit(2 * rows.x))
    totals, known = counts(rows, y, "area"), y.map({True: "Yes", False: "no"})[:200]
    model, trust = llpbench.fit_table(rows.assign(y=known), "area", totals, labels="y")
    auc = roc_auc_score(y, model.predict_proba(rows)[:, 1])
    assert auc > roc_auc_score(y, rows.x) - 0.02
    assert trust.individuals.auc == pytest.approx(auc, abs=0.06)
    assert (trust.individuals.rows, trust.warning) == (200, "")
    q = llpbench.predict_table(model, rows.assign(y=known), proportions=totals).probability
    assert list(q[:200]) == list(y[:200])
    assert_allclose(q.groupby(rows.area).sum(), totals["count"], atol=1e-3)
    for wrong, message in [
        (known.replace("no", "maybe"), "none of the classes"),
        ("yes", "counts only"),
    ]:
        with pytest.raises(llpbench.InputError, match=message):
            llpbench.fit_table(rows.assign(y=wrong), "area", totals, labels="y")


def test_rates_among_those_who_voted():
    rows, y = people(20_000)
    rows = rows.drop(columns="x")
    voted = np.random.default_rng(1).random(len(y)) < np.where(rows.age == "old", 0.8, 0.4)
    totals = pd.crosstab(rows.area[voted], y[voted].map({True: "Ames", False: "Bell"}))
    model, _ = llpbench.fit_table(rows, "area", totals, classes="Ames,Bell")
    found = llpbench.predict_table(model, rows, by="age", among="ames,bell")
    assert list(found.filter(like="rate")) == ["rate_Ames", "rate_Bell"]
    assert_allclose(found.rate_Ames, y[voted].groupby(rows.age[voted]).mean(), atol=0.03)
    assert_allclose(found.rows, rows[voted].groupby("age").size(), rtol=0.05)


@pytest.mark.parametrize("key", ["campaign", "pair"])
def test_ids_with_many_levels_are_used_with_shrinkage(key):
    random, m = np.random.default_rng(0), 24_000
    rows = pd.DataFrame({"campaign": random.integers(600, size=m), "x": random.normal(size=m)})
    p = expit(random.normal(-1, 1, 600)[rows.campaign])
    rows = rows.assign(pair=np.arange(m) // 2)[[*{"campaign", "x", key}]]
    y, new = (pd.Series(random.random(m) < p) for _ in range(2))
    totals = counts(rows, y, key)
    model, trust = llpbench.fit_table(rows, key, totals, keep="campaign")
    llpbench.save(model, "m")
    q, looked_up = (
        llpbench.load("m").predict_proba(rows)[:, 1],
        y.groupby(rows.campaign).transform("mean"),
    )
    assert roc_auc_score(new, q) > roc_auc_score(new, looked_up) - (
        0.003 if key == "campaign" else 0.025
    )
    assert key == "pair" or np.mean((q - p) ** 2) < np.mean((looked_up - p) ** 2)
    assert "cannot" not in trust.warning


def wards_that_differ(seed, slope):
    """Each has an effect of its own, which no column shows."""
    random, ward = np.random.default_rng(seed), np.arange(10_000) // 100
    old = random.random(10_000) < random.uniform(0.3, 0.7, 100)[ward]
    y = pd.Series(random.random(10_000) < expit(slope * old - 1 + random.normal(0, 0.7, 100)[ward]))
    return pd.DataFrame({"ward": ward, "age": np.where(old, "old", "young")}), y


@pytest.mark.parametrize("seed", range(3))
def test_a_kept_key_neither_reverses_a_feature_nor_moves_the_total(seed):
    rows, y = wards_that_differ(seed, 2)
    model, _ = llpbench.fit_table(rows, "ward", counts(rows, y, "ward"), keep="ward")
    old, young = rates(model, rows)
    assert old > young
    assert model.predict_proba(rows)[:, 1].mean() == pytest.approx(y.mean(), abs=0.01)


def test_a_telling_key_does_not_vouch_for_other_columns(monkeypatch):
    monkeypatch.setitem(METHODS, "CountLinear", replace(METHODS["CountLinear"], grid={}))
    options, false_gaps = {"keep": "ward", "method": "CountLinear"}, []
    for seed in range(3):
        rows, y = wards_that_differ(seed, 0)
        model, trust = llpbench.fit_table(rows, "ward", counts(rows, y, "ward"), **options)
        false_gaps += [trust.warning] * bool(np.ptp(rates(model, rows)) > 0.04)
    assert false_gaps
    assert all("makes of 'age'" in warning for warning in false_gaps)
    keys_alone = llpbench.fit_table(rows, "ward", counts(rows, y, "ward"), drop="age", **options)
    assert not keys_alone[1].warning


def test_tables_may_differ_in_their_layout_and_a_little_in_their_total():
    rows, y = people()
    areas = counts(rows, y, "area").rename(columns={"count": "sales"}).assign(year=1)
    towns = counts(rows, y & (rows.x < 2.2), "town").rename(columns={"count": "orders"})
    options = {"count": "sales,orders", "where": "year=1", "method": "CountLinear"}
    model, _ = llpbench.fit_table(rows, ["area", "town"], [areas, towns], **options)
    q = llpbench.predict_table(model, rows, proportions=[towns, areas]).probability
    assert_allclose(q.groupby(rows.town).mean(), y.groupby(rows.town).mean(), atol=0.012)


def test_input_that_could_only_mislead_is_refused():
    rows, y = people()
    totals = counts(rows, y, "area")
    for table, own, options, message in [
        (rows, totals.assign(count="<5000"), {}, "say nothing"),
        (rows.assign(w=1.0), totals, {"survey_weight": "w"}, "--size"),
        (rows.assign(case=y.map({True: 1})), totals, {"labels": "case"}, "played no part"),
    ]:
        with pytest.raises(llpbench.InputError, match=message):
            llpbench.fit_table(table, "area", own, **options)
