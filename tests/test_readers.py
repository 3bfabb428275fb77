import bz2
import gzip
from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

from llpbench import InputError
from llpbench.datasets.source import Source, load
from llpbench.features.schema import Schema
from llpbench.io import delimited, readers, tables
from llpbench.io.readers import read_batches

CLEAN = 'bag,income,job\n007,1234.5,NA\n7,0.25,"cook, head"\n7,,\n'
EXPECTED = pd.DataFrame(
    {"bag": ["007", "7", "7"], "income": [1234.5, 0.25, np.nan], "job": ["NA", "cook, head", None]}
)


def read_table(path, text=(), **options):
    """The file as a schema types it, with the `text` columns as they are written."""
    raw = readers.read_table(path, **options)
    typed = Schema.fit(raw, print, categorical=text, trust_numbers=True, fewest=1)[1]
    return typed.astype(dict.fromkeys(typed.select_dtypes("category"), "str"))


FORMS = {
    "clean": CLEAN,
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final line end": CLEAN.strip(),
    "blank rows": "\n" + CLEAN.replace("NA\n", "NA\n\n  \n,,\n") + "\n\n",
    "title": "Survey, 2026\n\n" + CLEAN,
    "title from a spreadsheet": "Survey,,\n,,\n" + CLEAN,
    "tabs": "bag\tincome\tjob\n007\t1234.5\tNA\n7\t0.25\tcook, head\n7\t\t\n",
    "semicolons, decimal commas": "bag;income;job\n007;1.234,5;NA\n7;0,25;cook, head\n7;;\n",
    "sep line": "sep=;\nbag;income;job\n007;1234,5;NA\n7;0,25;cook, head\n7;;\n",
    "spaces": 'bag , income, job \n007 , 1234.5, "NA"\n7, 0.25,"cook, head "\n7, ,\n',
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "unnamed row numbers": ',bag,income,job\n0,007,1234.5,NA\n1,7,0.25,"cook, head"\n2,7,,\n',
    "spelt numbers": CLEAN.replace("1234.5", '"1,234.5"')
    .replace("0.25", "25%")
    .replace(",,", ",n/a,"),
}


@pytest.mark.parametrize("form", FORMS)
def test_forms_of_one_table(form, tmp_path):
    (tmp_path / "t.csv").write_bytes(FORMS[form].encode())
    assert_frame_equal(read_table(tmp_path / "t.csv", ["BAG"]).reset_index(drop=True), EXPECTED)


@pytest.mark.parametrize("name", ["t.CSV.GZ", "t.csv.bz2", "t.csv.xz", "t.csv.zip", "t.parquet"])
def test_compressed_and_parquet(name, tmp_path):
    if name.endswith("parquet"):
        EXPECTED.to_parquet(tmp_path / name)
    else:
        EXPECTED.to_csv(tmp_path / name, index=False)
    assert_frame_equal(read_table(tmp_path / name, ["bag"]).reset_index(drop=True), EXPECTED)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"a,b\n", "no rows"),
        (b"a,b\n1,2\n3,4\n5\n", "row 4: 1 fields where the table has 2"),
        (b"a,b\n1,2\n\n3,inf\n", "row 4, column 'b': 'inf' is infinite"),
        (b"a,b\n1,2\n3,4\n5,about 6\n", "row 4, column 'b': 'about 6' is not a number"),
        (b'a,b\nx,"1,234"\ny,5\n', "row 2, column 'b': '1,234' could hold a decimal mark"),
        (b"a;b\nx;1.234\ny;5\n", "row 2, column 'b': '1.234' could hold a decimal mark"),
        (b"a\tb\nx\t1.234\ny\t987\n", "row 2, column 'b': '1.234' could hold a decimal mark"),
        (b'a,b\n1,x\n2,"y\n3,z\n4,z\n', "row 3: a value opens with a quote"),
        (b'a\tb\n1\t"\n2\t"\n3\tz\n', "row 2: a value opens with a quote"),
        (b"a,,c\nx,y,z\nu,v,w\n", "no header"),
        (b"a,A\n1,2\n", "two columns named 'A'"),
        (b"cook,30,1\nclerk,41,0\ncook,52,1\n", "no header"),
        (b"0.5,1\n0.7,2\n", "no header"),
        ("a,b\né,1\n".encode("cp1252"), "not UTF-8"),
        ("a,b\nx,1\n".encode("utf-16"), "not UTF-8"),
        (b"a,b\n" + b"x,1\n" * 5000 + b"\xe9,1\n", "not UTF-8"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files_are_explained(content, message, tmp_path):
    (tmp_path / "t.csv").write_bytes(content)
    with pytest.raises(InputError, match=rf"t\.csv.*{message}"):
        read_table(tmp_path / "t.csv")


def test_a_cut_off_archive_is_an_error(tmp_path):
    content = "".join(f"{j},{j * j}\n" for j in range(5000))
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(f"a,b\n{content}".encode())[:-500])
    with pytest.raises(InputError, match="Cannot read"):
        read_table(tmp_path / "t.csv.gz")


