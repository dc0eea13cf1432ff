import csv
import gzip
import io
import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from overread import InputError
from overread.tables import sources
from overread.tables.cohort import UNCERTAIN, UNKNOWN
from overread.tables.reading import read_table

IDS, SITES, SCORES = ["007", "7", "x"], ["Zürich", "Besançon", "A, B"], [0.5, 1.25e-12, 0.125]
CLEAN = 'id,site,score\n007,Zürich,0.5\n7,Besançon,1.25e-12\nx,"A, B",0.125\n'
GERMAN = "id;site;score\r\n007;Zürich;0,5\r\n7;Besançon;1,25E-12\r\nx;A, B;0,125\r\n"
RECORDS = [{"id": i, "site": s, "score": x} for i, s, x in zip(IDS, SITES, SCORES, strict=True)]


def read(source):
    return read_table(source, role="test")


def assert_sample(table):
    assert table.text("id").to_list() == IDS
    assert table.text("site").to_list() == SITES
    assert table.numbers("score").tolist() == SCORES


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.rstrip().encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace("\n", ",,\n").encode(),
        CLEAN.replace("\n", "\n\n").encode(),
        CLEAN.replace("id,site,score", " ID , Site , SCORE ").encode(),
        gzip.compress(CLEAN.encode(), mtime=0),
        GERMAN.encode("cp1252"),
        GERMAN.replace(";", "\t").encode("utf-16"),
        GERMAN.replace(";", "|").encode(),
        f"sep=;\r\n{GERMAN}".encode(),
        f"Export, March, final\r\nBy: radiology, CT\r\n\r\n{GERMAN};;\r\n".encode(),
        f"Results,,\nExported:,2024-03-01,\n,,\n{CLEAN}".encode(),
        f"# made by a, b, and c\n{CLEAN}".encode(),
        f"{CLEAN}Total,,0.625\n".encode(),
        f"{CLEAN}\nExported by the archive\n".encode(),
        CLEAN.replace("\n7,", "\nid,site,score\n7,").encode(),
        "\n".join(map(json.dumps, RECORDS)).encode(),
        json.dumps(RECORDS, indent=1).encode(),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(write, content):
    assert_sample(read(write("sample.txt", content)))


def test_frames_and_parquet_read_like_a_file(tmp_path):
    frame = pl.DataFrame(RECORDS)
    frame.write_parquet(tmp_path / "a.parquet")
    indexed = pd.DataFrame(RECORDS).astype({"site": "category"}).set_index("id")
    for source in (frame, frame.lazy(), indexed, tmp_path / "a.parquet", frame.to_dict()):
        assert_sample(read(source))


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for i, row in enumerate(rows):
                sheet.write_row(i, 1, row)
    return path


def test_a_workbook_keeps_every_digit_and_its_row_numbers(tmp_path):
    rows = [
        [],
        ["A title"],
        [],
        ["id", "site", "score"],
        *zip(["007", 7, "x"], SITES, SCORES, strict=True),
    ]
    table = read(workbook(tmp_path / "a.xlsx", Cover=[["Read me"]], Cases=rows))
    assert_sample(table)
    assert table.rows.tolist() == [5, 6, 7]


def test_a_workbook_with_two_tables_needs_a_sheet(tmp_path):
    path = workbook(tmp_path / "a.xlsx", Jan=[["id", "y"], [1, 0]], Feb=[["id", "y"], [2, 1]])
    with pytest.raises(InputError, match=r"several sheets.*a\.xlsx#Jan"):
        read(path)
    assert read(f"{path}#feb").text("id").to_list() == ["2"]


def test_rows_are_lines_of_the_file_despite_titles_gaps_and_quoted_breaks(write):
    table = read(write("a.csv", 'Title /  / id,note,score / a,"two\nlines",1 /  / b,,oops'))
    with pytest.raises(InputError, match=r"a\.csv, row 7: column 'score' holds 'oops'"):
        table.numbers("score")


cell = st.text("abé€,;\t\"' \n|0", max_size=6).map(lambda text: f"x{text}x")


