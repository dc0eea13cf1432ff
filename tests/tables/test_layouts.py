"""Each layout on its real table, against counts made without Overread."""

import json
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from overread import InputError
from overread.tables.cohort import UNCERTAIN, UNKNOWN
from overread.tables.joining import read_cohort
from overread.tables.layouts import openi
from overread.tables.layouts.chexpert import FINDINGS
from overread.tables.layouts.opening import open_labels
from overread.tables.options import Reading
from overread.tables.vocabulary import load_vocabulary


@pytest.fixture(scope="module")
def tables(need):
    """The folder of real label tables in torchxrayvision, found without importing torch."""
    package = find_spec("torchxrayvision") or need("torchxrayvision").__spec__
    return Path(package.origin).parent / "data"


def sizes(cohort, spec):
    found = cohort.groups[spec]
    return dict(zip(found.labels, np.bincount(found.index).tolist(), strict=True))


def positives(cohort, finding):
    return int((cohort.truth[finding] == 1).sum())


def test_chexpert(tables):
    cohort = read_cohort(None, tables / "chexpert_train.csv.gz", by="sex")
    assert cohort.layout == "chexpert" and len(cohort.truth) == 14
    assert cohort.flow["rows"].to_list() == [223_414, 12, 223_402]
    counts = [(cohort.truth["Atelectasis"] == code).sum() for code in (1, 0, UNCERTAIN, UNKNOWN)]
    assert counts == [33_376, 1_328, 33_739, 154_971 - 12]
    large = cohort.truth["Cardiomegaly"] == 1
    assert large.sum() == 27_000
    assert (cohort.truth["Enlarged Cardiomediastinum"][large] != 1).sum() == 25_099
    assert sizes(cohort, "sex")["sex=missing"] == 1
    assert cohort.patient.max() + 1 == len({path.split("/")[2] for path in cohort.ids})


@pytest.mark.parametrize("release", ["Data_Entry_2017_v2020", "Data_Entry_2017"])
def test_nih(data, release):
    path = data / f"nih-labels/{release}.csv.gz"
    cohort = read_cohort(None, path, by="Patient Age:18")
    assert (cohort.layout, len(cohort.ids), cohort.patient.max() + 1) == ("nih", 112_120, 30_805)
    raw = pl.read_csv(path, infer_schema=False, truncate_ragged_lines=True)
    assert positives(cohort, "Mass") == raw["Finding Labels"].str.contains("Mass").sum()
    ages = raw["Patient Age"]
    young = sum(age[-1] in "MD" or int(age.rstrip("Y")) < 18 for age in ages)
    assert sizes(cohort, "Patient Age:18")["Patient Age=<18"] == young
    assert young == 5_402 or release == "Data_Entry_2017"


def test_nih_google(tables):
    path = tables / "google2019_nih-chest-xray-labels.csv.gz"
    cohort = read_cohort(None, path, by=["Set Id", "age:18"])
    assert (cohort.layout, len(cohort.ids), cohort.patient.max() + 1) == ("nih-google", 4376, 1695)
    assert list(cohort.truth) == ["Fracture", "Pneumothorax", "Airspace opacity", "Nodule or mass"]
    assert sizes(cohort, "Set Id") == {"Set Id=test": 1962, "Set Id=val": 2414}
    assert (
        sizes(cohort, "age:18")["age=missing"] == (pl.read_csv(path)["Patient Age"] > 120).sum() > 0
    )


@pytest.mark.parametrize(
    ("layout", "counts"), [(None, [375, 42, 165]), ("openi-automatic", [282, 84, 192])]
)
def test_openi(tables, layout, counts):
    """The known counts are of reports that mention a word, with or without images."""
    path = tables / "NLMCXR_reports.tgz"
    rows = openi.read_rows(path, automatic=layout is not None)[0]
    reports = {study: (labels or "").lower() for _, study, labels in rows}
    words = ("cardiomegaly", "pneumonia", "effusion")
    assert [sum(word in labels for labels in reports.values()) for word in words] == counts
    assert len(reports) == 3955
    cohort = read_cohort(None, path, layout=layout)
    flow = dict(cohort.flow.select("step", "rows").rows())
    assert flow["no label"] + flow["used"] == 7470
    terms = {"cardiomegaly", "enlarged heart"}
    large = sum(bool(image and terms & set(reports[study].split("|"))) for image, study, _ in rows)
    name = next(name for name in cohort.truth if name.lower() == "cardiomegaly")
    assert positives(cohort, name) == large


