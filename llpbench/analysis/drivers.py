"""Which features a model's predictions depend on, and in which direction."""

from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from llpbench.analysis.model import TableModel
from llpbench.arrays import Array
from llpbench.bags import Bags
from llpbench.features.encoder import is_numeric
from llpbench.features.repeats import drawn
from llpbench.features.spellings import level_name

SAMPLE, MOST_TRIED, MOST_SHOWN = 2000, 50, 6
FEWEST, MOST_CELLS = 500, 300_000  # rows and cells in which the shortlist is tried
FIRST_LOOK, SHORTLIST = 200, 10  # of more columns, these rows choose which to try on all


def drivers_of(
    model: TableModel, bags: Bags, random: np.random.Generator
) -> list[tuple[str, float, str]]:
    """For the strongest: the column, the mean change in probability when it is shuffled, and
    which of its values favour which class."""
    sample = bags.X.iloc[drawn(len(bags.X), bags.repeats, SAMPLE, random)].reset_index(drop=True)
    before = model.of_typed(sample)
    parts = model.schema.typed_names()
    names = list(parts)
    if len(names) > MOST_TRIED:  # text and images are not one column, and are always tried
        link = {name: _explained(before, sample[name]) for name in names if name in sample}
        names = sorted(names, key=lambda name: -link.get(name, np.inf))[:MOST_TRIED]
    if len(names) > SHORTLIST:
        few = sample[:FIRST_LOOK]
        changes = before[:FIRST_LOOK] - _shuffled(model, few, [parts[n] for n in names], random)
        names = [names[j] for j in np.argsort(-np.abs(changes).sum(axis=(1, 2)))[:SHORTLIST]]

    drivers = []
    most = max(FEWEST, MOST_CELLS // sample.shape[1])
    sample, before = sample[:most], before[:most]
    changes = before - _shuffled(model, sample, [parts[name] for name in names], random)
    for name, change in zip(names, changes, strict=True):
        k = 1 if change.shape[1] == 2 else int(np.abs(change).sum(axis=0).argmax())
        effect = float(np.abs(change).sum(axis=1).mean() / 2)
        told = _direction(sample[name], change[:, k], model.classes[k]) if name in sample else ""
        drivers.append((name, effect, told))
    return sorted(drivers, key=lambda driver: -driver[1])[:MOST_SHOWN]


def _explained(p: Array, column: pd.Series) -> float:
    """The sum of squares of p that lies between a column's levels, or between its deciles if it is
    a number, beyond what chance would give so many."""
    if is_numeric(column):
        values = column.to_numpy(float, na_value=np.nan)
        levels = 10 * np.sort(values).searchsorted(values) // len(values)
    else:
        levels = pd.factorize(column, use_na_sentinel=False)[0]
    gaps, sizes = p - p.mean(axis=0), np.bincount(levels)
    sums = np.array([np.bincount(levels, gap) for gap in gaps.T])
    between = np.sum(sums**2 / sizes.clip(1))
    return float(between - (np.count_nonzero(sizes) - 1) * gaps.var(axis=0).sum())


def _shuffled(
    model: TableModel, sample: pd.DataFrame, groups: list[list[Any]], random: np.random.Generator
) -> Array:
    """(groups, m, K): the probabilities with each group of columns shuffled in turn. They come from
    one table, since on a wide one each prediction has a large fixed cost."""
    unmixed = np.tile(np.arange(len(sample)), (len(groups), 1))
    parts = [sample.drop(columns=[*chain(*groups)]).iloc[unmixed.ravel()]]
    for j, group in enumerate(groups):
        rows = unmixed.copy()
        rows[j] = random.permutation(len(sample))
        parts.append(sample[group].iloc[rows.ravel()])
    table = pd.concat([part.reset_index(drop=True) for part in parts], axis=1)[sample.columns]
    return model.of_typed(table).reshape(*unmixed.shape, -1)


def _direction(column: pd.Series, lift: Array, label: object) -> str:
    if is_numeric(column):
        trend = ((column.rank() - column.rank().mean()) * lift).sum()
        return (
            f": {'higher' if trend > 0 else 'lower'} values favour class {label}" if trend else ""
        )
    means = pd.Series(lift).groupby(column, observed=True).agg(["mean", "size"])
    common = means["mean"][means["size"] >= len(column) / 100]
    return f": {level_name(common.idxmax())!r} most favours class {label}" if common.any() else ""
