import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from llpbench import LLPELM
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


def test_the_hidden_layer_of_all_rows_is_never_held(blobs):
    X, bags, p, _ = blobs(size=1000)
    tracemalloc.start()
    LLPELM(hidden=1000).fit(X, bags, p).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(X) * 1000 * 4 / 5
