"""`overread.readers`: agreement, consensus, and models against readers."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

import polars as pl

from overread.arguments import PathLike, several
from overread.errors import InputError
from overread.rating.scale import ONE_QUESTION, make_scale
from overread.reader_study.alignment import align
from overread.reader_study.analysis import analyse
from overread.reader_study.columns import Asked
from overread.reader_study.ratings import Ratings, read_ratings
from overread.reader_study.settings import READERS, Settings
from overread.reader_study.sources import join
from overread.reporting.folder import check_folder
from overread.results.provenance import Provenance
from overread.results.results import Results
from overread.stats.agreement import Weights
from overread.stats.consensus import Rule
from overread.tables.names import key
from overread.tables.reading import Source
from overread.words import quoted

Names = str | Sequence[str] | None


def _narrowed(ratings: Ratings, finding: str | None, hide_names: bool) -> Ratings:
    """Keep or name the one finding asked for, and number the readers if asked to."""
    if finding is not None:
        panels = {
            finding if name == ONE_QUESTION else name: panel
            for name, panel in ratings.panels.items()
            if name == ONE_QUESTION or key(name) == key(finding)
        }
        if not panels:
            raise InputError(
                f"--finding is {finding!r}; the ratings have {quoted(ratings.panels)}."
            )
        ratings = replace(ratings, panels=panels)
    if hide_names:
        numbered = tuple(f"Reader {number + 1}" for number in range(len(ratings.readers)))
        notes = tuple(n for n in ratings.notes if not n.startswith(("Each reader", "Columns not")))
        return replace(ratings, readers=numbered, notes=notes)
    if READERS in ratings.readers:
        raise InputError(f"Results call the average reader {READERS!r}. Rename that reader.")
    return ratings


def readers(
    ratings: Source,
    predictions: Any = None,
    truth: "Source | None" = None,
    *,
    id: Names = None,
    reader: Names = None,
    rating: Names = None,
    scale: str | Sequence[object] | None = None,
    ordered: bool | None = None,
    finding: str | None = None,
    patient: str | None = None,
    patient_pattern: str | None = None,
    label: str | None = None,
    positive: str | None = None,
    positive_from: str | float | None = None,
    score: Names = None,
    layout: str | None = None,
    blank: str | None = None,
    match_ids: str | None = None,
    kappa_weights: Weights = "quadratic",
    consensus: Rule = "majority",
    independent: bool = False,
    margin: float = 0.05,
    confidence_level: float = 0.95,
    hide_names: bool = False,
    out: PathLike | None = None,
) -> Results:
    """Measure readers' agreement, form their consensus, and compare models with them.

    Parameters
    ----------
    ratings
        A database of `overread rate`, or a table or frame with a column a reader (wide) or a
        row a read (long). It may also hold the reference standard and models' scores.
    predictions, truth
        Models' outputs and the reference standard, in any form that `evaluate` takes. With
        models and no reference, each reader is measured against the consensus of the others.
    id, reader, rating, score
        Columns, where their names do not tell. All but `id` may be patterns such as `Rad*`.
    scale, ordered
        The possible ratings, lowest first, and whether they are grades.
    finding
        The finding that the readers rated, where the other files have several.
    patient, patient_pattern, label, positive, layout, blank, match_ids
        As in `evaluate`.
    positive_from
        The lowest rating that counts as positive. The default is the middle of the scale.
    kappa_weights, consensus
        How kappa counts a near miss on an ordered scale, and the rule for the consensus.
    independent
        Use `truth` even though it looks like these readers' own consensus.
    margin
        How much worse than the average reader a model may be and still be non-inferior.
    hide_names
        Number the readers in everything but `private/`.

    Examples
    --------
    >>> table = {"case": [1, 2, 3, 4], "reader1": [0, 0, 1, 1], "reader2": [0, 1, 1, 1]}
    >>> readers(table).metrics.filter(metric="cohen_kappa")["estimate"].item()
    0.5
    """
    check_folder(out)
    cut = None if positive_from is None else str(positive_from)
    named = None if positive is None else str(positive)
    settings = Settings(kappa_weights, consensus, named, cut, independent, margin, confidence_level)
    files = {"predictions": predictions, "truth": truth}
    separate = frozenset(role for role, source in files.items() if source is not None)
    asked = Asked(
        several(id), patient, several(reader), several(rating), label, several(score), separate
    )
    stated = make_scale(scale, ordered) if scale else None
    read = read_ratings(ratings, asked, stated, ordered)
    study = _narrowed(read, finding, hide_names)
    reading = {
        "id": asked.id,
        "patient": None if study.columns.patient else patient,
        "patient_pattern": patient_pattern,
        "label": label,
        "positive": named,
        "score": asked.score,
        "layout": layout,
        "blank": blank,
        "match_ids": match_ids,
    }
    aligned = align(study, join(study, predictions, truth, reading), settings, patient_pattern)
    if hide_names:
        aligned.private["readers.csv"] = pl.DataFrame(
            {"shown": study.readers, "name": read.readers}
        )
    columns = {"reader": () if hide_names else asked.reader, "rating": asked.rating}
    options = {**reading, **columns, **asdict(settings), "patient": patient, "finding": finding}
    options |= {"scale": stated and stated.options, "ordered": ordered, "hide_names": hide_names}
    plain = {name: list(v) if isinstance(v, tuple) else v for name, v in options.items()}
    results = analyse(study, aligned, settings, Provenance(tuple(aligned.inputs), plain))
    if out is not None:
        results.save(out)
    return results
