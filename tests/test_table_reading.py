"""A file as users really save it gives the same table as a clean one, or a message."""

import csv
import io
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest

from tinyrads.tables import format_csv, read_labels, read_sheet, reading, write_csv
from tinyrads_codegen.errors import TinyradsError

NAMES = ("site", "Temp °C", "flow")
ROWS = [["A", 20.5, -3], ["B", 21.25, 1200], ["Ö", 19.0, 7], ["D", 0.125, 8]]
CLEAN = "site,Temp °C,flow\nA,20.5,-3\nB,21.25,1200\nÖ,19.0,7\nD,0.125,8\n"
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def read(content, name="t.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_sheet(tmp_path / name)

    return read


def rows_of(sheet):
    site, *readings = sheet.columns
    return [list(row) for row in zip(site.text(), *(c.numbers() for c in readings), strict=True)]


SPELLINGS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned": CLEAN.replace("Temp °C", '"Temp °C"').replace(",", "   ").replace("\n", " \n  "),
    "decimal commas": GERMAN,
    "quoted decimal commas": '"' + GERMAN.replace(";", '","').replace("\n", '"\n"')[:-1],
    "thousands points": GERMAN.replace("1200", "1.200"),
    "thousands spaces": GERMAN.replace("1200", "1\u00a0200"),
    "thousands commas": CLEAN.replace("1200", '"1,200"'),
    "typographic minus": CLEAN.replace("-", "\u2212"),
    "brackets": CLEAN.replace("-3", "(3)"),
    "trailing minus": CLEAN.replace("-3", "3-"),
    "no units": CLEAN.replace("flow\n", "flow\n,-,-\n"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "old mac": CLEAN.replace("\n", "\r"),
    "title": "Pump 4, morning shift\n\n" + CLEAN,
    "padded title": "Pump 4;;\n;;\n" + GERMAN,
    "notes": "sep=,\nExported,2024-05-01\nRows,4\n" + CLEAN,
    "units": CLEAN.replace("flow\n", "flow\n,°C,l/min\n"),
    "groups": ",sensors,\n" + CLEAN,
    "empty rows": CLEAN.replace("\nB", "\n\n  \n,,\nB") + ",,\n\n",
    "padding": CLEAN.replace(",", " , "),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "numpy comment": "# " + CLEAN,
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same_table(read, spelling):
    sheet = read(SPELLINGS[spelling])
    assert sheet.headings == NAMES
    assert rows_of(sheet) == ROWS


@pytest.mark.parametrize("title", ["", "Pump 4\n"])
def test_a_table_needs_no_headings(read, title):
    sheet = read(title + CLEAN.split("\n", 1)[1])
    assert (sheet.headings, sheet.names[1]) == (None, "column 2")
    assert rows_of(sheet) == ROWS


@pytest.mark.parametrize("heading", ["a,b,c\n", ""])
@pytest.mark.parametrize("first", ["1,oops,3", "nan,nan,nan", "ERR,ERR,ERR", ",,3"])
def test_a_bad_first_row_is_still_a_row(read, heading, first):
    sheet = read(f"{heading}{first}\n" + "4,5,6\n" * 5)
    assert (sheet.headings is None) == (not heading)
    np.testing.assert_array_equal(sheet.columns[1].numbers(), [np.nan, 5, 5, 5, 5, 5])


def test_one_column_and_one_row(read):
    assert read("oil level\n1.5\n2\n")["oil level"].numbers().tolist() == [1.5, 2]
    assert read("oil level\n1,5\n2,25\n")["oil level"].numbers().tolist() == [1.5, 2.25]
    assert read("a;b\n1,5;2,5")["b"].numbers().tolist() == [2.5]
    assert read("a,b\n1,n/a")["a"].numbers().tolist() == [1]


def test_the_numbered_headings_of_pandas_are_no_row(read):
    assert len(read(pd.DataFrame(np.ones((5, 3))).to_csv(index=False))) == 5


@pytest.mark.parametrize("seed", range(40))
def test_random_tables_survive_any_dialect(read, seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=rng.integers((1, 2), (150, 9))) * 10.0 ** rng.integers(-8, 9)
    delimiter = rng.choice(list(",;\t| "))
    mark = "." if delimiter == "," else rng.choice(list(".,"))
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, quoting=seed % 2)
    writer.writerow(f"sensor {n}" for n in range(values.shape[1]))
    writer.writerows([repr(v).replace(".", mark) for v in row] for row in values.tolist())
    sheet = read(text.getvalue())
    np.testing.assert_array_equal([column.numbers() for column in sheet.columns], values.T)


def test_columns_are_found_whatever_their_case_or_padding(read):
    sheet = read("Oil Level,x,X\n1,2,3\n")
    assert [sheet.index(name) for name in (" oil_level", "x", "X")] == [0, 1, 2]
    with pytest.raises(TinyradsError, match=r't\.csv has no column "y", only "Oil Level"'):
        sheet["y"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        (" \n\n", "empty"),
        ("a,b\n", "no data rows"),
        ("a,b\n1,2\n3,4\n5\n6,7\n", "row 3 has 1 cells"),
        ("a;b\n" + "1;2\n" * 200 + "3;4;5\n", "row 201 has 3 cells"),
        ("a;b\n1;2\n3;4\n5;6\n7", "row 4 has 1 cells"),
        ("a,b\n1,5,2\n1,5,2\n", "2 headings, but 3 cells"),
        ("a;b\n1;1,234\n2;5,678\n", 'column b: row 1 has "1,234", whose comma'),
        ("a;b\n1;1,5\n2;2.5\n", 'row 2 has "2.5", but row 1 has "1,5"'),
        ("a,b,b\n1,2,3\n", '2 columns named "b"'),
        ("a,b\nx,1\ny,2\nTotal,3\n", "row 3 holds totals"),
        (bytes(range(255, -1, -1)), "not text"),
    ],
)
def test_what_is_unclear_gets_a_message(read, content, message):
    with pytest.raises(TinyradsError, match=message) as caught:
        read(content)["b"].numbers()
    assert "t.csv" in str(caught.value)


