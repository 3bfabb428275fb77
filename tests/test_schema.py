"""What is made of each column, which is the same from Python and from a file."""

from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from llpbench import LMM, AutoLLP, ColumnWarning, InputError
from llpbench.aggregates import Totals
from llpbench.features.column import OTHER
from llpbench.features.schema import Schema

RANDOM = np.random.default_rng(0)
BAGS = RANDOM.integers(30, size=1500)
SIGNAL = RANDOM.normal(0, 0.7, 30)[BAGS] + RANDOM.normal(size=1500)
LABELS = SIGNAL + RANDOM.logistic(size=1500) / 2 > 0
SHARES = pd.Series(LABELS).groupby(BAGS).mean()
INCOME = pd.Series(np.exp(10.5 + SIGNAL / 2).round().astype(int))
DAYS = pd.Series(pd.Timestamp("2015") + pd.to_timedelta((400 * SIGNAL).round(), "D"))
IN_DAYS = (DAYS - pd.Timestamp("1970")).dt.days


def fitted(cells, name="x", **options):
    """The column, its typed values, and the messages."""
    said, table = [], pd.DataFrame({name: cells}).assign(other=0.5)
    schema, typed = Schema.fit(table, said.append, **options)
    return schema[name], typed.get(name), " ".join(said)


def with_one(cells, cell):
    return cells.astype(str).mask(cells.index == 5, cell)


@pytest.mark.parametrize(
    "form",
    [
        lambda x: x.astype(str),
        lambda x: x.map(Decimal),
        lambda x: x.astype("int64[pyarrow]"),
        lambda x: x.astype(object),
        lambda x: x.map(" {:,}.0 ".format),
        lambda x: x.map("{:,} €".format).str.replace(",", " "),
        lambda x: x.map("USD {:.2f}".format),
        lambda x: x.map("R$ {},00".format),
        lambda x: x.map("${:,}".format),
        lambda x: x.map("₹{}".format),
        lambda x: x.map("{} kr".format),
    ],
)
def test_numbers_in_any_form(form):
    column, values, said = fitted(form(INCOME), "wealth_index")
    assert (column.kind, said) == ("number", "")
    assert_array_equal(values, INCOME)


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("?", np.nan),
        ("", np.nan),
        ("00", 0),
        ("(45)", -45),
        ("45-", -45),
        ("($4.5)", -4.5),
        ("12,34,567.0", 1234567),
    ],
)
def test_one_odd_cell_leaves_the_column_numbers(cell, value):
    assert_array_equal(fitted(with_one(INCOME, cell))[1], INCOME.mask(INCOME.index == 5, value))


@pytest.mark.parametrize(
    "cells",
    [
        with_one(INCOME, "unknown"),
        with_one(INCOME, "0123"),
        with_one(INCOME.map("${}".format), "€7"),
        with_one(INCOME.map("{}%".format), "20"),
        with_one(DAYS, "unknown"),
        with_one(DAYS, "2015-02-30"),
        with_one(INCOME % 2, "many"),
    ],
)
def test_one_stray_cell_is_named_and_the_user_can_settle_it(cells):
    with pytest.raises(InputError, match=r"row 5, column 'x'.* numeric"):
        fitted(cells)
    column, values, _ = fitted(cells, numeric=["X"])
    assert column.is_number
    assert values.drop(5).notna().all()


@pytest.mark.parametrize(
    "form",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%m/%d/%Y", "%d/%m/%Y", "%d.%m.%Y", "%d-%m-%y", "%d-%b-%y"),
        *("%B %d, %Y", "%d %B %Y", "%d%b%Y", "%m/%d/%Y %I:%M %p", "%Y-%m-%dT%H:%M:%SZ"),
        *("%a, %d %b %Y", "%Y-%b-%d", "%b %d, %y", "%Y-%m-%d %T UTC", "%d%b%Y:%T"),
    ],
)
def test_dates_in_any_spelling(form):
    column, values, _ = fitted(with_one(DAYS.dt.strftime(form), "0000-00-00"))
    assert column.kind == "date"
    assert_array_equal(values, IN_DAYS.mask(DAYS.index == 5))


@given(st.lists(st.datetimes(pd.Timestamp("1900"), pd.Timestamp("2200")), min_size=1, max_size=5))
def test_dates_of_any_type_agree(times):
    stamps = pd.Series(times).dt.floor("min")
    expected = [(t.date() - date(1970, 1, 1)).days + t.hour / 24 + t.minute / 1440 for t in times]
    spelt = stamps.dt.strftime("%d %b %Y, %I:%M %p")
    for cells in stamps, spelt, stamps.astype("timestamp[us][pyarrow]"), stamps.astype(object):
        assert_allclose(fitted(cells)[1], expected, rtol=0, atol=1e-9)