def test_another_column_settles_the_decimal_mark(tmp_path):
    (tmp_path / "t.csv").write_text("a;b\n1.234;0,5\n7;2\n")
    assert read_table(tmp_path / "t.csv").to_dict("list") == {"a": [1234, 7], "b": [0.5, 2]}


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(
        st.tuples(st.floats(-1e6, 1e6), st.text("ab,;\"' é", max_size=5)), min_size=2, max_size=8
    ),
    st.sampled_from([(",", "."), (";", ","), ("\t", "."), ("\t", ",")]),
)
def test_what_pandas_writes_is_read_back(tmp_path, rows, style):
    table = pd.DataFrame([(x, f"w{text}w", 0.5) for x, text in rows], columns=["x", "text", "half"])
    table.to_csv(tmp_path / "t.csv", sep=style[0], decimal=style[1], index=False)
    assert_frame_equal(read_table(tmp_path / "t.csv").reset_index(drop=True), table)


def test_money_dates_and_booleans_are_alike_in_csv_and_parquet(tmp_path):
    (tmp_path / "t.csv").write_text(
        'pay,day,ok,note\n"$1,200.50",1970-01-03,true,"a\nb"\n$7,,false,c\n'
    )
    typed = {
        "pay": [Decimal("1200.50"), Decimal(7)],
        "day": [date(1970, 1, 3), None],
        "ok": [True, False],
        "note": ["a\nb", "c"],
    }
    pd.DataFrame(typed, [5, 3]).to_parquet(tmp_path / "t.parquet")
    expected = pd.DataFrame(typed | {"pay": [1200.5, 7], "day": [2, np.nan], "ok": [1.0, 0.0]})
    for name in ("t.csv", "t.parquet"):
        assert_frame_equal(read_table(tmp_path / name).reset_index(drop=True), expected)


def test_batches_cover_the_file_and_keep_row_numbers(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 256)
    (tmp_path / "t.csv").write_text("a,b\n" + "".join(f"{j},0{j}\n" for j in range(500)))
    batches = list(read_batches(tmp_path / "t.csv"))
    table = pd.concat(batches)
    assert len(batches) > 5
    assert list(table.a.astype(int)) == list(table.index - 2) == list(range(500))
    assert table.b.iloc[7] == "07"


@pytest.mark.parametrize("most_columns", [2, 100])
def test_libsvm_and_sparse_arff_give_one_dataset(most_columns, tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "MOST_COLUMNS", most_columns)
    (tmp_path / "a.bz2").write_bytes(bz2.compress(b"+1 3:2 1:0.5 # note\n-1 2:1\n"))
    attributes = "".join(f"@attribute 'f {j}' numeric\n" for j in range(3))
    (tmp_path / "a.arff").write_text(
        f"@relation r\n{attributes}@attribute y {{'-1',1}}\n@data\n{{0 0.5, 2 2, 3 1}}\n{{1 1}}\n"
    )
    for name in ("a.bz2", "a.arff"):
        dataset = load(Source(name="a", path=tmp_path / name))
        assert_allclose(dataset.features @ np.eye(3), [[0.5, 0, 2], [0, 1, 0]])
        assert (dataset.classes, list(dataset.labels)) == (["-1", "1"], [1, 0])


def test_quoted_arff_values(tmp_path):
    (tmp_path / "a.arff").write_text(
        "% note\n@RELATION r\n@ATTRIBUTE 'the job' {'a, b',\"it's\",NA}\n@ATTRIBUTE x REAL\n"
        "@DATA\n'a, b',1\n\"it's\",?\nNA,3\n"
    )
    table = read_table(tmp_path / "a.arff")
    assert list(table["the job"]) == ["a, b", "it's", "NA"]
    assert_allclose(table.x, [1, np.nan, 3])


def test_a_measurement_is_not_taken_for_the_label(tmp_path):
    (tmp_path / "a.csv").write_text("y,x\n1,0.5\n0,0.25\n")
    with pytest.raises(InputError, match="Name the label column"):
        load(Source(name="a", path=tmp_path / "a.csv"))


def test_files_without_a_header(tmp_path):
    (tmp_path / "a.data").write_text("|a comment\nA11 6 1\nA12 48 2\nA11 7 2\n")
    dataset = load(Source(name="a", path=tmp_path / "a.data", header=False))
    assert dataset.features.to_dict("list") == {
        "column1": ["A11", "A12", "A11"],
        "column2": [6, 48, 7],
    }
