"""Numbers, names, CSV cells and the terminal summary."""

import csv
import io
import math

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from overread import Check
from overread.reporting import formats, terminal
from overread.reporting.csv_files import csv_bytes
from overread.reporting.glossary import terms_for
from overread.reporting.shown import with_shown
from overread.results.frames import checks_frame
from overread.results.provenance import Provenance


@pytest.mark.parametrize(
    ("style", "value", "text"),
    [
        (formats.number, 0.8124, "0.812"),
        (formats.number, 0.99971, "0.9997"),
        (formats.number, 0.99999999, ">0.999"),
        (formats.number, 1.0, "1.000"),
        (formats.number, -0.0001, "0.000"),
        (formats.number, math.inf, "∞"),
        (formats.number, math.nan, formats.EMPTY),
        (formats.percent, 0.5135, "51.3%"),
        (formats.percent, 0.9996, "99.96%"),
        (formats.percent, 0.99999999, ">99.9%"),
        (formats.percent, 0.0002, "0.02%"),
        (formats.percent, 1e-8, "<0.1%"),
        (formats.percent, 0.0, "0.0%"),
        (formats.percent, None, formats.EMPTY),
        (formats.count, 22433, "22,433"),
        (formats.count, 1.2, "1"),
        (formats.rate, 0.04, "0.04"),
        (formats.rate, 184.6, "185"),
        (formats.ratio, 0.0028, "0.003"),
        (formats.ratio, 2.361, "2.36"),
        (formats.score, 0.999991, "0.999991"),
        (formats.score, 123456.0, "123456"),
        (formats.p_value, 0.0, "<0.001"),
        (formats.p_value, 0.0496, "0.0496"),
        (formats.signed(formats.percent), 0.012, "+1.2"),
        (formats.operating_point_name, "sensitivity=0.95@north", "95% sensitivity, fixed on north"),
        (
            formats.operating_point_name,
            "specificity=0.9,confidence=0.8",
            "90% specificity with 80% confidence",
        ),
        (formats.subgroup_name, "sex=F & age=<18", "sex: F, age: <18"),
    ],
)
def test_values_are_written_without_misleading(style, value, text):
    assert style(value) == text


def test_no_csv_cell_runs_as_a_formula():
    risky, harmless = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1"], ["-1.5", "a=b", "007"]
    frame = pl.DataFrame({"=head": risky + harmless, "n": -0.1})
    frame = frame.with_columns(kind=pl.col("=head").cast(pl.Categorical))
    heading, *rows = csv.reader(io.StringIO(csv_bytes(frame).decode()))
    assert heading[0] == "'=head"
    assert rows == [[text, "-0.1", text] for text in [f"'{r}" for r in risky] + harmless]


def test_csv_beyond_ascii_is_marked_for_excel():
    assert csv_bytes(pl.DataFrame({"a": ["Ödem"]})) == "a\nÖdem\n".encode("utf-8-sig")


def test_the_terminal_shows_each_kind_of_flag_and_no_control_codes(tiny, capsys):
    checks = [Check("few-positives", "flagged", f"Few in {n}.") for n in range(30)]
    checks += [Check("below-chance", "flagged", "Reversed."), Check("other", "skipped", "No.")]
    terminal.show(tiny(name="\x1b[2Jnet", checks=checks_frame(checks)), "out")
    text = capsys.readouterr().out
    assert "31 flagged, 1 skipped" in text and "Reversed." in text and "23 more flags" in text
    assert "report.html" in text and "\x1b" not in text


def test_a_notebook_shows_escaped_text_and_the_report(tiny):
    html = tiny(name="<b>net")._repr_html_()
    assert "<p>&lt;b&gt;net: 0.8</p>" in html and "srcdoc=" in html and "<b>net" not in html


NUMBERS = st.none() | st.floats(-2, 2) | st.floats(0.999, 1) | st.floats(0, 0.001) | st.floats()
METRICS = st.sampled_from(
    ["auroc", "ppv", "tp", "threshold", "misses_per_1000", "lr_negative", "unheard_of"]
)


@given(st.lists(st.tuples(METRICS, NUMBERS, NUMBERS, NUMBERS), max_size=60))
def test_a_column_is_written_as_its_values_are_one_by_one(rows):
    schema = {"metric": pl.String} | dict.fromkeys(("estimate", "low", "high"), pl.Float64)
    shown = with_shown(pl.DataFrame(rows, schema, orient="row"))["shown"].to_list()
    assert shown == [formats.interval(*row, formats.style_of(metric)) for metric, *row in rows]


def test_a_partial_area_is_explained_by_the_specificity_that_was_used(tiny):
    terms = terms_for(tiny(provenance=Provenance(options={"partial_specificity": 0.8})))
    assert "at 80% or more" in terms["partial_auroc"].meaning
    assert "0.2 is perfect" in terms["partial_auroc_raw"].meaning
