"""Train a model from a file of rows and a file of proportions."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from llpbench.analysis.model import TableModel, learner_of
from llpbench.analysis.proportions import bag_ids, join
from llpbench.analysis.trust import Trust, assess
from llpbench.console import say
from llpbench.data.encoding import is_numeric, is_row_id, levels_of, with_one_spelling
from llpbench.data.readers import column_key, find_column, read_table
from llpbench.errors import InputError, NoSignalError, some


def fit_files(
    rows: str | Path,
    bag: str,
    proportions: str | Path,
    *,
    id: str | None = None,
    method: str = "auto",
    drop: Sequence[str] = (),
    categorical: Sequence[str] = (),
    noisy: bool = False,
    seed: int = 0,
) -> tuple[TableModel, Trust]:
    """What `llpbench fit` does: the model, and how far to trust it."""
    train = partial(TableModel.train, method=method, learner=learner_of(method, seed, noisy))
    rows, named = Path(rows), [bag, *filter(None, [id]), *drop]
    table = read_table(rows, text=[*named, *categorical])
    coded = [find_column(table, name, rows) for name in categorical]
    named = [find_column(table, name, rows) for name in named]
    ids = bag_ids(table[named[0]], rows)
    features = _features(table.drop(columns=named), coded, rows)
    del table

    # One order for any order of the file, whose own order may follow the class.
    keys = [pd.util.hash_pandas_object(part, index=False) for part in (features, ids)]
    order = np.lexsort(keys)
    bags = join(features.iloc[order], ids.iloc[order], rows, Path(proportions), noisy)
    try:
        bags.require_signal()
    except NoSignalError as error:
        raise NoSignalError(f"{proportions} cannot support a model. {error}") from None
    numbers = [name for name, column in features.items() if is_numeric(column)]
    levels = [f"{name} ({features[name].nunique():,})" for name in features if name not in numbers]
    say(f"Read {len(ids):,} rows in {len(bags.sizes):,} bags. Classes: {some(bags.classes, 9)}.")
    say(f"Numbers: {some(numbers, 20) or 'none'}. Categories: {some(levels, 20) or 'none'}.")
    say(f"Fitting {method}...")
    model = train(bags)
    say("Testing it on held-out bags...")
    trust = assess(model, train, bags, seed)
    model = replace(model, bag_column=named[0], id_column=id and named[1], warning=trust.warning)
    return model, trust


def _features(table: pd.DataFrame, coded: list[str], path: Path) -> pd.DataFrame:
    """The columns that describe the rows, in an order that does not depend on the file's."""
    kept, ids = {}, []
    for name in sorted(table, key=column_key):
        column = table[name]
        if name not in coded and is_row_id(column):
            ids.append(name)
        elif is_numeric(column) and name not in coded:
            if column.notna().any():
                kept[name] = column.astype(float)
        elif any(levels_of(column)):
            kept[name] = with_one_spelling(column, say)
        elif column.notna().any():
            ids.append(name)
    if ids:
        say(f"Left out, since their values name rows rather than describe them: {some(ids, 10)}.")
    if not kept:
        raise InputError(f"{path} has no feature columns. Add columns that describe each row.")
    return pd.DataFrame(kept, copy=False)
