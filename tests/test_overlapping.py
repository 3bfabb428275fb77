"""The likelihood of several tables, weights, ranges and noise, against brute force."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression

import llpbench
from llpbench.aggregates import Totals
from llpbench.bags import Bags
from llpbench.counting import AddedNoise, totals_of_counts
from llpbench.likelihood.conditioning import count_posteriors
from llpbench.likelihood.counts import CountLikelihood
from llpbench.likelihood.holdout import Holdout
from llpbench.likelihood.linearised import Linearised
from llpbench.likelihood.link import moments
from llpbench.likelihood.noise import Noise
from llpbench.methods.auto.basis import Basis
from llpbench.methods.auto.problem import Problem


def table(index, y, classes=2):
    counts = np.zeros((index.max() + 1, classes))
    np.add.at(counts, (index, y), 1)
    return totals_of_counts(index, counts, counts, counts.sum(axis=1), np.arange(classes))


def one_bag(size, low, high, **options):
    ends = np.array([[-np.inf, low]]), np.array([[np.inf, high]])
    sizes = options.get("population", np.array([size]))
    return totals_of_counts(np.zeros(size, int), *ends, sizes, np.arange(2), **options)


def both(p):
    return np.c_[1 - p, p]


def crossed(m, seed, classes=2):
    random = np.random.default_rng(seed)
    keys = np.array([random.permutation(m) % n for n in (6, 4, 3)])
    return keys, random.integers(classes, size=m), softmax(random.normal(size=(m, classes)), axis=1)


@given(st.integers(0, 1000), st.integers(2, 4))
def test_posteriors_meet_every_table(seed, classes):
    keys, y, p = crossed(600, seed, classes)
    bags = Bags.of_tables(None, [table(key, y, classes) for key in keys])
    q = count_posteriors(p, bags)
    for one in bags.tables:
        assert_allclose(one.membership @ q, one.counts, atol=0.15)


def test_posteriors_come_near_those_of_brute_force_even_in_bags_of_three():
    random = np.random.default_rng(0)
    keys, p = np.indices((3, 6)).reshape(2, -1), random.uniform(0.2, 0.8, 18)
    y = np.array([1, 0, 1, 0, 0, 1, 0, 1, 1, 0, 1, 0, 1, 1, 0, 1, 0, 0])
    every = np.array([*product([0, 1], repeat=18)])
    members = np.hstack([np.eye(key.max() + 1)[key] for key in keys])
    fitting = every[(every @ members == y @ members).all(axis=1)]
    chances = np.where(fitting, p, 1 - p).prod(axis=1)
    q = count_posteriors(both(p), Bags.of_tables(None, [table(key, y) for key in keys]))
    exact = chances @ fitting / chances.sum()
    assert np.sum((q[:, 1] - exact) ** 2) < np.sum((p - exact) ** 2) / 3


def test_the_gradient_of_several_tables_is_that_of_their_likelihood(monkeypatch):
    monkeypatch.setattr("llpbench.likelihood.tilt.SETTLED", 1e-9)
    keys, y, p = crossed(300, 0, 3)
    bags = Bags.of_tables(None, [table(key, y, 3) for key in keys])

    def at(step):
        return CountLikelihood(bags).near(p)(softmax(np.log(p) + step, axis=1))

    step = 1e-5 * np.random.default_rng(1).normal(size=p.shape)
    assert (at(step)[0] - at(-step)[0]) / 2 == pytest.approx(np.sum(at(0)[1] * step), rel=0.01)


def test_whitening_inverts_the_tables_covariance():
    keys, y, p = crossed(900, 0)
    X, p = pd.DataFrame(np.random.default_rng(0).normal(size=(900, 2))), p[:, 1]
    bags = Bags.of_tables(X, [table(key, y) for key in keys])
    basis, codes = Basis.fit(X, np.random.default_rng(0))
    found = Problem(basis.design, codes, bags, ()).whitened(0, p, Noise(), np.zeros(2))
    A = np.vstack([one.membership.toarray() for one in bags.tables])
    precision = np.linalg.inv(A * p * (1 - p) @ A.T + 0.02 * np.eye(len(A)))
    both_sides = (
        A @ np.c_[(p * (1 - p))[:, None] * np.c_[basis.design.rows(codes), 0 * p + 1], y - p]
    )
    lines = np.c_[found.J, found.residual]
    assert_allclose(lines.T @ lines, both_sides.T @ precision @ both_sides, atol=1e-6)


@pytest.mark.parametrize("method", [llpbench.AutoLLP(boost=False), llpbench.CountLinear()])
def test_a_table_given_twice_counts_once(method, blobs):
    X, index, _, y = blobs(bags=8, size=400)
    one = table(index, y)
    twice, thrice = (
        next(method.fit_bags(Bags.of_tables(X, [one] * n), [{}]))[1].predict_proba(X)
        for n in (2, 6)
    )
    assert np.abs(twice - thrice).mean() < 0.005
    assert np.abs(twice - method.fit(X, index, one.positive).predict_proba(X)).mean() < 0.01


def test_held_out_counts_do_not_leak_through_the_other_tables():
    keys = np.array([np.arange(240) // 20, np.arange(240) // 60, np.arange(240) // 7])
    held, hidden, left, whole = keys[0] == 1, [], [], []
    for y in np.random.default_rng(0).integers(2, size=(300, 240)):
        first, *others = (table(key, y) for key in keys)
        kept = Holdout(Bags.over(np.zeros((240, 1)), first, others)).without(held)
        hidden.append(y[held].sum())
        left.append(np.concatenate([one.counts[:, 1] for one in kept.others]))
        whole.append(others[0].counts[0, 1])
    assert np.corrcoef(hidden, whole)[0, 1] > 0.45
    assert np.abs(np.corrcoef(hidden, np.transpose(left))[0, 1:]).max() < 0.2


def test_a_table_for_each_column_gives_the_mean_map_the_supervised_model():
    random = np.random.default_rng(0)
    keys = random.integers(4, size=(3, 5000))
    keys[1] = np.where(random.random(5000) < 0.5, keys[0], keys[1])
    y = (random.random(5000) < expit(keys[0] - keys[1] * keys[2] / 2)).astype(int)
    X = np.hstack([np.eye(4)[key] for key in keys])
    bags = Bags.of_tables(X, [table(key, y) for key in keys])
    ((_, model),) = llpbench.MeanMap(lam=4, fit_intercept=False).fit_bags(bags, [{}])
    supervised = LogisticRegression(fit_intercept=False, tol=1e-9).fit(X, y)
    assert_allclose(model.coef_, supervised.coef_[0], atol=0.005)


@pytest.mark.parametrize(
    ("mean", "low", "high"), [(2.5, 0, 4), (8, 0, 4), (3, 5, 200), (20, 10, 19)]
)
def test_a_range_moves_a_bag_to_its_mean_within_the_range(mean, low, high):
    counts = np.arange(low, high + 1)
    chances = stats.binom.pmf(counts, 200, mean / 200)
    q = count_posteriors(both(np.full(200, mean / 200)), one_bag(200, low, high))
    assert q[:, 1].sum() == pytest.approx(chances @ counts / chances.sum(), abs=0.6)


@pytest.mark.parametrize("noise", ["laplace:4", "gaussian:4"])
@pytest.mark.parametrize("seen", [-3, 11, 17, 30])
def test_a_noisy_count_pulls_as_bayes_says(noise, seen):
    added, counts = AddedNoise.parse(noise), np.arange(41)
    density = (stats.laplace if added.kind == "laplace" else stats.norm).pdf(seen - counts, 0, 4)
    chances = stats.binom.pmf(counts, 40, 0.35) * density
    totals, p = one_bag(40, seen, seen, noise=added), both(np.full(40, 0.35))
    mu, v = moments(p, totals)
    moved = mu + v * Linearised.of(totals, mu, v, Noise()).pull
    assert moved[0, 1] == pytest.approx(chances @ counts / chances.sum(), abs=0.5)


@pytest.mark.parametrize("inclusion", [[0.1, 0.1], [0.05, 0.3]])
def test_a_samples_variance_matches_simulation(inclusion):
    random, gaps, variances = np.random.default_rng(0), [], []
    for _ in range(1000):
        p, chance = random.beta(0.5, 1, 2000), random.choice(inclusion, 2000)
        count, seen = np.sum(random.random(2000) < p), random.random(2000) < chance
        weights = 1 / chance[seen] / np.mean(1 / chance[seen])
        sample = {"weights": weights, "survey": True, "population": np.array([2000])}
        totals = one_bag(seen.sum(), count, count, **sample)
        residual, variance, _ = Linearised.of(totals, *moments(both(p[seen]), totals), Noise())
        gaps.append(residual[0, 1])
        variances.append(variance[0, 1])
    assert np.var(gaps) == pytest.approx(np.mean(variances), rel=0.12)


@given(st.lists(st.integers(1, 60), min_size=2, max_size=6), st.floats(0, 1))
def test_weighted_rows_are_conditioned_as_if_written_out(weights, share):
    p = both(np.linspace(0.1, 0.8, len(weights)))
    shares = both(np.array([round(share * sum(weights)) / sum(weights)]))
    written = Totals(np.zeros(sum(weights), int), shares, np.arange(2))
    weighted = replace(written, index=np.zeros(len(p), int), weights=np.array(weights, float))
    expected = count_posteriors(p.repeat(weights, axis=0), written)
    assert_allclose(count_posteriors(p, weighted).repeat(weights, axis=0), expected, atol=1e-6)


@pytest.mark.parametrize("method", [llpbench.AutoLLP, llpbench.CountLinear, llpbench.CountBoost])
@pytest.mark.parametrize(("classes", "size"), [(2, 4), (3, 30)])
def test_weights_give_the_model_of_the_rows_written_out(method, classes, size, blobs):
    X, index, _, y = blobs(classes, bags=60, size=size)
    weights = np.random.default_rng(0).integers(1, 5, len(y))
    rows = np.arange(len(y)).repeat(weights)
    shares = pd.crosstab(index[rows], y[rows], normalize="index")
    weighted, written = (
        method().fit(X, index, shares, weights),
        method().fit(X[rows], index[rows], shares),
    )
    assert_allclose(weighted.predict_proba(X), written.predict_proba(X), atol=2e-4)


@pytest.mark.parametrize("weights", [[1, 2], [1.5] * 240, [-1] * 240, [0] * 240])
def test_bad_weights_and_methods_without_them_are_refused(weights, blobs):
    X, index, shares, _ = blobs()
    with pytest.raises(llpbench.InputError, match="sample_weight"):
        llpbench.CountLinear().fit(X, index, shares, weights)
    with pytest.raises(llpbench.InputError, match="LMM cannot use weights"):
        llpbench.LMM().fit(X, index, shares, np.full(240, 2))


def test_knowing_noisy_counts_improves_the_predictions():
    random, bags = np.random.default_rng(0), np.arange(3000) // 10
    X = random.normal(size=(3000, 3))
    y = random.random(3000) < expit(2 * X[:, 0])
    shares = ((np.bincount(bags, y) + random.laplace(0, 2, 300)) / 10).clip(0, 1)
    model = llpbench.AutoLLP(boost=False, noisy=True).fit(X, bags, shares)
    prior, posterior = model.predict_proba(X), model.predict_proba_given(X, bags, shares)
    assert np.mean((posterior[:, 1] - y) ** 2) < np.mean((prior[:, 1] - y) ** 2)


def test_experiments_skip_a_method_that_cannot_use_the_totals(config):
    bagging = [
        {"scheme": "tables", "each": "column", "noise": "laplace:1"},
        {"scheme": "random", "size": 8, "suppress": 3, "labels": 20},
    ]
    methods = ["auto", {"name": "InvCal", "grid": {}}, {"name": "MM", "grid": {}}]
    run = llpbench.run(config(bagging=bagging, methods=methods), debug=True)
    statuses = run.results.groupby(["bagging", "method"], sort=False).status.first()
    assert list(statuses) == ["ok", "skipped", "ok", "ok", "skipped", "skipped"]
    assert run.table("auc").auto.min() > 0.8
    assert "Skipped (InvCal): InvCal cannot use several tables" in llpbench.render(run, "markdown")