@pytest.mark.parametrize(
    ("votes", "opacity", "heart"), [(1, 1322, 2300), (None, 547, 1817), (3, 167, 1297)]
)
def test_vindr(tables, votes, opacity, heart):
    cohort = read_cohort(None, tables / "vinbigdata-train.csv.gz", votes=votes)
    assert (cohort.layout, len(cohort.ids)) == ("vindr", 15_000)
    assert (positives(cohort, "Lung Opacity"), positives(cohort, "Cardiomegaly")) == (
        opacity,
        heart,
    )


def test_padchest(tables):
    path = tables / "PADCHEST_chest_x_ray_images_labels_160K_01.02.19.csv.gz"
    native = open_labels(path, Reading(), load_vocabulary())
    table = native.table
    assert (native.layout, len(table), table.text(native.patient).n_unique()) == (
        "padchest",
        160_861,
        67_625,
    )
    assert (table.numbers("Age") < 18).sum() == 7186
    reference = native.reference(table)

    def having(term):
        return table.frame["Labels"].str.contains(f"' *(?:{term}) *'").fill_null(False).to_numpy()

    laminar, usable = having("laminar atelectasis"), ~having("exclude")
    assert (laminar.sum(), (laminar & having("atelectasis")).sum()) == (5190, 97)
    assert (reference.labels("atelectasis")[laminar & usable] == 1).all()
    for finding, terms in [
        ("nodule", "nodule|multiple nodules"),
        ("emphysema",) * 2,
        ("pulmonary mass",) * 2,
    ]:
        np.testing.assert_array_equal(reference.labels(finding) == 1, having(terms) & usable)
    assert (
        reference.labels("nodule")[
            table.frame["Labels"].eq("['unchanged']").fill_null(False).to_numpy()
        ]
        == UNKNOWN
    ).all()


def test_labels_by_study_take_scores_by_image(write):
    names, yes, no = ",".join(FINDINGS), ",1" * 14, ",0" * 14
    chexpert = f"Study,{names} / x/test/patient1/study1{yes} / x/test/patient1/study2{no}"
    mimic = f"subject_id,study_id,{names} / 10000001,50000001{yes} / 10000001,50000002{no}"
    for truth, path in [
        (chexpert, "test/patient1/study{}/view{}.jpg"),
        (mimic, "p10/p10000001/s5000000{}/{}.jpg"),
    ]:
        rows = [f"{path.format(s, v)},{x}" for s, v, x in [(1, 1, 0.4), (1, 2, 0.9), (2, 1, 0.1)]]
        scores = write("m.csv", " / ".join(["file,Effusion", *rows]))
        cohort = read_cohort(scores, write("t.csv", truth), repeats="max")
        assert cohort.truth["Pleural Effusion"].tolist() == [1, 0]
        assert cohort.models["m"].outputs["Pleural Effusion"].values.tolist() == [0.9, 0.1]
        assert cohort.patient.tolist() == [0, 0]


def test_vindr_with_a_row_for_each_reader(write):
    truth = write(
        "t.csv", "image_id,rad_id,ILD,Other diseases / a,R1,1,0 / a,R2,1,1 / a,R3,0,0 / b,R1,0,0"
    )
    cohort = read_cohort(None, truth, layout="vindr")
    assert {n: y.tolist() for n, y in cohort.truth.items()} == {
        "ILD": [1, 0],
        "Other diseases": [0, 0],
    }
    with pytest.raises(InputError, match="from 1 to 3"):
        read_cohort(None, truth, layout="vindr", votes=4)


def test_ricord(write):
    names = {
        "t": "Typical Appearance",
        "n": "Negative for Pneumonia",
        "m": "Mild Opacities (1-2 lung zones)",
    }
    groups = [
        {"name": "Readers", "labels": [{"id": i, "name": name} for i, name in names.items()]},
        {"name": "Adjudication", "labels": [{"id": "N", "name": names["n"]}]},
    ]
    reads = {"1.2.3.1": "tmtmn", "1.2.3.2": "tmtmN", "1.2.3.3": "tmn"}
    annotations = [
        {"StudyInstanceUID": uid, "labelId": i} for uid, ids in reads.items() for i in ids
    ]
    export = {"labelGroups": groups, "datasets": [{"annotations": annotations}]}
    cohort = read_cohort(None, write("export.json", json.dumps(export).encode()))
    assert cohort.layout == "ricord"
    assert [labels.tolist() for labels in cohort.truth.values()] == [[1, 0, UNCERTAIN]] * 2
    with pytest.raises(InputError, match=r"not an MD\.ai export"):
        read_cohort(None, write("other.json", b"{}"), layout="ricord")
