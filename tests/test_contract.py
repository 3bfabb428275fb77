"""What every method in the table of names must do."""

from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import llpbench
from llpbench import InputError, NoSignalError, ScaleWarning
from llpbench.methods.names import METHODS
from llpbench.methods.objects import grid_points

SMALLER = {"restarts": 3, "hidden": 100, "components": 40}
# These have no reason to find the classes: they ignore the bags, seek the worst labels, or start
# from an arbitrary model.
UNGUIDED = ("EMM", "AMMmax", "AMMmin_EMM", "AMMmin_1")


NEURAL = [name for name, method in METHODS.items() if ".neural." in method.estimator]
NAMES = [pytest.param(name, marks=[pytest.mark.neural] * (name in NEURAL)) for name in METHODS]


@pytest.fixture(params=NAMES)
def name(request):
    return request.param


@pytest.fixture
def model(name):
    model = METHODS[name].load()(**METHODS[name].params)
    smaller = {"hidden": (32,), "epochs": 12, "learning_rate": 0.02} if name in NEURAL else SMALLER
    return model.set_params(**{k: v for k, v in smaller.items() if k in model.get_params()})


def test_clone_and_seed_give_the_same_model(model, blobs):
    X, bags, p, _ = blobs()
    before = model.get_params()
    with pytest.raises(NotFittedError):
        model.predict(X)
    assert model.fit(X, bags, p) is model
    assert model.get_params() == before
    assert_array_equal(
        clone(model).fit(X, bags, p).decision_function(X), model.decision_function(X)
    )


@pytest.mark.parametrize("classes", [2, 3])
def test_outputs_agree_and_find_the_classes(model, name, classes, blobs):
    X, bags, p, y = blobs(classes, bags=16)
    if model.supervised:
        bags, p = np.arange(len(y)), np.eye(classes)[y]
    probabilities = model.fit(X, bags, p).predict_proba(X)
    assert model.decision_function(X).shape == (len(y), classes)[: 1 + (classes > 2)]
    assert probabilities.shape == (len(y), classes)
    assert_allclose(probabilities.sum(axis=1), 1)
    assert_allclose(probabilities[np.arange(len(y)), model.predict(X)], probabilities.max(axis=1))
    if not name.startswith(UNGUIDED):
        assert roc_auc_score(np.eye(classes)[y], probabilities) > 0.9


@pytest.mark.filterwarnings("error::llpbench.ConstantModelWarning")
@pytest.mark.parametrize(
    ("rows", "size", "classes", "pure"),
    [(2000, 2, 2, False), (1200, 2, 3, False), (1500, 3, 10, False), (2000, 100, 2, True)],
)
def test_small_bags_many_rows_and_many_classes(model, name, rows, size, classes, pure):
    random = np.random.default_rng(0)
    y = (
        np.sort(random.integers(classes, size=rows))
        if pure
        else random.integers(classes, size=rows)
    )
    X = random.normal(0, 0.3, (rows, classes + 2)) + 1.5 * np.eye(classes, classes + 2)[y] - 0.5
    bags = np.arange(rows) // (1 if model.supervised else size)
    model.fit(X, bags, pd.crosstab(bags, y, normalize="index"))
    assert np.isfinite(model.predict_proba(X)).all()
    assert name.startswith(UNGUIDED) or model.score(X, y) > 0.9


@pytest.mark.parametrize("as_rows", [np.asarray, sparse.csr_array])
def test_raw_units_give_the_model_of_scaled_ones(model, as_rows, blobs):
    X, bags, p, y = blobs(bags=16)
    if model.supervised:
        bags, p = np.arange(len(y)), y
    X = StandardScaler().fit_transform(X)
    raw = as_rows(X * [1e-3, 3e4, 14, 1e6] + [0, 4e4, 45, 1.7e9])
    expected = clone(model).fit(as_rows(X), bags, p).decision_function(as_rows(X))
    with pytest.warns(ScaleWarning) if hasattr(model, "rescale") else nullcontext():
        llpbench.save(model.fit(raw, bags, p), "model")
    assert np.corrcoef(llpbench.load("model").decision_function(raw), expected)[0, 1] > 0.95


