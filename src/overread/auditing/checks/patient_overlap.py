"""patient-overlap: is any patient on both sides of a split?"""

import polars as pl

from overread.auditing import leaks
from overread.auditing.study import UNALTERED, Findings, Study
from overread.words import listed, plural

CODE = "patient-overlap"


def run(study: Study) -> Findings:
    """Find the patients with images in more than one split."""
    split = pl.coalesce("split", pl.when("held").then(pl.lit("no named split")))
    rows = study.rows.filter(pl.col("set") != UNALTERED).with_columns(split).drop_nulls("split")
    if rows["split"].n_unique() < 2:
        return study.skipped(CODE, "There is no split. Give --split or --training.")
    known = rows.drop_nulls("patient")
    if known["split"].n_unique() < 2:
        reason = "Patients are not known in two splits. Give --patient or --patient-pattern."
        return study.skipped(CODE, reason)
    patients = known.group_by("patient").agg(pl.col("split").unique().sort(), images=pl.len())
    patients = patients.with_columns(splits=pl.col("split").list.join(" and ")).sort("patient")
    shared = patients.filter(pl.col("split").list.len() > 1)
    counts = patients.group_by("splits").agg(patients=pl.len()).sort("splits")
    found = Findings(tables={"patients": counts})
    unknown = rows.height - known.height
    rest = f" The patient is not known for {plural(unknown, 'image')}." if unknown else ""
    if shared.is_empty():
        message = f"None of {plural(patients.height, 'patient')} is in two splits.{rest}"
        found.checks.append(study.check(CODE, "skipped" if unknown else "passed", message))
        return found
    where = listed(shared["split"].explode().unique().sort(), 4)
    message = f"Splits ({where}) share {shared.height:,} of {plural(patients.height, 'patient')}."
    if (leaked := leaks.leaked(study, study.codes("patient"))).any():
        message += f" {leaks.cost(study, leaked)}"
    found.checks.append(study.check(CODE, "flagged", message + rest))
    found.private["patient_overlap.csv"] = shared.select("patient", "splits", "images")
    return found
