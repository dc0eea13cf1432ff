"""Ratings tables in the forms that people keep them. All ratings here are simulated."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from overread import InputError, readers

NAMES = ["Ana", "Ben", "Chidi"]


@pytest.fixture(scope="module")
def wide():
    rng = np.random.default_rng(0)
    grades = np.clip(rng.integers(1, 6, (40, 1)) + rng.integers(-1, 2, (40, 3)), 1, 5)
    grades = np.where(rng.random(grades.shape) < 0.15, np.nan, grades)
    frame = pl.DataFrame(grades, NAMES).fill_nan(None).cast(pl.Int64)
    return frame.select(pl.Series("case", [f"c{i:02}" for i in range(40)]), *NAMES)


def long(wide):
    return wide.unpivot(index="case", variable_name="reader", value_name="rating")


def one(results, metric, **where):
    return results.metrics.filter(metric=metric, **where).row(0, named=True)


def test_wide_long_shuffled_and_worded_agree(wide, need):
    expected = readers(wide)
    words = dict(enumerate(["none", "Slight", "some", "much", "all"], 1))
    worded = long(wide).with_columns(pl.col("rating").replace_strict(words, default="cannot rate"))
    for found in (
        readers(long(wide).sample(fraction=1, shuffle=True, seed=1)),
        readers(long(wide).drop_nulls()),
        readers(pl.concat([wide, wide[:5]])),
        readers(wide.drop("case")),
        readers(need("pandas").DataFrame(wide.to_dict(as_series=False))),
        readers(worded, scale="none,slight,some,much,all", ordered=True),
    ):
        assert_frame_equal(found.metrics, expected.metrics)
    values = wide.drop("case").to_numpy().T
    alpha = need("krippendorff").alpha(values, level_of_measurement="ordinal")
    assert one(expected, "krippendorff_alpha")["estimate"] == pytest.approx(alpha)


def test_a_spreadsheets_file(wide, tmp_path):
    body = wide.write_csv(separator=";", null_value="-").replace("case", "Case ID")
    (tmp_path / "r.csv").write_text(f"Reader study;;;\n;;;\n{body};;;\n", encoding="cp1252")
    assert_frame_equal(readers(tmp_path / "r.csv").metrics, readers(wide).metrics)


def test_every_cell_is_accounted_for(wide):
    flow = dict(readers(pl.concat([wide, wide[:5]])).tables["flow"].select("step", "rows").rows())
    gaps = sum(wide.null_count().row(0))
    assert flow == {
        "read": 135,
        "exact copy of another row": 15,
        "not rated": gaps,
        "used": 120 - gaps,
    }


def test_unread_is_missing_in_an_incomplete_design():
    truth = [0, 1] * 4
    table = {"case": range(1, 9), "label": truth, "reader1": truth[:4] + [None] * 4}
    results = readers(pl.DataFrame({**table, "reader2": [None] * 4 + truth[4:]}))
    for reader in ("reader1", "reader2", "readers"):
        for metric in ("sensitivity", "specificity"):
            row = one(results, metric, model=reader)
            assert row["estimate"] == 1
            assert row["low"] < 0.5
    kappa = one(results, "fleiss_kappa")
    assert (kappa["estimate"], kappa["note"]) == (None, "no case was rated twice")


def test_second_reads_give_self_agreement_and_do_not_vote(wide):
    first = long(wide).drop_nulls().with_columns(session=2)
    again = first.filter(reader="Ben")[:10].with_columns(session=10)
    again[0, "rating"] = again[0, "rating"] % 5 + 1
    results = readers(pl.concat([again, first]))
    assert one(results, "self_agreement", model="Ben")["estimate"] == pytest.approx(0.9)
    assert one(results, "fleiss_kappa") == one(readers(wide), "fleiss_kappa")
    with pytest.raises(InputError, match=r"row 11: row 1 has other ratings.*--id.*'session'"):
        readers(pl.concat([again, first.filter(reader="Ben"), first]).drop("session"))


def test_findings_in_columns_or_in_rows(wide):
    columns = long(wide).select("case", "reader", effusion="rating", mass=6 - pl.col("rating"))
    rows = columns.unpivot(index=["case", "reader"], variable_name="finding", value_name="rating")
    assert_frame_equal(readers(columns).metrics, readers(rows).metrics)
    assert set(readers(rows, finding="Mass").metrics["finding"]) == {"mass"}


def test_patients_widen_the_interval(wide):
    copies = [wide.with_columns(pl.col("case") + str(n), patient_id="case") for n in range(4)]
    once, often = (one(readers(t), "fleiss_kappa") for t in (wide, pl.concat(copies)))
    assert (often["low"], often["high"]) == pytest.approx((once["low"], once["high"]))


def test_unused_grades_keep_their_place_and_minus_one_is_no_grade():
    gapped = readers({"r1": [1, 2, 5, 5], "r2": [2, 1, 5, 2]})
    assert "1 < 2 < 3 < 4 < 5" in " ".join(gapped.notes)
    assert one(readers({"r1": [1, 0, -1], "r2": [1, -1, 0]}), "fleiss_kappa")["method"].endswith(
        "unweighted"
    )


@pytest.mark.parametrize(
    ("change", "options", "words"),
    [
        (lambda t: t.with_columns(pl.col("Ben").cast(str).replace("3", "3a")), {}, "'3a'.*--scale"),
        (lambda t: t.fill_null(99), {}, "'99'.*far from the other ratings"),
        (lambda t: t.with_columns(weight_kg=70), {}, "'weight_kg'.*--reader"),
        (lambda t: t.with_columns(ward=pl.lit("east")), {}, "'ward'.*--reader"),
        (lambda t: t.select(r1_mass="Ana", r1_edema="Ben", r2_mass="Ben"), {}, "one reader's"),
        (lambda t: t.select(rater_a_x="Ana", rater_a_y="Ben"), {}, "one reader's"),
        (lambda t: t.select("case", "Ana"), {}, "two or more readers"),
        (lambda t: t, {"scale": "1,2,3"}, "not on the scale"),
        (lambda t: t, {"reader": ["Ana", "Benn"]}, "Did you mean 'Ben'"),
        (lambda t: t, {"margin": 5}, "write 0.05"),
        (lambda t: t, {"consensus": "vote"}, "must be one of"),
        (lambda t: t, {"positive_from": 7}, "--positive-from is '7'"),
        (lambda t: t, {"patient": "mrn"}, "no column 'mrn'"),
        (lambda t: long(t).drop("case"), {}, "names the case"),
        (lambda t: long(t).with_columns(pl.col("reader").replace("Ben", None)), {}, "row 41"),
    ],
)
def test_ambiguous_input_names_the_cause(wide, change, options, words):
    with pytest.raises(InputError, match=words):
        readers(change(wide), **options)


def test_shared_files_hold_no_case_and_can_hide_readers(wide, tmp_path, cli):
    wide.with_columns(pl.col("case").str.replace("c", "secret")).write_csv(tmp_path / "r.csv")
    assert cli("readers", tmp_path / "r.csv", "--hide-names", "--out", tmp_path / "out").status == 0
    files = [path for path in (tmp_path / "out").rglob("*") if path.is_file()]
    for words, holder in ((b"secret01", "consensus.csv"), (b"Chidi", "readers.csv")):
        assert [p for p in files if words in p.read_bytes()] == [tmp_path / "out/private" / holder]


def test_one_reader_and_a_model_among_readers(wide):
    alone = readers(long(wide).filter(reader="Ana").with_columns(reader=pl.lit("AI")))
    assert "Agreement cannot be measured" in alone.summary[1]
    assert alone.checks.filter(status="flagged")["code"].to_list() == ["model-among-readers"]
    named = readers(wide.select(reader_Ana="Ana", reader_Ben="Ben", dr_Chidi="Chidi"))
    assert named.details["readers"] == ["dr_Chidi", "reader_Ana", "reader_Ben"]


def test_reads_that_are_named_but_not_numbered_have_no_order(wide):
    def twice(first, second):
        again = long(wide).with_columns(session=pl.lit(second), rating=6 - pl.col("rating"))
        return pl.concat([again, long(wide).with_columns(session=pl.lit(first))])

    with pytest.raises(InputError, match="'post', 'pre' in 'session' is the first"):
        readers(twice("pre", "post"))
    numbered = readers(twice("read 2", "read 10"))
    assert one(numbered, "fleiss_kappa") == one(readers(wide), "fleiss_kappa")
    assert "order of 'session': 'read 2', 'read 10'" in " ".join(numbered.notes)


def test_an_option_of_the_scale_is_never_a_gap():
    table = {
        "reader1": ["yes", "N/A", "no", "N/A", ""],
        "reader2": ["yes", "N/A", "no", "no", "no"],
    }
    exact = one(readers(table, scale="no,yes,N/A"), "percent_agreement")
    assert (exact["n"], exact["estimate"]) == (4, 0.75)


def test_sampling_weights_are_not_said_to_be_used(wide):
    truth = wide.select("case", label=pl.int_range(40) % 2, sampling_weight=pl.int_range(40) + 1)
    results = readers(wide, truth=truth)
    assert "unweighted-sample" in results.checks["code"]
    assert "weights" not in " ".join(results.notes)
