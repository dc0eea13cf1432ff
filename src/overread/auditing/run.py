"""The audit: is the score real?"""

from collections.abc import Sequence
from contextlib import ExitStack
from copy import copy
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from overread.arguments import PathLike, several
from overread.auditing.checks import (
    degradation,
    duplicates,
    metadata,
    patient_overlap,
    pixels,
    silent_class,
)
from overread.auditing.image_sets import read_set
from overread.auditing.outcome import results_of
from overread.auditing.preparing import Preparation
from overread.auditing.settings import Settings, commas
from overread.auditing.study import IMAGES, TRAINING, UNALTERED
from overread.errors import InputError
from overread.models.loading import ModelSource, load_model
from overread.models.model import Model
from overread.reporting.folder import check_folder
from overread.results.results import Results
from overread.tables.reading import Source
from overread.tables.submissions import named_sources

_CHECKS = (pixels, metadata, silent_class, degradation, duplicates, patient_overlap)


def audit(
    images: Source,
    *,
    model: ModelSource | None = None,
    predictions: "Source | None" = None,
    unaltered: "Source | None" = None,
    training: "Source | None" = None,
    only: str | Sequence[str] | None = None,
    out: PathLike | None = None,
    id: str | Sequence[str] | None = None,
    label: str | None = None,
    positive: str | None = None,
    score: str | Sequence[str] | None = None,
    scale: str | None = None,
    blank: str | None = None,
    repeats: str | None = None,
    match_ids: str | None = None,
    patient: str | None = None,
    patient_pattern: str | None = None,
    source: str | None = None,
    split: str | None = None,
    by: str | Sequence[str] | None = None,
    quality: str | Sequence[str] | None = None,
    threshold: float | None = None,
    sample: int = 100,
    min_patients: int = 10,
    confidence_level: float = 0.95,
    seed: int = 0,
    weights: PathLike | None = None,
    finding: str | Sequence[str] | None = None,
    clone: PathLike | None = None,
    python: PathLike | None = None,
    device: str = "auto",
    scheduler: str | None = None,
    cache: bool = True,
) -> Results:
    """Look for the usual causes of a false score, with a model, its predictions or neither.

    Parameters
    ----------
    images
        A folder, with class and split as sub-folders; a table whose `file` column is relative
        to it; or a table of labels with no images.
    model
        A catalogue name, a card, `FILE.py:FUNCTION` or a function. `NAME=` before it names it.
    predictions
        The model's scores, in place of `model`.
    unaltered
        Real images that nobody edited. With `predictions`, a table of the model's scores on them.
    training
        The model's training images, where they are not a split of `images`.
    only
        The codes of the checks to run.
    out
        A folder to save the results in.
    id, label, positive, score, scale, blank, repeats, match_ids, patient, patient_pattern, by
        As in `evaluate`.
    source
        The column that names the image which each one was made from.
    split
        The column that says train, val or test. The score is taken on the test split.
    quality
        The classes from best to worst, if the model grades image quality.
    threshold
        The score at which a finding fires; 0.5 for probabilities.
    sample
        How many images to degrade. Each is scored 38 more times.
    min_patients
        Strata with fewer patients are withheld.
    weights, finding, clone, python, device, scheduler, cache
        As in `predict`.

    Returns
    -------
    Results
        With a row of `checks` for every check: passed, flagged, or skipped with the reason.
    """
    settings = Settings(
        id=several(id),
        label=label,
        positive=None if positive is None else str(positive),
        score=several(score),
        scale=scale,
        blank=blank,
        repeats=repeats,
        match_ids=match_ids,
        patient=patient,
        patient_pattern=patient_pattern,
        source=source,
        split=split,
        by=several(by),
        only=tuple(code.lower().replace("_", "-") for code in commas(only)),
        quality=commas(quality),
        threshold=threshold,
        sample=sample,
        min_patients=min_patients,
        confidence_level=confidence_level,
        seed=seed,
    )
    if model is not None and predictions is not None:
        raise InputError("Give --model or --predictions, not both.")
    check_folder(out)
    runs = model is not None
    given = {IMAGES: images, UNALTERED: unaltered, TRAINING: training}
    sets = {
        name: read_set(each, name, settings, needs_files=runs and name != TRAINING)
        for name, each in given.items()
        if each is not None
    }
    table = sets[IMAGES].whole
    if not runs and predictions is None and (settings.score or table.usual("score")):
        predictions = table
    preparation = Preparation(sets, settings)
    with ExitStack() as stack:
        loaded = None
        if model is not None:
            loaded = _named(
                model, weights=weights, finding=finding, clone=clone, python=python, device=device
            )
            stack.callback(loaded.close)
        study = preparation.study(loaded, predictions, scheduler=scheduler, cache=cache)
    # Folds already share out the work; the matrix library's threads would only compete.
    with threadpool_limits(1, "blas"):
        found = [
            check.run(study)
            if settings.wants(check.CODE)
            else study.skipped(check.CODE, "It was not among those named with --only.")
            for check in _CHECKS
        ]
    results = results_of(study, found, preparation, loaded)
    if out is not None:
        results.save(out)
    return results


def _named(model: ModelSource, **options: Any) -> Model:
    name = None
    if isinstance(model, str) and not Path(model.rpartition(":")[0]).is_file():
        ((name, model),) = named_sources(model)
    loaded = copy(load_model(model, **options))
    loaded.name = name or loaded.name
    return loaded
