"""Score a file of rows. It is read in batches, so memory does not grow with it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd

from llpbench.analysis.model import TableModel
from llpbench.analysis.proportions import bag_ids, join
from llpbench.bags import ROUNDING, Array
from llpbench.console import say
from llpbench.data.readers import column_key, find_column, read_batches
from llpbench.errors import InputError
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
    quoted = 0
    for number, table in enumerate(tables):
        table = table.rename(columns=for_spreadsheet)
        for position, (_, column) in enumerate(table.items()):
            if column.dtype.kind == "O" and column.astype("str").str.match("['=+@\t\r-]").any():
                safe = column.astype("str").map(for_spreadsheet, "ignore")
                quoted += int((safe.str.len() > column.str.len()).sum())
                table.isetitem(position, safe)
        text = table.to_csv(header=number == 0, index=False, lineterminator="\n")
        stream.write(printable(text) if terminal else text)
    if quoted:
        say(f"{quoted:,} values got a leading ', or a spreadsheet would run them as formulas.")


def _scored(
    model: TableModel, path: Path, carried: list[str], optional: list[str]
) -> Iterator[Scored]:
    unseen: Counter[str] = Counter()
    count, first, last, has_ids = 0, 0, 0, False
    for typed, raw in read_batches(path, model.encoder.numbers):
        present = set(map(column_key, raw))
        wanted = [name for name in carried if name not in optional or column_key(name) in present]
        features = model.features(typed, path)
        for name in model.encoder.levels:
            unseen[name] += int((model.encoder.codes(features[name]) < 0).sum())
        count, has_ids = count + len(raw), bool(wanted)
        first, last = first or raw.index[0], raw.index[-1]
        yield raw[[find_column(raw, name, path) for name in wanted]], model.predict_proba(features)
    if not count:
        raise InputError(f"{path} has no rows of data. Export it again.")
    if not has_ids and (empty := last - first + 1 - count):
        say(f"Skipped {empty:,} empty rows of {path}. To match predictions to rows, give --id.")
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
    bags.require_classes(model.classes)
    if (
        not noisy
        and (
            np.abs(bags.counts - bags.counts.round()) > ROUNDING * bags.sizes[:, None] + 1e-9
        ).any()
    ):
        raise InputError(
            f"The shares in {proportions} cannot be those of the rows in {rows}: some give a "
            "fraction of a row. Conditioning needs every row of each bag, or else --noisy."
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
