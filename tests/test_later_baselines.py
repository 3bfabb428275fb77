"""Proportion matching, EasyLLP, bag ridge and the count likelihood, against other solvers."""

import lightgbm
import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from llpbench import BagRidge, CountBoost, CountLinear, EasyLLP, Oracle, OracleBoost, PropMatch


@pytest.mark.parametrize("method", [PropMatch, CountLinear])
@pytest.mark.parametrize("classes", [2, 3])
def test_bags_of_one_give_logistic_regression(blobs, method, classes):
    X, _, _, y = blobs(classes)
    model = method(lam=2, tol=1e-14).fit(X, np.arange(len(y)), np.eye(classes)[y])
    reference = LogisticRegression(alpha=2, tol=1e-10, max_iter=1000).fit(X, y)
    assert model.predict_proba(X) == pytest.approx(reference.predict_proba(X), abs=1e-5)


def test_proportion_matching_minimises_its_loss(blobs):
    X, bags, shares, _ = blobs()

    def loss(w):
        mean = expit(X @ w[:-1] + w[-1]).reshape(-1, 20).mean(axis=1)
        return w[:-1] @ w[:-1] / 2 - 20 * (shares @ np.log(mean) + (1 - shares) @ np.log(1 - mean))

    model = PropMatch(tol=1e-14).fit(X, bags, shares)
    assert [*model.coef_, model.intercept_] == pytest.approx(minimize(loss, [0] * 5).x, abs=1e-3)


def test_easy_llp_minimises_the_loss_on_its_soft_labels(blobs):
    X, bags, shares, y = blobs(size=4)
    soft = (4 * (shares - y.mean()) + y.mean())[bags]

    def loss(w):
        return np.sum(np.logaddexp(0, X @ w) - soft * (X @ w)) + 10 * w @ w / 2

    model = EasyLLP(lam=40, fit_intercept=False).fit(X, bags, shares)
    assert model.coef_ == pytest.approx(minimize(loss, [0] * 4).x, abs=1e-4)
    rows = np.arange(len(y))
    assert EasyLLP().fit(X, rows, y).coef_ == pytest.approx(Oracle().fit(X, rows, y).coef_)


def test_bag_ridge_is_the_posterior_mean(blobs):
    X, bags, shares, _ = blobs(size=50)
    p, means = (50 * shares + 0.5) / 51, X.reshape(-1, 50, 4).mean(axis=1)
    prior = 4 / X.var(axis=0).sum()
    covariance = prior * means @ means.T + 1e6 + np.diag(1 / (50 * p * (1 - p)) + 0.1**2)
    expected = prior * means.T @ np.linalg.solve(covariance, logit(p))
    assert BagRidge().fit(X, bags, shares).coef_ == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("method", [PropMatch, CountLinear, BagRidge, CountBoost])
@pytest.mark.parametrize("classes", [2, 3])
def test_learns_alike_from_dense_and_sparse_rows(blobs, method, classes):
    X, bags, shares, y = blobs(classes, bags=60, size=5)
    dense = method().fit(X, bags, shares)
    assert np.mean(dense.predict(X) == y) > 0.95
    other = method().fit(sparse.csr_array(X), bags, shares).predict_proba(sparse.csr_array(X))
    assert other == pytest.approx(dense.predict_proba(X), abs=1e-3)


def test_boosting_stops_when_counts_are_unrelated_to_the_rows():
    random = np.random.default_rng(0)
    X, shares = random.normal(size=(1600, 5)), random.binomial(4, 0.3, 400) / 4
    p = CountBoost().fit(X, np.arange(1600) // 4, shares).predict_proba(X)[:, 1]
    assert np.abs(p - 0.3).mean() < 0.05


def test_boosting_survives_too_few_rows_to_split():
    X = np.arange(4.0)[:, None]
    assert np.isfinite(CountBoost().fit(X, [0, 0, 1, 1], [0, 0.5]).predict_proba(X)).all()


@pytest.mark.parametrize("classes", [2, 3])
def test_the_boosted_oracle_is_lightgbm(blobs, classes):
    X, _, _, y = blobs(classes)
    model = OracleBoost(rounds=10).fit(X, np.arange(len(y)), np.eye(classes)[y])
    objective = {"objective": "multiclass", "num_class": 3} if classes == 3 else {}
    params = {"objective": "binary", "verbose": -1, "num_threads": 1} | objective
    expected = lightgbm.train(params, lightgbm.Dataset(X, y), 10).predict(X)
    p = model.predict_proba(X)
    assert (p[:, 1] if classes == 2 else p) == pytest.approx(expected, abs=0.01)


def test_count_boost_on_constant_rows_gives_the_overall_share(blobs):
    X, bags, p, y = blobs()
    model = CountBoost().fit(0 * X, bags, p)
    assert model.predict_proba(X)[:, 1] == pytest.approx(y.mean(), abs=0.01)
