"""LightGBM on the count likelihood: each tree fits (posterior given the counts) - (probability).

One booster is trained without each fold of bags. They advance together, stop when the left-out
bags' counts stop becoming likelier, and are averaged.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from llpbench.bags import Array, Bags, Matrix
from llpbench.solvers.counts import condition, probabilities
from llpbench.solvers.noise import Noise

FOLDS, PATIENCE = 3, 20
MOST_STATES = 200  # beyond this the tilt is as good a gradient as the exact posterior, and quicker
TREES = {"objective": "none", "lambda_l2": 10, "feature_fraction": 0.5, "max_bin": 63}


@dataclass(frozen=True)
class Settings:
    rounds: int
    rate: float
    leaves: int

    def params(self, outputs: int, random: np.random.Generator) -> dict[str, Any]:
        return {
            "learning_rate": self.rate,
            "num_leaves": self.leaves,
            "num_class": outputs,
            "seed": int(random.integers(2**30)),
            "num_threads": 1,  # so that results cannot depend on the machine
            "force_col_wise": True,  # or LightGBM would choose by timing both ways
            "feature_pre_filter": False,  # it fails on a table that is too small to split
            "verbose": -1,
        }


@dataclass
class Trees:
    """The mean of some boosters, plus a constant."""

    models: list[str]
    shift: Array  # (outputs,)

    def logits(self, X: Matrix) -> Array:
        """(m, outputs), to be added to the logits that boosting started from."""
        import lightgbm

        total = np.zeros((X.shape[0], len(self.shift)))
        for model in filter(None, self.models):  # "" is a booster without trees
            booster = lightgbm.Booster(model_str=model)
            total += booster.predict(X, raw_score=True, num_threads=1).reshape(total.shape)
        return total / max(len(self.models), 1) + self.shift


def bag_folds(bags: Bags, random: np.random.Generator) -> Array:
    return random.permutation(len(bags.sizes)) % FOLDS


def log_likelihood(logits: Array, bags: Bags, noise: Noise) -> float:
    """Of all the counts: exact in small bags without noise, and otherwise normal."""
    p = probabilities(logits)
    *_, residual, variance = _moments(p, bags, noise)
    classes = p.shape[1]
    normal = -(residual**2 / variance + np.log(variance)).sum(axis=1) * (1 - 1 / classes) / 2
    if noise.scale > 0 or bags.sizes.min() > MOST_STATES:
        return float(normal.sum())
    exact = condition(p, bags, bags.counts, MOST_STATES)[1]
    return float(np.where(np.isnan(exact), normal, exact).sum())


def boost(
    bags: Bags,
    fold: Array,
    starts: list[Array],
    noise: Noise,
    settings: Settings,
    random: np.random.Generator,
    categories: list[int] | None = None,
) -> tuple[Trees, Array]:
    """The trees over `bags.X`, and each row's logits from the booster that left its bag out.

    `starts[f]` holds the (m, outputs) logits that fold f's booster adds to.
    """
    import lightgbm

    # A count tells less about each row of a larger bag, so gradients shrink and steps must grow.
    rate = min(settings.rate * np.sqrt(bags.sizes.mean()), max(settings.rate, 0.5))
    params = settings.params(starts[0].shape[1], random) | TREES | {"learning_rate": rate}
    data = lightgbm.Dataset(bags.X, categorical_feature=categories or [], params=params).construct()
    row_fold = fold[bags.index]
    members = [
        _Member(data, params | {"seed": params["seed"] + f}, bags, row_fold == f, start, noise)
        for f, start in enumerate(starts)
    ]
    left_out = np.empty(starts[0].shape)
    best, best_round = -np.inf, 0
    for done in range(settings.rounds + 1):
        for member in members:
            left_out[member.out] = member.left_out_logits()
        if (likelihood := log_likelihood(left_out, bags, noise)) > best:
            best, best_round, best_logits = likelihood, done, left_out.copy()
            shift = np.mean([member.shift for member in members], axis=0)
        if done in (settings.rounds, best_round + PATIENCE):
            break
        for member in members:
            member.grow()
    kept = [member.trees[best_round] for member in members]
    models = [
        member.booster.model_to_string(num_iteration=count) if count else ""
        for member, count in zip(members, kept, strict=True)
    ]
    return Trees(models, shift), best_logits


def supervised(
    X: Matrix, labels: Array, start: Array, settings: Settings, random: np.random.Generator
) -> Trees:
    """Ordinary boosting on labels 0..K-1, from the (outputs,) logits `start`."""
    import lightgbm

    params = settings.params(len(start), random)
    params["objective"] = "binary" if len(start) == 1 else "multiclass"
    data = lightgbm.Dataset(X, labels, init_score=np.repeat(start, len(labels)))
    return Trees([lightgbm.train(params, data, settings.rounds).model_to_string()], 0 * start)


class _Member:
    """The booster of one fold."""

    def __init__(
        self, data: Any, params: dict[str, Any], bags: Bags, out: Array, start: Array, noise: Noise
    ) -> None:
        import lightgbm

        self.out, inside = np.flatnonzero(out), np.flatnonzero(~out)
        self.bags, self.noise = bags.with_rows(np.empty((len(out), 0))).take(inside), noise
        self.start, self.start_out = start[inside], start[self.out]
        self.shift = np.zeros(start.shape[1])
        self.trees = [0]  # how many there were after each round; a round may find no split
        self.booster = lightgbm.Booster(params, data.subset(inside).construct())
        self.booster.add_valid(data.subset(self.out).construct(), "left out")

    def grow(self) -> None:
        self.booster.update(fobj=self._objective)
        self.trees.append(self.booster.current_iteration())

    def left_out_logits(self) -> Array:
        seen = []

        def keep(scores: Array, _: Any) -> tuple[str, float, bool]:
            seen.append(scores.reshape(self.start_out.shape))
            return "", 0.0, False

        self.booster.eval_valid(keep)  # the only public way to LightGBM's running scores
        return self.start_out + self.shift + seen[0]

    def _objective(self, scores: Array, _: Any) -> tuple[Array, Array]:
        bags, outputs = self.bags, len(self.shift)
        p = probabilities(self.start + self.shift + scores.reshape(self.start.shape))
        mu, v, residual, variance = _moments(p, bags, self.noise)
        if self.noise.scale > 0:  # aim at the best guess of the true counts
            counts = np.maximum(mu + residual * v / variance, 1e-3 * mu)
            counts *= (bags.sizes / counts.sum(axis=1))[:, None]
            trust = np.ones(len(counts))
        else:
            counts, trust = bags.counts, 1 / (1 + self.noise.effect * v.mean(axis=1))
        q = condition(p, bags, counts, MOST_STATES)[0][:, -outputs:]
        p = p[:, -outputs:]
        gain, curvature = (q - p) * trust[bags.index, None], p * (1 - p) + 1e-9
        # Counts pin down a shift of all the logits far better than anything else, and the raised
        # rate would overshoot it. So it takes its own Newton step, and the trees fit the rest.
        step = (gain.sum(axis=0) / curvature.sum(axis=0)).clip(-1, 1)
        self.shift += step * (1 - 1 / outputs if outputs > 1 else 1)
        return (curvature * step - gain).reshape(scores.shape), curvature.reshape(scores.shape)


def _moments(p: Array, bags: Bags, noise: Noise) -> tuple[Array, Array, Array, Array]:
    """(n, K) each: the expected counts, their own variance, and `noise.residuals`."""
    mu, v = bags.membership @ p, bags.membership @ (p * (1 - p))
    return mu, v, *noise.residuals(bags.counts, bags.sizes[:, None], mu, v)
