"""PadChest, whose lists of terms leave their parents out."""

from dataclasses import replace

import numpy as np
import polars as pl

from overread.tables.layouts.native import Native
from overread.tables.names import key
from overread.tables.reading import Table
from overread.tables.reference import Reference
from overread.tables.terms import read_terms
from overread.tables.vocabulary import Vocabulary, packaged

_NOT_FINDINGS = ("unchanged", "exclude", "suboptimal study")


def read(table: Table, vocabulary: Vocabulary) -> Native:
    """Read `Labels` with PadChest's hierarchy, and add `Age` from the years of birth and study."""
    column = table.column("Labels")
    if table.find("StudyDate_DICOM") and table.find("PatientBirth") and not table.find("Age"):
        year = table.text("StudyDate_DICOM").str.head(4).cast(pl.Float64, strict=False)
        age = (year - pl.Series(table.numbers("PatientBirth"))).alias("Age")
        table = replace(table, frame=table.frame.with_columns(age))
    tree: dict[str, list[str]] = packaged("padchest.yaml")
    hierarchy = Vocabulary()
    hierarchy.names = {key(name): name for name in tree}
    for parent, children in tree.items():
        for child in children:
            hierarchy.parents.setdefault(key(child), []).append(parent)

    def reference(rows: Table) -> Reference:
        # PadChest's `mass` is of any organ, while the finding Mass is its `pulmonary mass`.
        text = rows.text(column).str.replace_all(r"'\s*mass\s*'", "'mass of any site'")
        findings = text.str.replace_all("|".join(_NOT_FINDINGS), "")
        usable = findings.str.contains("[A-Za-z]") & ~text.str.contains(r"'\s*exclude\s*'")
        findings = findings.set(~usable.fill_null(False), None)
        terms = read_terms(findings, ",", vocabulary, also=tree, implied=hierarchy.ancestors)
        return Reference(terms.names, terms.labels, [column], column)

    note = "A PadChest term also counts for its parents in the dataset's hierarchy."
    if table.find("MethodLabel"):
        machine = np.mean((table.text("MethodLabel") == "RNN_model").fill_null(False).to_numpy())
        note += f" A model read {machine:.0%} of the file's labels from the reports."
    ids, patient = (table.column("ImageID"),), table.column("PatientID")
    return Native(table, "padchest", ids, patient, reference=reference, notes=(note,))
