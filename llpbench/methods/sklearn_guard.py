"""Stop scikit-learn from scoring predictions against bag ids.

Its searches and cross-validation pass `y` both to `fit`, where we take it for the bag ids, and to
the scorer, which takes it for the labels. An error in a scorer becomes a NaN and the search goes
on, and bag ids 0 and 1 look like labels anyway. So only `fit` can refuse, and only its callers'
frames show how it will be scored. tests/test_selection.py notices if scikit-learn changes them.
"""

import inspect
from typing import Any

from llpbench.errors import InputError

REMEDY = (
    "To judge a model without labels, give scoring=llpbench.proportion_scorer(proportions) and "
    "cv=llpbench.BagKFold(), or use llpbench.BagSearchCV."
)


def refuse_scoring_against(bags: object) -> None:
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        inside = frame.f_globals.get("__name__", "").startswith("sklearn.")
        if not inside or frame.f_locals.get("y_train") is not bags:
            continue
        if (method := frame.f_locals.get("method", "predict")) != "predict":
            raise InputError(
                f"cross_val_predict would lay out {method} with a column for each bag, since it "
                "takes the bag ids for classes. Loop over llpbench.BagKFold().split(X, bags)."
            )
        if _needs_labels(frame.f_locals.get("scorer")):
            raise InputError(
                "scikit-learn would score the predictions against fit's second argument, which "
                f"holds bag ids and not labels. {REMEDY}"
            )


def _needs_labels(scorer: Any) -> bool:
    """All of scikit-learn's own metrics do. A user's function is taken to know what it gets."""
    if several := getattr(scorer, "_scorers", None):
        return any(map(_needs_labels, several.values()))
    metric = getattr(scorer, "_score_func", scorer)
    return getattr(metric, "__module__", "").startswith("sklearn.")
