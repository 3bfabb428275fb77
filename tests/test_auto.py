"""AutoLLP as a user meets it: raw tables, awkward columns, noisy counts."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.special import expit
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from llpbench import AutoLLP, InputError, NoSignalError


def people(rows, seed=0):
    """A raw table, true probabilities and labels."""
    random = np.random.default_rng(seed)
    income, age = random.normal(size=rows), random.uniform(18, 80, rows)
    job = random.choice(["clerk", "cook", "judge", None], rows)
    p = expit(1.5 * income - ((age - 50) / 15) ** 2 + 2 * (job == "judge"))
    table = pd.DataFrame({"income": np.exp(2 * income), "age": age, "job": job})
    table["height"] = np.where(random.random(rows) < 0.3, np.nan, random.normal(size=rows))
    return table, p, (random.random(rows) < p).astype(int)


def in_bags(y, size):
    return np.arange(len(y)) // size, y.reshape(-1, size).mean(axis=1)


@pytest.fixture(scope="module")
def model():
    table, _, y = people(4000)
    return AutoLLP().fit(table, *in_bags(y, 8))


def test_probabilities_are_near_the_true_ones(model):
    table, p, _ = people(2000, seed=1)
    found = model.predict_proba(table)[:, 1]
    assert np.abs(found - p).mean() < 0.08
    assert found.mean() == pytest.approx(p.mean(), abs=0.02)
    assert model.noise_.scale == 0


def test_a_row_is_scored_alone_and_by_column_name(model):
    table = people(50, seed=1)[0]
    moved = table[table.columns[::-1]].assign(extra=1).astype({"job": "category"}).iloc[[7]]
    assert model.decision_function(moved) == pytest.approx(model.decision_function(table)[7])


def test_unseen_values_are_scored(model):
    table = people(3)[0].assign(job="pilot", age=[np.nan, np.inf, 1e300], height=None)
    assert np.isfinite(model.predict_proba(table)).all()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda table: table.drop(columns="age"), "'age'"),
        (lambda table: table.assign(age="old"), "'age' held numbers"),
        (lambda table: pd.concat([table, table["age"]], axis=1), "two columns"),
        (lambda table: table.iloc[:0], "empty"),
        (lambda table: table["age"], "must be a table"),
    ],
)
def test_unusable_rows_are_refused(model, spoil, message):
    with pytest.raises(InputError, match=message):
        model.predict(spoil(people(5)[0]))


def test_a_table_without_information_is_refused():
    bags, shares = np.arange(40) // 20, [0.2, 0.6]
    with pytest.raises(NoSignalError, match="Every row is the same"):
        AutoLLP().fit(pd.DataFrame({"a": [1] * 40, "b": "x", "c": np.nan}), bags, shares)
    with pytest.raises(InputError, match="only names its rows"):
        AutoLLP().fit(pd.DataFrame({"id": range(40)}), bags, shares)


def test_row_ids_constants_and_units_change_nothing():
    table, _, y = people(600)
    rank = np.argsort(np.argsort(y, kind="stable"))  # ids that give the label away
    other = table.assign(id=rank, name=[f"n{i}" for i in rank], one=1.0, empty=np.nan)
    other["age"] = pd.Timestamp("2000", tz="UTC") + pd.to_timedelta(table["age"], "D")
    other["income"] *= 2.0**900
    scores = [AutoLLP().fit(X, *in_bags(y, 20)).decision_function(X) for X in (table, other)]
    assert scores[0] == pytest.approx(scores[1], abs=0.02)


def test_many_levels_keep_the_common_ones():
    random = np.random.default_rng(0)
    town = np.where(random.random(3000) < 0.5, random.integers(2, size=3000), np.arange(3000) // 4)
    table, y = pd.DataFrame({"town": np.char.add("t", town.astype(str))}), (town == 1).astype(int)
    assert (AutoLLP(boost=False).fit(table, *in_bags(y, 10)).predict(table) == y).all()


@pytest.mark.parametrize("classes", [2, 4])
def test_arrays_sparse_matrices_and_frames_agree(blobs, classes):
    X, bags, shares, y = blobs(classes)
    forms = X, sparse.csr_matrix(X), pd.DataFrame(X), X.astype(object), X.tolist()
    first, *others = (AutoLLP().fit(form, bags, shares).predict_proba(form) for form in forms)
    assert np.mean(first.argmax(axis=1) == y) > 0.95
    for other in others:
        np.testing.assert_allclose(other, first)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_wide_table_is_reduced(form):
    random = np.random.default_rng(0)
    y = random.integers(2, size=300)
    X = form(1.0 * (random.random((300, 700)) < 0.02 + 0.2 * np.outer(y, np.arange(700) < 100)))
    assert roc_auc_score(y, AutoLLP().fit(X, *in_bags(y, 10)).decision_function(X)) > 0.95


def test_an_absent_class_is_never_predicted(blobs):
    X, bags, shares, y = blobs(3, bags=45, size=6)
    table = pd.DataFrame(np.c_[shares, np.zeros(45)], columns=list("abcd"))
    model = AutoLLP().fit(X, bags, table)
    assert np.mean(model.predict(X) == table.columns[y]) > 0.95
    assert model.predict_proba(X)[:, 3].max() < 0.05


def test_trees_learn_what_no_additive_model_can():
    X = np.random.default_rng(0).normal(size=(3000, 10))
    y = (X[:, 0] > 0.5) ^ (X[:, 1] > 0.5)
    plain, boosted = (AutoLLP(boost=b).fit(X[:2000], *in_bags(y[:2000], 2)) for b in (False, True))
    assert plain.tree_share_ == 0 and boosted.tree_share_ > 0.7
    assert boosted.score(X[2000:], y[2000:]) > max(0.93, plain.score(X[2000:], y[2000:]))


def test_a_seed_fixes_the_model_on_any_number_of_threads(monkeypatch, capfd):
    monkeypatch.setattr("llpbench.methods.trees.boosting.THREADED_CELLS", 0)
    table, _, y = people(800)
    scores = []
    for threads in 1, 2:
        with threadpool_limits(threads):
            scores.append(AutoLLP().fit(table, *in_bags(y, 4)).decision_function(table))
    np.testing.assert_allclose(*scores, atol=1e-12)
    assert capfd.readouterr().out == ""


def test_laplace_noise_is_measured_and_survived():
    table, p, y = people(12_000)
    bags, shares = in_bags(y, 12)
    noisy = (shares + np.random.default_rng(0).laplace(0, 2, len(shares)) / 12).clip(0, 1)
    model = AutoLLP().fit(table, bags, noisy)
    found = model.predict_proba(table)[:, 1]
    assert model.noise_.scale == pytest.approx(2, rel=0.2)
    assert roc_auc_score(y, found) > roc_auc_score(y, p) - 0.03
    assert found.mean() == pytest.approx(y.mean(), abs=0.025)


CELLS = [
    st.floats(),
    st.integers(-3, 3),
    st.booleans(),
    st.none() | st.sampled_from("ab"),
    st.none() | st.booleans(),
]


@settings(max_examples=60)
@given(st.data(), st.integers(2, 12), st.sampled_from([2, 45]), st.booleans())
def test_any_small_table_gives_probabilities(data, rows, bags, nullable):
    kinds = data.draw(st.lists(st.sampled_from(CELLS), min_size=1, max_size=3))
    columns = [data.draw(st.lists(kind, min_size=rows, max_size=rows)) for kind in kinds]
    table = pd.DataFrame(dict(enumerate(columns))).iloc[np.arange(max(rows, bags)) % rows]
    if nullable:
        table = table.astype(dict.fromkeys(table.select_dtypes("number"), "Float64"))
    shares = np.linspace(0, data.draw(st.sampled_from([0.01, 1])), bags)
    try:
        model = AutoLLP().fit(table, np.arange(len(table)) % bags, shares)
    except NoSignalError:
        return
    assert model.predict_proba(table).sum(axis=1) == pytest.approx(1)


def test_empty_columns_of_a_wide_matrix_change_nothing(blobs):
    X, bags, p, _ = blobs(features=30)
    scores = []
    for width in 700, 50_000:
        wide = sparse.hstack([X, sparse.csr_array((len(X), width))], format="csr")
        scores.append(AutoLLP().fit(wide, bags, p).decision_function(wide))
    np.testing.assert_allclose(*scores, atol=1e-9)
    with pytest.raises(InputError, match="auto takes at most"):
        AutoLLP().fit(sparse.csr_array((len(X), 2**21 + 1)), bags, p)
