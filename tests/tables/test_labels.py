"""Cells that could be taken for a label, a subgroup or a patient that they are not."""

import numpy as np
import polars as pl
import pytest

from overread import InputError
from overread.tables.cells import factorized
from overread.tables.cohort import UNCERTAIN, UNKNOWN
from overread.tables.joining import read_cohort


def cases(**columns):
    count = len(next(iter(columns.values())))
    plain = {"label": [i % 2 for i in range(count)], "score": [0.1 * i for i in range(count)]}
    return {"id": [f"c{i}" for i in range(count)], **plain, **columns}


@pytest.mark.parametrize(
    "pair", ["18-39 40-64", "1,25 12,5", "1-11 11-1", "≤65 ≥65", "<65 <=65", "25% 50%"]
)
def test_subgroups_keep_their_names_and_stay_apart(pair):
    values = pair.split()
    cohort = read_cohort(cases(band=values * 2), by="band")
    found = cohort.groups["band"]
    assert [found.labels[i] for i in found.index] == [f"band={value}" for value in values * 2]


def test_spellings_of_one_number_are_one_subgroup():
    cohort = read_cohort(cases(tesla=["1,5", "1.5", "3.0", "3"]), by="tesla")
    assert cohort.groups["tesla"].index.tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize("mark", ["-", "--", ".", "#NV", "#VALUE!"])
@pytest.mark.parametrize(
    ("yes", "no", "positive"),
    [("pneumonia", "normal", None), ("1", "0", None), ("1", "0", "1"), ("A", "B", "A")],
)
def test_a_mark_for_no_value_is_no_negative_label(mark, yes, no, positive):
    cohort = read_cohort(cases(label=[yes, mark, no, yes]), positive=positive)
    assert cohort.ids.to_list() == ["c0", "c2", "c3"]
    assert [labels.tolist() for labels in cohort.truth.values()] == [[1, 0, 1]]


def test_a_minus_beside_a_plus_is_negative():
    cohort = read_cohort(cases(label=["+", "-", "-", "+"], score=["+", "-", "+", "-"]))
    assert cohort.truth["label"].tolist() == [1, 0, 0, 1]
    assert cohort.models["model"].outputs["label"].values.tolist() == [1, 0, 1, 0]


def test_a_dash_beside_one_word_is_asked_about():
    with pytest.raises(InputError, match="--blank negative"):
        read_cohort(cases(label=["bleed", "-", "-", "bleed"]), positive="bleed")


def test_a_list_that_says_unread_or_uncertain_is_not_negative():
    listed = ["Mass|Edema", "No Finding", "not read", "uncertain", "Mass|NA", "['nan']", "None"]
    scores = {"id": list("abcdefg"), "Mass": [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7]}
    cohort = read_cohort(scores, {"id": list("abcdefg"), "labels": listed})
    found = dict(zip(cohort.ids, cohort.truth["Mass"].tolist(), strict=True))
    assert [found.get(case, UNKNOWN) for case in "abcdefg"] == [
        *(1, 0, UNKNOWN, UNCERTAIN, 1, UNKNOWN, 0)
    ]


def test_a_patient_number_may_start_with_a_hash():
    cohort = read_cohort(cases(patient=["#12", "#12", "#A7", "#A7", "#REF!", "#REF!"]))
    assert cohort.patient.tolist() == [0, 0, 1, 1, 2, 3]


@pytest.mark.parametrize("order", ["ab", "ba"])
def test_patients_and_subgroups_come_from_whichever_model_has_the_case(order):
    whole = cases(patient=list("ppqq"), site=list("NNSS"))
    truth = {"id": whole["id"], "label": whole.pop("label")}
    files = {"a": {name: column[:2] for name, column in whole.items()}, "b": whole}
    cohort = read_cohort({name: files[name] for name in order}, truth, by="site")
    assert cohort.patient.tolist() == [0, 0, 1, 1]
    assert cohort.groups["site"].labels == ("site=N", "site=S")


