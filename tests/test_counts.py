"""Posteriors given counts, against enumeration and finite differences."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from scipy.stats import binom

from llpbench import InputError, count_posteriors
from llpbench.bags import Bags
from llpbench.likelihood.conditioning import condition
from llpbench.likelihood.counts import CountLikelihood


def draw(sizes, classes, seed, spread=2.0):
    """Logits, and bags of shuffled rows whose counts have nothing to do with them."""
    random = np.random.default_rng(seed)
    index = random.permutation(np.repeat(np.arange(len(sizes)), sizes))
    shares = [random.multinomial(size, [1 / classes] * classes) / size for size in sizes]
    logits = spread * random.normal(size=(len(index), classes))
    return logits, Bags.build(logits, index, np.array(shares))


def enumerated(p, counts):
    size, classes = p.shape
    joint = np.zeros(p.shape)
    for labels in product(range(classes), repeat=size):
        if np.allclose(np.bincount(labels, minlength=classes), counts):
            joint[range(size), labels] += p[range(size), labels].prod()
    return joint / joint[0].sum(), np.log(joint[0].sum())


@given(st.lists(st.integers(1, 5), min_size=1, max_size=3), st.integers(2, 3), st.integers(0, 999))
def test_small_bags_equal_enumeration(sizes, classes, seed):
    logits, bags = draw(sizes, classes, seed)
    p = softmax(logits, axis=1)
    q, likelihood = condition(p, bags)
    for j, counts in enumerate(bags.counts):
        posterior, expected = enumerated(p[bags.index == j], counts)
        assert q[bags.index == j] == pytest.approx(posterior, abs=1e-10)
        assert likelihood[j] == pytest.approx(expected)


@given(
    st.lists(st.integers(1, 300), min_size=1, max_size=4),
    st.integers(2, 5),
    st.sampled_from([0.0, 2.0, 50.0]),
    st.booleans(),
)
def test_posteriors_sum_to_the_counts(sizes, classes, spread, whole):
    logits, bags = draw(sizes, classes, sum(sizes), spread)
    if not whole:
        bags = replace(bags, proportions=0.9 * bags.proportions + 0.1 / classes)
    q = count_posteriors(softmax(logits, axis=1), bags)
    assert ((q >= 0) & (q <= 1)).all()
    assert q.sum(axis=1) == pytest.approx(1)
    assert bags.membership @ q == pytest.approx(bags.counts, abs=1e-2)


def test_the_tilt_approaches_the_exact_posterior():
    logits, bags = draw([120], 2, seed=0)
    p = softmax(logits, axis=1)
    tilted, likelihood = condition(p, bags, most_states=1)
    assert np.isnan(likelihood).all()
    assert tilted == pytest.approx(count_posteriors(p, bags), abs=0.01)


def test_equal_rows_give_the_binomial():
    bags = Bags.build(np.zeros((40, 1)), np.zeros(40, int), [0.25])
    value, _ = CountLikelihood(bags).exact(np.tile([0.7, 0.3], (40, 1)))
    assert value == pytest.approx(binom.logpmf(10, 40, 0.3))


@pytest.mark.parametrize("share", [0, 0.5, 1])
@pytest.mark.parametrize("size", [2, 100, 1000])
def test_a_count_overrules_a_certain_model(share, size):
    bags = Bags.build(np.zeros((size, 1)), np.zeros(size, int), [share])
    q = count_posteriors(np.tile([1.0, 0.0], (size, 1)), bags)
    assert q[:, 1] == pytest.approx(share, abs=1e-6)


@pytest.mark.parametrize("classes", [2, 4])
def test_the_gradient_matches_finite_differences(classes):
    logits, bags = draw([1, 3, 8, 200], classes, seed=1)
    step = 1e-4 * np.random.default_rng(0).normal(size=logits.shape)
    up, down = (CountLikelihood(bags).exact(softmax(logits + s, axis=1))[0] for s in (step, -step))
    gradient = CountLikelihood(bags).exact(softmax(logits, axis=1))[1]
    assert (up - down) / 2 == pytest.approx(np.sum(gradient * step), rel=5e-3)


@pytest.mark.parametrize("p", [np.full(4, 0.5), np.full((4, 2), 0.4), np.full((4, 2), np.nan)])
def test_bad_probabilities_are_refused(p):
    with pytest.raises(InputError, match="probabilities"):
        count_posteriors(p, draw([4], 2, seed=0)[1])


@pytest.mark.parametrize("classes", [2, 3])
def test_the_normal_gradient_approaches_the_exact_one(classes):
    random = np.random.default_rng(0)
    p = np.tile(softmax(random.normal(size=classes) / 9), (4000, 1))
    shares = np.array([random.multinomial(2000, p[0]) / 2000 for _ in range(2)])
    counts = CountLikelihood(Bags.build(p, np.arange(4000) % 2, shares))
    assert counts.gradient(p) == pytest.approx(counts.exact(p)[1], abs=1e-3)
