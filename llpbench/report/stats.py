"""Compare methods over (dataset, bagging) cells. Folds are not independent enough to pair."""

import math
from itertools import combinations

import numpy as np
import pandas as pd

from llpbench.arrays import Array

DIGITS = 10  # differences are rounded first, since float noise would break ties
FEWEST_PAIRS = 6  # with fewer unequal pairs, p cannot fall below 0.05
MOST_EXACT = 200


def wilcoxon(differences: Array) -> float:
    """The two-sided p-value of the signed-rank test. Zeros are dropped and ties share their mean
    rank. It is exact, ties included, up to 200 pairs, and the normal approximation after that."""
    signed = _signed_ranks(differences)
    ranks = np.abs(signed)
    smaller = min(ranks[signed > 0].sum(), ranks[signed < 0].sum())
    if len(ranks) > MOST_EXACT:
        return math.erfc((ranks.sum() / 2 - smaller) / math.sqrt((ranks**2).sum() / 2))
    chances = np.zeros(smaller + 1)  # of each sum of the ranks with a plus sign
    chances[0] = 1
    for rank in ranks:
        chances[rank:] = chances[rank:] + chances[:-rank]
        chances /= 2
    return min(1.0, 2 * float(chances.sum()))


def ranks_agree_with_mean(differences: Array) -> bool:
    """Whether the test favours the same side as the mean, which a few large gaps can turn."""
    return bool(_signed_ranks(differences).sum() * differences.mean() > 0)


def _signed_ranks(differences: Array) -> Array:
    """Doubled, so that they are whole."""
    differences = np.round(differences, DIGITS)
    differences = differences[differences != 0]
    return (2 * pd.Series(np.abs(differences)).rank() * np.sign(differences)).to_numpy(int)


def holm(p: Array) -> Array:
    order = np.argsort(p)
    corrected = np.empty(len(p))
    corrected[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)).clip(max=1)
    return corrected


def head_to_head(scores: pd.DataFrame) -> pd.DataFrame:
    """A row for each method against each earlier one, over the cells that both finished."""
    rows = []
    for against, method in combinations(scores.columns, 2):
        gaps = (scores[method] - scores[against]).dropna().round(DIGITS).to_numpy()
        counts = int((gaps > 0).sum()), int((gaps < 0).sum()), int((gaps == 0).sum())
        rows.append((method, against, *counts, wilcoxon(gaps) if len(gaps) else np.nan))
    table = pd.DataFrame(rows, columns=["method", "against", "wins", "losses", "ties", "p"])
    tested = table.p.notna()
    return table.assign(
        p_holm=pd.Series(holm(table.p[tested].to_numpy(float)), table.index[tested])
    )


def comparable(scores: pd.DataFrame) -> pd.DataFrame:
    """The methods that finished any cell, over the cells that all of them finished."""
    return scores.dropna(axis=1, how="all").dropna(how="all").dropna()


def mean_ranks(scores: pd.DataFrame, lowest_wins: bool = False) -> pd.Series:
    return scores.round(DIGITS).rank(axis=1, ascending=lowest_wins).mean()


def critical_difference(methods: int, cells: int) -> float:
    """Nemenyi's least gap in mean rank that is significant at 0.05 (Demsar 2006)."""
    from scipy.stats import studentized_range

    q = studentized_range.ppf(0.95, methods, np.inf) / math.sqrt(2)
    return float(q * math.sqrt(methods * (methods + 1) / (6 * cells)))
