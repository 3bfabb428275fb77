"""How far to trust a model, judged without any label."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from llpbench.analysis.model import TableModel
from llpbench.arrays import Array
from llpbench.bags import Bags
from llpbench.errors import NoSignalError
from llpbench.features.encoder import is_numeric
from llpbench.features.spellings import level_name
from llpbench.methods.base import CONSTANT, is_constant
from llpbench.selection.scores import bag_errors
from llpbench.selection.splits import fold_of_rows

FOLDS, ENOUGH_BAGS = 5, 50  # folds are run until this many bags have been held out
FEWEST_BAGS = 6
SAMPLE, MOST_TRIED, MOST_SHOWN = 2000, 100, 6

Train = Callable[[Bags], TableModel]


@dataclass(frozen=True)
class Trust:
    bags: int
    rows: int
    held_out: int  # bags
    error: float  # the model's proportion error on them
    constant_error: float  # that of the other bags' overall proportions
    p: float  # of a paired t-test between the two, over bags
    spread: float  # the standard deviation of the bags' proportions
    chance_spread: float  # what it would be if rows fell into bags at random
    explained: float  # the share of the labels' variance that lies between bags
    drivers: list[tuple[str, float, str]]  # column, effect, direction
    constant: bool  # the model scores every row the same

    @property
    def warning(self) -> str:
        """Empty if the data supports the model."""
        if self.constant:
            return f"{CONSTANT} Do not rely on its predictions; try another --method."
        if self.held_out and self.error >= self.constant_error:
            return (
                "The data cannot support this model: on bags that it has not seen, it does no "
                "better than a constant guess. Do not rely on its predictions."
            )
        if self.held_out < FEWEST_BAGS:
            return f"With {self.bags} bags the model cannot be tested. Treat it as a guess."
        if self.p >= 0.05:
            return (
                "The data cannot show that this model works: its lead over a constant guess could "
                f"be luck (p = {self.p:.2f}). Treat its predictions as guesses."
            )
        return ""

    def __str__(self) -> str:
        lines = []
        if self.held_out:
            lines += [
                f"Proportion error on {self.held_out:,} held-out bags, in percentage points",
                f"  {100 * self.error:5.1f}  this model",
                f"  {100 * self.constant_error:5.1f}  a constant guess",
            ]
        lines += [
            "Signal in the bags",
            f"  Their proportions vary by {100 * self.spread:.1f} points (sd); chance "
            f"alone would give {100 * self.chance_spread:.1f}.",
            f"  Knowing a row's bag explains {self.explained:.1%} of the variance in its class.",
            "Features that drive it: the change in probability when one is shuffled, in points",
            *(
                f"  {100 * effect:5.1f}  {name}{direction}"
                for name, effect, direction in self.drivers
            ),
            "",
            self.warning
            or f"The model beats a constant guess on bags that it has not seen (p = {self.p:.1g}).",
            "What holds between bags need not hold within them; only labelled rows can show that.",
        ]
        return "\n".join(lines)


def assess(model: TableModel, train: Train, bags: Bags, seed: int) -> Trust:
    sizes, errors = _held_out_errors(train, bags, seed)
    error, constant_error = sizes @ errors / max(sizes.sum(), 1)
    m, n, classes = len(bags.index), len(bags.sizes), len(bags.classes)
    overall = bags.counts.sum(axis=0) / m
    between, total = (
        bags.sizes @ ((bags.proportions - overall) ** 2).mean(axis=1) / m,
        overall @ (1 - overall) / classes,
    )
    return Trust(
        bags=n,
        rows=m,
        held_out=len(sizes),
        error=error,
        constant_error=constant_error,
        p=_p_value(sizes * (errors[:, 0] - errors[:, 1])),
        spread=np.sqrt(between),
        chance_spread=np.sqrt(total * (n - 1) / (m - 1)),
        explained=between / total,
        drivers=_drivers(model, bags.X, np.random.default_rng(seed)),
        constant=is_constant(model.estimator, model.of_typed, bags.X),
    )


def _p_value(gaps: Array) -> float:
    if len(gaps) < FEWEST_BAGS:
        return 1.0
    t = gaps.mean() / (stats.sem(gaps) + 1e-12)
    return float(2 * stats.t.sf(abs(t), len(gaps) - 1))


def _held_out_errors(train: Train, bags: Bags, seed: int) -> tuple[Array, Array]:
    """The sizes of held-out bags, and their errors under the model and under a constant guess.
    All of the training, its tuning included, is done again without them."""
    fold = fold_of_rows(bags, FOLDS, seed, whole=True)
    sizes, errors = np.empty(0), np.empty((0, 2))
    for k in range(fold.max() + 1):
        kept, held = bags.take(np.flatnonzero(fold != k)), bags.take(np.flatnonzero(fold == k))
        with suppress(NoSignalError):
            estimate = held.mean(train(kept).of_typed(held.X))
            guesses = estimate, kept.counts.sum(axis=0) / len(kept.index)
            gaps = [bag_errors(guess, held) for guess in guesses]
            sizes, errors = np.r_[sizes, held.sizes], np.r_[errors, np.transpose(gaps)]
        if len(sizes) >= ENOUGH_BAGS:
            break
    return sizes, errors


def _drivers(
    model: TableModel, table: pd.DataFrame, random: np.random.Generator
) -> list[tuple[str, float, str]]:
    sample = table.iloc[random.permutation(len(table))[:SAMPLE]].reset_index(drop=True)
    before = model.of_typed(sample)
    names = list(sample)
    if len(names) > MOST_TRIED:  # categories, and the numbers that go most with the prediction
        with np.errstate(all="ignore"):
            link = sample.select_dtypes("number").corrwith(pd.Series(before[:, -1])).abs().fillna(0)
        names = sorted(names, key=lambda name: -link.get(name, 1))[:MOST_TRIED]

    drivers = []
    for name in names:
        shuffled = sample.copy(deep=False)
        shuffled[name] = sample[name].array[random.permutation(len(sample))]
        change = before - model.of_typed(shuffled)
        k = 1 if change.shape[1] == 2 else int(np.abs(change).sum(axis=0).argmax())
        effect = float(np.abs(change).sum(axis=1).mean() / 2)
        drivers.append((name, effect, _direction(sample[name], change[:, k], model.classes[k])))
    return sorted(drivers, key=lambda driver: -driver[1])[:MOST_SHOWN]


def _direction(column: pd.Series, lift: Array, label: object) -> str:
    if is_numeric(column):
        trend = ((column.rank() - column.rank().mean()) * lift).sum()
        return (
            f": {'higher' if trend > 0 else 'lower'} values favour class {label}" if trend else ""
        )
    means = pd.Series(lift).groupby(column, observed=True).agg(["mean", "size"])
    common = means["mean"][means["size"] >= len(column) / 100]
    return f": {level_name(common.idxmax())!r} most favours class {label}" if common.any() else ""
