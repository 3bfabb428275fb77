"""`rates` and `predict --by`: against brute force, and against truths that are known."""

import io
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy.special import expit, softmax

import llpbench
from llpbench.aggregates import Totals
from llpbench.analysis.rates import draws, groups, posterior
from llpbench.likelihood.joint import covariances

NAMES = {"groups": "a,b,c", "outcomes": "x,y,z"}
COMMAND = "rates", "units.csv", "--groups", "a,b,c", "--outcomes", "x,y,z"


def election(units=80, seed=0, context=0.0):
    """A table of units, and their (units, groups, outcomes) inner tables."""
    random = np.random.default_rng(seed)
    shares, logits = random.dirichlet([2, 1.5, 1], units), random.normal(size=(3, 3))
    people = random.multinomial(random.integers(300, 900, units), shares)
    logits = logits + context * (shares @ logits)[:, None] + random.normal(0, 0.2, (units, 3, 3))
    inner = random.multinomial(people, softmax(logits, axis=2))
    table = pd.DataFrame(np.c_[people, inner.sum(axis=1)], columns=[*"abcxyz"])
    return table.assign(name=[f"U{j}" for j in range(units)]), inner


def true_rates(inner):
    return (inner.sum(axis=0) / inner.sum(axis=(0, 2))[:, None]).ravel()


@pytest.mark.parametrize("context", [0, 0.5])
def test_intervals_hold_the_truth_and_are_narrower_than_the_bounds(context):
    found = []
    for seed in range(12):
        table, inner = election(seed=seed, context=context)
        found.append(llpbench.rates(table, **NAMES).summary.assign(true=true_rates(inner)))
    found = pd.concat(found)
    assert found.true.between(found.lower, found.upper).mean() >= 0.9
    assert found.true.between(found.bound_lower, found.bound_upper).all()
    assert (found.rate - found.true).abs().mean() < 0.035
    assert (found.upper - found.lower).sum() < 0.5 * (found.bound_upper - found.bound_lower).sum()


@given(st.lists(st.lists(st.integers(0, 2), min_size=4, max_size=4), min_size=1, max_size=4))
def test_draws_meet_every_margin_and_bounds_are_those_of_brute_force(cells):
    inner = np.reshape([[1, 1, 1, 1], *cells], (-1, 2, 2))
    table = pd.DataFrame(np.c_[inner.sum(axis=2), inner.sum(axis=1)], columns=[*"abxy"])
    table = (
        table[table.any(axis=1)]
        .drop_duplicates()
        .assign(a=lambda t: t.a + [7] * len(t), x=lambda t: t.x + 7)
    )
    found = llpbench.rates(table, "a,b", "x,y")
    kept = table.loc[found.margins.groups.index]
    for axis, names in [(2, ["a", "b"]), (1, ["x", "y"])]:
        assert_allclose(
            found.individuals.sum(axis=axis) - kept[names].sum().to_numpy(), 0, atol=1e-8
        )
    people = found.units.assign(n=found.units.rate * found.units["size"])
    assert_allclose(
        people.groupby(["unit", "outcome"]).n.sum().unstack(), kept[["x", "y"]], atol=1e-8
    )
    assert_allclose(
        people.groupby(["group", "outcome"]).n.sum(),
        found.summary.rate * found.summary["size"],
        atol=1e-8,
    )
    for unit, line in kept.iterrows():
        possible = [i for i, j in product(range(line.a + 1), range(line.b + 1)) if i + j == line.x]
        own = found.units[found.units.unit == unit].iloc[0]
        assert_allclose(
            [own.bound_lower, own.bound_upper],
            np.divide([min(possible), max(possible)], line.a),
            atol=1e-9,
        )


def test_the_joint_covariance_matches_simulation():
    random, weights = np.random.default_rng(0), np.array([300, 100])
    logits = random.normal(size=(2, 3))
    shifts = random.normal(0, 0.1, (40_000, 1, 3)) + random.normal(0, 0.15, (40_000, 2, 3))
    counts = random.multinomial(weights, softmax(logits + shifts, axis=2)).sum(axis=1)
    totals = Totals(np.zeros(2, int), np.full((1, 3), 1 / 3), np.arange(3), weights=1.0 * weights)
    terms = covariances(softmax(logits, axis=1), totals)[1][:, 0]
    assert_allclose(np.tensordot([1, 0.01, 0.0225], terms, 1), np.cov(counts.T), rtol=0.05)


def test_batches_do_not_change_the_fit(monkeypatch):
    table, _ = election()
    expected = llpbench.rates(table, **NAMES).summary.rate
    for module in posterior, draws:
        monkeypatch.setattr(module, "ENTRIES_AT_ONCE", 500)
    assert_allclose(llpbench.rates(table, **NAMES).summary.rate, expected, atol=0.002)


def test_a_group_that_the_units_say_nothing_of_is_called_out():
    table, _ = election()
    table = table.assign(a=table.a + table.c - 3, c=3)
    found = llpbench.rates(table, **NAMES)
    assert found.barely_known == ["c"]
    assert "say little about 'c'" in str(found)


