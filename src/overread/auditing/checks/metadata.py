"""shortcut-metadata: do size, format, view, scanner or site give the label away?"""

from dataclasses import replace
from typing import Any

import numpy as np

from overread.arrays import Bools, Floats
from overread.auditing import baselines, learners, shortcuts
from overread.auditing.forest import forest
from overread.auditing.scoring import Target, headlines
from overread.auditing.settings import NO_LABELS
from overread.auditing.study import Findings, Guesses, Study
from overread.results.estimate import Estimate
from overread.tables.disclosure import COVER_NOTE, cover, withheld_note
from overread.words import listed

CODE = "shortcut-metadata"
LIMIT = 0.5
SIZE = "image size"
_MOST_INDICATORS = 30


def run(study: Study) -> Findings:
    """Fit the metadata baseline and each field alone, and score the model within each stratum."""
    if not study.labelled:
        return study.skipped(CODE, NO_LABELS)
    fields = _fields(study)
    if not fields and study.sizes is None:
        return study.skipped(CODE, "No view, scanner or site column varies. Name one with --by.")
    if not fields:
        message = "All the images have one size and format, and no other known field varies."
        return Findings([study.check(CODE, "passed", message)])
    if (plan := baselines.plan(study)) is None:
        return study.skipped(CODE, shortcuts.TOO_FEW)
    alone = [
        plan.fit(name, forest if name == SIZE else learners.lookup, inputs)
        for name, inputs in fields.items()
    ]
    together = replace(alone[0], name="metadata")
    if len(fields) > 1:
        columns = [each if name == SIZE else _indicators(each) for name, each in fields.items()]
        together = plan.fit("metadata", forest, np.hstack(columns))
    evidence = f"Metadata alone ({listed(fields, 4)})"
    found = shortcuts.judge(plan, shortcuts.Shortcut(CODE, evidence, LIMIT, [together], alone))
    found.metrics += _within_strata(study)
    found.methods.append(f"The metadata baseline was fitted to {listed(fields)}.")
    return found


def _fields(study: Study) -> dict[str, Floats]:
    """Give each field that varies: category codes, or width, height and their ratio."""
    fields = {name: each.index[:, None].astype(float) for name, each in study.strata.items()}
    if study.sizes is not None:
        fields[SIZE] = np.column_stack([study.sizes, study.sizes[:, 0] / study.sizes[:, 1]])
    labelled = (study.labels.truth >= 0).any(axis=1)
    return {name: each for name, each in fields.items() if np.ptp(each[labelled], axis=0).any()}


def _indicators(codes: Floats) -> Floats:
    """Give a column for each common category, and the code itself to tell the rest apart."""
    values, counts = np.unique(codes, return_counts=True)
    common = values[np.argsort(-counts, kind="stable")[:_MOST_INDICATORS]]
    return np.hstack([codes == common[1:], codes]) if len(values) > 2 else codes


def _within_strata(study: Study) -> list[dict[str, Any]]:
    """Score the model where a field cannot help it. Small strata are withheld."""
    if study.model is None:
        return []
    rows = []
    for strata in study.strata.values():
        codes, sizes = np.unique(strata.index[study.tested], return_counts=True)
        members = {strata.labels[c]: strata.index == c for c in codes[sizes.argsort(kind="stable")]}
        for target in headlines(study) if len(codes) > 1 else ():
            shown = _shown(target, study.model, members)
            for label in (strata.labels[code] for code in codes):
                named = target.named(model=study.model.name, subgroup=label)
                rows.append(shown[label].row(**named))
    return rows


def _shown(target: Target, model: Guesses, members: dict[str, Bools]) -> dict[str, Estimate]:
    """Withhold the small strata, and the counts that would give theirs away by subtraction.

    `members` marks each stratum's cases, the smallest stratum first.
    """
    study, cases = target.study, target.cases
    fewest = study.settings.min_patients
    patients = {label: np.unique(study.group[among & cases]) for label, among in members.items()}
    withheld = Estimate(np.nan, note=withheld_note(fewest))
    shown = {
        label: target.estimate(model, among) if patients[label].size >= fewest else withheld
        for label, among in members.items()
    }
    if label := cover(patients, fewest):
        shown[label] = replace(
            shown[label], n=None, positives=None, patients=None, effective_n=np.nan, note=COVER_NOTE
        )
    return shown
