"""Ids, repeated rows and the account of every row."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from overread import InputError
from overread.tables.cohort import UNCERTAIN
from overread.tables.joining import read_cohort


def cases(cohort):
    """Give id -> (label, score) for a cohort of one finding and one model."""
    ((finding, truth),) = cohort.truth.items()
    (model,) = cohort.models.values()
    scores = [None if np.isnan(x) else x for x in model.outputs[finding].values]
    return dict(zip(cohort.ids, zip(truth, scores, strict=True), strict=True))


def flow(cohort, source):
    return dict(cohort.flow.filter(source=source).select("step", "rows").rows())


def test_rows_are_joined_by_id_and_the_unmatched_are_counted_on_both_sides(write):
    truth = write("t.csv", "id,label / a,0 / b,1 / c,1 / d, / ,1")
    cohort = read_cohort(write("m.csv", "id,score / b,.9 / a,.1 / d,.5 / z,.3"), truth)
    assert cases(cohort) == {"a": (0, 0.1), "b": (1, 0.9)}
    assert flow(cohort, "truth") == {
        "read": 5,
        "no id": 1,
        "no label": 1,
        "no model output": 1,
        "used": 2,
    }
    assert flow(cohort, "m") == {
        "read": 4,
        "no label": 1,
        "not in the reference standard": 1,
        "used": 2,
    }
    assert ("m", 5, "z", "not in the reference standard") in cohort.excluded.rows()


def test_rows_are_never_matched_by_position(write):
    truth, scores = write("t.csv", ",label / 0,0 / 1,1"), write("m.csv", ",score / 0,.9 / 1,.1")
    with pytest.raises(InputError, match="never matched by position"):
        read_cohort(scores, truth)


def test_ids_and_patients_are_text(write):
    rows = " / ".join(f"{i},{i},1,.5" for i in ("007", "7", "9007199254740993", "9007199254740992"))
    cohort = read_cohort(write("a.csv", f"id,patient_id,label,score / {rows}"))
    assert sorted(cohort.patient) == [0, 1, 2, 3]


def test_a_join_that_fails_by_leading_zeros_says_so_even_if_most_ids_match(write):
    truth = write("t.csv", "accession,label / 7,0 / 10,1 / 11,0")
    scores = write("m.csv", "accession,score / 007,.1 / 10,.9 / 11,.2")
    with pytest.raises(InputError, match=r"1 id .* leading zeros, such as '007' and '7'"):
        read_cohort(scores, truth)
    assert cases(read_cohort(scores, truth, match_ids="loose"))["7"] == (0, 0.1)
    assert list(cases(read_cohort(scores, truth, match_ids="exact"))) == ["10", "11"]


def test_ids_rounded_by_a_spreadsheet_are_refused(write):
    with pytest.raises(InputError, match=r"row 2.*lost digits"):
        read_cohort(write("a.csv", "id,label,score / 1.23457E+11,1,.5"))


@pytest.mark.parametrize(
    "ids", [("a.png", "b.png"), ("a", "b"), ("C:\\x\\test\\a.png", "C:\\x\\test\\b.png")]
)
def test_paths_match_when_one_file_gives_more_of_them(write, ids):
    truth = write("t.csv", "file,label / test/a.png,0 / test/b.png,1")
    scores = write("m.csv", f"image,score / {ids[0]},.1 / {ids[1]},.9")
    assert cases(read_cohort(scores, truth)) == {"test/a.png": (0, 0.1), "test/b.png": (1, 0.9)}


def test_namesakes_in_other_folders_do_not_match(write):
    truth = write("t.csv", "file,label / test/a.png,0 / test/b.png,1")
    with pytest.raises(InputError, match="No id of"):
        read_cohort(write("m.csv", "file,score / train/a.png,.1 / train/b.png,.9"), truth)


def test_id_columns_may_be_several_and_spelled_differently(write):
    truth = write("t.csv", "nr,side,label / 1,L,0 / 1,R,1")
    scores = write("m.csv", "exam,Side,score / 1,R,.9 / 1,L,.1")
    cohort = read_cohort(scores, truth, id=["nr=exam", "side"], by="side")
    assert cases(cohort) == {"1 / L": (0, 0.1), "1 / R": (1, 0.9)}


def test_repeated_rows_count_once_and_a_result_beats_a_failure(write):
    scores = "accession,result / a,POSITIVE / a,POSITIVE / b,NOT_PROCESSED / b,NEGATIVE / c,FAILED"
    cohort = read_cohort(
        write("v.csv", scores), write("t.csv", "accession,label / a,1 / a,1 / b,0 / c,1")
    )
    assert cases(cohort) == {"a": (1, 1), "b": (0, 0), "c": (1, None)}
    assert flow(cohort, "v") == {"read": 5, "repeated row": 2, "not processed": 1, "used": 2}
    assert cohort.models["v"].failed.tolist() == [False, False, True]
    assert cohort.models["v"].outputs["label"].scale == "decision"


@pytest.mark.parametrize(
    ("policy", "score"),
    [("first", 0.75), ("last", 0.25), ("mean", 0.5), ("max", 0.75), ("drop", None)],
)
def test_repeats_that_disagree_need_a_policy_and_time_orders_them(write, policy, score):
    scores = write("m.csv", "id,time,score / a,2024-02-01,.25 / b,2024-01-01,.1 / a,2024-01-01,.75")
    truth = write("t.csv", "id,label / a,1 / b,0")
    with pytest.raises(InputError, match=r"row 4: id 'a' is also in row 2.*--repeats"):
        read_cohort(scores, truth)
    assert cases(read_cohort(scores, truth, repeats=policy)).get("a", (1, None)) == (1, score)


def test_an_incomplete_id_gets_the_column_that_completes_it(write):
    table = write("a.csv", "case_id,side,label,score / 1,L,0,.1 / 1,R,1,.9 / 2,L,0,.2 / 2,R,0,.3")
    with pytest.raises(InputError, match="--id 'case_id' --id 'side'"):
        read_cohort(table)
    assert read_cohort(table, id=["case_id", "side"]).patient.tolist() == [0, 0, 1, 1]


def test_one_id_with_two_patients_is_no_repeat(write):
    with pytest.raises(InputError, match="differ in their 'patient_id'"):
        read_cohort(write("a.csv", "image,patient_id,label,score / 1,a,1,1 / 1,b,1,1"))


def test_identical_rows_without_an_id_are_all_cases():
    cohort = read_cohort(
        {"patient": ["a"] * 20 + ["b"], "label": [1] * 20 + [0], "score": [0.9] * 20 + [0.1]}
    )
    assert np.bincount(cohort.patient).tolist() in ([20, 1], [1, 20])


def test_failed_exams_without_a_label_stay_in_the_count_received(write):
    scores = write(
        "v.csv",
        "id,result,scanner / a,POSITIVE,x / b,NEGATIVE,x / c,NOT_PROCESSED,y / d,NEGATIVE,y",
    )
    truth = write("t.csv", "id,label,w / a,1,1 / b,0,19")
    cohort = read_cohort(scores, truth, weight="w", by="scanner")
    assert cohort.weight.tolist() == [1, 19]
    assert cohort.received.models["v"].failed.tolist() == [False, False, True, False]
    assert cohort.received.groups["scanner"].index.tolist() == [0, 0, 1, 1]


def test_a_labelled_case_needs_a_weight(write):
    with pytest.raises(InputError, match=r"row 3.*needs a weight above 0"):
        read_cohort(write("a.csv", "id,label,score,w / a,1,.9,2 / b,0,.1, / c,,.2,"), weight="w")


def test_a_case_that_one_model_lacks_stays_for_the_other(write):
    files = [write("a.csv", "id,score / x,.1 / y,.9"), "B=" + write("b.csv", "id,score / y,.8")]
    cohort = read_cohort(files, write("t.csv", "id,label / x,0 / y,-1 / z,1"))
    assert cohort.truth["label"].tolist() == [0, UNCERTAIN]
    np.testing.assert_array_equal(cohort.models["B"].outputs["label"].values, [np.nan, 0.8])


def test_where_keeps_rows_and_counts_the_rest_in_both_files(write):
    truth = write("t.csv", "id,split,label / a,train,1 / b,Test,0 / c,test,1")
    cohort = read_cohort(write("m.csv", "id,score / a,.7 / b,.1 / c,.9"), truth, where="split=test")
    assert list(cases(cohort)) == ["b", "c"]
    for source in ("truth", "m"):
        assert flow(cohort, source) == {"read": 3, "not selected by split": 1, "used": 2}


def test_patients_come_from_a_pattern_a_name_or_the_other_file(write):
    table = write(
        "a.csv", "file,label,score / x/pt12_f1.png,1,.9 / x/pt12_f2.png,1,.8 / y/pt3_f1.png,0,.1"
    )
    assert read_cohort(table).patient.tolist() == [0, 0, 1]
    assert read_cohort(table, patient_pattern=r"_f(\d)").patient.tolist() == [0, 1, 0]
    with pytest.raises(InputError, match=r"row 4.*finds no patient"):
        read_cohort(table, patient_pattern="pt12")
    scores = write("m.csv", "id,score,patient_id / a,.1,p / b,.9,p / c,.5,")
    assert read_cohort(scores, write("t.csv", "id,label / a,0 / b,1 / c,1")).patient.tolist() == [
        0,
        0,
        1,
    ]


def test_arrays_go_by_position_and_pandas_series_by_index():
    cohort = read_cohort(np.array([0.9, np.nan, 0.1]), [1, 1, 0], patient=[7, 8, 7])
    assert cases(cohort) == {"0": (1, 0.9), "1": (1, None), "2": (0, 0.1)}
    truth, scores = pd.Series([0, 1], index=[5, 6]), pd.Series([0.9, 0.1], index=[6, 5])
    assert sorted(cases(read_cohort(scores, truth)).values()) == [(0, 0.1), (1, 0.9)]
    assert list(read_cohort({"a": [0.1, 0.9], "b": [3, 4]}, [0, 1]).models) == ["a", "b"]
    with pytest.raises(InputError, match="differ in length: 2 and 3"):
        read_cohort([0.1, 0.2, 0.3], [0, 1])


def test_what_is_shared_holds_no_id_or_path(write, tmp_path):
    truth = write(
        "t.csv", "id,mrn,labels / ID1,MRN1,Mass|ask Dr Secret / ID2,MRN2,No Finding / ID3,,Mass"
    )
    cohort = read_cohort(write("m.csv", "id,Mass,Nodul / ID1,.9,.1 / ID2,.1,.1 / ID9,.2,.1"), truth)
    shared = repr([cohort.notes, cohort.flow.rows(), cohort.mapping.rows(), cohort.inputs])
    assert not [word for word in ("ID1", "ID9", "MRN", "Secret", str(tmp_path)) if word in shared]


rows = st.lists(st.tuples(st.integers(0, 15), st.sampled_from("abc")), min_size=1, max_size=25)


@settings(max_examples=15)
@given(rows, rows, st.randoms())
def test_every_row_is_counted_and_row_order_changes_nothing(left, right, random):
    left, right = [(0, "a"), (1, "a"), *left], [(0, "a"), *right]
    truth = [(f"c{i}", f"p{i // 3}", site, None if i == 5 else i % 2) for i, site in left]
    scores = [(f"c{i}", None if i == 7 else (i + 1) / 20) for i, _ in right]
    seen = []
    for _ in range(2):
        random.shuffle(truth)
        random.shuffle(scores)
        cohort = read_cohort(
            pl.DataFrame(scores, ["id", "score"], orient="row"),
            pl.DataFrame(truth, ["id", "patient", "site", "label"], orient="row"),
            by="site",
        )
        sites = cohort.groups["site"]
        seen.append(
            (
                list(cases(cohort).items()),
                cohort.patient.tolist(),
                sites.labels,
                sites.index.tolist(),
            )
        )
        for source, size in (("truth", len(truth)), ("model", len(scores))):
            steps = flow(cohort, source)
            assert steps.pop("read") == size == sum(steps.values())
            assert cohort.excluded.filter(source=source).height == size - steps["used"]
    assert seen[0] == seen[1]
    assert set(cohort.ids) == {f"c{i}" for i in {i for i, _ in left} & {i for i, _ in right} - {5}}