def test_a_covariate_takes_up_what_would_pass_for_a_difference():
    random = np.random.default_rng(0)
    urban = random.integers(2, size=200)
    a = random.binomial(1000, 0.15 + 0.4 * urban + 0.3 * random.random(200))
    x = random.binomial(1000, 0.3 + 0.3 * urban)
    table = pd.DataFrame(
        {"a": a, "b": 1000 - a, "x": x, "y": 1000 - x, "kind": np.array(["r", "u"])[urban]}
    )
    truth = np.average(x, weights=a) / 1000 - np.average(x, weights=1000 - a) / 1000
    gaps = [
        llpbench.rates(table, "a,b", "x,y", covariates=c).gap("A", "b").iloc[0]
        for c in ([], ["kind"])
    ]
    assert gaps[0].gap > truth + 0.2
    assert gaps[1].gap == pytest.approx(truth, abs=0.03)
    assert gaps[1].bound_lower <= gaps[1].lower < truth < gaps[1].upper <= gaps[1].bound_upper


@pytest.mark.parametrize(
    "form", ["shares", "percent", "total", "unnamed total", "subtotal", "empty", "repeat"]
)
def test_other_forms_give_the_same_rates(form):
    table, options = election()[0], NAMES | {"id": "name"}
    expected, counts = llpbench.rates(table, **options).summary, table.iloc[:, :6]
    if form in ("shares", "percent"):
        sizes = counts.sum(axis=1) / 2
        table = (counts.div(sizes, axis=0) * (1 if form == "shares" else 100)).assign(n=sizes)
        options = NAMES | {"size": "N"}
    else:
        extra = {
            "total": (2 * counts.sum()).to_frame().T.assign(name="County total"),
            "unnamed total": counts.sum().to_frame().T,
            "subtotal": counts[-9:].sum().to_frame().T.assign(name="Eastside"),
            "empty": 0 * counts[:2],
            "repeat": table[:3],
        }
        table = pd.concat([table, extra[form]])
    assert_frame_equal(llpbench.rates(table, **options).summary, expected, atol=1e-3)


@pytest.mark.parametrize("heading", ["cases", "cases, %", "cases per 100k"])
def test_units_without_a_case_count(heading):
    random = np.random.default_rng(0)
    a = random.binomial(500, random.beta(1, 1, 1000))
    cases = random.binomial(a, 0.0005) + random.binomial(500 - a, 0.002)
    factor = {"cases": 1, "cases, %": 0.2, "cases per 100k": 200}[heading]
    table = pd.DataFrame(
        {"a": a, heading: cases * factor, "n": 500, "scope": ["All", "Some"] * 500}
    )
    found = llpbench.rates(table, "a", [heading], size="n").summary[::2]
    assert found.rate @ found["size"] == pytest.approx(cases.sum())
    assert ((found.lower <= [0.0005, 0.002]) & (found.upper >= [0.0005, 0.002])).all()


@pytest.mark.parametrize("size", [2, 3, 5])
def test_households_are_not_too_small(size):
    held = []
    for seed in range(8):
        random = np.random.default_rng(seed)
        a = random.binomial(size, random.random(300))
        own, other = random.binomial(a, 0.3), random.binomial(size - a, 0.8)
        table = pd.DataFrame({"a": a, "b": size - a, "x": own + other, "y": size - own - other})
        found = llpbench.rates(table, "a,b", "x,y").summary.iloc[0]
        held.append(found.lower <= own.sum() / a.sum() <= found.upper)
    assert sum(held) >= 7


def test_a_group_with_nobody_among_the_outcomes_has_no_rates():
    counts = {"a": [50, 60, 0, 0], "b": [0, 0, 70, 80], "x": [0, 0, 30, 20], "y": [0, 0, 10, 40]}
    found = llpbench.rates(
        pd.DataFrame(counts).assign(z=[50, 60, 30, 20]), "a,b", "x,y,z", among="x,y"
    )
    assert_allclose(found.summary.rate, [np.nan, np.nan, 0.5, 0.5])
    assert found.gap("a", "b").upper.isna().all()
    assert "nan" not in str(found)


