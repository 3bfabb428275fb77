import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from llpbench import LMM, InputError
from llpbench.bags import Bags

X = np.arange(8.0).reshape(4, 2)


@pytest.mark.parametrize(
    ("bags", "proportions", "message"),
    [
        ([0, 0, 1], [0.1, 0.9], "4 rows, but bags has 3"),
        ([1, 1, 2, 2], [0.1, 0.9], "keyed by bag id"),
        ([0, 0, 1, 1], [0.1, 0.9, 0.3, 0.3], "keyed by bag id"),
        (["a", "a", "b", None], {"a": 0.1, "b": 0.9}, "Row 3 has no bag id"),
        (["a", "a", "b", "b"], {"a": 0.1}, "Bag 'b' has rows but no proportion"),
        ([1, 1, 2, 2], {"1": 0.1, "2": 0.2}, "match in type"),
        (["a"] * 4, pd.Series([0.1, 0.2], ["a", "a"]), "'a' twice"),
        ([0, 0, 1, 1], [0.1, 35], "Bag '1' has the proportion 35"),
        ([0, 0, 1, 1], [np.nan, 0.5], "Bag '0' has the proportion nan"),
        ([0, 0, 1, 1], [[0.5, 0.5], [0.5, 0.4]], "bag '1' sum to 0.9"),
        ([[0], [0], [1], [1]], [0.1, 0.9], "one-dimensional"),
        ([0, 0, 1, 1], 0.5, "one per bag"),
    ],
)
def test_bad_bags_are_explained(bags, proportions, message):
    with pytest.raises(InputError, match=message):
        Bags.build(X, np.array(bags), proportions)


def test_bad_features_and_parameters_are_explained():
    with pytest.raises(InputError, match="NaN"):
        LMM().fit(X * np.nan, [0, 0, 1, 1], [0.1, 0.9])
    with pytest.raises(InputError, match="gamma should be greater than 0, not -1"):
        LMM(gamma=-1).fit(X, [0, 0, 1, 1], [0.1, 0.9])


@given(st.lists(st.sampled_from("abcde"), min_size=1, max_size=30))
def test_means_and_proportions_follow_the_ids(ids):
    values = np.arange(len(ids), dtype=float) ** 2
    shares = {letter: j / 10 for j, letter in enumerate("edcba")}
    bags = Bags.build(values[:, None], ids, shares)
    assert_allclose(bags.positive[bags.index], [shares[one] for one in ids])
    assert_allclose(bags.mean(values)[bags.index], pd.Series(values).groupby(ids).transform("mean"))


def test_classes_are_matched_by_name_not_by_position(blobs):
    X, bags, p, y = blobs()
    assert (
        LMM().fit(X, bags, pd.DataFrame({1: p, 0: 1 - p})).decision_function(X)[y == 1].mean() > 0
    )
    model = LMM().fit(X, bags, pd.DataFrame({"no": 1 - p, "yes": p}))
    given = model.predict_proba_given(
        X, bags, {j: {"yes": s, "no": 1 - s} for j, s in enumerate(p)}
    )
    assert_allclose(pd.Series(given[:, 1]).groupby(bags).mean(), p, atol=1e-6)
    with pytest.raises(InputError, match="the model has 'no', 'yes'"):
        model.predict_proba_given(X, bags, p)
