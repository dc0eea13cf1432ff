"""Published figures, from cohorts read with no more options than a user would give."""

import subprocess
import sys

import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from overread.tables.joining import read_cohort


def aurocs(cohort, rows=slice(None)):
    return {
        (name, finding): roc_auc_score(cohort.truth[finding][rows], output.values[rows])
        for name, model in cohort.models.items()
        for finding, output in model.outputs.items()
    }


def test_nih_predictions(data):
    folder = data / "nih-predictions"
    cohort = read_cohort(
        sorted(folder.glob("*.csv.gz")), folder / "labels.csv", by="Patient Age:18"
    )
    published = {(m, f): a for m, f, a in pl.read_csv(folder / "published_aurocs.csv").rows()}
    assert cohort.patient.max() + 1 == 6187
    assert aurocs(cohort) == pytest.approx(published, abs=1e-9)
    young = cohort.groups["Patient Age:18"].index == 0
    assert cohort.truth["Pneumonia"][young].sum() == 13


@pytest.mark.parametrize(
    ("name", "accuracy", "auroc"), [("path", 0.9075, 0.9925), ("pneumonia", 0.8958, 0.9665)]
)
def test_medmnist(data, name, accuracy, auroc):
    stem = data / f"medmnist/{name}mnist_test"
    cohort = read_cohort(f"{stem}_resnet50_logprobs.csv", f"{stem}_labels.csv")
    (model,) = cohort.models.values()
    truth = cohort.classes.index if cohort.classes else cohort.truth["label"]
    assert (model.predicted == truth).mean() == pytest.approx(accuracy, abs=5e-5)
    found = aurocs(cohort).values()
    assert sum(found) / len(found) == pytest.approx(auroc, abs=5e-5)


def test_nyu_readers(data):
    cohort = read_cohort(
        data / "nyu-readers/results.csv", id=["case_ID", "side"], patient="case_ID"
    )
    found = aurocs(cohort)
    readers = [value for (name, _), value in found.items() if name.startswith("Reader")]
    assert (len(found), cohort.patient.max() + 1) == (21, 720)
    assert [min(readers), max(readers), min(found.values())] == pytest.approx(
        [0.705, 0.860, 0.454], abs=5e-4
    )


def test_finding_columns_are_preferred_to_a_label_column(data):
    cohort = read_cohort(data / "cxr-adult/chexnet_scores.csv", data / "cxr-adult/labels.csv")
    assert (len(cohort.ids), len(cohort.truth), cohort.label_column) == (631, 14, None)


def test_reading_loads_no_heavy_library(write):
    table = write("a.csv", "id,label,score / a,0,.1 / b,1,.9")
    script = (
        "import sys; from overread.tables.joining import read_cohort; read_cohort(sys.argv[1]); "
        "print({'pandas', 'pydantic', 'scipy', 'numba', 'fastexcel'} & set(sys.modules))"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", script, table], text=True).strip() == "set()"
    )
