"""Totals files as they are exported: each gives the clean file's totals, or a message."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from llpbench import InputError
from llpbench.analysis.layout import Layout, split_names
from llpbench.analysis.proportions import read_totals
from llpbench.analysis.rows import Rows
from llpbench.counting import totals_of_counts
from llpbench.io.readers import read_totals_files

WARDS = [f"W{j}" for j in range(30)]
SIZES = 900 + 70 * np.arange(30)
YES = (SIZES * np.linspace(0.2, 0.7, 30)[np.arange(30) * 7 % 30]).astype(int)
CLEAN = pd.DataFrame({"ward": WARDS, "no": SIZES - YES, "yes": YES})
ROWS = Rows(pd.DataFrame({"ward": WARDS, "n": SIZES}), weight="n")
LONG = CLEAN.melt("ward", var_name="choice", value_name="votes")
COUNT = pd.DataFrame({"ward": WARDS, "count": YES})
TURNOUT = CLEAN.assign(no=CLEAN.no // 2, yes=CLEAN.yes // 2)


def csv(*tables, **options):
    return pd.concat(tables).to_csv(index=False, **options)


def cells(table, **changes):
    """With other text in the first cells of some columns."""
    table = table.astype(object)
    for name, values in changes.items():
        table.loc[: len(values) - 1, name] = values
    return table


def read(text, **layout):
    Path("totals.csv").write_text(text if isinstance(text, str) else csv(text))
    return read_totals(*read_totals_files("totals.csv"), ["ward"], ROWS, Layout(**layout))


def in_rows(totals, field="proportions"):
    return getattr(totals, field)[totals.index] * SIZES[:, None]


long = {"long": "choice,votes"}
SAME = {
    "total row": (csv(CLEAN) + "TOTAL,999999,999999\n", {}),
    "total column": (CLEAN.assign(Total=SIZES), {}),
    "the size, by another name": (CLEAN.assign(electors=SIZES), {}),
    "notes": (
        csv(CLEAN) + '\n* Provisional\n"Source: the council, 3 May"\nSee also, page two\n',
        {},
    ),
    "notes in cells": (csv(CLEAN) + "Source: the council,,\n,,see above\n", {}),
    "repeats": (csv(CLEAN, CLEAN[:3]), {}),
    "empty unit": (csv(CLEAN) + "W99,0,0\n", {}),
    "absentees": (csv(CLEAN) + "ABSENTEE,5,9\n", {}),
    "names": (CLEAN.assign(name=[f"Ward {j}" for j in range(30)], day="2024-05-03"), {}),
    "letter case": (CLEAN.assign(ward=CLEAN.ward.str.lower()), {}),
    "thousands": (CLEAN.assign(no=CLEAN.no.map("{:,}".format)), {}),
    "dotted thousands": (
        csv(CLEAN.assign(no=CLEAN.no.map("{:,}".format).str.replace(",", ".")), sep=";"),
        {},
    ),
    "percentages": (CLEAN.assign(no=100 - 100 * YES / SIZES, yes=100 * YES / SIZES), {}),
    "a star that the rest gives away": (cells(CLEAN, yes=["*", ""]), {"suppressed": "0-4"}),
    "two contests": (CLEAN.assign(a=YES, b=SIZES - YES), {"classes": "YES, no"}),
    "long": (LONG, long),
    "long with totals": (csv(LONG, LONG[:30].assign(choice="Total Votes", votes=SIZES)), long),
    "long, of two contests": (
        csv(LONG.assign(office="Mayor"), LONG.assign(office="Tax", votes=1)),
        long | {"where": ["office=mayor"]},
    ),
    "long, by post and in person": (
        csv(LONG.assign(way="post", votes=9), LONG.assign(way="poll", votes=LONG.votes - 9)),
        long | {"where": ["way=post", "way=poll"]},
    ),
    "a heading in percent": (
        COUNT[["ward"]].assign(**{"Yes (%)": 100 * YES / SIZES}),
        {"count": "yes (%)"},
    ),
    "a heading with its unit": (
        COUNT[["ward"]].assign(per_100k=1e5 * YES / SIZES),
        {"count": "per_100k"},
    ),
    "a note with a year": (csv(CLEAN) + "Source: town, county, and others, 2020\n", {}),
    "one year of two": (
        csv(COUNT.assign(year=2020), COUNT.assign(year=2021, count=1)),
        {"where": {"year": 2020}},
    ),
    "a size on every line": (
        csv(
            *(
                CLEAN.assign(way=w, size=SIZES, no=n, yes=y)
                for w, n, y in [("a", 1, 2), ("b", CLEAN.no - 1, YES - 2)]
            )
        ),
        {"where": ["way=a", "way=b"]},
    ),
    "long, with merged cells": (
        csv(
            LONG.sort_values("ward").pipe(lambda t: t.assign(ward=t.ward.mask(t.ward.duplicated())))
        ),
        long,
    ),
    "a named count": (CLEAN.assign(year=2024), {"count": "yes"}),
    "a named share": (CLEAN.assign(yes=YES / SIZES), {"count": "yes"}),
}


@pytest.mark.parametrize("form", SAME)
def test_a_form_gives_the_clean_counts(form):
    totals = read(SAME[form][0], **SAME[form][1])
    assert totals.is_exact
    assert_allclose(in_rows(totals), CLEAN[["no", "yes"]])


OPEN = {
    "population": (COUNT.assign(population=10 * SIZES), {}, "--count count --size population"),
    "population, unasked": (COUNT.assign(population=10 * SIZES), {"count": "count"}, "--size pop"),
    "a funnel": (
        CLEAN.assign(no=SIZES).set_axis(["ward", "clicks", "sales"], axis=1),
        {"noisy": True},
        "--count sales --size clicks",
    ),
    "a funnel within the rows": (CLEAN.assign(no=SIZES // 2, yes=YES // 4), {}, "--classes"),
    "a count beside classes": (CLEAN.assign(count=YES // 2), {}, "--classes no,yes"),
    "two contests": (CLEAN.assign(a=YES, b=SIZES - YES), {}, "--classes no,yes"),
    "two contests of low turnout": (TURNOUT.assign(a=TURNOUT.yes, b=TURNOUT.no), {}, "--classes"),
    "an age beside votes": (TURNOUT.assign(age=40 + np.arange(30) % 2), {}, "--classes"),
    "rare outcomes": (CLEAN.assign(no=CLEAN.no // 50, yes=YES // 50), {}, "--classes"),
    "long, unsaid": (LONG, {}, "--long choice,COUNT_COLUMN"),
    "long, of two contests": (
        csv(LONG.assign(office="A"), LONG.assign(office="B")),
        long,
        "--where office",
    ),
    "residents, unasked": (
        COUNT.assign(residents=10 * SIZES),
        {"count": "count"},
        "--size residents",
    ),
    "long, with a population": (LONG.assign(population=5000), long, "--size population"),
    "long, of two offices": (
        csv(
            LONG.assign(office="A", votes=9),
            LONG.assign(office="B", choice=LONG.choice + "2", votes=3),
        ),
        long,
        "--where office",
    ),
    "a year beside classes to add up": (CLEAN.assign(year=2020), {"size": "sum"}, "--classes"),
    "a number of seats": (CLEAN.assign(no=CLEAN.no - 5, seats=1), {}, "--classes"),
    "percentages that fall short": (
        CLEAN.assign(no=95 - 95 * YES // SIZES, yes=95 * YES // SIZES),
        {},
        "--classes",
    ),
    "a rate of unknown unit": (
        COUNT[["ward"]].assign(rate=YES // 20),
        {"count": "rate"},
        "is out of",
    ),
    "many stars": (cells(COUNT, count=["*"] * 9), {}, "--suppressed 0-"),
    "a population's counts": (COUNT.assign(count=3 * YES), {}, "--size"),
    "the same, as noisy": (COUNT.assign(count=4 * YES), {"noisy": True}, "--size"),
    "beyond its noise": (
        cells(COUNT, count=[-500]),
        {"noise": "laplace:5"},
        "noise cannot explain",
    ),
    "many missing": (CLEAN[:25], {}, "% of the rows"),
}


@pytest.mark.parametrize("form", OPEN)
def test_what_is_open_is_an_error_that_names_the_option(form):
    text, layout, message = OPEN[form]
    with pytest.raises(InputError, match=message):
        read(text, **layout)


@pytest.mark.parametrize(
    ("cell", "layout", "ends"),
    [
        ("<5", {}, (0, 4)),
        ("≤ 5", {}, (0, 5)),
        ("1-9", {}, (1, 9)),
        (">800", {}, (801, 900)),
        ("<1%", {"count": "share"}, (0, 9)),
        ("Suppressed", {"suppressed": "1-9"}, (1, 9)),
        ("", {"suppressed": (0, 10)}, (0, 10)),
        ("*", {}, (0, 900)),
        ("-999", {"suppressed": "0-9"}, (0, 9)),
        ("n<5*", {}, (0, 4)),
        ("5 or fewer", {}, (0, 5)),
        ("800+", {}, (800, 900)),
    ],
)
def test_a_suppressed_count_is_a_range(cell, layout, ends):
    table = cells(COUNT, count=[cell])
    if "%" in cell:
        table = cells(COUNT[["ward"]].assign(share=[f"{x:%}" for x in YES / SIZES]), share=[cell])
    totals = read(table, **layout)
    assert_allclose([in_rows(totals, end)[0, 1] for end in ("low", "high")], ends)
    assert_allclose(in_rows(totals)[1:, 1], YES[1:], atol=1e-3)


def test_a_large_count_may_be_hidden_to_guard_a_small_one():
    totals = read(cells(CLEAN, no=["*"], yes=["*"]), suppressed="0-4")
    assert not totals.covered[totals.index[0]]


@pytest.mark.parametrize("table", [CLEAN[1:], cells(CLEAN, no=[0], yes=[0])])
def test_a_bag_that_is_missing_or_silent_is_skipped_and_named(table, capsys):
    totals = read(table)
    assert "'W0'" in capsys.readouterr().err
    assert list(totals.covered[totals.index]) == [False] + [True] * 29
    assert_allclose(in_rows(totals)[1:], CLEAN[["no", "yes"]][1:])


@pytest.mark.parametrize("table", [TURNOUT, cells(CLEAN, no=[CLEAN.no[0] - 1])])
def test_classes_that_fall_short_leave_a_remainder(table):
    totals = read(table)
    assert list(totals.classes) == ["no", "remainder", "yes"]
    assert_allclose(
        in_rows(totals)[:, 1].tolist(), (SIZES - table.no - table.yes).tolist(), atol=1e-9
    )


@pytest.mark.parametrize(
    ("table", "layout"),
    [
        (COUNT.assign(count=10 * YES, people=10 * SIZES), {"size": "people"}),
        (COUNT.assign(count=10 * YES, size=10 * SIZES), {}),
        (LONG.assign(votes=10 * LONG.votes, size=np.tile(10 * SIZES, 2)), long),
        (CLEAN.assign(no=10 * CLEAN.no, yes=10 * YES), {"size": "sum"}),
    ],
)
def test_a_denominator_makes_the_rows_a_sample(table, layout):
    totals = read(table, **layout)
    assert_allclose(totals.population[totals.index], 10 * SIZES)
    assert_allclose(in_rows(totals)[:, 1], YES)


@pytest.mark.parametrize("layout", [{"noise": "Gaussian: 5"}, {"noisy": True}])
def test_a_negative_count_is_left_as_it_is(layout):
    assert in_rows(read(cells(COUNT, count=[-7.5]), **layout))[0, 1] == pytest.approx(-7.5)


@pytest.mark.parametrize(
    "layout", [{"noise": "laplace"}, {"noise": "cauchy:1"}, {"suppressed": "9-1"}, {"where": "x"}]
)
def test_a_mistyped_option_is_explained(layout):
    with pytest.raises(InputError, match="should be"):
        Layout(**layout)


def test_a_name_may_hold_a_comma():
    assert split_names("Smith, J.,Jones", ["smith, j.", "Jones"]) == ["Smith, J.", "Jones"]


@given(st.lists(st.tuples(*[st.integers(0, 9)] * 3), min_size=2, max_size=4))
def test_narrowed_ranges_still_hold_the_truth_and_a_guess_that_adds_up(bag):
    counts, below, above = np.array([bag], float).T.transpose(0, 2, 1)
    counts[0, 0] += 1
    size, classes = counts.sum(axis=1), np.arange(len(bag))
    totals = totals_of_counts(np.zeros(1, int), counts - below, counts + above, size, classes)
    assert totals.proportions.sum() == pytest.approx(1)
    for shares in counts / size, totals.proportions:
        assert_allclose(totals.nearest(shares), shares, atol=1e-12)
