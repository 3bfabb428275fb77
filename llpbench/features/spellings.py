"""When two spellings are one level of a category."""

import unicodedata
from collections.abc import Sequence

import numpy as np
import pandas as pd

from llpbench.arrays import Array

_PLAIN_MARKS = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--")


def level_name(value: object) -> str:
    """One spelling for a level, whether a file gave it as 7, 7.0 or '7'."""
    if type(value) is str and value.isascii():
        return value
    if isinstance(value, float | np.floating) and float(value).is_integer():
        value = int(value)
    return unicodedata.normalize("NFC", str(value)).replace("\N{NO-BREAK SPACE}", " ")


def factorize(column: pd.Series) -> tuple[Array, list[str]]:
    """Each row's level, and the levels' names. Missing is the last level, named ""."""
    codes, values = pd.factorize(column)
    return np.where(codes < 0, len(values), codes), [*map(level_name, values.tolist()), ""]


def named(column: pd.Series) -> pd.Series:
    """The name of each row's level."""
    codes, names = factorize(column)
    return pd.Series(pd.Index(names, dtype="str").take(codes), column.index, name=column.name)


def commonest_spellings(names: Sequence[str], counts: Array) -> list[str]:
    """For each name, the commonest of its spellings: `Cook` and `cook.` are one level. Codes of one
    or two letters stay apart, since case may be their meaning, as in genotypes."""
    spelling: dict[str, str] = {}
    merged = list(names)
    for j in sorted(range(len(names)), key=lambda j: (-counts[j], names[j])):
        key, name = loosely(names[j]), names[j].strip()
        merged[j] = spelling.setdefault(key if len(key) > 2 or key == "no" else name, name)
    return merged


def positions_among(names: Sequence[str], levels: Sequence[str]) -> Array:
    """The position of each name among the known levels, in any spelling; or -1."""
    position = {level: j for j, level in enumerate(levels)}
    if any(name and name not in position for name in names):
        # pandas reads the code 007 as the number 7.
        loose = {level.lstrip("0"): j for j, level in enumerate(levels) if level.isdecimal()}
        loose.pop("", None)
        loose |= {loosely(level): j for j, level in enumerate(levels)}
        position |= {name: loose.get(loosely(name), -1) for name in {*names} - {*levels}}
    return np.array([position.get(name, -1) for name in names], np.int32)


def loosely(level: str) -> str:
    """What stays the same when a level is typed in another case or with other punctuation."""
    if not level.isascii():
        level = unicodedata.normalize("NFKC", level).translate(_PLAIN_MARKS)
    return " ".join(level.split()).casefold().removesuffix(".")
