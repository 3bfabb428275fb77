"""The solvers under AutoLLP, each against the plain computation that it avoids."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.special import expit
from scipy.stats import multivariate_normal
from sklearn.metrics.pairwise import rbf_kernel

from llpbench import AutoLLP
from llpbench.bags import Bags
from llpbench.features.bins import Binner
from llpbench.features.schema import Schema
from llpbench.likelihood.noise import Noise
from llpbench.methods.auto import evidence
from llpbench.methods.auto.basis import Basis
from llpbench.methods.auto.problem import Problem
from llpbench.methods.trees.boosting import Trees


@pytest.fixture(scope="module")
def fitted():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(2400, 6))).add_prefix("x")
    table["level"] = random.choice(list("abc"), len(table))
    y = random.random(len(table)) < expit(3 * table["x0"])
    index = random.permutation(len(table)) // 8
    bags = Bags.build(table, index, y.groupby(index).mean())
    return *Basis.fit(table, random), bags


def test_the_design_equals_its_matrix(fitted):
    basis, codes, bags = fitted
    design, random = basis.design, np.random.default_rng(1)
    X = design.basis.toarray()[codes + design.offsets].sum(axis=1)
    X -= X.mean(axis=0)
    W, weights = random.normal(size=(X.shape[1], 2)), random.random(len(X))
    sums = bags.membership @ (weights[:, None] * np.c_[X, np.ones(len(X))])
    np.testing.assert_allclose(design.rows(codes), X, atol=1e-12)
    np.testing.assert_allclose(design.variances(codes, None), X.var(axis=0), atol=1e-10)
    np.testing.assert_allclose(design.times(codes, W), X @ W, atol=1e-12)
    np.testing.assert_allclose(design.times(codes, W[:, :1]), X @ W[:, :1], atol=1e-12)
    np.testing.assert_allclose(design.bag_sums(codes, weights, bags), sums, atol=1e-12)
    halves = Bags.build(codes, bags.index % 2, [0.2, 0.3])  # more cells in a bag than bins
    sums = halves.membership @ (weights[:, None] * np.c_[X, np.ones(len(X))])
    np.testing.assert_allclose(design.bag_sums(codes, weights, halves), sums, atol=1e-10)
    assert X.var(axis=0).sum() == pytest.approx(2.2, rel=0.01)  # the columns, and the components


def test_copies_of_a_column_share_its_variance(fitted):
    table = fitted[2].X[["x0", "x1", "x1", "x1"]].set_axis([*"abcd"], axis=1)
    basis, codes = Basis.fit(table, np.random.default_rng(0))
    variances = np.bincount(basis.design.column, basis.design.rows(codes).var(axis=0))
    assert variances[:4] == pytest.approx([1 / 2, 1 / 6, 1 / 6, 1 / 6], rel=0.01)


def test_flags_too_rare_for_the_sample_are_not_copies(monkeypatch):
    monkeypatch.setattr("llpbench.methods.auto.basis.SAMPLE", 100)
    table = pd.DataFrame(np.arange(6000)[:, None] // 12 == np.arange(10), dtype=float)
    basis, codes = Basis.fit(table.assign(x=np.arange(6000) % 7), np.random.default_rng(0))
    variances = np.bincount(basis.design.column, basis.design.variances(codes, None))[:10]
    assert variances.min() > 0.9 * variances.max()


def test_rare_levels_keep_their_effects_in_uneven_bags():
    random = np.random.default_rng(0)
    index, level = np.arange(40_000) // 8, np.zeros(40_000, int)
    level[random.choice(40_000, 600, replace=False)] = 1 + np.arange(600) % 20
    x = random.normal(size=40_000) + random.normal(size=5000)[index]
    effects = np.r_[0, np.tile([4, -4], 10)]
    y = pd.Series(random.random(40_000) < expit(x + effects[level]))
    table = pd.DataFrame({"x": x, "level": pd.Categorical(level)})
    model = AutoLLP(boost=False).fit(table, index, y.groupby(index).mean())
    logits = model.decision_function(pd.DataFrame({"x": 0.0, "level": pd.Categorical(range(21))}))
    assert ((logits - logits[0]) * np.sign(effects))[1:].min() > 0.3


def test_the_order_of_many_bags_does_not_matter(monkeypatch):
    monkeypatch.setattr(evidence, "TUNING_BAGS", 500)
    random, index = np.random.default_rng(0), np.arange(4000) // 4
    table = pd.DataFrame({"odd": index % 2, "x": random.normal(size=4000)})
    y = pd.Series(random.random(4000) < np.where(table.odd, 0.97, 0.1))
    model = AutoLLP(boost=False).fit(table, index, y.groupby(index).mean())
    rates = pd.Series(model.predict_proba(table)[:, 1]).groupby(table.odd).mean()
    assert [*rates] == pytest.approx([0.1, 0.97], abs=0.02)


@pytest.mark.parametrize("rows", [50, 2400])
def test_the_kernel_is_an_rbf(fitted, rows):
    components, codes = fitted[0].components, fitted[1][:rows, :7]
    expected = rbf_kernel(components.columns.rows(codes), components.landmarks, gamma=1)
    np.testing.assert_allclose(components.similarities(codes), expected)


@given(st.lists(st.floats(), min_size=1, max_size=30), st.sampled_from([0, 1000]))
def test_bins_keep_the_order_of_any_numbers(values, more):
    values = np.r_[values, np.random.default_rng(0).lognormal(0, 3, more)]
    table = Schema.fit(pd.DataFrame(values), print, trust_numbers=True)[1]
    codes = Binner.fit(table, np.random.default_rng(0)).transform(table)[:, 0]
    known = np.isfinite(values)
    assert ((codes == 0) == ~known).all()
    assert (np.diff(codes[known][np.argsort(values[known])].astype(int)) >= 0).all()


def test_scores_are_the_gradient_of_the_evidence():
    random = np.random.default_rng(0)
    J, z, pulls, slopes = (random.normal(size=s) for s in [(7, 4), 7, (2, 7), (2, 7)])

    def log_evidence(t):
        covariance = J * np.exp(t[:4]) @ J.T + np.diag(np.exp(t[4:] @ slopes))
        return multivariate_normal.logpdf(z, t[4:] @ pulls, covariance)

    covariance = np.linalg.inv(J.T @ J + np.eye(4))
    u, prior, noise = covariance @ J.T @ z, evidence.EvidenceSlope(4), evidence.EvidenceSlope(2)
    prior.add_prior(u, covariance)
    noise.add_noise(pulls, slopes, z - J @ u, J, covariance)
    expected = [(log_evidence(t) - log_evidence(-t)) / 2e-5 for t in 1e-5 * np.eye(6)]
    assert [*prior.gradient, *noise.gradient] == pytest.approx(expected, abs=1e-6)
    assert np.abs(prior.step(sparse.csr_array(50 * np.eye(4)), np.zeros(4))).max() <= 1.5 / 49.9


def test_the_evidence_finds_the_column_that_matters(fitted):
    basis, codes, bags = fitted
    fit = evidence.fit_counts(basis.design, codes, bags, np.arange(300) % 3)
    truth = 3 * bags.X["x0"]
    for weights in fit.weights, *fit.fold_weights:
        assert np.corrcoef(evidence.logits(basis.design, codes, weights)[:, 0], truth)[0, 1] > 0.95

    def misfit(weights):
        p = expit(evidence.logits(basis.design, codes, weights)[:, 0])
        return np.sum((bags.mean(p) - bags.positive)[::3] ** 2)

    assert misfit(fit.fold_weights[0]) > misfit(fit.weights)  # it has not seen those bags


def test_bags_that_do_not_tune_the_prior_still_count(fitted, monkeypatch):
    basis, codes, bags = fitted
    random, is_odd = np.random.default_rng(0), bags.index % 2 == 1
    y = random.random(len(codes)) < expit(bags.X["x0"] + 3 * is_odd * (bags.X["level"] == "a"))
    bags, fold = Bags.build(bags.X, bags.index, y.groupby(bags.index).mean()), np.arange(300) % 3
    whole = evidence.fit_counts(basis.design, codes, bags, fold)
    monkeypatch.setattr(evidence, "TUNING_BAGS", 150)
    parts = evidence.fit_counts(basis.design, codes, bags, fold)
    expected, found = (
        evidence.logits(basis.design, codes, np.c_[fit.weights, fit.fold_weights[0]])
        for fit in (whole, parts)
    )
    assert np.corrcoef(expected[:, 0], found[:, 0])[0, 1] > 0.95
    assert found[bags.X["level"] == "a", 0].mean() > found[:, 0].mean() + 0.2
    assert np.corrcoef(np.diff(expected).ravel(), np.diff(found).ravel())[0, 1] > 0.7


@pytest.mark.parametrize(("size", "p", "scale"), [(8, 0.1, 0.5), (8, 0.3, 8), (200, 0.9, 5)])
def test_noise_moments_match_simulation(size, p, scale):
    random = np.random.default_rng(0)
    seen = (random.binomial(size, p, 200_000) + random.laplace(0, scale, 200_000)).clip(0, size)
    mean, variance, _ = Noise(0, scale).if_clipped(size, size * p, size * p * (1 - p))
    assert mean == pytest.approx(seen.mean(), abs=0.05)
    assert variance == pytest.approx(seen.var(), rel=0.15)


@pytest.mark.parametrize(("shares", "noisy"), [([0.33, 0.67], False), ([0.33, 0.6], True)])
def test_rounded_shares_are_not_noise(shares, noisy):
    bags = Bags.build(np.zeros((6, 1)), [0, 0, 0, 1, 1, 1], shares)
    assert bags.unrounded().are_whole != noisy


@pytest.mark.parametrize(("outputs", "leaves"), [(1, 32), (3, 5)])
def test_leaf_tables_score_as_lightgbm_does(outputs, leaves):
    random = np.random.default_rng(0)
    codes = random.integers(200, size=(3000, 4), dtype=np.uint8)
    signal = random.normal(size=200)[codes[:, 0]] + codes[:, 1] / 100 + (codes[:, 2] == 0)
    labels = np.digitize(signal, [1, 2][: min(outputs, 2)])
    params = {"objective": "multiclass" if outputs > 1 else "binary", "num_class": outputs}
    params |= {"num_leaves": leaves, "min_data_per_group": 5, "verbose": -1}
    boosters = [  # the second cannot split
        lightgbm.train(params | more, lightgbm.Dataset(codes, labels, categorical_feature=[0]), 9)
        for more in ({}, {"min_gain_to_split": 1e9})
    ]
    trees = Trees([booster.model_to_string() for booster in boosters] + [""], np.ones(outputs))
    unseen = random.integers(256, size=(5000, 4), dtype=np.uint8)
    expected = sum(booster.predict(unseen, raw_score=True) for booster in boosters) / 3 + 1
    assert trees.logits_of_codes(unseen) == pytest.approx(expected.reshape(5000, outputs))


@pytest.mark.parametrize("overshoot", [0.3, 0.9, 2.0])
def test_an_oscillation_ends_in_one_step(fitted, overshoot):
    basis, codes, bags = fitted
    weights = np.full((len(basis.design.mean) + 1, 1), 0.05)
    steps = evidence._Steps(Problem(basis.design, codes, bags, ()), weights)
    for _ in range(
        2
    ):  # a full step lands on the other side of 0, at `overshoot` times the distance
        steps.towards(-overshoot * weights[:, 0], 0)
    assert weights == pytest.approx(0)


def test_some_bags_of_a_keyed_table_have_no_effect_either(fitted):
    basis, codes, bags = fitted
    p, chosen = np.full(len(codes), 0.4), np.arange(5, 300, 7)

    def residuals(problem):
        return problem.whitened(0, p[: len(problem.codes)], Noise(0.5), np.empty(0)).residual

    free, keyed = (Problem(basis.design, codes, bags, own) for own in ([], [bags]))
    assert np.abs(residuals(keyed)).sum() > 1.3 * np.abs(residuals(free)).sum()
    for whole in free, keyed:
        assert residuals(evidence._of_bags(whole, chosen)) == pytest.approx(
            residuals(whole)[chosen]
        )