def test_dates_that_only_mark_and_times_of_day():
    ends = [date(1970, 1, 3), date(9999, 12, 31), date(1, 1, 1)]
    for cells in ends, np.array(ends, "M8[s]"), pd.array(ends, "date32[pyarrow]"):
        assert_array_equal(fitted(cells)[1], [2, np.nan, np.nan])
    assert_array_equal(fitted(["6:00", "12:00 AM", "6:00 pm"])[1], [0.25, 0, 0.75])


def test_what_could_be_read_two_ways_is_refused_unless_the_fit_showed_the_way():
    with pytest.raises(InputError, match=r"'01/02/2020' could have the day or the month first"):
        fitted(["01/01/2020", "01/02/2020"])
    with pytest.raises(InputError, match="Write the years in full"):
        fitted(["13/01/55", "13/01/85"])
    with pytest.raises(InputError, match="year first or last"):
        fitted(DAYS.dt.strftime("%y-%m-%d")[DAYS.dt.day < 29])
    table = pd.DataFrame({"day": DAYS.dt.strftime("%d/%m/%Y"), "pay": INCOME})
    new = pd.DataFrame({"day": ["01/02/1970"], "pay": ["45,000"]})
    assert Schema.fit(table, print)[0].read(new, print).iloc[0].tolist() == [31, 45_000]


@pytest.mark.parametrize(
    "cells",
    [["02134", "10001"], ["1", "2", "3+"], ["A1", "B2"], ["EUR12", "EUR13"], ["1.2.3", "1.4.10"]],
)
def test_codes_are_categories(cells):
    assert fitted(cells * 10)[0].levels == cells


def test_spellings_of_one_word_are_merged_but_short_codes_are_not():
    cells = ["cook", "Cook.", "cook", None, "O'Neil", "O\u2019Neil", "Aa", "aa", "007"]
    column, values, said = fitted(cells, fewest=1)
    merged = ["cook", "cook", "cook", "", "O'Neil", "O'Neil", "Aa", "aa", "007"]
    assert list(values.astype("str").fillna("")) == merged
    assert "In 'x', 'Cook.' is read as 'cook'." in said
    assert list(column.read_levels(pd.Series(["COOK", 7.0, "pilot"]))) == ["cook", "007", OTHER]


@pytest.mark.parametrize(
    ("name", "cells", "used"),
    [
        ("income", INCOME, True),
        ("income", INCOME.sort_values().to_numpy(), True),
        ("income", INCOME.rank(method="first"), True),
        ("rank", np.arange(1500), True),
        ("customer_id", INCOME, False),
        ("email", INCOME.map("{}@example.org".format), False),
        ("card", [f"1234567890123456{j:04}" for j in range(1500)], False),
        ("voter", np.arange(1500), False),
        ("voter", RANDOM.permutation(1500), False),
        ("voter", pd.Series(SHARES[BAGS].to_numpy() + BAGS / 1e6).rank(method="first"), False),
        ("voter", pd.Series(LABELS).rank(method="first"), False),
    ],
)
def test_row_ids_are_told_from_features(name, cells, used):
    column, _, said = fitted(cells, name, totals=Totals.of(BAGS, SHARES))
    assert (column.kind != "left out", f"Left out {name!r}" in said) == (used, not used)


@pytest.mark.parametrize(
    ("of_bags", "used"),
    [
        (SHARES.round(2), False),
        ((100 - 100 * SHARES).round().map("{:.0f}%".format), False),
        (SHARES * np.bincount(BAGS), False),
        ((2 * SHARES - 1).round(2), False),
        (SHARES.mask(SHARES.index == 3), False),
        ((2 * SHARES - 1) * np.bincount(BAGS), False),
        ((SHARES + 0.01) / (1.01 - SHARES), False),
        (pd.Series(SIGNAL).groupby(BAGS).mean(), True),
        (pd.Series(np.bincount(BAGS)), True),
    ],
)
def test_a_bags_own_totals_are_no_feature(of_bags, used):
    column, _, said = fitted(of_bags[BAGS].to_numpy(), totals=Totals.of(BAGS, SHARES))
    assert (column.kind == "number", "own totals" in said) == (used, not used)


@pytest.mark.parametrize(
    "cells", [LABELS, 2 - LABELS, np.where(LABELS, "yes", "no"), with_one(pd.Series(LABELS), None)]
)
def test_the_label_itself_is_pointed_out(cells):
    assert "looks like the label" in fitted(cells, totals=Totals.of(BAGS, SHARES))[2]
    assert fitted(SIGNAL > 0, totals=Totals.of(BAGS, SHARES))[2] == ""


TABLE = pd.DataFrame({"income": INCOME, "day": DAYS, "share": INCOME.rank(pct=True)})
TABLE = TABLE.assign(change=SIGNAL, bonus=np.maximum(SIGNAL, 0))
TABLE["sex"] = RANDOM.choice(["female", "male"], 1500)


@pytest.fixture(scope="module")
def model():
    return AutoLLP().fit(TABLE, BAGS, SHARES)