def test_turnout_leaves_a_remainder_and_rates_among_voters():
    table, inner = election()
    everyone, voters = (llpbench.rates(table, "a,b,c", "x,y", among=among) for among in ((), "x,y"))
    assert everyone.outcomes == ["x", "y", "remainder"]
    assert_allclose(everyone.summary.rate, llpbench.rates(table, **NAMES).summary.rate)
    truth, found = true_rates(inner[:, :, :2]), voters.summary
    assert (found.bound_lower <= found.lower).all()
    assert (
        (found.lower <= truth) & (truth <= found.upper) & (found.upper <= found.bound_upper)
    ).all()
    assert_allclose(voters.draws.sum(axis=2), 1)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda t: t.assign(x=t.x.mask(t.index == 3)), {}, "row 3, column 'x'"),
        (lambda t: t.assign(x=-t.x), {}, "is no count"),
        (lambda t: t.assign(x=t.x + 999), {}, "one contest"),
        (lambda t: t.iloc[:, :6] / 1000, {}, "--size"),
        (lambda t: t.assign(name="U"), {"id": "name"}, "twice"),
        (lambda t: t, {"outcomes": "x,a"}, "only once"),
        (lambda t: t, {"groups": "a"}, "--size"),
        (lambda t: t.assign(n=t.a + t.b + t.c), {"groups": "a,b,c,n"}, "sum of the others"),
        (lambda t: t.assign(x=t.x / 9.1, n=999), {"outcomes": "x", "size": "n"}, "it is open"),
        (lambda t: t, {"level": 95}, "such as 0.95"),
        (lambda t: t, {"among": "x"}, "two or more"),
        (lambda t: 0 * t.iloc[:, :6], {}, "no unit"),
    ],
)
def test_bad_input_is_explained(change, options, message):
    with pytest.raises(llpbench.InputError, match=message):
        llpbench.rates(change(election()[0]), **NAMES | options)


@pytest.mark.parametrize("kind", ["png", "pdf", "svg"])
def test_the_command_writes_its_files_and_replaces_only_those(kind, cli):
    table, _ = election(20)
    table.assign(name=["=U", *table.name[1:]]).to_csv("units.csv", index=False, sep=";")
    expected = llpbench.rates(table, **NAMES).summary
    assert_frame_equal(pd.read_csv(io.StringIO(cli(*COMMAND)[1])), expected, atol=1e-3)
    outputs = "--id", "name", "--out", "o.csv", "--units", "u.csv", "--figure", f"f.{kind}"
    for _ in range(2):
        status, out, _ = cli(*COMMAND, *outputs, "--gap", "a,b")
        assert (status, "a minus b" in out, "95% interval" in out) == (0, True, True)
    assert Path("u.csv").read_text().splitlines()[1].startswith("'=U,a,x,")
    Path(f"f.{kind}").write_text("mine")
    assert (cli(*COMMAND, *outputs)[0], Path(f"f.{kind}").read_text()) == (2, "mine")


@pytest.fixture(scope="module")
def confounded():
    """Where the minority is large, everyone's rate is low."""
    random, area = np.random.default_rng(0), np.arange(12_000) // 120
    share = random.uniform(0.02, 0.3, 100)[area]
    rows = pd.DataFrame(
        {"area": area, "kind": np.where(random.random(12_000) < share, "few", "most")}
    )
    y = pd.Series(random.random(12_000) < expit(-0.5 - 0.5 * (rows.kind == "few") - 1.2 * share))
    totals = y.groupby(area).sum().rename_axis("area").rename("count")
    return llpbench.fit_table(rows, "area", totals.to_frame())[0], rows, y, totals.to_frame()


@pytest.mark.parametrize("pooled", [False, True])
@pytest.mark.parametrize("given", ["counts", "bags", "nothing"])
def test_by_gives_intervals_that_hold_in_confounded_bags(given, pooled, confounded, monkeypatch):
    model, rows, y, totals = confounded
    if pooled:
        monkeypatch.setattr(groups, "MOST_CELLS", 50)
    own = rows[["kind"]] if given == "nothing" else rows
    found = llpbench.predict_table(
        model, own, by="kind", proportions=totals if given == "counts" else None
    )
    truth = y.groupby(rows.kind).mean().to_numpy()
    assert truth[0] - found.rate[0] > 0.03
    assert ((found.lower <= truth) & (truth <= found.upper)).all()
    people = pd.crosstab(rows.area, rows.kind)
    fewest = (people.most + totals["count"] - 120).clip(lower=0).sum() / people.most.sum()
    assert found.bound_lower[1] == pytest.approx(fewest if given == "counts" else 0, abs=1e-6)


def test_neither_a_surveys_scale_nor_one_group_alone_narrows_an_interval(confounded):
    model, rows, y, _ = confounded
    light, heavy = (
        llpbench.predict_table(model, rows[::400].assign(w=w), by="kind", survey_weight="w")
        for w in (0.1, 5000)
    )
    assert_allclose(light[["lower", "upper"]], heavy[["lower", "upper"]], atol=0.04)
    few = rows.kind == "few"
    found = llpbench.predict_table(model, rows[few], by="kind").iloc[0]
    assert found.lower < y[few].mean() < found.upper


@pytest.mark.parametrize("limit", ["MOST_WEIGHTS", "MOST_RATES"])
def test_groups_that_are_whole_bags_are_known_exactly(limit, confounded, monkeypatch):
    model, rows, _, totals = confounded
    monkeypatch.setattr(groups, limit, 10)
    found = llpbench.predict_table(model, rows, by="area", proportions=totals)
    for end in "rate", "lower", "upper", "bound_lower", "bound_upper":
        assert_allclose(found[end], totals["count"] / 120, atol=1e-5)
