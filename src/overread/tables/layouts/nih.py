"""NIH ChestX-ray14, with its own labels or with Google's adjudicated ones."""

from overread.tables.layouts.native import Native
from overread.tables.reading import Table
from overread.tables.reference import Reference, from_columns
from overread.tables.terms import read_terms
from overread.tables.vocabulary import Vocabulary

FINDINGS = (
    "Atelectasis",
    "Cardiomegaly",
    "Consolidation",
    "Edema",
    "Effusion",
    "Emphysema",
    "Fibrosis",
    "Hernia",
    "Infiltration",
    "Mass",
    "Nodule",
    "Pleural_Thickening",
    "Pneumonia",
    "Pneumothorax",
)
ADJUDICATED = ("Fracture", "Pneumothorax", "Airspace opacity", "Nodule or mass")
_IMAGE = r"\d{8}_\d{3}"


def names_images(table: Table) -> bool:
    """Tell NIH's own images from a table that only borrows its columns' names."""
    column = table.find("Image Index")
    return bool(column and table.frame[column].head(20).cast(str).str.contains(_IMAGE).any())


def read(table: Table, vocabulary: Vocabulary) -> Native:
    """Read the list in `Finding Labels`. All 14 findings were sought in every report."""
    column = table.column("Finding Labels")

    def reference(rows: Table) -> Reference:
        terms = read_terms(rows.frame[column], "|", vocabulary, also=FINDINGS)
        return Reference(terms.names, terms.labels, [column], column)

    return Native(table, "nih", (table.column("Image Index"),), reference=reference)


def read_google(table: Table) -> Native:
    """Read the four adjudicated findings, and not the text-mined labels beside them."""
    columns = [table.column(name) for name in ADJUDICATED]
    ids = (table.column("Image Index"),)
    return Native(table, "nih-google", ids, reference=lambda rows: from_columns(rows, columns))