@pytest.mark.parametrize("name", ["t.npy", "t.xlsx", "t.parquet"])
@pytest.mark.parametrize("content", ["", CLEAN])
def test_a_damaged_file_is_named(read, name, content):
    with pytest.raises(TinyradsError, match=name):
        read(content, name)


def test_random_text_never_crashes_the_reader(read):
    rng = np.random.default_rng(0)
    for _ in range(500):
        try:
            sheet = read("".join(rng.choice(list('12.,,;" \n\n\ta-'), rng.integers(1, 30))))
            assert {len(column.numbers()) for column in sheet.columns} == {len(sheet)} != {0}
        except TinyradsError:
            pass


def test_a_huge_file_is_refused(read, monkeypatch):
    monkeypatch.setattr(reading, "MOST_BYTES", 10)
    with pytest.raises(TinyradsError, match="Split it"):
        read(CLEAN)


def test_a_workbook_is_read_from_its_one_sheet_of_numbers(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    data = book.create_sheet("data")
    for row in [["Pump 4"], [], NAMES, *ROWS]:
        data.append([None, *row])
    book.save(tmp_path / "t.xlsx")
    sheet = read_sheet(tmp_path / "t.xlsx")
    assert (sheet.headings, rows_of(sheet), sheet["flow"].text()[0]) == (NAMES, ROWS, "-3")
    book.copy_worksheet(data)
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(TinyradsError, match='"data", "data Copy"'):
        read_sheet(tmp_path / "t.xlsx")


def test_parquet_keeps_its_types_and_gaps(tmp_path):
    frame = pd.DataFrame(
        {
            "on": [True, False],
            "n": pd.array([2**60 + 1, None], "Int64"),
            "x": np.float32([0.1, np.nan]),
            "at": pd.to_datetime(["2024-05-01", "2024-05-02"]),
            "site": pd.Categorical(["A", "B"]),
        }
    )
    frame.to_parquet(tmp_path / "t.parquet")
    sheet = read_sheet(tmp_path / "t.parquet")
    assert sheet["on"].numbers().tolist() == [1, 0]
    assert (sheet["n"].text(), sheet["site"].text()) == ([str(2**60 + 1), ""], ["A", "B"])
    np.testing.assert_array_equal(sheet["x"].numbers(), frame["x"])
    assert sheet["at"].text()[1].startswith("2024-05-02")


def test_arrays_may_have_named_fields_but_no_pickles(tmp_path):
    np.save(tmp_path / "t.npy", np.array([(1, 2.5)], [("a", "i4"), ("b", "f4")]))
    assert read_sheet(tmp_path / "t.npy")["b"].numbers().tolist() == [2.5]
    for array in (np.array([{}]), np.zeros((2, 2, 2)), np.zeros((0, 2)), np.ones(2, complex)):
        np.save(tmp_path / "t.npy", array)
        with pytest.raises(TinyradsError, match=r"t\.npy"):
            read_sheet(tmp_path / "t.npy")


def test_reading_text_does_not_import_pandas(tmp_path):
    (tmp_path / "t.csv").write_text(GERMAN + ";;\n", "utf-8")
    script = (
        "import sys, pathlib, tinyrads.tables as t;"
        "[(c.numbers(), c.text()) for c in t.read_sheet(pathlib.Path('t.csv')).columns];"
        "sys.exit('pandas' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


@pytest.mark.parametrize(
    "text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t=1", 'a;"=1', "a\n=1"]
)
def test_text_cannot_become_a_formula(text):
    heading, row = csv.reader(io.StringIO(format_csv({text: [text]})))
    assert heading == row
    assert row[0].replace("'", "") == text
    for cell in row[0].replace("\n", ";").replace("\t", ";").split(";"):
        assert not cell.lstrip(' "').startswith(tuple("=+-@"))


def test_what_is_written_reads_back(tmp_path):
    scores = np.random.default_rng(0).normal(size=4).astype(np.float32)
    texts = ["-1.5", 'a, "b"', "two\nlines", "é"]
    write_csv(tmp_path / "t.csv", {"note": texts, "score": scores, "alarm": scores > 0})
    sheet = read_sheet(tmp_path / "t.csv")
    assert sheet["note"].text() == texts
    np.testing.assert_array_equal(sheet["score"].numbers().astype(np.float32), scores)
    assert sheet["alarm"].text() == [str(int(score > 0)) for score in scores]


@pytest.mark.parametrize(
    ("content", "column", "labels"),
    [
        ("x,Bad\n5,0\n6,1\n", "bad", {"1": False, "2": True}),
        ("0\n1\n", None, {"1": False, "2": True}),
        ("label,id\nyes,a\\7.png\nno,b.png\n", None, {"a/7.png": True, "b.png": False}),
        ("id,label\n1.0,0e+00\n2.0,1.00\n", None, {"1": False, "2": True}),
        ("a 1.png,1\nb 2.png,0\n", None, {"a 1.png": True, "b 2.png": False}),
    ],
)
def test_labels(tmp_path, content, column, labels):
    (tmp_path / "t.csv").write_text(content)
    assert read_labels(tmp_path / "t.csv", column) == labels


@pytest.mark.parametrize(
    ("content", "message"), [("id,label\na,1\nb,-1\n", "row 2"), ("id,label\na,1\na,0\n", "both")]
)
def test_unclear_labels_are_refused(tmp_path, content, message):
    (tmp_path / "t.csv").write_text(content)
    with pytest.raises(TinyradsError, match=message):
        read_labels(tmp_path / "t.csv")
