"""The cases needed for a claim, from assumptions alone."""

import math

from overread.claims.metrics import spoken
from overread.claims.wording import level_text
from overread.errors import InputError
from overread.planning.plans import Formula, Plan, comparison, headline, solved
from overread.planning.study import Metric, Study
from overread.planning.target import Target, least_difference


def cases(
    metric: Metric,
    *,
    expected: float,
    at_least: float | None = None,
    beats: float | None = None,
    not_worse_than: float | None = None,
    margin: float = 0.0,
    prevalence: float | None = None,
    images_per_patient: float = 1.0,
    image_correlation: float = 0.5,
    model_correlation: float = 0.5,
    spread: float = 1.0,
    power: float = 0.8,
    confidence_level: float = 0.95,
    primary_claims: int = 1,
    size: int | None = None,
) -> Plan:
    """Give the patients needed for a claim to stand with the wanted power.

    Parameters
    ----------
    expected
        The model's true value, as best it is known.
    at_least, beats, not_worse_than, margin
        The test, as in a claims file, with the rival's expected value in place of its name.
    image_correlation
        The correlation between the results of one patient's images.
    model_correlation
        The correlation between two models' scores, among cases of the same class.
    spread
        For AUROC, the standard deviation of the positives' scores over the negatives'.
    primary_claims
        The number of primary claims that share the error rate.
    size
        Give the power with this many positive patients (negative, for specificity) instead.
    """
    target = Target(power, confidence_level, primary_claims)
    study = Study(
        metric, expected, prevalence, images_per_patient, image_correlation, spread, target.level
    )
    assumed, formula = study.assumptions(), None
    rival = beats if beats is not None else not_worse_than
    if at_least is not None and rival is None and not margin:
        design, aim = study.against_floor(at_least), f"is at least {study.shown(at_least)}"
        if metric == "auroc" and images_per_patient == 1:
            formula = Formula.of(study.normal_test(at_least), study.ratio, power, size)
    elif at_least is None and rival is not None:
        limit = least_difference(beats, not_worse_than, margin)
        design = study.against_rival(rival, limit, model_correlation)
        aim = comparison(f"a rival's {study.shown(rival)}", limit, study.shown(margin, " points"))
        assumed.append(f"the two models' scores correlate at {model_correlation:g}")
    else:
        raise InputError("Give one test: --at-least, or --beats or --not-worse-than with --margin.")
    count, steady, reached = solved(design, power, size)
    classes = study.classes(count)
    patients = study.enrolment(design, power, count) if size is None else None
    images = patients and math.ceil(patients * images_per_patient)
    summary = (
        headline(*classes, "patient", f"{spoken(metric)} {aim}", reached, target.level),
        _sawtooth(power, steady) if steady > count else "",
        _enrolment(prevalence, patients, images) if prevalence and patients and images else "",
        f"This assumes that {'; '.join(assumed)}.",
        str(formula or ""),
    )
    return Plan(tuple(filter(None, summary)), reached, *classes, patients, images, steady, formula)


def _sawtooth(power: float, steady: int) -> str:
    return (
        f"An exact interval's power rises in a sawtooth. It stays at {level_text(power)} or more "
        f"from {steady:,}."
    )


def _enrolment(prevalence: float, patients: int, images: int) -> str:
    return (
        f"At a prevalence of {level_text(prevalence)}, take {patients:,} consecutive patients"
        + (f" ({images:,} images)." if images != patients else ".")
    )
