"""How far to trust a model, judged on bags and labelled rows that it has not seen."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from llpbench.aggregates import Totals
from llpbench.analysis.drivers import drivers_of
from llpbench.analysis.model import TableModel
from llpbench.arrays import Array
from llpbench.bags import Bags
from llpbench.errors import NoSignalError, quoted
from llpbench.likelihood.holdout import Holdout
from llpbench.likelihood.link import FLOOR, moments
from llpbench.likelihood.noise import Noise
from llpbench.methods.base import CONSTANT, is_constant
from llpbench.selection.scores import bag_errors

FOLDS = 5
ENOUGH_BAGS, ENOUGH_LABELLED = 50, 500  # folds are run until this many have been held out
FEWEST_BAGS, FEWEST_LABELLED = 6, 20
# A test's model is trained on the fewest folds that hold both of these.
AMPLE_ROWS, AMPLE_BAGS = 500_000, 1000
LUCK = 0.05
STRONG = 0.1  # of the strongest feature's effect

Train = Callable[[Bags], TableModel]


class Individuals(NamedTuple):
    """The test on labelled rows."""

    rows: int
    auc: float
    p: float  # that a model without skill would rank them as well


@dataclass(frozen=True)
class Trust:
    bags: int
    rows: int
    held_out: int  # bags, of the table that has most
    error: float  # the model's proportion error on them
    constant_error: float  # that of the other bags' overall proportions
    chance_error: float  # that of the model, were it perfect
    p: float  # of a paired t-test between the first two, over bags
    spread: float  # the standard deviation of the bags' proportions
    chance_spread: float  # what it would be if rows fell into bags at random
    explained: float  # the share of the labels' variance that lies between bags
    drivers: list[tuple[str, float, str]]  # column, effect, direction
    constant: bool  # the model scores every row the same
    individuals: Individuals | None
    table: str  # the key of the held-out bags, if there are several tables
    telling_keys: list[str]  # features that name bags, whose totals differ by more than chance
    untested: list[str]  # strong features that are no table's key

    @property
    def _bags_support(self) -> bool:
        return self.error < self.constant_error and self.p < LUCK

    @property
    def warning(self) -> str:
        """Empty if the data supports the model."""
        if self.constant:
            return f"{CONSTANT} Do not rely on its predictions; try another --method."
        if self.individuals and self.individuals.p < LUCK:
            return ""
        if (
            self.individuals
            and self.individuals.rows >= ENOUGH_LABELLED / 5
            and self.individuals.auc <= 0.5
        ):
            return (
                "The data cannot support this model: it ranks labelled rows that it has not seen "
                "no better than chance. Do not rely on its predictions."
            )
        if self._bags_support or (self.telling_keys and not self.untested):
            return ""
        if self.telling_keys:
            return (
                f"The totals show how the rates differ by {quoted(self.telling_keys)}. But "
                f"held-out bags do not confirm what the model makes of {quoted(self.untested)}: "
                "treat differences by those as guesses, or --drop them."
            )
        if self.held_out and self.error >= self.constant_error:
            return (
                "The data cannot support this model: on bags that it has not seen, it does no "
                "better than a constant guess. Do not rely on its predictions."
            )
        if self.held_out < FEWEST_BAGS:
            return f"With {self.bags} bags the model cannot be tested. Treat it as a guess."
        return (
            "The data cannot show that this model works: its lead over a constant guess could "
            f"be luck (p = {self.p:.2f}). Treat its predictions as guesses."
        )

    def __str__(self) -> str:
        # Rare classes need more decimals: the scale is what the bags differ by.
        decimals = int(np.clip(np.ceil(-np.log10(100 * self.spread + 1e-9)) + 1, 1, 6))
        decimals += decimals > 1 or self.spread < 0.02

        def points(share: float) -> str:
            return f"{100 * share:.{decimals}f}"

        def line(share: float, text: str) -> str:
            return f"  {points(share):>{decimals + 4}}  {text}"

        lines = []
        if self.individuals:
            lines += [
                f"AUC on {self.individuals.rows:,} held-out labelled rows, where chance has 0.5",
                f"  {self.individuals.auc:5.2f}  this model",
            ]
        if self.held_out:
            table = f" of {self.table}" if self.table else ""
            lines += [
                f"Proportion error on {self.held_out:,} held-out bags{table}, in percentage points",
                line(self.error, "this model"),
                line(self.constant_error, "a constant guess"),
                line(self.chance_error, "what chance would leave to a perfect model"),
            ]
        if self.bags > 1:
            lines += [
                "Signal in the bags",
                f"  Their proportions vary by {points(self.spread)} points (sd); chance alone "
                f"would give {points(self.chance_spread)}.",
                f"  A row's bag explains {self.explained:.1%} of the variance in its class.",
            ]
        lines += [
            "Features that drive it: the change in probability when one is shuffled, in points",
            *(line(effect, f"{name}{direction}") for name, effect, direction in self.drivers),
            "",
            *([self.warning] if self.warning else self._support()),
        ]
        if not self.individuals:
            lines.append(
                "What holds between bags need not hold within them; only labelled rows can show "
                "that."
            )
        return "\n".join(lines)

    def _support(self) -> list[str]:
        lines = []
        if self.individuals and self.individuals.p < LUCK:
            lines.append(
                "The model beats chance on labelled rows that it has not seen "
                f"(p = {self.individuals.p:.1g})."
            )
        if self._bags_support:
            lines.append(
                f"The model beats a constant guess on bags that it has not seen (p = {self.p:.1g})."
            )
        if self.telling_keys:
            lines.append(
                f"The totals show its differences by {quoted(self.telling_keys)} directly."
            )
        return lines


def assess(model: TableModel, train: Train, bags: Bags, keys: list[list[Any]], seed: int) -> Trust:
    """`keys` are those of `bags.tables`."""
    alone = (np.diff(bags.starts) == 1) & (bags.proportions.max(axis=1) == 1) & bags.covered
    alone &= alone.sum() >= FEWEST_LABELLED
    grouped = bags.covered & ~alone
    p, guesses, held = _held_out(train, bags, grouped, alone, seed)

    tested, sizes = held & grouped, bags.sizes
    mu, v = moments(p, bags)
    errors = [bag_errors(estimate, bags) for estimate in (mu / sizes[:, None], guesses)]
    chance = np.sqrt(Noise().reported(bags, mu, v).variance / (2 * np.pi)).sum(axis=1) / sizes
    error, constant_error, chance_error = (
        float(sizes[tested] @ own[tested] / max(sizes[tested].sum(), FLOOR))
        for own in (*errors, chance)
    )
    spread, chance_spread, explained = _signal(bags, grouped)
    drivers = drivers_of(model, bags, np.random.default_rng(seed))
    features = {column.name for column in model.schema.used}
    return Trust(
        bags=int(grouped.sum()),
        rows=len(bags.index),
        held_out=int(tested.sum()),
        error=error,
        constant_error=constant_error,
        chance_error=chance_error,
        # Each bag's gap is in units of its own standard error, or the largest would decide.
        p=_p_value((np.sqrt(sizes) * (errors[0] - errors[1]))[tested]),
        spread=spread,
        chance_spread=chance_spread,
        explained=explained,
        drivers=drivers,
        untested=[
            name
            for name, effect, _ in drivers
            if effect > STRONG * drivers[0][1] and not any(name in key for key in keys)
        ],
        constant=is_constant(model.estimator, model.of_typed, bags.X),
        individuals=_individuals(bags, mu / sizes[:, None], guesses, held & alone),
        table=",".join(map(str, keys[0])) if bags.others else "",
        telling_keys=[
            ",".join(map(str, key))
            for key, table in zip(keys, bags.tables, strict=True)
            if features.issuperset(key) and _differs(table) < LUCK / len(keys)
        ],
    )


def _held_out(
    train: Train, bags: Bags, grouped: Array, alone: Array, seed: int
) -> tuple[Array, Array, Array]:
    """The (m, K) probabilities of held-out rows; each of their bags' constant guess; and which bags
    were held out. All of the training, its tuning included, is done again without them."""
    fold, holdout = np.where(bags.covered, bags.bag_folds(FOLDS, seed), -1), Holdout(bags)
    p, guesses = np.zeros((len(bags.index), len(bags.classes))), bags.proportions.copy()
    held = np.zeros(len(fold), bool)
    ample = max(AMPLE_ROWS / len(bags.index), AMPLE_BAGS / max(grouped.sum(), 1))
    needed = FOLDS if bags.others or alone.any() else np.ceil(FOLDS * ample)
    for k in range(fold.max() + 1):
        if not (rows := fold[bags.index] == k).any() or rows.all():
            continue
        with suppress(NoSignalError):
            kept = holdout.without(rows | ((fold - k) % FOLDS > needed)[bags.index])
            p[rows] = train(kept).of_typed(bags.rows_of_X(np.flatnonzero(rows)))
            guesses[fold == k], held[fold == k] = kept.overall, True
        wanted = [(grouped, ENOUGH_BAGS), (alone, ENOUGH_LABELLED)]
        if all((held & kind).sum() >= min(enough, kind.sum()) for kind, enough in wanted):
            break
    return p, guesses, held


def _individuals(bags: Bags, p: Array, guesses: Array, tested: Array) -> Individuals | None:
    """Over the classes that are present, each against the rest."""
    labels = bags.proportions[tested].argmax(axis=1)
    classes = np.unique(labels)
    if len(labels) < FEWEST_LABELLED or len(classes) < 2:
        return None
    scores = (p / guesses.clip(FLOOR))[tested]  # so that the folds' overall shares rank nothing
    classes = classes[1:] if len(classes) == 2 else classes
    aucs, chances = [], []
    for k in classes:
        own, rest = scores[labels == k, k], scores[labels != k, k]
        wins, chance = stats.mannwhitneyu(own, rest, alternative="greater")
        aucs.append(wins / len(own) / len(rest))
        chances.append(chance)
    return Individuals(len(labels), float(np.mean(aucs)), min(min(chances) * len(classes), 1.0))


def _p_value(gaps: Array) -> float:
    if len(gaps) < FEWEST_BAGS:
        return 1.0
    t = gaps.mean() / (stats.sem(gaps) + 1e-12)
    return float(min(2 * stats.t.cdf(t, len(gaps) - 1), 1))


def _gaps_and_chance(totals: Totals) -> tuple[Array, Array]:
    """(n, K) each: the squared gap of each share from the overall one, and its variance if rows
    fell into bags at random."""
    overall, sizes = totals.overall.clip(FLOOR, 1 - FLOOR), totals.sizes[:, None]
    chance = Noise().reported(totals, sizes * overall, sizes * overall * (1 - overall)).variance
    return (totals.nearest(overall[None]) - overall) ** 2, chance / sizes**2


def _signal(bags: Bags, grouped: Array) -> tuple[float, float, float]:
    sizes = bags.sizes * grouped / max(bags.sizes @ grouped, FLOOR)
    between, chance = (sizes @ part.mean(axis=1) for part in _gaps_and_chance(bags))
    total = bags.overall @ (1 - bags.overall) / len(bags.classes)
    return float(np.sqrt(between)), float(np.sqrt(chance)), float(min(between / total, 1))


def _differs(totals: Totals) -> float:
    """The p-value of Pearson's test that all of a table's bags have the same shares."""
    if totals.has_unknown_noise:
        return 1.0  # noise of an unknown scale could explain any difference
    gaps, chance = (part[totals.covered] for part in _gaps_and_chance(totals))
    freedom = (len(gaps) - 1) * (len(totals.classes) - 1)
    statistic = np.sum(gaps / chance * (1 - totals.overall))
    return float(stats.chi2.sf(statistic, max(freedom, 1)))
