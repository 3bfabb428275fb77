"""Score rows. A file is read in batches, so memory does not grow with it."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from llpbench.analysis.model import TableModel
from llpbench.analysis.proportions import bag_ids, read_totals, with_named_index
from llpbench.arrays import Array
from llpbench.console import say
from llpbench.errors import InputError
from llpbench.features.schema import Reading
from llpbench.features.spellings import commonest_spellings, named, positions_among
from llpbench.io.readers import read_batches, read_table
from llpbench.io.tables import as_table, column_key, find_columns, listed, source_of

# Columns that are carried along, and the (m, K) probabilities of their rows.
Scored = tuple[pd.DataFrame, Array]


def predict_file(
    model: TableModel,
    rows: str | Path,
    *,
    proportions: str | Path | None = None,
    encoding: str = "utf-8",
    **options: Any,
) -> Iterator[pd.DataFrame]:
    """What `llpbench predict` writes: `predict_table` on files, in batches."""
    totals = read_table(Path(proportions), encoding) if proportions else None
    yield from _predictions(model, read_batches(Path(rows), encoding), totals, **options)


def predict_table(
    model: TableModel,
    rows: pd.DataFrame,
    *,
    proportions: pd.DataFrame | None = None,
    id: str | None = None,
    by: Sequence[str] = (),
    noisy: bool = False,
    extrapolate: bool = False,
) -> pd.DataFrame:
    """Each row's id, `prediction` and `probability`, under the rows' own index.

    Parameters
    ----------
    model : from `fit_table` or `llpbench fit`.
    rows : a pandas, polars or Arrow table.
    proportions : the rows' own totals. Each probability is then the posterior given them.
    by : columns; the result then has the `rows` and the `rate` of each of their groups.

    The other parameters are the options of `llpbench predict`.
    """
    table = with_named_index(
        as_table(rows, "rows"), [model.bag_column, id or model.id_column, *listed(by)]
    )
    totals = None if proportions is None else as_table(proportions, "proportions")
    (result,) = _predictions(
        model, [table.reset_index(drop=True)], totals, id, by, noisy, extrapolate
    )
    return result if by else result.set_axis(table.index)


def _predictions(
    model: TableModel,
    batches: Iterable[pd.DataFrame],
    totals: pd.DataFrame | None,
    id: str | None = None,
    by: Sequence[str] = (),
    noisy: bool = False,
    extrapolate: bool = False,
) -> Iterator[pd.DataFrame]:
    by = [*{column_key(name): name for name in listed(by)}.values()]
    carried = by or [*filter(None, [id or model.id_column])]
    optional = [] if id or by else carried  # new rows may have no ids
    bag = [] if totals is None else [model.bag_column]
    scored = _scored(model, batches, [*carried, *bag], optional, extrapolate)
    if totals is not None:
        scored = _conditioned(model, scored, totals, noisy)
    if by:
        yield _rates(model, scored)
        return
    for kept, probabilities in scored:
        result = _by_class(model, "probability", probabilities)
        result.insert(0, "prediction", pd.Index(model.classes).take(probabilities.argmax(axis=1)))
        yield pd.concat([kept.reset_index(drop=True), result], axis=1)


def _scored(
    model: TableModel,
    batches: Iterable[pd.DataFrame],
    carried: list[str],
    optional: list[str],
    extrapolate: bool,
) -> Iterator[Scored]:
    reading, held, first = Reading(model.schema, extrapolate), [], None
    for raw in batches:
        _require_no_total_row(raw)
        present, source = set(map(column_key, raw)), source_of(raw)
        wanted = [name for name in carried if name not in optional or column_key(name) in present]
        held.append((raw[find_columns(raw, wanted, source)], model.of_typed(reading.typed(raw))))
        first = raw.index[0] if first is None else first
        # A sorted file may only begin oddly, so rows wait until the doubt passes or is final.
        if not reading.doubts():
            yield from held
            held.clear()
    reading.finish(say)
    yield from held
    if not wanted and (empty := raw.index[-1] - first + 1 - reading.rows):
        say(f"Skipped {empty:,} empty rows of {source}. To match predictions to rows, give --id.")
    for name, rows in (+reading.unseen).items():
        say(
            f"In {rows:,} of {reading.rows:,} rows, {name!r} has a level that was rare or absent "
            "in the fit."
        )


def _require_no_total_row(rows: pd.DataFrame) -> None:
    """A spreadsheet's last line would be scored as one more individual."""
    first = rows.iloc[-100:, 0].astype("str")
    totals = first.str.fullmatch("(?i)(grand )?(totals?|sum):?")
    if totals.iloc[-1] and totals.sum() == 1:
        raise InputError(
            f"{source_of(rows)}, row {rows.index[-1]} begins {first.iloc[-1]!r}, so it is no "
            "individual. Delete it."
        )


def _conditioned(
    model: TableModel, scored: Iterator[Scored], table: pd.DataFrame, noisy: bool
) -> Iterator[Scored]:
    """A bag may be spread over the file, so this holds each row's id, bag and probabilities."""
    from llpbench.likelihood.conditioning import count_posteriors

    parts, priors = zip(*scored, strict=True)
    rows = pd.concat(parts)
    totals = read_totals(table, bag_ids(rows.iloc[:, -1]), noisy)
    totals.require_classes(model.classes)
    if not noisy and not totals.could_be_whole:
        raise InputError(
            f"The shares in {source_of(table)} cannot be those of the rows in {source_of(rows)}: "
            "some give a fraction of a row. Conditioning needs every row of each bag, or else "
            "--noisy."
        )
    yield rows.iloc[:, :-1], count_posteriors(np.concatenate(priors), totals)


def _rates(model: TableModel, scored: Iterator[Scored]) -> pd.DataFrame:
    sums = None
    for groups, probabilities in scored:
        keys = [named(cells).reset_index(drop=True) for _, cells in groups.items()]
        part = pd.DataFrame(probabilities).assign(rows=1).groupby(keys).sum()
        sums = part if sums is None else sums.add(part, fill_value=0)
    assert sums is not None
    spelt = sums.index.to_frame(index=False)
    merged = [_one_spelling(model, spelt[name], sums.rows.to_numpy()) for name in spelt]
    sums = sums.reset_index(drop=True).groupby(merged).sum()
    rows = sums.pop("rows").astype(int)
    rates = _by_class(model, "rate", sums.div(rows, axis=0).to_numpy())
    return pd.concat([sums.index.to_frame(index=False), rows.reset_index(drop=True), rates], axis=1)


def _one_spelling(model: TableModel, names: pd.Series, rows: Array) -> pd.Series:
    """Each group's name as the model spells it, or else as most rows do."""
    fitted = {column_key(column.name): column.levels for column in model.schema.used}
    levels = fitted.get(column_key(names.name), [])
    counts = pd.Series(rows).groupby(names).sum()
    spellings = commonest_spellings([*counts.index], counts.to_numpy())
    found = zip(spellings, positions_among(spellings, levels), strict=True)
    # A spelling that is a group of its own is another level, as Aa is beside aa.
    own = set(spellings)
    merged = [name if at < 0 or levels[at] in own else levels[at] for name, at in found]
    return names.map(dict(zip(counts.index, merged, strict=True)))


def _by_class(model: TableModel, name: str, values: Array) -> pd.DataFrame:
    if model.classes == [0, 1]:
        return pd.DataFrame({name: values[:, 1].round(6)})
    return pd.DataFrame(values.round(6), columns=[f"{name}_{label}" for label in model.classes])
