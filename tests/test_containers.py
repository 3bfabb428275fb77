"""Files as they arrive: workbooks, archives, pipes, folders and other encodings."""

import gzip
import os
import threading
import zipfile
from datetime import datetime
from decimal import Decimal
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from llpbench import InputError
from llpbench.datasets.source import Source, load
from llpbench.features.spellings import named
from llpbench.io import streams
from llpbench.io.readers import read_file, read_table

TABLE = pd.DataFrame({"bag": ["007", "007", "7"], "x": [1.5, 2.5, 3.5], "class": ["é", "b", "é"]})
CSV = TABLE.to_csv(index=False)


def cells(path, **options):
    table = read_table(Path(path), **options)
    return {name: named(column).tolist() for name, column in table.items()}


def zipped(members):
    with zipfile.ZipFile("t.zip", "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return "t.zip"


def in_a_workbook():
    with pd.ExcelWriter("t.xlsx") as book:
        pd.DataFrame(["A note"]).to_excel(book, sheet_name="Notes", index=False)
        TABLE.to_excel(book, sheet_name="Rows", index=False, startrow=2, startcol=1)
        book.sheets["Rows"]["B1"] = "A title"
    return "t.xlsx"


def in_a_parquet_folder():
    TABLE.to_parquet("t", partition_cols=["bag"])
    Path("t/_SUCCESS").touch()
    return "t"


def in_a_pipe():
    os.mkfifo("pipe")
    threading.Thread(target=Path("pipe").write_text, args=(CSV, "utf-8"), daemon=True).start()
    return "pipe"


@pytest.mark.parametrize(
    "write",
    [
        in_a_workbook,
        in_a_parquet_folder,
        in_a_pipe,
        lambda: zipped(
            {"d/": "", "d/README.txt": "a\nb", "d/t.csv": CSV, "__MACOSX/d/._t.csv": ""}
        ),
        lambda: zipped({"./licensed.csv": CSV, "LICENSE": "a"}),
        lambda: zipped({"t.csv": CSV.replace("\n", ",\n").replace(",\n", "\n", 1)}),
        lambda: zipped({"a.csv": "other\n1", "b.csv": CSV}) + "/b.csv",
        lambda: (
            TABLE.set_index("bag").to_parquet("t.parquet.gz", compression="gzip") or "t.parquet.gz"
        ),
    ],
)
def test_any_container_gives_the_same_cells(write):
    assert cells(write()) == TABLE.astype(str).to_dict("list")


def test_a_config_takes_a_parquet_folder_a_sheet_and_an_encoding():
    Path("t.csv").write_text(CSV, "cp1252")
    for path in in_a_parquet_folder(), in_a_workbook() + "/Rows", "t.csv":
        dataset = load(Source(name="t", path=path, encoding="cp1252"))
        assert (list(dataset.features.x), dataset.classes) == ([1.5, 2.5, 3.5], ["b", "é"])


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_an_encoding_is_asked_for_and_obeyed(encoding):
    Path("t.csv").write_text(CSV, encoding)
    with pytest.raises(InputError, match="--encoding"):
        cells("t.csv")
    assert cells("t.csv", encoding=encoding) == TABLE.astype(str).to_dict("list")
    with pytest.raises(InputError, match="no encoding 'zip'"):
        cells("t.csv", encoding="zip")


def test_a_second_file_or_sheet_is_never_passed_over():
    with pd.ExcelWriter("t.xlsx") as book:
        for name in "AB":
            pd.DataFrame({name: [datetime(2020, 1, 5)]}).to_excel(
                book, sheet_name=name, index=False
            )
    for path in "t.xlsx", zipped({"a.csv": CSV, "b.csv": CSV}):
        with pytest.raises(InputError, match="holds 2 tables"):
            cells(path)
    assert cells("t.xlsx/B") == {"B": ["2020-01-05 00:00:00"]}
    Path("t.xlsx").write_text(CSV)
    with pytest.raises(InputError, match="Cannot read"):
        cells("t.xlsx")


def test_parquet_keeps_long_ids_and_an_index_stored_as_a_range():
    long = 123456789012345671
    ids = {"a": pa.array([long, long + 1, None]), "b": [Decimal(long + j) for j in range(3)]}
    pq.write_table(pa.table(ids), "t.parquet")
    expected = [str(long + j) for j in range(3)]
    assert cells("t.parquet") == {"a": [*expected[:2], ""], "b": expected}
    TABLE.set_axis(pd.RangeIndex(5, 11, 2, name="ward")).to_parquet("t.parquet")
    assert cells("t.parquet")["ward"] == ["5", "7", "9"]


def test_parquet_categories_stay_categories():
    Path("t").mkdir()
    for j in range(2):
        pd.DataFrame({"a": [str(j)], "b": [j]}, dtype="category").to_parquet(f"t/{j}.parquet")
    assert list(read_table(Path("t")).select_dtypes("category")) == ["a", "b"]


def test_arff_with_dates_comments_and_fractions_in_an_integer():
    Path("t.arff").write_text(
        '@relation r\n@attribute\tday date "yy-MM-dd" % when\n@attribute n integer\n'
        "@attribute class{'5 %',b}\n@data\n70-01-03,0.7,'5 %' % first\n'70-01-05',2.9,b\n"
    )
    dataset = load(Source(name="t", path="t.arff"))
    assert dataset.features.to_dict("list") == {"day": [2, 4], "n": [0.7, 2.9]}
    assert dataset.classes == ["5 %", "b"]


def test_a_wide_arff_keeps_its_empty_rows():
    attributes = "".join(f"@attribute a{j} numeric\n" for j in range(5001))
    Path("t.arff").write_text(
        f"@relation r\n{attributes}@attribute y {{a,b}}\n@data\n{{5001 b}}\n{{}}\n"
    )
    assert list(read_file(Path("t.arff")).target) == ["b", "a"]


def test_times_in_a_table_do_not_make_it_libsvm():
    Path("t.txt").write_text("bag\tstart\n1\t12:30\n2\t13:45\n")
    assert cells("t.txt") == {"bag": ["1", "2"], "start": ["12:30", "13:45"]}


@pytest.mark.parametrize("before", [b"", b"a,b\n" + b"1,2\n" * 100])
def test_an_endless_line_is_refused(before):
    Path("t.csv.gz").write_bytes(gzip.compress(before + b"a" * 5 * streams.LONGEST_LINE, 1))
    with pytest.raises(InputError, match="has over 4,194,304"):
        cells("t.csv.gz")