@given(
    st.lists(st.tuples(cell, st.floats(0, 1)), min_size=1, max_size=8),
    st.sampled_from(",;\t"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_what_the_csv_module_writes_comes_back(tmp_path_factory, rows, separator, encoding):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([("id", "score"), *rows])
    path = tmp_path_factory.mktemp("csv") / "a.csv"
    path.write_bytes(text.getvalue().encode(encoding))
    table = read(path)
    assert list(zip(table.text("id"), table.numbers("score"), strict=True)) == rows


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["85%", "7,5 %", "\u22121"], [0.85, 0.075, -1]),
        (["1,234.5", "2"], [1234.5, 2]),
        (["1.234,5", "0,5"], [1234.5, 0.5]),
        (["1,234", "0,5"], [1.234, 0.5]),
        (["1.234", " 2 "], [1.234, 2]),
        (["NA", "#N/A", "-", "", "1"], [np.nan] * 4 + [1]),
    ],
)
def test_numbers_as_people_spell_them(cells, numbers):
    table = read({"id": range(len(cells)), "x": cells})
    np.testing.assert_array_equal(table.numbers("x"), numbers)


@pytest.mark.parametrize("cells", [["1,234", "5"], ["1.234", "0,5"]])
def test_a_mark_that_may_group_thousands_is_refused(cells):
    with pytest.raises(InputError, match=r"row 1.*decimal mark or group thousands"):
        read({"x": cells}).numbers("x")


def test_labels_and_decisions_in_words():
    cells = ["1.0", "Yes", "POSITIVE", "no", "FALSE", "-1", "equivocal", None, "NA"]
    table = read({"id": range(9), "y": cells})
    assert table.truth("y").tolist() == [1, 1, 1, 0, 0, UNCERTAIN, UNCERTAIN, UNKNOWN, UNKNOWN]
    table = read({"d": ["POSITIVE", "negative", "NOT_PROCESSED", "Error 12"]})
    np.testing.assert_array_equal(table.decisions("d"), [1, 0, np.nan, np.nan])
    with pytest.raises(InputError, match="row 2: column 'd' holds 'POSITVE'"):
        read({"d": ["POSITIVE", "POSITVE"]}).decisions("d")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"\n \n", "holds no table"),
        (b"id,score\n", "a header but no rows"),
        (b"id,score\na,0,5\nb,0,25\n", "row 2: there are more cells.*decimal comma"),
        (b"id,score\n" + b"a,1\n" * 300 + b"b,0,5\n", "row 302: there are more cells"),
        (b'id,score\na,1\n"b,2\nc,3\n', "row 3: a quotation mark is not closed"),
        (b'{"id": 1}\n{"id": \n', "row 2: this is not valid JSON"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "damaged or cut short"),
        (b"PK\x03\x04 nothing", "cannot be opened as a workbook"),
        (b"PAR1 nothing", "damaged Parquet"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "is not text"),
    ],
)
def test_a_faulty_file_gets_its_cause(write, content, message):
    with pytest.raises(InputError, match=message):
        read(write("a.csv", content))


def test_a_missing_file_or_column_names_the_nearest(write):
    path = write("labels.csv", "Patient ID,score,score / 1,2,3")
    with pytest.raises(InputError, match=r"does not exist. Did you mean 'labels\.csv'"):
        read(path.replace("labels.csv", "lables.csv"))
    assert read(path).column("patient_id") == read(path).usual("patient") == "Patient ID"
    with pytest.raises(InputError, match="Did you mean 'Patient ID'"):
        read(path).column("patent id")
    with pytest.raises(InputError, match="more than one column named 'score'"):
        read(path).numbers("score")


def test_a_file_that_unpacks_past_the_limit_is_refused(write, monkeypatch):
    monkeypatch.setattr(sources, "MAX_BYTES", 1 << 20)
    with pytest.raises(InputError, match="limit of 1 MB"):
        read(write("a.csv.gz", gzip.compress(b"a,b\n" * 300_000)))


def test_nested_records_become_columns(write):
    line = '{"id": "a", "scores": {"Mass": 0.5}, "probs": [0.25, 0.75], "labels": ["A", "B"]}'
    assert read(write("a.jsonl", line)).frame.row(0, named=True) == {
        "id": "a",
        "scores.Mass": 0.5,
        "probs_0": 0.25,
        "probs_1": 0.75,
        "labels": "A|B",
    }


def test_json_as_python_writes_it_may_hold_nan(write):
    lines = [json.dumps({"id": i, "x": x}) for i, x in enumerate([0.5, np.nan, -np.inf])]
    numbers = read(write("a.jsonl", " / ".join(lines))).numbers("x", finite=False)
    np.testing.assert_array_equal(numbers, [0.5, np.nan, -np.inf])
