from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import optimize, sparse
from scipy.spatial.distance import cdist
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_info, threadpool_limits

from llpbench import AMM, EMM, LMM, InputError, MeanMap, Oracle
from llpbench.bags import Bags
from llpbench.methods.labels import top_labels
from llpbench.methods.mean_map import bag_graph, design
from llpbench.methods.mean_map.losses import LOSSES
from llpbench.methods.mean_map.sparsify import sparsify

DATA = Path(__file__).parent / "data"
seeds = st.integers(0, 10**6)


def one_hot_table(seed, m=400):
    """Three skewed one-hot blocks, a mostly constant number, and a stray indicator."""
    random = np.random.default_rng(seed)
    blocks = [np.eye(k)[random.choice(k, m, p=random.dirichlet(np.ones(k)))] for k in (9, 20, 3)]
    number = np.where(random.random(m) < 0.8, -0.3, random.normal(size=m))
    X = np.c_[number, blocks[0], random.random(m) < 0.2, blocks[1], blocks[2]]
    return X, (X @ random.normal(size=X.shape[1]) + random.logistic(size=m) > 0).astype(int)


@pytest.mark.parametrize(
    ("column", "cls"), [("Oracle", Oracle), ("MM", MeanMap), ("LMM_Gs", LMM), ("AMMmin_Gs", AMM)]
)
def test_coefficients_match_the_authors_code(column, cls):
    table = pd.read_csv(DATA / "heart_bags.csv")
    bags, proportions = table.bag, table.groupby("bag").proportion.first()
    if cls is Oracle:
        bags, proportions = table.index, table.label
    model = cls(lam=10, fit_intercept=False).fit(table.iloc[:, 3:], bags, proportions)
    assert_allclose(model.coef_, pd.read_csv(DATA / "heart_coef.csv")[column], rtol=1e-3)


@pytest.mark.parametrize("form", ["dense", "sparse", "wide dense", "wide sparse"])
@pytest.mark.parametrize("intercept", [True, False])
def test_oracle_is_logistic_regression(form, intercept, monkeypatch):
    if "wide" in form:
        monkeypatch.setattr(design, "MOST_FACTORED", 5)
    X, y = one_hot_table(1)
    rows = sparse.csr_matrix(X) if "sparse" in form else X
    ours = Oracle(lam=2, fit_intercept=intercept, tol=1e-13).fit(rows, np.arange(len(y)), y)
    theirs = LogisticRegression(
        alpha=2 / 4, fit_intercept=False, solver="newton-cholesky", tol=1e-12
    )
    theirs.fit(np.c_[X, np.full(len(y), intercept)], y)
    assert_allclose(np.r_[ours.coef_, ours.intercept_], theirs.coef_[0], atol=1e-5)


@pytest.mark.parametrize(
    ("loss", "of_margin"),
    [("square", lambda x: (1 - x) ** 2 / 2), ("matsushita", lambda x: np.sqrt(1 + x * x) - x)],
)
def test_other_losses_minimise_the_papers_formula(loss, of_margin, blobs):
    X, _, _, y = blobs()
    best = optimize.minimize(lambda t: of_margin((2 * y - 1) * (X @ t)).sum() + t @ t, np.zeros(4))
    model = Oracle(lam=2, loss=loss, fit_intercept=False).fit(X, np.arange(len(y)), y)
    assert_allclose(model.coef_, 2 * best.x, atol=1e-4)
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), abs=0.05)