@pytest.mark.parametrize(
    "change",
    [
        {"day": DAYS + pd.DateOffset(years=100)},
        {"change": SIGNAL / 100},
        {"bonus": 1000 * TABLE.bonus},
        {"share": 100 * TABLE.share},
        {"income": INCOME / 1000},
        {"income": ""},
        {"sex": None},
        {"sex": np.arange(1500) % 2},
    ],
)
def test_other_units_and_empty_columns_stop_a_prediction(model, change):
    new, (name,) = TABLE.assign(**change), change
    with pytest.raises(InputError, match=f"'{name}'.*extrapolate"):
        model.predict(new)
    with pytest.warns(ColumnWarning, match=name):
        model.predict(new[SIGNAL > 0][:3])


def test_serial_dates_are_refused_however_wide_the_fitted_range():
    schema = Schema.fit(pd.DataFrame({"born": pd.date_range("1900", "2100", 50)}), print)[0]
    with pytest.raises(InputError, match="is a number, but 'born' held dates"):
        schema.read(pd.DataFrame({"born": [30_000]}), print)


def test_a_sparse_column_that_comes_empty_stops_too():
    table = pd.DataFrame({"x": INCOME.where(INCOME.index % 3 == 0), "y": SIGNAL})
    with pytest.raises(InputError, match="'x' is empty"):
        Schema.fit(table, print)[0].read(table.assign(x=None), print)


def test_a_category_of_mostly_rare_levels_is_pointed_out():
    assert "says nothing" in fitted(["a"] * 10 + [f"b{j // 3}" for j in range(90)])[2]


def test_no_bin_gives_a_few_rows_away():
    values = np.r_[SIGNAL[:200], 1e6]
    model = AutoLLP().fit(values[:, None], BAGS[:201], SHARES)
    assert np.bincount(np.searchsorted(model.basis_.binner.edges[0], values)).min() >= 10
    assert not {*model.schema_[0].usual} & {*values}


def test_a_subgroup_and_later_dates_are_no_reason_to_stop(model):
    richest = TABLE.nlargest(50, "income").assign(day=pd.Timestamp("2024"), sex="male")
    assert model.predict(richest).all()
    assert not model.predict(TABLE.nsmallest(50, "income")).any()


def test_the_model_shows_its_columns_warns_and_obeys():
    table = TABLE.assign(id=np.arange(1500), zone=np.arange(1500) % 3)
    with pytest.warns(ColumnWarning, match="Left out 'id'"):
        model = AutoLLP(categorical=["zone"]).fit(table, BAGS, SHARES)
    assert str(model.schema_).splitlines() == [
        "income: number",
        "day: date",
        "share: number",
        "change: number",
        "bonus: number",
        "sex: category (2 levels)",
        "id: left out (it only names its rows)",
        "zone: category (3 levels)",
    ]
    assert len(model.predict(table.drop(columns="id"))) == 1500
    assert AutoLLP(numeric=["id"]).fit(table, BAGS, SHARES).schema_["id"].kind == "number"


@pytest.mark.parametrize(
    "form", [pl.from_pandas, pa.table, lambda table: table.convert_dtypes(dtype_backend="pyarrow")]
)
def test_other_tables_are_matched_by_name(model, form):
    backwards, bags = form(TABLE.iloc[:, ::-1]), form(pd.DataFrame({"bag": BAGS}))["bag"]
    other = AutoLLP().fit(form(TABLE), bags, SHARES)
    assert_allclose(other.predict_proba(backwards), model.predict_proba(TABLE))
    scaled = pd.DataFrame({"a": SIGNAL, "b": TABLE.share})
    linear = LMM().fit(form(scaled), bags, SHARES)
    assert_array_equal(linear.predict(form(scaled[["b", "a"]])), linear.predict(scaled))


@pytest.mark.parametrize("cls", [AutoLLP, LMM])
def test_pandas_inputs_that_disagree_are_not_paired_by_position(cls):
    X, bags = pd.DataFrame({"x": SIGNAL}), pd.Series(BAGS)
    with pytest.raises(InputError, match="different indexes"):
        cls().fit(X[::-1], bags, SHARES)
    for rows in slice(None), slice(700, None):
        with pytest.raises(InputError, match="a value for each of 1,500 rows"):
            cls().fit(X[rows], bags[rows], bags.map(SHARES))
    mixed = bags.sample(frac=1, random_state=0)
    for per_row in mixed.map(SHARES), mixed.map(SHARES).to_dict():
        with pytest.raises(InputError, match="a value for each of 1,500 rows"):
            cls().fit(X.to_numpy(), mixed.to_numpy(), per_row)
    with pytest.raises(InputError, match="X and y have different indexes"):
        cls().fit(X, bags, SHARES).score(X[::-1], pd.Series(LABELS))
    with pytest.warns(UserWarning, match="only row numbers"):
        cls().fit(X, bags, SHARES[::-1].rename("share").reset_index().share)
    part = bags[bags < 20]  # a scaler leaves a fresh index, so only the position can be meant
    cls().fit(X.loc[part.index].reset_index(drop=True), part, SHARES)
