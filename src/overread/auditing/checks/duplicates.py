"""duplicates: is any image a copy of another, within a split or across splits and sets?"""

import polars as pl

from overread.auditing import leaks
from overread.auditing.settings import NO_IMAGES
from overread.auditing.study import IMAGES, TRAINING, UNALTERED, Findings, Study
from overread.results.check import Status
from overread.words import plural

CODE = "duplicates"
FILE = "duplicates.csv"
_SEARCHED = pl.col("path").is_not_null() & pl.col("error").is_null()
_SIDES = ("file", "set", "split", "label", "patient", "source")


def run(study: Study) -> Findings:
    """Sort the pairs by where they lie, and flag all but declared copies within one split."""
    if study.pairs is None:
        return study.skipped(CODE, NO_IMAGES)
    pairs = described_pairs(study, study.pairs)
    counts = pairs.group_by("where", "how").agg(
        pairs=pl.len(), conflicting=pl.col("labels_differ").sum()
    )
    found = Findings(tables={"duplicates": counts.sort("where", "how")})
    sides = [f"{name}_{side}" for name in _SIDES[:4] for side in "ab"]
    shown = (*sides[:2], "how", "agreement", "group", "labels_differ", *sides[2:])
    found.private[FILE] = pairs.select(shown)
    leaked = leaks.leaked(study, leaks.same_image(study))
    flagged = leaked.any() or not pairs["expected"].all()
    message = _counted(study, pairs)
    if leaked.any():
        message += f" Copies or sources cross into the test. {leaks.cost(study, leaked)}"
    if unseen := int(study.mask((pl.col("set") == TRAINING) & ~_SEARCHED).sum()):
        message += (
            f" {plural(unseen, 'training image')} could not be read, and so not searched. "
            "A table's paths are taken relative to its own folder."
        )
    status: Status = "flagged" if flagged else "skipped" if unseen else "passed"
    found.checks.append(study.check(CODE, status, message))
    found.methods.append(
        "Duplicates were shortlisted by their spectra and confirmed by aligning their fine detail."
    )
    return found


def described_pairs(study: Study, pairs: pl.DataFrame) -> pl.DataFrame:
    """Add what is known of each side, and put the pairs that matter most first."""
    for side in "ab":
        rows = study.rows.select(_SIDES)[pairs[side]]
        pairs = pairs.hstack(rows.select(pl.all().name.suffix(f"_{side}")))

    def same(name: str) -> pl.Expr:
        return (pl.col(f"{name}_a") == pl.col(f"{name}_b")).fill_null(False)

    def place(side: str) -> pl.Expr:
        kind = pl.col(f"set_{side}")
        other = kind.replace({UNALTERED: "unaltered images", TRAINING: "training images"})
        return pl.when(kind == IMAGES).then(pl.coalesce(f"split_{side}", kind)).otherwise(other)

    truth = study.labels.truth
    first, second = truth[pairs["a"].to_numpy()], truth[pairs["b"].to_numpy()]
    differ = pl.Series(((first != second) & (first >= 0) & (second >= 0)).any(axis=1))
    within = place("a") == place("b")
    ends = pl.min_horizontal(place("a"), place("b")), pl.max_horizontal(place("a"), place("b"))
    # Augmentations and a patient's frames are made on purpose, as are a quality model's edits.
    declared = same("source") | (same("patient") & (pl.col("how") != "identical"))
    agreed = ~pl.col("labels_differ") | bool(study.settings.quality)
    return (
        pairs.with_columns(
            group=pl.Series(study.copies[pairs["a"].to_numpy()]).rank("dense"),
            labels_differ=differ,
            crosses=~within,
            where=pl.when(within).then("within " + ends[0]).otherwise(ends[0] + " and " + ends[1]),
        )
        .with_columns(expected=within & ((declared & agreed) | (pl.col("set_a") != IMAGES)))
        .sort("expected", ~pl.col("crosses"), ~pl.col("labels_differ"), "group", "a", "b")
    )


def _counted(study: Study, pairs: pl.DataFrame) -> str:
    images = plural(int(study.mask(_SEARCHED).sum()), "image")
    if pairs.is_empty():
        return f"No copies were found among {images}."
    unexpected = pairs.filter(~pl.col("expected"))
    parts = {
        "across splits or sets": pairs["crosses"].sum(),
        "with conflicting labels": unexpected["labels_differ"].sum(),
        "identical": (pairs["how"] == "identical").sum(),
        "harmless (of one source or patient in one split, or in a set not under audit)": (
            pairs.height - unexpected.height
        ),
    }
    # A pair may count under several of these, so they are not set out as parts of a sum.
    details = " ".join(f"{name.capitalize()}: {count:,}." for name, count in parts.items() if count)
    opening = f"{plural(pairs.height, 'pair')} of copies or near copies among {images}"
    return f"{opening}. {details}".rstrip()
