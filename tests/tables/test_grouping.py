import pytest

from overread import InputError
from overread.tables.grouping import grouping
from overread.tables.reading import read_table


def labels(spec, **columns):
    size = len(next(iter(columns.values())))
    found = grouping(read_table({"id": range(size), **columns}, role="test"), spec)
    return [found.labels[i] for i in found.index]


def test_a_band_includes_its_lower_cut_and_reads_dicom_ages():
    ages = ["017Y", "18", "216M", "064Y", "65 years", "90+", "010D", "414Y", None]
    bands = [
        "<18",
        "18 to <65",
        "18 to <65",
        "18 to <65",
        "65+",
        "65+",
        "<18",
        "missing",
        "missing",
    ]
    assert labels("age:18,65", age=ages) == [f"age={band}" for band in bands]


def test_spellings_of_a_value_are_one_group_and_rows_without_one_are_kept():
    assert labels("sex", Gender=["F", "f ", "Female", "F", "M", ""]) == [
        *["sex=F"] * 4,
        "sex=M",
        "sex=missing",
    ]
    assert labels("type", type=["HER2+", "HER2-"]) == ["type=HER2+", "type=HER2-"]


def test_an_intersection():
    found = labels("view*kv:100", view=["AP", "PA"], kv=[90, 120])
    assert found == ["view=AP & kv=<100", "view=PA & kv=100+"]


@pytest.mark.parametrize("column", ["MRN", "patient_name", "barcode"])
def test_an_identifier_is_refused(column):
    values = [f"n{i}" for i in range(40)] if column == "barcode" else ["a", "b"] * 20
    with pytest.raises(InputError, match="identifies cases or patients"):
        labels(column, **{column: values})


@pytest.mark.parametrize("spec", ["age:65,18", "age:old", "age:"])
def test_cuts_must_be_rising_numbers(spec):
    with pytest.raises(InputError, match="rising numbers"):
        labels(spec, age=[1])
