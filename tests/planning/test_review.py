"""Drawing exams for chart review."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import overread
from overread import InputError


@pytest.fixture(scope="module")
def exams():
    rng = np.random.default_rng(0)
    return pl.DataFrame(
        {
            "accession": [f"{number:06d}" for number in range(2020)],
            "result": ["POSITIVE"] * 100 + ["NEGATIVE"] * 1900 + ["NOT_PROCESSED"] * 20,
            "site": rng.choice(["north", "south", "annex"], 2020, p=(0.7, 0.29, 0.01)),
        }
    )


def drawn(exams, reads, **options):
    return overread.plan("review", exams, reads=reads, **options)


def test_flagged_and_unflagged_share_the_reads_until_one_runs_out(exams):
    assert drawn(exams, 100).strata["drawn"].to_list() == [50, 50]
    assert drawn(exams, 5000).strata["drawn"].to_list() == [100, 1900]
    review = drawn(pl.concat([exams, exams.head(7)]), 200)
    assert set(review.sample.select("stratum", "sampling_weight").rows()) == {
        ("flagged", 1.0),
        ("unflagged", 19.0),
    }
    assert "Left out: 7 rows (repeated row)." in review.summary
    assert "Left out: 20 rows (not processed)." in review.summary


@given(st.integers(6, 900), st.integers(0, 99))
def test_weights_add_up_and_the_list_is_stable(exams, reads, seed):
    review = drawn(exams, reads, by="site", seed=seed)
    totals = review.sample.group_by("stratum").agg(pl.sum("sampling_weight").round(6))
    assert dict(totals.rows()) == dict(review.strata.select("stratum", "exams").rows())
    assert review.sample["accession"].n_unique() == reads
    shuffled = exams.sample(fraction=1, shuffle=True, seed=seed)
    assert drawn(shuffled, reads, by="site", seed=seed).sample.equals(review.sample)
    larger = drawn(exams, reads + 37, by="site", seed=seed)
    assert set(review.sample["accession"]) < set(larger.sample["accession"])


def test_weighted_totals_are_unbiased(exams):
    totals = [
        drawn(exams, 60, seed=seed)
        .sample.select(pl.col("sampling_weight").dot(pl.col("accession").cast(pl.Int64)))
        .item()
        for seed in range(150)
    ]
    assert abs(np.mean(totals) - sum(range(2000))) < 3 * np.std(totals) / np.sqrt(150)


def test_readers_are_blind(exams):
    review = drawn(exams, 200)
    assert review.to_read.columns == ["accession", "label"]
    assert 30 < (review.sample.head(100)["stratum"] == "flagged").sum() < 70


def test_weights_follow_the_exams_that_were_really_read(exams):
    first = drawn(exams, 200).sample
    done = pl.concat([first.filter(stratum="flagged"), first.filter(stratum="unflagged").head(50)])
    returned = done.select(pl.col("accession").cast(pl.Int64), label=pl.lit("No"))
    review = drawn(exams, 300, labels=returned)
    assert set(review.sample.drop_nulls("label")["sampling_weight"]) == {1.0, 38.0}
    assert review.sample["sampling_weight"].sum() == 2000
    assert review.to_read.height == 150


def test_labels_that_do_not_fit_the_list_are_refused(exams):
    returned = drawn(exams, 200).to_read.with_columns(label=1)
    with pytest.raises(InputError, match=r"row \d+: .* was not drawn"):
        drawn(exams, 200, seed=1, labels=returned)
    with pytest.raises(InputError, match="another label too"):
        drawn(exams, 200, labels=[returned, returned.with_columns(label=0)])
    with pytest.raises(InputError, match="has been read"):
        drawn(exams, 200, labels=returned.head(1))


def test_scores_need_a_threshold():
    scored = {"id": list("abcd"), "score": [0.1, 0.5, 0.7, 0.2]}
    with pytest.raises(InputError, match="--threshold"):
        drawn(scored, 2)
    assert drawn(scored, 2, threshold=0.5).strata["exams"].to_list() == [2, 2]


def test_a_list_that_readers_have_filled_in_is_never_overwritten(cli, exams, tmp_path):
    exams.write_csv(tmp_path / "exams.csv")
    line = "plan", "review", tmp_path / "exams.csv", "--reads", 50, "--out", tmp_path / "out"
    assert cli(*line).status == 0
    filled = tmp_path / "out" / "private" / "to-read.csv"
    work = filled.read_text().replace(",\n", ",1\n")
    filled.write_text(work)
    assert cli(*line).status == 2
    assert filled.read_text() == work


def test_a_list_drawn_by_one_release_is_drawn_by_the_next(exams):
    assert drawn(exams, 4).to_read["accession"].to_list() == [
        "000090",
        "000592",
        "000082",
        "001021",
    ]


def test_a_vendors_own_word_for_a_flag_can_be_named():
    exams = pl.DataFrame({"id": range(30), "result": ["ICH", "Clear", "Clear"] * 10})
    strata = overread.plan("review", exams, reads=4, positive="ICH").strata
    assert strata.select("stratum", "exams").rows() == [("flagged", 10), ("unflagged", 20)]


def test_results_saved_in_the_same_folder_leave_the_lists_alone(tmp_path):
    exams = pl.DataFrame({"id": range(30), "result": [1, 0, 0] * 10})
    overread.plan("review", exams, reads=4, out=tmp_path)
    overread.evaluate(exams.with_columns(label="result"), out=tmp_path)
    assert pl.read_csv(tmp_path / "private" / "sample.csv").height == 4
