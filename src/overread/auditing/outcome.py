"""Gathering the checks' findings into `Results`."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict

import numpy as np
import polars as pl

from overread.auditing import evidence, leaks
from overread.auditing.preparing import Preparation
from overread.auditing.scoring import headlines, metric_rows
from overread.auditing.study import IMAGES, Findings, Study
from overread.errors import InputError
from overread.models.model import Model
from overread.reporting.formats import number
from overread.results.check import Check
from overread.results.frames import COMPARISONS, METRICS, checks_frame, conform
from overread.results.provenance import Provenance
from overread.results.results import Results
from overread.stats.multiplicity import holm
from overread.tables.cohort import UNCERTAIN
from overread.words import listed, plural

_BASELINES = ("majority", "pixels-logistic", "pixels-forest", "metadata")
_FAULTS = {
    "shortcut-pixels": "Simple pixel measurements get most of the score without any anatomy",
    "shortcut-metadata": "Metadata alone gives much of the answer away",
    "silent-class": "A class all but never fires on unaltered images",
    "degradation": "The model does not answer damaged images as it should",
    "duplicates": "Some images are copies of others",
    "patient-overlap": "Some patients are in more than one split",
}


def results_of(
    study: Study, found: Sequence[Findings], preparation: Preparation, model: Model | None
) -> Results:
    """Put together the metrics, the verdicts, the record of the run and the private files."""
    if study.model and study.model.name in _BASELINES:
        raise InputError(f"{study.model.name!r} names a baseline. Rename the model with NAME=.")
    checks = [check for each in found for check in each.checks]
    metrics = conform(METRICS, [*_model_rows(study), *(row for f in found for row in f.metrics)])
    comparisons = conform(COMPARISONS, [row for each in found for row in each.comparisons])
    unprocessed = study.rows.with_columns(error=pl.coalesce("error", "failure")).drop_nulls("error")
    private = {name: frame for each in found for name, frame in each.private.items()}
    if (left_out := _left_out(study, preparation)).height:
        private["excluded.csv"] = left_out
    cohort = preparation.joined and preparation.joined.cohort
    options = {k: list(v) if isinstance(v, tuple) else v for k, v in asdict(study.settings).items()}
    tables = [each.whole.input for each in preparation.sets.values()]
    # A runnable model's predictions are made here, and its fingerprint stands for them.
    tables += cohort.inputs[1:] if cohort and not model else []
    return Results(
        kind="audit",
        summary=tuple(_summary(study, checks, unprocessed.height)),
        # Both shortcut checks report the majority baseline.
        metrics=metrics.unique(maintain_order=True),
        comparisons=_adjusted(comparisons.unique(maintain_order=True)),
        checks=checks_frame(checks),
        tables={"flow": _flow(study, preparation, model)}
        | {name: table for each in found for name, table in each.tables.items()},
        details={
            "model": study.model and study.model.name,
            "headline": next((target.metric for target in headlines(study)), "auroc"),
            "unprocessed": unprocessed.height,
            "methods": list(dict.fromkeys(line for each in found for line in each.methods)),
        },
        notes=tuple(dict.fromkeys(_notes(study, preparation, model))),
        provenance=Provenance(
            (*tables, *preparation.inputs), options | {"fingerprint": model and model.key}
        ),
        private=private | evidence.private_files(study),
    )


def _model_rows(study: Study) -> list[dict[str, object]]:
    if study.model is None or not study.labelled:
        return []
    rows = metric_rows(study, study.model)
    if (leaked := leaks.any_leak(study)).any():
        rows += metric_rows(study, study.model, ~leaked, leaks.WITHOUT_LEAKS)
    return rows


def _adjusted(comparisons: pl.DataFrame) -> pl.DataFrame:
    """Apply Holm's correction to each metric's comparisons."""
    p, adjusted = comparisons["p"].to_numpy(), np.full(comparisons.height, np.nan)
    for metric in comparisons["metric"].unique():
        family = (comparisons["metric"] == metric).to_numpy()
        adjusted[family] = holm(p[family])
    return comparisons.with_columns(p_adjusted=pl.Series(adjusted, nan_to_null=True))


def _summary(study: Study, checks: Sequence[Check], unprocessed: int) -> Iterator[str]:
    flagged = dict.fromkeys(check.code for check in checks if check.status == "flagged")
    ran = {check.code for check in checks if check.status != "skipped"}
    if flagged:
        subject = "score" if study.model else "images"
        faults = f"{len(flagged)} of {_ran(ran)} found a fault"
        yield f"Do not take the {subject} at face value: {faults}."
    elif ran:
        yield f"No fault was found by {_ran(ran)}."
    else:
        yield "No check could reach a verdict."
    yield from _score(study)
    for code in flagged:
        findings = [c.finding for c in checks if (c.code, c.status) == (code, "flagged")]
        several = len(study.labels.findings) > 1 and findings[0]
        yield f"{_FAULTS[code]}{f' for {listed(map(str, findings), 4)}' if several else ''}."
    if missed := [code for code in _FAULTS if code not in ran and study.settings.wants(code)]:
        yield f"There is no verdict on {listed(missed)}; the list of checks says why."
    if unprocessed:
        yield f"{plural(unprocessed, 'image')} could not be processed; see private/excluded.csv."


def _ran(codes: set[str]) -> str:
    return f"the {plural(len(codes), 'check')} that ran"


def _score(study: Study) -> Iterator[str]:
    if study.model is None or not study.labelled:
        return
    name, cases = study.model.name, plural(int(study.tested.sum()), "tested case")
    scored = [(target, target.estimate(study.model)) for target in headlines(study)]
    scored = [(target, found) for target, found in scored if not np.isnan(found.value)]
    if len(scored) == 1:
        yield f"On {cases}, {name} has {scored[0][0].words(scored[0][1])}."
    elif scored:
        values = [found.value for _, found in scored]
        span = f"{number(min(values))} to {number(max(values))}"
        yield f"On {cases}, {name} scores from {span} over {len(scored)} findings."


def _notes(study: Study, preparation: Preparation, model: Model | None) -> Iterator[str]:
    yield from preparation.notes
    if preparation.joined:
        # The audit deals with patients and splits itself, in all its sets.
        theirs = preparation.joined.cohort.notes
        yield from (note for note in theirs if "atient" not in note and "--where" not in note)
    if uncertain := int((study.labels.truth == UNCERTAIN).sum()):
        yield f"{plural(uncertain, 'uncertain label was', 'uncertain labels were')} left out."
    for strata in study.strata.values():
        yield from strata.notes
    if study.rows["patient"].null_count() == study.rows.height:
        yield (
            "Patients are not known, so only copies are kept together. If a patient has several "
            "images, baselines may leak: add --patient or --patient-pattern."
        )
    splits = study.rows.filter("tested")["split"].drop_nulls().unique().sort()
    if 0 < len(splits) < study.rows["split"].drop_nulls().n_unique():
        yield f"The score is taken on the split {listed(map(repr, splits))}."
    elif len(splits) > 1:
        yield (
            f"The score is taken on all of {listed(map(repr, splits), 6)}. If the model learnt "
            "from one of these splits, rename it 'train'."
        )
    yield from model.card.notes if model else ()


def _flow(study: Study, preparation: Preparation, model: Model | None) -> pl.DataFrame:
    steps: list[tuple[str, str, int]] = []
    for name, each in preparation.sets.items():
        reasons = study.rows.filter(set=name)["reason"]
        counts = {"read": len(each.whole), "repeated row": len(each.whole) - len(reasons)}
        counts |= dict(reasons.drop_nulls().value_counts().sort("reason").rows())
        steps += [(name, step, count) for step, count in counts.items() if count]
        steps.append((name, "used", reasons.null_count()))
    if preparation.joined and model is None:
        steps += preparation.joined.cohort.flow.filter(pl.col("source") != "truth").rows()
    flow = pl.DataFrame(steps, ["source", "step", "rows"], orient="row")
    return flow.select(pl.lit(study.dataset).alias("dataset"), pl.all())


def _left_out(study: Study, preparation: Preparation) -> pl.DataFrame:
    rows = study.rows.filter(pl.col("reason") != "in another split").select(
        source="set",
        id="file",
        reason=pl.concat_str("reason", "error", "failure", separator=": ", ignore_nulls=True),
    )
    if preparation.joined is None:
        return rows
    theirs = preparation.joined.cohort.excluded.filter(~pl.col("source").is_in(["truth", IMAGES]))
    return pl.concat([rows, theirs.filter(~pl.col("id").is_in(rows["id"].implode()))[rows.columns]])
