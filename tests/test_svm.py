from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import optimize, sparse
from scipy.special import logit
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC, SVR

from llpbench import AlterPSVM, ConvPSVM, InputError, InvCal
from llpbench.bags import Bags
from llpbench.methods import rbf
from llpbench.methods.svm import alter, descent, kernels, primal, smo
from llpbench.methods.svm.conv import _Mixed, most_violated


def overlapping(m, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(m, 5))
    return X, np.where(X[:, 0] + random.normal(size=m) > 0.5, 1.0, -1.0)


@pytest.mark.parametrize(("m", "most"), [(60, 9999), (700, 9999), (2100, 9999), (2100, 2000)])
@pytest.mark.parametrize("as_matrix", [np.asarray, sparse.csr_array])
def test_solver_agrees_with_svc_from_any_start(m, most, as_matrix, monkeypatch):
    monkeypatch.setattr(kernels, "MOST_FOR_SMO", most)
    X, y = overlapping(m)
    start = np.random.default_rng(1).random(m) * 0.5
    dual = smo.classify(kernels.Linear(as_matrix(X)), y, 0.5, start, tol=1e-6)
    theirs = SVC(kernel="linear", C=0.5, tol=1e-6).fit(X, y)
    assert_allclose(dual.scores + dual.bias, theirs.decision_function(X), atol=2e-3)


