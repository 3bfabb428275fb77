from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats as scipy_stats

from llpbench.report import published, stats


@given(st.lists(st.integers(-4, 4), max_size=10))
def test_wilcoxon_agrees_with_enumeration(differences):
    kept = np.array([gap for gap in differences if gap])
    ranks = scipy_stats.rankdata(np.abs(kept))
    sums = np.array([ranks @ signs for signs in product([-1, 1], repeat=len(kept))])
    expected = np.mean(np.abs(sums) >= abs(ranks @ np.sign(kept)))
    noisy = np.array(differences) * 0.1 + 0.7 - 0.7 + 1e-14 * np.arange(len(differences))
    assert stats.wilcoxon(noisy) == pytest.approx(expected)


@pytest.mark.parametrize(("size", "method"), [(50, "exact"), (400, "asymptotic")])
def test_wilcoxon_agrees_with_scipy(size, method):
    gaps = np.random.default_rng(0).normal(0.1, 1, size)
    assert stats.wilcoxon(gaps) == pytest.approx(scipy_stats.wilcoxon(gaps, method=method).pvalue)


def test_holm_and_the_critical_difference():
    assert stats.holm(np.array([0.04, 0.01, 0.03, 0.9])) == pytest.approx([0.09, 0.04, 0.09, 0.9])
    assert stats.critical_difference(4, 14) == pytest.approx(1.25, abs=0.005)  # Demsar's example


def test_the_published_cells_give_the_papers_matrix():
    cells = published.rows("patrini2014_small_domains")
    scores = cells.pivot(index=["dataset", "bagging"], columns="method", values="value")
    pairs = stats.head_to_head(scores[cells.method.unique()]).set_index(["method", "against"])
    assert list(pairs.loc[("LMM_Gs", "LMM_G"), ["wins", "losses"]]) == [30, 6]
    assert list(pairs.loc[("AMMmin_G", "MM"), ["wins", "losses"]]) == [38, 11]
    assert pairs.p["AMMmin_G", "MM"] < 0.001  # bold in the paper


def test_pairs_are_the_cells_that_both_finished():
    scores = pd.DataFrame({"a": [1, 2, np.nan], "b": [2, 2, 5], "c": [np.nan, np.nan, 1]})
    pairs = stats.head_to_head(scores).set_index(["method", "against"])
    assert list(pairs.loc[("b", "a"), ["wins", "losses", "ties", "p"]]) == [1, 0, 1, 1]
    assert pairs.loc[("c", "a"), ["p", "p_holm"]].isna().all()
