"""All the tables that were published about some rows, read together."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from llpbench.aggregates import WHOLE, Totals
from llpbench.analysis.layout import Layout, Names, split_names
from llpbench.analysis.proportions import read_totals
from llpbench.analysis.rows import Rows
from llpbench.arrays import Array
from llpbench.bags import MOST_TABLES
from llpbench.console import say
from llpbench.errors import InputError, quoted
from llpbench.io.tables import as_table, column_key, source_of
from llpbench.keyed import ROUNDING


def listed_tables(proportions: Any) -> list[pd.DataFrame]:
    if not isinstance(proportions, list | tuple):
        return [as_table(proportions, "proportions")]
    if not 0 < len(proportions) <= MOST_TABLES:
        raise InputError(f"Give from 1 to {MOST_TABLES:,} tables, not {len(proportions):,}.")
    return [as_table(table, f"proportions[{j}]") for j, table in enumerate(proportions)]


def listed_keys(bag: Names, proportions: Any, known: Collection[Any]) -> list[list[Any]]:
    """The columns of each table's key. Beside a table that is in no list, a list is one key."""
    tables = len(proportions) if isinstance(proportions, list | tuple) else 1
    is_one = isinstance(bag, str) or not isinstance(proportions, list | tuple)
    keys = [bag] if is_one else bag
    if len(keys) != tables:
        raise InputError(
            f"There are {len(keys)} --bag and {tables} --proportions. Give a key for each table; "
            "a key of several columns joins them by commas."
        )
    return [[*dict.fromkeys(split_names(key, known))] for key in keys]


def read_tables(
    tables: Sequence[pd.DataFrame], keys: Sequence[list[Any]], rows: Rows, layouts: Sequence[Layout]
) -> tuple[list[Totals], Array]:
    """The tables, which agree with each other; and the known labels, which agree with them."""
    totals = [
        read_totals(*one[:2], rows, one[2]) for one in zip(tables, keys, layouts, strict=True)
    ]
    sources = [*map(source_of, tables)]
    labels = rows.labels(totals[0].classes)
    for source, own in zip(sources, totals, strict=True):
        if [*map(column_key, own.classes)] != [*map(column_key, totals[0].classes)]:
            raise InputError(
                f"{source} has the classes {quoted(own.classes, 9)}, but {sources[0]} has "
                f"{quoted(totals[0].classes, 9)}. All the tables must count the same ones."
            )
        _require_room_for(labels, own, rows, source)
    _require_same_overall(totals, sources)
    _require_unselected(labels, totals[0], rows)
    return _reconciled(totals), labels


def _reconciled(totals: list[Totals]) -> list[Totals]:
    """Exact tables that disagree a little have no rows that meet them all. So each is scaled to
    their mean, and its counts are taken to be that uncertain."""
    exact = [one for one in totals if one.is_exact]
    overall = np.array([one.overall for one in exact])
    if len(exact) < 2 or (gap := np.ptp(overall, axis=0).max()) < WHOLE:
        return totals
    say(f"The tables' overall shares differ by {100 * gap:.2g} points, and are made to agree.")

    def scaled(one: Totals) -> Totals:
        for _ in range(20):
            shares = one.proportions * overall.mean(axis=0) / one.overall.clip(1e-300)
            one = replace(one, proportions=shares / shares.sum(axis=1, keepdims=True))
        return replace(one, added=np.full(shares.shape, gap**2))

    return [scaled(one) if one in exact else one for one in totals]


def _require_room_for(labels: Array, totals: Totals, rows: Rows, source: str) -> None:
    known = np.flatnonzero(labels >= 0)
    if not len(known) or totals.added is not None:
        return
    seen = np.zeros(totals.proportions.shape)
    np.add.at(
        seen,
        (totals.index[known], labels[known]),
        1 if totals.repeats is None else totals.repeats[known],
    )
    shares = totals.proportions if totals.high is None else totals.high
    most = (shares + (WHOLE if totals.are_whole else ROUNDING)) * totals.denominators[:, None]
    over = (seen > most) & (totals.denominators >= totals.sizes)[:, None]
    if (wrong := known[over[totals.index[known], labels[known]]]).size:
        bag, k = totals.index[wrong[0]], labels[wrong[0]]
        raise InputError(
            f"{rows.source}, row {rows.table.index[wrong[0]]}: {seen[bag, k]:,.0f} rows of its bag "
            f"are labelled {str(totals.classes[k])!r}, but {source} counts only "
            f"{int(most[bag, k]):,}. The counts must include the labelled rows."
        )


def _require_unselected(labels: Array, totals: Totals, rows: Rows) -> None:
    """Labels that were given because of the class, as by a register of cases, reverse a model."""
    known = np.flatnonzero(labels >= 0)
    if len(known) == 0 or np.ptp(labels[known]) > 0:
        return
    k = labels[known[0]]
    if np.prod(totals.in_range()[totals.index[known], k]) < 1e-9:
        raise InputError(
            f"All {len(known):,} labelled rows of {rows.source} are of the class "
            f"{str(totals.classes[k])!r}, unlike their bags. Labels can be used only if the class "
            "played no part in which rows have one. Label the others too, or leave out --labels."
        )


def _require_same_overall(totals: list[Totals], sources: list[str]) -> None:
    """Reports on other periods or outcomes would pull the rows in opposite directions."""
    ends = np.array([_overall_range(own) for own in totals])
    highest, lowest = ends[:, 0].argmax(axis=0), ends[:, 1].argmin(axis=0)
    for k, (one, other) in enumerate(zip(highest, lowest, strict=True)):
        if ends[one, 0, k] > ends[other, 1, k]:
            raise InputError(
                f"{sources[one]} gives class {str(totals[0].classes[k])!r} a share of "
                f"{totals[one].overall[k]:.2%} in all, but {sources[other]} gives it "
                f"{totals[other].overall[k]:.2%}. They must count the same rows and outcome. If "
                "they have noise added, give --noise or --noisy."
            )


def _overall_range(totals: Totals) -> tuple[Array, Array]:
    """(K,) each: what the overall shares could be, with a twentieth to spare."""
    if totals.has_unknown_noise:
        return 0 * totals.overall, 0 * totals.overall + 1
    weights = totals.denominators / totals.denominators.sum()
    low, high = (
        weights @ (totals.proportions if end is None else end) for end in (totals.low, totals.high)
    )
    slack = np.minimum(high, 1 - low).clip(0) / 40 + (WHOLE if totals.are_whole else ROUNDING)
    if totals.added is not None:
        slack = slack + 5 * np.sqrt(weights**2 @ totals.added)
    return low - slack, high + slack
