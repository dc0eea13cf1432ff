"""VinDr-CXR, with a row for each reader or for each box that a reader drew."""

from dataclasses import replace

import polars as pl

from overread.errors import InputError
from overread.tables.grouping import categories
from overread.tables.layouts.native import Native
from overread.tables.long_form import MERGED
from overread.tables.reading import Table
from overread.tables.reference import from_columns, holds_labels
from overread.tables.sheets import Step


def read(table: Table, votes: int | None) -> Native:
    """Make a finding positive where `votes` readers marked it, or by default most of them."""
    image, reader = table.column("image_id"), table.find("rad_id")
    if table.find("class_name"):
        names, codes = categories(table.text("class_name"))
        table.refuse("class_name", codes < 0, "but every row needs a class.")
        marks = [pl.Series(name, codes == i) for i, name in enumerate(names)]
    else:
        names = [
            c for c in table.frame.columns if c not in (image, reader) and holds_labels(table, c)
        ]
        marks = [pl.Series(name, table.truth(name) == 1) for name in names if reader]
    native = Native(table, "vindr", (image,), reference=lambda rows: from_columns(rows, names))
    if reader is None and not marks and votes is None:
        return native
    images, readers = table.text(image), table.text(reader or "rad_id")
    table.refuse(
        image, images.is_null() | readers.is_null(), "but every row needs an image and a reader."
    )
    each = pl.DataFrame([images, readers, *marks]).group_by(image, readers.name).max()
    most = each.group_by(image).len()["len"].to_numpy().max()
    if votes is not None and not 1 <= votes <= most:
        raise InputError(f"--votes is {votes}, but must be from 1 to {most}, the most readers.")
    needed = pl.len() // 2 + 1 if votes is None else pl.lit(votes)
    voted = each.group_by(image).agg(
        (pl.col(n).sum() >= needed).cast(pl.Int8).alias(n) for n in names
    )
    first = images.is_first_distinct().to_numpy()
    frame = images.filter(first).to_frame().join(voted, on=image, maintain_order="left")
    rule = "most of its readers" if votes is None else f"at least {votes} of its readers"
    return replace(
        native,
        table=replace(table, frame=frame, rows=table.rows[first]),
        steps=(Step(MERGED, table.rows[~first]),),
        notes=(f"An image has a finding if {rule} marked it (see --votes).",),
    )