@pytest.mark.parametrize("as_matrix", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("C", [1e-4, 0.5, 50])
def test_newtons_method_agrees_with_libsvm(as_matrix, C, monkeypatch):
    X, y = overlapping(300)
    X = X.clip(0)
    monkeypatch.setattr(kernels, "MOST_FOR_SMO", 0)
    kernel = kernels.Linear(as_matrix(X))
    dual = smo.classify(kernel, y, C, np.zeros(300), tol=1e-6)
    theirs = SVC(kernel="linear", C=C, tol=1e-8).fit(X, y)
    assert_allclose(kernel.plain(dual.beta, dual.bias)[0], theirs.coef_[0], atol=2e-3 * min(C, 1))
    assert_allclose(dual.scores + dual.bias, theirs.decision_function(X), atol=1e-2)


@pytest.mark.parametrize("most_factored", [0, 100])
@pytest.mark.parametrize("C", [0.01, 10])
def test_newtons_method_agrees_with_svr(C, most_factored):
    X, y = overlapping(300)
    rows = replace(primal.Rows.of(X, X.mean(axis=0)), bias=True, most_factored=most_factored)
    limits, zeros = primal.Limits(y + X[:, 1], -C, C, np.full(300, 0.4)), np.zeros(300)
    _, scores, bias = primal.solve(rows, limits, zeros, zeros, 0.0, 1e-6)
    theirs = SVR(kernel="linear", C=C, epsilon=0.4, tol=1e-8).fit(X, limits.target)
    assert_allclose(scores + bias, theirs.predict(X), atol=2e-3)


@pytest.mark.parametrize("as_matrix", [np.asarray, sparse.csr_array])
def test_the_three_solvers_agree_on_a_mixture(as_matrix, monkeypatch):
    X, y = overlapping(300)
    found = []
    for most in 300, 0:
        monkeypatch.setattr(kernels, "MOST_FOR_SMO", most)
        kernel = _Mixed(kernels.Linear(as_matrix(X.clip(0))), 300)
        kernel.add(y), kernel.add(y[::-1])
        found.append(smo.classify(kernel, y**2, 0.5, np.zeros(300), False, 1e-6).scores)
    assert_allclose(*found, atol=2e-3)
    rows = kernel.by_rows()
    rows = replace(rows, X=sparse.csr_array(rows.X))
    assert_allclose(descent.solve(rows, 0.5, np.zeros(300), 1e-6)[1], found[0], atol=2e-3)


@pytest.mark.parametrize("whole", [True, False])
@pytest.mark.parametrize(
    ("cls", "name", "values"),
    [(AlterPSVM, "Cp", [100, 10, 1, 0.1, 3]), (ConvPSVM, "eps", [0, 0.01, 0.2])],
)
def test_points_that_share_work_equal_their_own_fits(cls, name, values, whole):
    X, y = overlapping(160)
    bags = np.arange(160) // 8
    p = np.bincount(bags, y > 0) / 8 * (1 if whole else 0.95)
    grid = [{"C": C, name: value} for C in (0.1, 10) for value in values]
    for params, model in cls().fit_grid(X, bags, p, grid):
        assert_allclose(model.coef_, cls(**params).fit(X, bags, p).coef_, rtol=1e-12)


def test_each_class_has_restarts_of_its_own():
    X, _ = overlapping(240)
    y, bags = X[:, :3].argmax(axis=1), np.arange(240) // 6
    p = np.eye(3)[y].reshape(40, 6, 3).mean(axis=1)
    for params, model in AlterPSVM(restarts=2).fit_grid(X, bags, p, [{"Cp": 100}, {"Cp": 10}]):
        alone = [AlterPSVM(restarts=2, **params).fit(X, bags, own).coef_ for own in p.T]
        assert_allclose(model.coef_, alone, rtol=1e-9)


@pytest.mark.parametrize("C", [0.01, 1])
def test_stages_that_only_scale_the_model_may_be_skipped(C, monkeypatch):
    X, y = overlapping(200)
    bags, calls, classify = np.arange(200) // 8, [], smo.classify
    monkeypatch.setattr(smo, "classify", lambda *given: calls.append(0) or classify(*given))

    def fitted():
        calls.clear()
        return AlterPSVM(C=C).fit(X, bags, np.bincount(bags, y > 0) / 8).coef_, len(calls)

    coef, fewer = fitted()
    monkeypatch.setattr(alter, "_next_stage", lambda stage, *_: stage + 1)
    expected, more = fitted()
    assert_allclose(coef, expected, atol=1e-3)
    assert fewer < 0.9 * more


@pytest.mark.parametrize("seed", range(3))
def test_giving_up_restarts_saves_work_and_keeps_the_best(seed, monkeypatch):
    X, y = overlapping(200, seed)
    bags, calls, classify, anneal = np.arange(200) // 20, [], smo.classify, AlterPSVM._anneal
    monkeypatch.setattr(smo, "classify", lambda *given: calls.append(0) or classify(*given))

    def fitted():
        calls.clear()
        return AlterPSVM().fit(X, bags, np.bincount(bags, y > 0) / 20).coef_, len(calls)

    coef, fewer = fitted()
    monkeypatch.setattr(AlterPSVM, "_anneal", lambda *given: anneal(*given[:-1], np.inf))
    expected, more = fitted()
    assert_allclose(coef, expected)
    assert fewer < more


@pytest.mark.parametrize("kinds", [*product([np.asarray, sparse.csr_array], repeat=2)])
def test_the_rbf_kernel_is_scikit_learns(kinds):
    X, Y = (kind(overlapping(m)[0].clip(0)) for kind, m in zip(kinds, (30, 20), strict=True))
    assert_allclose(rbf.kernel(X, Y, 0.3), rbf_kernel(X, Y, 0.3))


@given(st.integers(0, 100), st.sampled_from([0, 1, 9]), st.sampled_from([0.0, 0.5, 0.95]))
def test_a_working_set_holds_the_worst_rows_and_the_last_free_ones(seed, digits, at_bound):
    random, half = np.random.default_rng(seed), smo.WORKING_SET // 2
    costs = random.normal(size=(2, 900)).round(digits)
    costs[random.random(costs.shape) < at_bound] = np.inf
    rows = np.arange(900)
    chosen = rows[: smo._working_set(costs, rows, 100, np.empty((2, 900)))]
    free = np.flatnonzero(np.isfinite(costs[:, :100]).all(axis=0))
    assert_allclose(np.sort(costs[:, chosen])[:, :half], np.sort(costs)[:, :half])
    assert {*free} <= {*chosen}
    assert len(chosen) <= len(free) + 2 * half


def test_a_nearby_point_changes_no_solution():
    X, y = overlapping(400)
    kernel = kernels.Linear(X + 3)
    near = smo.classify(kernel, y, 0.5, np.zeros(400))
    y[:40] *= -1
    dual = smo.classify(kernel, y, 0.5, np.abs(near.beta), tol=1e-6, near=near)
    theirs = SVC(kernel="linear", C=0.5, tol=1e-6).fit(X, y)
    assert_allclose(dual.scores + dual.bias, theirs.decision_function(X), atol=2e-3)


@pytest.mark.parametrize("cls", [InvCal, AlterPSVM, ConvPSVM])
def test_moving_all_rows_moves_the_model_with_them(cls, blobs):
    X, bags, p, _ = blobs()
    here, there = (cls().fit(X + shift, bags, p).decision_function(X + shift) for shift in (0, 5))
    assert_allclose(here, there, atol=0.02)


@pytest.mark.parametrize("cls", [InvCal, AlterPSVM, ConvPSVM])
def test_a_huge_constant_column_hides_no_signal(cls, blobs):
    X, bags, p, y = blobs()
    X = np.c_[X, np.full(len(X), 1.7e9 + 0.1)]
    assert cls(rescale=False).fit(X, bags, p).score(X, y) > 0.95


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_conv_psvm_finds_the_same_model_with_iterated_components(kernel, blobs, monkeypatch):
    X, bags, p, _ = blobs(features=120)
    X = sparse.csr_array(np.c_[X, np.zeros((len(X), 50))])
    exact = ConvPSVM(kernel=kernel, gamma=0.01).fit(X, bags, p).predict(X)
    monkeypatch.setattr("llpbench.methods.svm.conv.EXACT_ROWS", 0)
    monkeypatch.setattr("llpbench.methods.svm.conv.EXACT_FEATURES", 0)
    assert ConvPSVM(kernel=kernel, gamma=0.01).fit(X, bags, p).score(X, exact) > 0.98


def test_without_a_bias_it_agrees_with_a_bounded_minimiser():
    X, y = overlapping(300)
    Z = (X - X.mean(axis=0)) * y[:, None]
    best = optimize.minimize(
        lambda a: ((a @ Z) @ (a @ Z) / 2 - a.sum(), Z @ (a @ Z) - 1),
        np.zeros(300),
        jac=True,
        bounds=[(0, 0.1)] * 300,
        tol=1e-14,
    )
    dual = smo.classify(kernels.Linear(X), y, 0.1, np.zeros(300), bias=False, tol=1e-7)
    assert_allclose(dual.beta @ (X - X.mean(axis=0)), best.x @ Z, atol=1e-4)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_alter_psvm_on_bags_of_one_is_svc(kernel):
    X, y = overlapping(200)
    ours = AlterPSVM(C=1, Cp=1e4, restarts=1, kernel=kernel, gamma=0.2)
    ours.fit(X, np.arange(200), (y + 1) / 2)
    theirs = SVC(C=1, kernel=kernel, gamma=0.2, tol=1e-6).fit(X, y)
    assert_allclose(ours.decision_function(X + 1), theirs.decision_function(X + 1), atol=0.02)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("n", [80, 270])
def test_invcal_is_svr_on_the_bag_means(kernel, n):
    X, y = overlapping(5 * n)
    bags, p = np.arange(5 * n) // 5, np.where(y[::5] > 0, 0.8, 0.2)  # so all tubes are equal
    means = np.eye(n)[bags].T / 5
    K = X @ X.T if kernel == "linear" else np.exp(-0.2 * ((X[:, None] - X) ** 2).sum(axis=2))
    low, high = logit([0.75, 0.85])
    theirs = SVR(kernel="precomputed", C=2, epsilon=(high - low) / 2, tol=1e-4)
    theirs.fit(means @ K @ means.T, np.sign(p - 0.5) * (low + high) / 2)
    ours = InvCal(Cp=2, eps=0.05, kernel=kernel, gamma=0.2).fit(X, bags, p)
    assert_allclose(ours.decision_function(X), theirs.predict(K @ means.T), atol=0.02)


@pytest.mark.parametrize("eps", [0, 0.01, 0.1])
@pytest.mark.parametrize("size", [1, 2, 500])
def test_invcal_learns_from_pure_bags_of_any_size(size, eps):
    y, bags = np.arange(4000) >= 2000, np.arange(4000) // size
    X = np.random.default_rng(0).normal(0, 0.5, (4000, 2)) + 2 * y[:, None] - 1
    assert InvCal(eps=eps).fit(X, bags, np.bincount(bags, y) / size).score(X, y) > 0.95


@pytest.mark.parametrize("seed", range(5))
def test_alter_psvm_starts_favour_neither_class(seed, monkeypatch):
    monkeypatch.setattr("llpbench.methods.svm.alter.ON_THE_WAY", 1e-6)  # SMO's path is not mirrored
    X, y = overlapping(120, seed=seed)
    bags = np.random.default_rng(seed).permutation(120) // 30
    p = np.bincount(bags, y > 0) / 30
    one, swapped = (AlterPSVM(restarts=4).fit(X, bags, q).decision_function(X) for q in (p, 1 - p))
    assert_allclose(one, -swapped, atol=0.05)


def test_alter_psvm_reaches_the_best_of_all_labelings():
    X, y = overlapping(8, seed=2)
    X, bags, p = X[:, :2] + y[:, None], np.repeat([0, 1], 4), np.array([0.25, 0.75])

    def objective(w, b, labels):
        error = np.abs(np.bincount(bags, labels > 0) / 4 - p).sum()
        return w @ w / 2 + np.maximum(0, 1 - labels * (X @ w + b)).sum() + 10 * error

    labelings = [np.array(one) for one in product([-1, 1], repeat=8)][1:-1]
    fits = [SVC(kernel="linear", tol=1e-6).fit(X, one) for one in labelings]
    best = min(
        objective(f.coef_[0], f.intercept_[0], one) for f, one in zip(fits, labelings, strict=True)
    )
    ours = AlterPSVM(C=1, Cp=10, restarts=20).fit(X, bags, p)
    reached = min(objective(ours.coef_, ours.intercept_, one) for one in labelings)
    assert reached == pytest.approx(best, abs=1e-2)


@given(st.integers(0, 10**6), st.sampled_from([0, 0.1, 0.3]))
def test_most_violated_labeling_agrees_with_brute_force(seed, eps):
    random = np.random.default_rng(seed)
    features, alpha = random.normal(size=(3, 8)), random.random(8)
    bags = Bags.build(features.T, np.repeat([0, 1], 4), random.integers(5, size=2) / 4)

    def allowed(y):
        return (np.abs(bags.mean(1.0 * (y > 0)) - bags.positive) <= eps).all()

    def value(y):
        return np.abs(features @ (alpha * y)).max()

    ours = most_violated(features, alpha, bags, eps)
    labelings = filter(allowed, np.array(list(product([-1, 1], repeat=8))))
    assert allowed(ours)
    assert value(ours) == pytest.approx(max(map(value, labelings)))


def test_conv_psvm_takes_its_sign_from_the_proportions(blobs):
    X, bags, p, y = blobs()
    assert ConvPSVM().fit(X, bags, p).score(X, y) > 0.95
    assert ConvPSVM().fit(X, bags, 1 - p).score(X, 1 - y) > 0.95


@pytest.mark.parametrize("cls", [InvCal, AlterPSVM, ConvPSVM])
def test_a_kernel_too_large_for_memory_is_refused(cls):
    m = rbf.MOST_KERNEL_ROWS + 2
    with pytest.raises(InputError, match="Use kernel='linear'"):
        cls(kernel="rbf").fit(np.zeros((m, 1)), np.arange(m) % 2, [0.2, 0.7])
