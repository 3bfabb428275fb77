"""Score a file of rows. It is read in batches, so memory does not grow with it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd

from llpbench.analysis.model import TableModel
from llpbench.analysis.proportions import bag_ids, join
from llpbench.bags import Array
from llpbench.console import say
from llpbench.data.readers import column_key, find_column, read_batches
from llpbench.errors import InputError, some
from llpbench.text import for_spreadsheet, printable

# Columns that are carried along, and the (m, K) probabilities of their rows.
Scored = tuple[pd.DataFrame, Array]


def predict_file(
    model: TableModel,
    rows: str | Path,
    *,
    proportions: str | Path | None = None,
    id: str | None = None,
    by: Sequence[str] = (),
    noisy: bool = False,
) -> Iterator[pd.DataFrame]:
    """What `llpbench predict` writes, in batches: a row for each row, or for each group of `by`.

    With `proportions`, each probability is the posterior given its bag's counts.
    """
    carried = [*by] if by else [*filter(None, [id or model.id_column])]
    optional = [] if id or by else carried  # new rows may have no ids
    bag = [model.bag_column] if proportions else []
    scored = _scored(model, Path(rows), [*carried, *bag], optional)
    if proportions:
        scored = _conditioned(model, scored, Path(rows), Path(proportions), noisy)
    if by:
        yield _rates(model, scored)
        return
    for kept, probabilities in scored:
        prediction = pd.Index(model.classes).take(probabilities.argmax(axis=1))
        named = _by_class(model, "probability", probabilities)
        yield pd.concat(
            [
                kept.reset_index(drop=True),
                named.assign(prediction=prediction)[["prediction", *named]],
            ],
            axis=1,
        )


def write_csv(tables: Iterable[pd.DataFrame], stream: IO[str], terminal: bool = False) -> None:
    for number, table in enumerate(tables):
        table = table.rename(columns=for_spreadsheet)
        for position, (_, column) in enumerate(table.items()):
            if column.dtype.kind == "O" and column.astype("str").str.match("['=+@\t\r-]").any():
                table.isetitem(position, column.astype("str").map(for_spreadsheet, "ignore"))
        text = table.to_csv(header=number == 0, index=False, lineterminator="\n")
        stream.write(printable(text) if terminal else text)


def _scored(
    model: TableModel, path: Path, carried: list[str], optional: list[str]
) -> Iterator[Scored]:
    unseen: Counter[str] = Counter()
    count = 0
    for typed, raw in read_batches(path, model.encoder.numbers):
        present = set(map(column_key, raw))
        wanted = [name for name in carried if name not in optional or column_key(name) in present]
        features = model.features(typed, path)
        for name in model.encoder.levels:
            unseen[name] += int((model.encoder.codes(features[name]) < 0).sum())
        count += len(raw)
        yield raw[[find_column(raw, name, path) for name in wanted]], model.predict_proba(features)
    if not count:
        raise InputError(f"{path} has no rows of data. Export it again.")
    for name, rows in (+unseen).items():
        say(f"In {rows:,} of {count:,} rows, {name!r} has a level that the model does not know.")


def _conditioned(
    model: TableModel, scored: Iterator[Scored], rows: Path, proportions: Path, noisy: bool
) -> Iterator[Scored]:
    """A bag may be spread over the file, so this holds each row's id, bag and probabilities."""
    from llpbench.solvers.counts import count_posteriors

    tables, priors = zip(*scored, strict=True)
    table, prior = pd.concat(tables), np.concatenate(priors)
    bags = join(prior, bag_ids(table.iloc[:, -1], rows), rows, proportions, noisy)
    if [*map(column_key, bags.classes)] != [*map(column_key, model.classes)]:
        raise InputError(
            f"{proportions} has the classes {some(bags.classes, 9)}, but the model has "
            f"{some(model.classes, 9)}. Lay it out like the file that the model was fitted to."
        )
    yield table.iloc[:, :-1], count_posteriors(prior, bags)


def _rates(model: TableModel, scored: Iterator[Scored]) -> pd.DataFrame:
    totals = None
    for groups, probabilities in scored:
        values = pd.DataFrame(probabilities, groups.index).assign(rows=1)
        part = values.groupby(
            [column.astype("str").fillna("") for _, column in groups.items()]
        ).sum()
        totals = part if totals is None else totals.add(part, fill_value=0)
    assert totals is not None
    rows = totals.pop("rows").astype(int)
    rates = _by_class(model, "rate", totals.div(rows, axis=0).to_numpy())
    return pd.concat(
        [totals.index.to_frame(index=False), rows.reset_index(drop=True), rates], axis=1
    )


def _by_class(model: TableModel, name: str, values: Array) -> pd.DataFrame:
    if model.classes == [0, 1]:
        return pd.DataFrame({name: values[:, 1].round(6)})
    return pd.DataFrame(values.round(6), columns=[f"{name}_{label}" for label in model.classes])
