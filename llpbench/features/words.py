"""Free text as numbers: TF-IDF weights of its words, or their leading directions.

Only a word that many different texts share is kept, and a long number counts as so many zeros. So a
model holds no rare word, and no one's telephone number.
"""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from llpbench.arrays import Array, Matrix
from llpbench.features.column import FEWEST_SHARING

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # in these scripts each character is a word
_EMOJI = "\u2600-\u27bf\U0001f300-\U0001faff"
_OF_A_PERSON = re.compile("(?i)name|addr|street")
_MARKS = "\u0300-\u036f\u0900-\u0dff"  # vowel signs, which belong to their words
_WORD = re.compile(rf"[{_UNSPACED}{_EMOJI}]|(?:[^\W{_UNSPACED}]|[{_MARKS}])+")
MOST_WORDS, DIRECTIONS, SAMPLE = 20_000, 100, 100_000
FEWEST_IN_PROSE, FEWEST_TEXTS = 3, 20  # words in a row, on average; and different texts


def is_prose(cells: pd.Series) -> bool:
    """Whether most rows have several words, in a text of their own. Names and addresses are not
    prose, and have capitals."""
    is_words = pd.api.types.is_string_dtype(cells.dtype) and cells.dtype != "category"
    if not is_words or _OF_A_PERSON.search(str(cells.name)):
        return False
    sample = [one for one in texts_of(cells.iloc[:: max(1, len(cells) // 200)]) if one.strip()]
    if sum(bool(re.search(rf"\S\s\S|[{_UNSPACED}]", text)) for text in sample) <= len(sample) / 2:
        return False
    words = [word for text in sample for word in _WORD.findall(text) if word[0].isalpha()]
    if len(words) < FEWEST_IN_PROSE * len(sample) or 2 * sum(map(str.istitle, words)) > len(words):
        return False
    sizes = cells.value_counts().drop("", errors="ignore")
    return len(sizes) >= FEWEST_TEXTS and sizes[sizes <= 2].sum() > sizes.sum() / 3


def texts_of(cells: pd.Series) -> list[str]:
    return list(cells.astype("str").fillna(""))


@dataclass
class Words:
    vocabulary: list[str]
    weights: Array  # (words,) higher for the rarer
    directions: Array | None  # (words, DIRECTIONS), if there are more words than that

    @classmethod
    def fit(cls, cells: pd.Series) -> Words | None:
        """None if no word is common enough."""
        from sklearn.utils.extmath import randomized_svd

        texts = sorted({*texts_of(cells.drop_duplicates())})  # so neither order nor copies count
        texts = texts[:: -(-len(texts) // SAMPLE)]
        sharing = pd.Series(
            [word for text in texts for word in {*_words(text)}], dtype="str"
        ).value_counts()
        sharing = sharing[sharing >= FEWEST_SHARING].sort_index().nlargest(MOST_WORDS)
        if sharing.empty:
            return None
        self = cls([*sharing.index], 1 + np.log((1 + len(texts)) / (1 + sharing.to_numpy())), None)
        if len(sharing) > DIRECTIONS:  # few enough of them that they cannot spell out a row
            count = min(DIRECTIONS, len(texts) // FEWEST_SHARING)
            self.directions = randomized_svd(
                self._weighted(texts), count, n_iter=4, random_state=0
            )[2].T
        return self

    @property
    def names(self) -> list[str]:
        return (
            self.vocabulary
            if self.directions is None
            else [*map(str, range(self.directions.shape[1]))]
        )

    def __call__(self, cells: pd.Series) -> Array:
        weighted = self._weighted(texts_of(cells))
        values = weighted.toarray() if self.directions is None else weighted @ self.directions
        return np.asarray(values, np.float32)

    def knows(self, cells: pd.Series) -> Array:
        """(m,) whether it has a tenth of a text's words, as it would not in another language."""
        known = {*self.vocabulary}
        each = ([word for word in _words(text) if not word.isdigit()] for text in texts_of(cells))
        return np.array(
            [10 * sum(word in known for word in own) >= max(len(own), 1) for own in each]
        )

    def _weighted(self, texts: list[str]) -> Matrix:
        from sklearn.feature_extraction.text import CountVectorizer
        from sklearn.preprocessing import normalize

        counts = CountVectorizer(
            analyzer=_words, vocabulary=self.vocabulary, dtype=float
        ).transform(texts)
        counts.data = (1 + np.log(counts.data)) * self.weights[counts.indices]
        return normalize(counts)


def _words(text: str) -> list[str]:
    return _WORD.findall(re.sub(r"\d{3,}", lambda run: "0" * len(run[0]), text.casefold()))