def papers_mean_operator(X, bags, p, similarity, gamma, sigma):
    """Lemma 2 and Algorithm 1 as they are printed, with ASSOC summed over all pairs of rows."""
    parts = [X[bags == j] for j in range(len(p))]
    B, sizes = np.array([part.mean(axis=0) for part in parts]), np.bincount(bags)
    V = np.exp(-cdist(B, B) / sigma)
    if similarity == "nc":
        assoc = np.array([[cdist(a, b, "sqeuclidean").sum() for b in parts] for a in parts])
        half = assoc.diagonal()[:, None] / (assoc.diagonal()[:, None] + assoc)
        V = (half + half.T) / 2
    Pi, L = np.vstack([np.diag(p), np.diag(1 - p)]), np.kron(np.eye(2), np.diag(V.sum(1)) - V)
    return np.r_[sizes * p, -sizes * (1 - p)] @ np.linalg.solve(Pi @ Pi.T + gamma * L, Pi @ B)


@pytest.mark.parametrize("similarity", ["gaussian", "nc"])
@pytest.mark.parametrize("most_factored", [0, 400])
def test_lmm_is_stationary_for_the_papers_mean_operator(similarity, most_factored, monkeypatch):
    monkeypatch.setattr(bag_graph, "MOST_FACTORED", most_factored)
    random = np.random.default_rng(0)
    bags = np.repeat(np.arange(6), [5, 40, 12, 9, 70, 3])
    X, p = random.normal(size=(len(bags), 3)) + bags[:, None] / 4, random.random(6)
    model = LMM(lam=1, gamma=0.3, sigma=0.5, similarity=similarity, fit_intercept=False, tol=1e-14)
    t = model.fit(X, bags, p).coef_ / 2
    expected = papers_mean_operator(X, bags, p, similarity, 0.3, 0.5)
    assert_allclose(X.T @ np.tanh(X @ t) + t, expected, rtol=1e-5)


