import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from llpbench import LLPELM, InputError
from llpbench.methods import elm

ACTIVATIONS = {"sigmoid": expit, "tanh": np.tanh, "relu": lambda z: z.clip(0), "sine": np.sin}


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("form", ["primal", "dual"])
def test_agrees_with_the_formula_in_double_precision(activation, form, blobs, monkeypatch):
    monkeypatch.setattr(elm, "BLOCK", 7 * 50)  # so that blocks cut through bags
    monkeypatch.setattr(elm, "BAGS_AT_ONCE", 5)
    X, bags, p, _ = blobs(3)
    order = np.random.default_rng(0).permutation(len(X))
    X, bags = X[order], bags[order]
    model = LLPELM(hidden=50, activation=activation, form=form).fit(X, bags, p)
    h = ACTIVATIONS[activation](X @ model.weights_ + model.offsets_)
    H = np.eye(len(p))[bags].T @ h
    beta = np.linalg.solve(np.eye(50) / 0.1 + H.T @ H, H.T @ (20 * p))
    assert_allclose(model.decision_function(X), h @ beta, atol=1e-4)


@pytest.mark.parametrize("form", ["primal", "dual"])
@pytest.mark.parametrize(("C", "dtype"), [(0.1, np.float32), (1000, np.float64)])
def test_single_precision_is_used_only_where_the_ridge_hides_it(form, C, dtype):
    random = np.random.default_rng(0)
    X, bags = random.uniform(-1, 1, (3000, 10)), np.arange(3000) // 2
    counts = np.eye(1500)[bags].T @ np.eye(2)[(X[:, 0] * X[:, 1] > 0).astype(int)]
    model = LLPELM(hidden=600, C=C, form=form).fit(X, bags, counts / 2)
    h = expit(X @ model.weights_ + model.offsets_)
    H = h[::2] + h[1::2]
    beta = np.linalg.solve(np.eye(600) / C + H.T @ H, H.T @ counts)
    assert model.beta_.dtype == dtype
    assert_allclose(model.decision_function(X), h @ beta @ [-1, 1], atol=1e-3)


@pytest.mark.parametrize(("activation", "C"), [("sigmoid", 1e4), ("relu", 1e4), ("relu", 0.1)])
def test_an_offset_or_an_underestimated_variance_costs_no_precision(
    activation, C, blobs, monkeypatch
):
    X, bags, p, _ = blobs()
    X = X + 300 * (activation == "relu")
    settings = {"hidden": 200, "activation": activation, "C": C, "rescale": False}
    monkeypatch.setattr(elm, "ROUNDING", 0)
    double = LLPELM(**settings).fit(X, bags, p).decision_function(X)
    monkeypatch.undo()
    monkeypatch.setattr(elm, "TYPICAL_VARIANCE", 0)
    assert_allclose(LLPELM(**settings).fit(X, bags, p).decision_function(X), double)


def test_a_dual_form_too_large_for_memory_is_refused():
    with pytest.raises(InputError, match="would not fit"):
        LLPELM(hidden=200_000).fit(np.zeros((10_000, 2)), np.arange(10_000), [0, 1] * 5000)


def test_the_hidden_layer_of_all_rows_is_never_held(blobs):
    X, bags, p, _ = blobs(size=1000)
    tracemalloc.start()
    LLPELM(hidden=1000).fit(X, bags, p).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(X) * 1000 * 4 / 5
