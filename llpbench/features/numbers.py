"""Numbers as people spell them: 1,234.5 or 1.234,5; 35%; $7; (0.45) for a loss."""

import re

import numpy as np
import pandas as pd

from llpbench.arrays import Array

POINT, COMMA = ".", ","  # the decimal marks
_CODES = "usd|eur|gbp|jpy|chf|cad|aud|nzd|sek|nok|dkk|pln|czk|huf|inr|cny|brl|mxn|zar|kr\\.?|zł|kč"
_CURRENCY = f"(?:us|[acrs]|nz|hk)?[$¢£¤¥\u20a0-\u20bf]|{_CODES}"


def _pattern(decimal: str, grouping: str) -> str:
    gap = f"[{grouping} '\u2019]"
    whole = rf"\d+|[1-9]\d{{0,2}}(?:{gap}\d{{3}})+|[1-9]\d?(?:{gap}\d\d)+{gap}\d{{3}}"  # or lakhs
    digits = rf"(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+"
    return rf"[+-]?(?:(?:{digits})(?:e[+-]?\d+)?|inf|infinity) ?%?"


_PATTERNS = {POINT: _pattern(".", ","), COMMA: _pattern(",", ".")}
COULD_BE_THOUSANDS = re.compile(_PATTERNS[COMMA], re.IGNORECASE)


def readings(spelled: pd.Series) -> dict[str, Array]:
    """The values of lower-case text under each decimal mark; NaN where it is no number. So are
    amounts in any but the commonest currency, which could not be compared with the rest."""
    currency = spelled.head(0)
    if len(priced := spelled[spelled.str.contains(_CURRENCY)]):
        currency = priced.str.replace(f"^.*?({_CURRENCY}).*$", r"\1", regex=True)
        # A symbol may stand inside the sign, as in -$7. A code must be set off, unlike in EUR12.
        bare = f" ?(?:us|[acrs]|nz|hk)?[$¢£¤¥\u20a0-\u20bf] ?|^(?:{_CODES}) | ?(?:{_CODES})$"
        spelled = spelled.str.replace(bare, "", regex=True)
        spelled[currency.index[currency != currency.mode()[0]]] = ""
    spelled = spelled.str.replace("−", "-")
    for loss in (r"^\(([^-+].*)\)$", r"^([^-+]+)-$"):  # as accounts write it
        spelled = spelled.str.replace(loss, r"-\1", regex=True)
    return {mark: _values(spelled, mark) for mark in _PATTERNS}


def _values(spelled: pd.Series, decimal: str) -> Array:
    spelled = spelled.where(spelled.str.fullmatch(_PATTERNS[decimal]))
    grouping = "," if decimal == POINT else "."
    bare = spelled.str.replace(f"[{grouping} '\u2019%]", "", regex=True).str.replace(decimal, ".")
    values = bare.astype("float64[pyarrow]").to_numpy(float, na_value=np.nan, copy=True)
    percent = spelled.str.endswith("%").to_numpy(bool)
    if percent.mean() > 0.5:  # among percentages, a bare 20 may have lost its sign
        values[~percent & (np.abs(values) > 1)] = np.nan
    values[percent] = (values[percent] / 100).round(14)  # so that 12.3% is the same as 0.123
    return values