def test_inferred_columns_are_recorded():
    cohort = read_cohort(cases(MRN=list("ppqq"), sample_weight=[1, 2, 1, 2]))
    assert (cohort.patient_column, cohort.weight_column) == ("MRN", "sample_weight")


def test_a_weight_of_zero_is_quoted():
    with pytest.raises(InputError, match="row 2: column 'sample_weight' holds '0'"):
        read_cohort(cases(sample_weight=[1, 0, 1, 2]))


def test_one_hot_labels_are_findings_and_a_note_says_so():
    ids = {"id": list("abc")}
    scores = ids | {"x": [0.7, 0.2, 0.1], "v": [0.2, 0.6, 0.1], "z": [0.1, 0.2, 0.8]}
    one_hot = read_cohort(scores, ids | {"x": [1, 0, 0], "v": [0, 1, 0], "z": [0, 0, 1]})
    overlapping = read_cohort(scores, ids | {"x": [1, 0, 0], "v": [1, 1, 0], "z": [0, 0, 1]})
    assert one_hot.classes is None
    assert any("exclusive classes" in note for note in one_hot.notes)
    assert not any("exclusive classes" in note for note in overlapping.notes)


def test_an_age_in_other_digits_is_refused_by_row():
    with pytest.raises(InputError, match=r"row 2: column 'age' .* not an age"):
        read_cohort(cases(age=["34", "\uff13\uff14"]), by="age:18")


@pytest.mark.parametrize("kinds", [1, 2, 11, 12, 13, 40])
def test_cells_keep_their_text_however_late_a_value_appears(kinds):
    pool = [None, " a ", "NA", "", *map(str, range(36))][:kinds]
    written = [pool[0]] * 60 + [pool[i] for i in np.random.default_rng(0).integers(0, kinds, 400)]
    texts, codes = factorized(pl.Series(written, dtype=pl.String))
    expected = [{" a ": "a", "NA": None, "": None}.get(cell, cell) for cell in written]
    assert [texts[code] for code in codes] == expected


@pytest.mark.parametrize(
    ("column", "values", "groups"),
    [
        ("sex", ["F", "Unknown", "U", "-"], ["F", "missing", "missing", "missing"]),
        ("site", ["U", "unknown", "None", None], ["U", "missing", "None", "missing"]),
        ("her2", ["+", "-", "?", "missing"], ["+", "-", "missing", "missing"]),
        ("site", [None, None], ["missing", "missing"]),
    ],
)
def test_ways_to_say_unknown_join_the_missing_group(column, values, groups):
    found = read_cohort(cases(**{column: values}), by=column).groups[column]
    assert [found.labels[i] for i in found.index] == [f"{column}={group}" for group in groups]


def test_cases_that_one_model_lacks_are_counted():
    whole = cases(site=list("NNSS"))
    truth = {"id": whole["id"], "label": whole.pop("label")}
    cohort = read_cohort({"a": whole, "b": {n: c[:3] for n, c in whole.items()}}, truth)
    assert [note for note in cohort.notes if "no row" in note] == [
        "b has no row for 1 of the 4 cases."
    ]


@pytest.mark.parametrize(("stem", "layout"), [("00000001_00", "nih"), ("ours", None)])
def test_a_table_that_borrows_the_columns_of_nih_is_not_nih(stem, layout):
    ids = {"Image Index": [f"{stem}{i}.png" for i in range(3)]}
    truth = ids | {"Finding Labels": ["Effusion|Mass", "No Finding", "Mass"]}
    cohort = read_cohort(ids | {"Mass": [0.9, 0.1, 0.7], "Hernia": [0.1, 0.2, 0.3]}, truth)
    assert cohort.layout == layout
    assert cohort.truth["Mass"].tolist() == [1, 0, 1]
    assert ("Hernia" in cohort.truth) == (layout == "nih")