def test_sparse_and_dataframe_input(model, blobs):
    X, bags, p, _ = blobs()
    expected = clone(model).fit(X, bags, p).decision_function(X)
    frame = pd.DataFrame(X, columns=list("abcd"))
    assert_allclose(
        clone(model).fit(frame, bags, p).decision_function(frame.iloc[:, ::-1]), expected
    )
    rows = sparse.csr_matrix(X)
    found = clone(model).fit(rows, bags, p).decision_function(rows)
    assert np.corrcoef(found, expected)[0, 1] > 0.95


def test_any_bag_ids(model, blobs):
    X, bags, p, _ = blobs()
    expected = clone(model).fit(X, bags, p).decision_function(X)
    words = [f"bag {99 - j}" for j in bags]
    for ids, shares in [
        (bags + 1, dict(enumerate(p, 1))),
        (words, pd.Series(p, list(dict.fromkeys(words))).sort_index()),
    ]:
        assert_array_equal(clone(model).fit(X, ids, shares).decision_function(X), expected)
    with pytest.raises(InputError, match="keyed by bag id"):
        model.fit(X, bags + 1, p)


@pytest.mark.parametrize("size", [1, 10])
def test_bags_of_one_row_and_pure_bags(model, name, size, blobs):
    X, _, _, y = blobs(bags=6)
    bags = pd.Series(y).groupby(y).cumcount().to_numpy() // size * 2 + y
    scores = model.fit(X, bags, dict(zip(bags, y, strict=True))).decision_function(X)
    assert np.isfinite(scores).all()
    assert name == "EMM" or roc_auc_score(y, scores) > 0.95


def test_classes_take_their_names_from_the_columns(model, blobs):
    X, bags, p, _ = blobs(3, bags=6)
    model.fit(X, bags, pd.DataFrame(p, columns=["z", "y", "x"]).assign(absent=0.0))
    assert list(model.classes_) == ["absent", "x", "y", "z"]
    assert np.isfinite(model.decision_function(X)).all()
    assert set(model.predict(X)) <= set(model.classes_)


def test_bags_without_signal_are_refused(model, blobs):
    X, bags, p, _ = blobs()
    with pytest.raises(NoSignalError, match="one bag"):
        model.fit(X, 0 * bags, [0.4])
    with pytest.raises(NoSignalError, match="same proportions"):
        model.fit(X, bags, np.full(len(p), 0.4))


def test_a_grids_model_equals_its_single_fit(model, name, blobs):
    X, bags, p, _ = blobs(bags=6)
    grid = grid_points({key: values[-2:] for key, values in METHODS[name].grid.items()})
    fitted = list(model.fit_grid(X, bags, p, grid))
    assert [params for params, _ in fitted] == grid
    for params, shared in fitted:
        alone = clone(model).set_params(**params).fit(X, bags, p)
        assert shared.get_params() == alone.get_params()
        assert_array_equal(shared.decision_function(X), alone.decision_function(X))


def test_in_a_pipeline(model, blobs):
    X, bags, p, _ = blobs(bags=6)
    pipeline, scaled = make_pipeline(StandardScaler(), model), StandardScaler().fit_transform(X)
    pipeline.fit(X, bags, **{f"{pipeline.steps[1][0]}__proportions": p})
    assert_array_equal(pipeline.predict(X), clone(model).fit(scaled, bags, p).predict(scaled))


@pytest.mark.parametrize(("classes", "as_rows"), [(2, sparse.csr_array), (3, pd.DataFrame)])
def test_a_saved_model_predicts_the_same(model, classes, as_rows, blobs):
    X, bags, p, _ = blobs(classes, bags=6)
    llpbench.save(model.fit(as_rows(X), bags, p), "model")
    loaded = llpbench.load("model")
    assert loaded.get_params() == model.get_params()
    assert_array_equal(loaded.predict_proba(as_rows(X)), model.predict_proba(as_rows(X)))
