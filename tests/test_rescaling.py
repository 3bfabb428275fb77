import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from llpbench import LLPELM, MeanMap, Oracle, ScaleWarning
from llpbench.methods.rescaling import Rescaling


@given(st.integers(0, 10**6), st.sampled_from([StandardScaler, MinMaxScaler]))
def test_what_a_scaler_gives_is_left_alone(seed, scaler):
    random = np.random.default_rng(seed)
    raw = np.c_[random.standard_cauchy((3000, 3)), np.arange(3000) == 0, np.ones(3000)]
    assert Rescaling.needed_by(scaler().fit_transform(raw)) is None


@given(st.sampled_from([-8, -3, 2, 9]), st.sampled_from([0, 50, -1e4]))
def test_raw_columns_are_standardised_and_indicators_kept(power, offset):
    random = np.random.default_rng(0)
    numbers = (random.normal(size=(500, 2)) + offset) * [10.0**power, 1]
    X = np.c_[numbers, random.random(500) < 0.2, np.ones(500)]
    expected = np.c_[StandardScaler().fit_transform(numbers), X[:, 2:]]
    assert_allclose(Rescaling.needed_by(X).apply(X), expected, atol=1e-6)
    rows = sparse.csr_array(X)
    assert_allclose(Rescaling.needed_by(rows).apply(rows).toarray(), expected, atol=1e-6)


@pytest.mark.parametrize("classes", [2, 3])
def test_coefficients_are_in_the_units_of_x(classes, blobs):
    X, bags, p, _ = blobs(classes)
    raw = X * [1e3, 1e-3, 1, 40] + 100
    with pytest.warns(ScaleWarning):
        model = MeanMap().fit(raw, bags, p)
    scaled = StandardScaler().fit_transform(raw)
    expected = MeanMap().fit(scaled, bags, p).decision_function(scaled)
    assert_allclose(raw @ model.coef_.T + model.intercept_, expected, atol=1e-6)


def test_it_can_be_turned_off(blobs):
    X, _, _, y = blobs()
    X = X * [50, 1, 1, 1]
    ours = Oracle(lam=4, fit_intercept=False, rescale=False).fit(X, np.arange(len(y)), y)
    theirs = LogisticRegression(fit_intercept=False, solver="newton-cholesky", tol=1e-10).fit(X, y)
    assert_allclose(ours.coef_, theirs.coef_[0], atol=1e-5)


def test_a_second_fit_forgets_the_first_ones_units(blobs):
    X, bags, p, y = blobs()
    with pytest.warns(ScaleWarning):
        model = LLPELM(hidden=100).fit(1000 * X + 500, bags, p)
    assert model.fit(X, bags, p).score(X, y) > 0.95
