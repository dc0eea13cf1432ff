"""results.json gives back what was saved, in this release and later ones."""

import json
import math

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import overread
from overread import InputError
from overread.results import stored as format_
from overread.results.provenance import Provenance

ROWS = st.tuples(
    st.none() | st.text(max_size=8),
    st.none() | st.floats(),
    st.none() | st.integers(-(2**63), 2**63 - 1),
    st.none() | st.booleans(),
)
SCHEMA = {'te"xt': pl.String, "number": pl.Float64, "integer": pl.Int64, "flag": pl.Boolean}


@given(st.lists(ROWS, max_size=6))
def test_any_table_comes_back_exactly(tmp_path_factory, rows):
    frame = pl.DataFrame(rows, SCHEMA, orient="row")
    file = tmp_path_factory.getbasetemp() / "round-trip.json"
    file.write_bytes(format_.dumps(overread.Results("audit", tables={"t": frame})))
    json.loads(file.read_bytes(), parse_constant=pytest.fail)
    assert_frame_equal(overread.load(file).tables["t"], frame, check_exact=True)


def test_details_become_strict_json(tiny):
    details = {"a": np.float32(0.5), "b": (math.nan, np.arange(2)), "c": "é"}
    saved = json.loads(format_.dumps(tiny(details=details)), parse_constant=pytest.fail)
    assert saved["details"] == {"a": 0.5, "b": [None, [0, 1]], "c": "é"}


def test_the_sample_of_format_1_opens_whole(stored, study):
    assert json.loads((stored / "results.json").read_bytes())["format_version"] == 1
    assert study.kind == "evaluation" and study.summary and study.provenance.inputs
    assert {"curve", "flow", "calibration", "coverage"} <= set(study.tables)
    aurocs = pl.read_csv(stored / "aurocs.csv")
    saved = study.metrics.filter(metric="auroc", subgroup="all").select(aurocs.columns)
    assert_frame_equal(saved, aurocs, check_row_order=False, abs_tol=1e-12, rel_tol=0)


def test_loading_and_saving_again_changes_nothing(study, tmp_path):
    study.save(tmp_path / "a")
    overread.load(tmp_path / "a").save(tmp_path / "b")
    for name in ("results.json", "report.html", "metrics.csv"):
        assert (tmp_path / "a" / name).read_bytes() == (tmp_path / "b" / name).read_bytes()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text.replace('"format_version": 1', '"format_version": 2'), "Upgrade"),
        (lambda text: text[: len(text) // 2], "is damaged"),
        (lambda text: text.replace('"metrics"', '"other"'), "is damaged"),
        (lambda text: text.replace('"values":[0]', '"values":[7]'), "is damaged"),
        (lambda text: text.replace('"created": "2', '"created": "x'), "is damaged"),
        (lambda text: "", "is damaged"),
        (lambda text: "[1]", "is not a results file"),
    ],
)
def test_other_files_are_refused_with_the_cause(tiny, tmp_path, change, message):
    (tmp_path / "results.json").write_text(change(format_.dumps(tiny()).decode()))
    with pytest.raises(InputError, match=message):
        overread.load(tmp_path)


def test_a_file_saved_again_with_a_byte_order_mark_opens(tiny, tmp_path):
    results = tiny(provenance=Provenance(options={"seed": 2**100 + 1}))
    (tmp_path / "results.json").write_text(format_.dumps(results).decode(), "utf-8-sig")
    assert overread.load(tmp_path).provenance == results.provenance


def test_a_folder_without_results_is_named(tmp_path):
    with pytest.raises(InputError, match=r"results\.json does not exist"):
        overread.load(tmp_path)
