"""Plans that start from results: a pilot study, or a claim that was inconclusive."""

import math
from dataclasses import dataclass
from pathlib import Path

from overread.arguments import PathLike
from overread.claims.checking import ResultsSource, heard, opened
from overread.claims.metrics import is_bounded
from overread.claims.selectors import Selector
from overread.claims.shortfall import Shortfall, shortfall
from overread.claims.spec import Criterion
from overread.errors import InputError
from overread.planning.plans import Formula, Plan, comparison, headline, solved
from overread.planning.target import Target, least_difference
from overread.stats.power import DifferenceDesign, NormalTest
from overread.words import quoted

_SECOND_LOOK = (
    "Adding cases to these and checking again is a second try, which the ledger will show. Fix "
    "the new size now, and check once more when it is reached."
)


def pilot(
    results: ResultsSource,
    *,
    model: str,
    beats: str | None = None,
    not_worse_than: str | None = None,
    margin: float = 0.0,
    dataset: str | None = None,
    finding: str | None = None,
    power: float = 0.8,
    confidence_level: float = 0.95,
    primary_claims: int = 1,
    size: int | None = None,
) -> Plan:
    """Give the cases needed to compare two models' AUROCs, if they behave as in a pilot.

    The pilot's prevalence, images per patient and correlation between the models carry over.
    `size` asks for the power with that many positive cases instead.
    """
    target = Target(power, confidence_level, primary_claims)
    limit = least_difference(beats, not_worse_than, margin)
    (source,) = opened((results,))
    if source.kind not in ("evaluation", "audit"):
        raise InputError(
            f"These are {source.kind} results, whose spread is not that of cases alone. "
            "Give what `overread evaluate` wrote for the pilot."
        )
    rival, selector = beats or not_worse_than or "", Selector([source])
    where = Criterion(metric="auroc", at_least=0, dataset=dataset, finding=finding)
    try:
        ours, theirs, pair = (
            selector.find(where.model_copy(update=names), {})[0]
            for names in ({"model": model}, {"model": rival}, {"model": model, "beats": rival})
        )
    except InputError as error:
        raise InputError(f"In the pilot's results, {error}") from None
    if not all(one.row["se"] for one in (ours, theirs, pair)):
        raise InputError("The pilot is too small or too perfect to show how the AUROCs vary.")
    difference = pair.sign * pair.row["difference"]
    if difference <= limit:
        raise InputError(
            f"In the pilot, {model} minus {rival} is {difference:.3f}, which does not clear "
            f"{limit:g}. A larger study like it would not let the claim stand."
        )
    seen, ratio = ours.row["positives"], ours.row["n"] / ours.row["positives"] - 1
    own, other, variance = (seen * one.row["se"] ** 2 for one in (ours, theirs, pair))
    rarer = min(ratio, 1) * ours.row["patients"] / ours.row["n"]
    design = DifferenceDesign(difference - limit, variance, target.level, rarer)
    count, _, reached = solved(design, power, size)
    # Under the null hypothesis pROC gives both models the rival's variance.
    test = NormalTest(difference - limit, variance + other - own, variance, target.level)
    formula = Formula.of(test, ratio, power, size) if test.null_variance > 0 else None
    negatives = math.ceil(count * ratio - 1e-9)
    claim = f"the AUROC of {model} {comparison(rival, limit, f'{margin:g}')}"
    summary = (
        headline(count, negatives, "case", claim, reached, target.level),
        f"This assumes that the true difference is the pilot's, {difference:.3f}. A pilot that "
        "was followed up because it looked good overstates it.",
        *([str(formula)] if formula else []),
    )
    return Plan(summary, reached, count, negatives, formula=formula)


@dataclass(frozen=True)
class Extension:
    """What it would take to settle each inconclusive claim."""

    summary: tuple[str, ...]
    claims: tuple[Shortfall, ...]

    def __str__(self) -> str:
        return "\n".join(self.summary)


def more(
    claims: PathLike,
    *results: ResultsSource,
    claim: str | None = None,
    expected: float | None = None,
    power: float = 0.8,
) -> Extension:
    """Say how many more cases would settle each inconclusive claim.

    It judges the claims, so it enters the ledger as a check does.

    Parameters
    ----------
    claim
        The id of one claim to plan for.
    expected
        That claim's true value, in place of the observed one.
    """
    Target(power, 0.95, 1)
    if expected is not None and (claim is None or not math.isfinite(expected)):
        raise InputError("--expected is the true value for one claim. Name it with --claim.")
    hearing, verdicts = heard(Path(claims), results)
    pairs = [
        pair
        for pair in zip(hearing.file.claims, verdicts, strict=True)
        if claim in (None, pair[0].id)
    ]
    if not pairs:
        raise InputError(
            f"There is no claim {claim!r}. There are {quoted(v.id for v in verdicts)}."
        )
    levels, found, summary = hearing.file.levels(), [], []
    for one, verdict in pairs:
        if expected and abs(expected) > 1 and one.test and is_bounded(one.test.metric or ""):
            raise InputError(f"--expected is {expected:g}. For 90%, write 0.9.")
        needed = shortfall(one, verdict, levels.get(one.id), power=power, expected=expected)
        found += [needed] if needed else []
        summary.append(f"{verdict.label}: {one.id}. {needed.sentence if needed else verdict.found}")
    summary.append(_SECOND_LOOK if found else "There is nothing here for more cases to settle.")
    return Extension(tuple(summary), tuple(found))
