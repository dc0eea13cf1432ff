"""CheXpert, and MIMIC-CXR as labelled by the CheXpert labeller."""

from dataclasses import replace

from overread.tables.layouts.native import Native
from overread.tables.reading import Table
from overread.tables.reference import Reference, from_columns

FINDINGS = (
    "No Finding",
    "Enlarged Cardiomediastinum",
    "Cardiomegaly",
    "Lung Opacity",
    "Lung Lesion",
    "Edema",
    "Consolidation",
    "Pneumonia",
    "Atelectasis",
    "Pneumothorax",
    "Pleural Effusion",
    "Pleural Other",
    "Fracture",
    "Support Devices",
)
_STUDY = r"patient\d+[/\\]study\d+"


def recognises(table: Table) -> bool:
    """Tell whether a table has CheXpert's paths and nearly all of its findings."""
    column = table.find("Path") or table.find("Study")
    if column is None or sum(bool(table.find(name)) for name in FINDINGS) < len(FINDINGS) - 2:
        return False
    return bool(table.frame[column].head(20).cast(str).str.contains(_STUDY).any())


def _reference(table: Table) -> Reference:
    present = [column for name in FINDINGS if (column := table.find(name))]
    return from_columns(table, present or [table.column(FINDINGS[2])])


def read(table: Table) -> Native:
    """Read labels by image (`Path`) or, as in the test set, by study (`Study`)."""
    by_study = table.find("Study") and not table.find("Path")
    column = table.column("Study" if by_study else "Path")
    patient = table.usual("patient")
    if patient is None:
        patient = "patient"
        found = table.text(column).str.extract(r"(patient\d+)").alias(patient)
        table = replace(table, frame=table.frame.with_columns(found))
    pattern = f"({_STUDY})" if by_study else f"({_STUDY}/[^./]+)"
    return Native(table, "chexpert", (column,), patient, pattern, _reference)


def read_mimic(table: Table) -> Native:
    """Read labels by study, whose number is also the folder `s<number>` of each image."""
    ids, patient = (table.column("study_id"),), table.column("subject_id")
    return Native(table, "mimic", ids, patient, r"(?:^|/)s?(\d{8})(?:/|$)", _reference)
