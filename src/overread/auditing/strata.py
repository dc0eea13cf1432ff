"""What is known of each audited image without looking at it."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import polars as pl

from overread.auditing.settings import Settings
from overread.errors import InputError
from overread.tables.cohort import Grouping
from overread.tables.grouping import grouping
from overread.tables.reading import Table

# Each field's usual column names. The first is also its name among the DICOM header fields.
_USUAL = (
    ("view", "view position", "projection", "AP/PA", "Frontal/Lateral"),
    ("scanner", "machine", "device", "US machine", "station", "manufacturer model name"),
    ("manufacturer", "vendor"),
    ("site", "hospital", "institution", "centre", "center"),
    ("modality",),
    ("format",),
)
_FROM_HEADERS = ("age", "sex", "view", "scanner", "manufacturer", "site", "modality", "format")


def find_strata(
    table: Table, files: pl.DataFrame | None, settings: Settings, rows: int
) -> dict[str, Grouping]:
    """Group the table's rows by each `--by` and each usual field; pad the groups to `rows`."""
    if files is not None:
        shade = pl.when("colour").then(pl.lit("colour")).otherwise(pl.lit("grey"))
        headers = files.head(len(table)).with_columns(
            format=pl.format("{}, {}-bit {}", "format", "bits", shade)
        )
        added = [headers[name] for name in _FROM_HEADERS if not table.find(name)]
        table = replace(table, frame=table.frame.hstack([c for c in added if c.count()]))
    private = [table.find(name) for name in (settings.patient, settings.source) if name]
    strata = {spec: grouping(table, spec, identifiers=private) for spec in settings.by}
    stated = {table.find(spec) for spec in settings.by}
    for names in _USUAL:
        for column in sorted(set(filter(None, map(table.find, names))) - stated):
            if table.text(column).drop_nulls().n_unique() < 2:
                continue
            # Nobody asked for this column, so one that makes no sensible groups is passed over.
            with suppress(InputError):
                strata[column] = grouping(table, column, identifiers=private)
    return {
        name: replace(found, index=np.pad(found.index, (0, rows - len(table))))
        for name, found in strata.items()
    }