@given(seeds, st.sampled_from(["gaussian", "nc"]), st.sampled_from([0.01, 1.0]))
def test_with_two_bags_every_lmm_is_mm(seed, similarity, sigma):
    random = np.random.default_rng(seed)
    bags = np.repeat([0, 1], [30, 50])
    X, p = random.normal(size=(80, 3)) + bags[:, None], [0.2, 0.7]
    lmm = LMM(similarity=similarity, sigma=sigma).fit(X, bags, p)
    assert_allclose(lmm.coef_, MeanMap().fit(X, bags, p).coef_, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("mode", ["min", "max"])
def test_after_a_constant_emm_the_first_labels_go_to_the_first_rows(mode, blobs):
    X, bags, p, _ = blobs(size=20)
    X, first = X - X.mean(axis=0), np.arange(len(X)) % 20 < (20 * p).round()[bags]
    expected = LogisticRegression(alpha=10 / 4, fit_intercept=False, tol=1e-10)
    expected.fit(np.c_[X, np.ones(len(X))], first)
    model = AMM(mode=mode, start="EMM", rounds=1).fit(X, bags, p)
    assert_allclose(model.coef_, expected.coef_[0, :-1], atol=1e-4)


def test_emm_uses_the_mean_label_times_the_mean_row(blobs):
    X, bags, p, y = blobs()
    t = EMM(lam=1, fit_intercept=False).fit(X, bags, p).coef_ / 2
    assert_allclose(X.T @ np.tanh(X @ t) + t, (2 * y - 1).mean() * X.sum(axis=0), atol=1e-4)


@given(seeds, st.booleans())
def test_sparsifying_is_exact(seed, intercept):
    X, _ = one_hot_table(seed, m=60)
    S, A = sparsify(sparse.csr_array(X), intercept)
    assert_allclose(S @ A, np.c_[X, np.ones((60, int(intercept)))], atol=1e-12)
    assert np.linalg.matrix_rank(A) == len(A)


def test_sparsifying_drops_the_commonest_values():
    X = np.c_[[-0.3, -0.3, -0.3, 2, -0.3], np.eye(3)[[0, 1, 1, 1, 2]]]
    S, _ = sparsify(sparse.csr_array(X), True)
    assert S.nnz == 1 + 2 + 5  # one odd number, two rarer levels, and the constant


def test_indicators_that_only_look_one_hot_are_not_folded():
    X = np.array([[1.0, 1], [0, 0], [1, 0], [0, 1]])
    S, A = sparsify(sparse.csr_array(X), True)
    assert_allclose(S @ A, np.c_[X, np.ones(4)])


@given(
    st.lists(st.integers(-3, 3), min_size=1, max_size=8),
    st.floats(0, 1),
    st.sampled_from([0.0, 0.7, 2.5, None]),
)
def test_label_step_agrees_with_brute_force(gains, share, price):
    gain = np.array(gains, float)
    count = round(share * len(gain)) if price is None else share * len(gain)
    bags = Bags.build(gain[:, None], np.zeros(len(gain), int), [share])

    def value(positive):
        return gain @ positive - (1e6 if price is None else price) * abs(sum(positive) - count)

    prices = None if price is None else np.array([price])
    ours = top_labels(gain, bags, np.array([count], float), prices) > 0
    assert value(ours) == pytest.approx(max(map(value, product([0, 1], repeat=len(gain)))))


@pytest.mark.parametrize("mode", ["min", "max"])
def test_amm_follows_algorithm_2(mode, blobs):
    X, bags, p, _ = blobs(bags=5, size=12, seed=3)
    X = X + np.random.default_rng(0).normal(size=X.shape)
    coef, rounds = np.ones(4), []
    for _ in range(30):
        ranks = pd.Series(X @ coef).groupby(bags).rank(ascending=mode == "max")
        y = ranks <= (12 * p[bags]).round()
        coef = LogisticRegression(alpha=1 / 4, fit_intercept=False, tol=1e-10).fit(X, y).coef_[0]
        risk = np.logaddexp(0, -np.where(y, 1, -1) * (X @ coef)).sum() + coef @ coef / 8
        rounds.append((risk, tuple(coef)))
    model = AMM(lam=1, mode=mode, start="ones", fit_intercept=False).fit(X, bags, p)
    assert_allclose(model.coef_, min(rounds)[1], atol=1e-4)


@pytest.mark.parametrize("scale", [1e-4, 1e5])
def test_unscaled_and_collinear_features_converge(scale, blobs):
    X, bags, p, y = blobs()
    X = np.c_[X, X[:, 0]] * scale
    model = AMM(lam=scale**2, start="MM", fit_intercept=False, rescale=False).fit(X, bags, p)
    assert model.score(X, y) > 0.95


def test_kernel_version_separates_rings():
    random = np.random.default_rng(0)
    bags = np.repeat(np.arange(10), 40)
    y = random.random(400) < (bags + 0.5) / 10
    X = random.normal(size=(400, 2))
    X *= (np.where(y, 0.5, 2) / np.linalg.norm(X, axis=1))[:, None]
    p = np.bincount(bags, y) / 40
    assert AMM(kernel="rbf", kernel_gamma=1, lam=1).fit(X, bags, p).score(X, y) > 0.98
    assert AMM(lam=1).fit(X, bags, p).score(X, y) < 0.8


def test_too_many_bags_are_refused(blobs, monkeypatch):
    monkeypatch.setattr(bag_graph, "MOST_BAGS", 10)
    with pytest.raises(InputError, match="Use MM"):
        LMM().fit(*blobs()[:3])


def test_a_fit_uses_one_blas_thread_and_gives_the_others_back(blobs):
    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    class Watched(MeanMap):
        def _fit(self, bags):
            self.threads_ = threads()
            super()._fit(bags)

    with threadpool_limits(2):
        before = threads()
        assert Watched().fit(*blobs()[:3]).threads_ == {1}
        assert threads() == before


@given(st.floats(allow_nan=False, allow_subnormal=False))
def test_the_logistic_slope_is_tanh(z):
    (slope,) = LOSSES["logistic"].slope(np.array([z]))
    assert abs(slope) <= 1
    assert slope == pytest.approx(np.tanh(z), rel=2e-15, abs=0)
