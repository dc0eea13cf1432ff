"""What was run, in sentences for a methods paragraph, with their sources."""

from collections.abc import Iterator, Mapping, Sequence

import polars as pl

from overread.evaluation.dataset import Dataset
from overread.evaluation.drops import MODEL_RESAMPLES
from overread.evaluation.families import family_sentences
from overread.evaluation.settings import Settings
from overread.reporting.formats import operating_point_name
from overread.words import listed, plural

_SOURCES = {
    "Obuchowski 1997": "Obuchowski NA. Nonparametric analysis of clustered ROC curve data. "
    "Biometrics 1997.",
    "Newcombe 2006": "Newcombe RG. Confidence intervals for an effect size measure based on the "
    "Mann-Whitney statistic. Part 2. Statistics in Medicine 2006.",
    "DeLong 1988": "DeLong ER, DeLong DM, Clarke-Pearson DL. Comparing the areas under two or "
    "more correlated receiver operating characteristic curves. Biometrics 1988.",
    "Boyd 2013": "Boyd K, Eng KH, Page CD. Area under the precision-recall curve: point "
    "estimates and confidence intervals. ECML PKDD 2013.",
    "Korn and Graubard 1998": "Korn EL, Graubard BI. Confidence intervals for proportions with "
    "small expected number of positive counts estimated from survey data. Survey Methodology 1998.",
    "Mercaldo 2007": "Mercaldo ND, Lau KF, Zhou XH. Confidence intervals for predictive values "
    "with an emphasis to case-control studies. Statistics in Medicine 2007.",
    "Vickers and Elkin 2006": "Vickers AJ, Elkin EB. Decision curve analysis: a novel method for "
    "evaluating prediction models. Medical Decision Making 2006.",
    "Holm's": "Holm S. A simple sequentially rejective multiple test procedure. Scandinavian "
    "Journal of Statistics 1979.",
}
_AUROC_INTERVALS = {
    "default": "the hull of a logit interval on the clustered variance (Obuchowski 1997) and a "
    "score interval (Newcombe 2006)",
    "delong": "the Wald interval on the variance of DeLong 1988, clustered as in Obuchowski 1997 "
    "where patients repeat",
    "percentile": "the percentile interval",
}
_SHARE_INTERVALS = {
    "exact": "exact (Clopper-Pearson) intervals",
    "exact-adjusted": "Clopper-Pearson intervals on the effective sample size (after Korn and "
    "Graubard 1998)",
    "wilson": "Wilson intervals on the effective sample size",
}


def _design(datasets: Sequence[Dataset], settings: Settings) -> Iterator[str]:
    unknown = [dataset.name for dataset in datasets if dataset.cohort.patient is None]
    unit = "the patient as the unit" + f", or the case in {listed(unknown)}" * bool(unknown)
    if len(unknown) == len(datasets):
        unit = "each case as a separate patient, as patients were not identified"
    yield f"All intervals are two-sided at {100 * settings.confidence_level:g}% and treat {unit}."
    if any(dataset.cohort.weight is not None for dataset in datasets):
        yield "Sampling weights were applied to every estimate and interval."
    shares = listed(dict.fromkeys(_SHARE_INTERVALS[dataset.share_method] for dataset in datasets))
    if settings.interval == "percentile":
        shares = f"percentile intervals at operating points, and otherwise {shares}"
    yield f"Proportions have {shares}."


def _scores(settings: Settings) -> Iterator[str]:
    interval = _AUROC_INTERVALS[settings.interval]
    yield f"AUROC is the Mann-Whitney statistic with half credit for ties, with {interval}."
    if settings.interval != "percentile":
        interval = "the hull of a logit and a score interval (after Boyd 2013)"
    yield f"AUPRC is step-wise average precision, with {interval}."
    points = (f"{operating_point_name(p.label)} ({p.origin()})" for p in settings.points)
    yield (
        "A case is flagged when its score is at least the threshold. "
        f"The operating points were {listed(points)}."
    )
    yield (
        f"Resampled figures use {plural(settings.resamples, 'resample')} of whole patients "
        f"(seed {settings.seed}), the same for every model and finding. A threshold chosen on a "
        "dataset was chosen again in each of its resamples."
    )


def _extras(frames: Mapping[str, pl.DataFrame], settings: Settings) -> Iterator[str]:
    if "lacking_resamples" in frames:
        most = plural(max(frames["lacking_resamples"]["resamples"]), "resample")
        yield f"For a finding with few cases, up to {most} lacked one outcome and were left out."
    if settings.prevalence:
        how = "from the bounds of sensitivity and specificity"
        how = "as in Mercaldo 2007" if settings.interval == "delong" else how
        stated = listed(f"{100 * prevalence:g}%" for prevalence in settings.prevalence)
        yield f"Figures at {stated} prevalence follow from Bayes' rule, with intervals {how}."
    if "calibration" in frames:
        yield (
            "Calibration was assessed by its curve, slope, intercept and Brier score, and "
            "usefulness by net benefit (Vickers and Elkin 2006)."
        )
    if "uncertain" in frames:
        policies = listed(dict.fromkeys(settings.uncertain.values()))
        yield f"The policy for uncertain labels was: {policies}."
    yield from family_sentences(frames["comparisons"])
    board = frames["leaderboard"]
    if board["dataset"].n_unique() > 1:
        yield "Means were taken over datasets within a finding and then over findings."
    if board["model"].n_unique() > 1:
        yield "Ranks use only the findings and cases that all models share."
    if "drops" in frames:
        widened = ", widened to Student's t interval" * (settings.interval != "percentile")
        yield (
            "Changes in the mean over models were tested by resampling patients, which asks "
            "whether these models would show the change in new patients, and by "
            f"{MODEL_RESAMPLES:,} resamples of the models{widened}, which asks whether other such "
            "models would show it in these patients."
        )
    if "adjustments" in frames:
        yield (
            "Ensembles and recalibration were cross-fitted in five folds of whole patients and "
            "compared with the best single model on the same data; their intervals take the "
            "fitted scores as fixed."
        )


def describe(
    datasets: Sequence[Dataset], settings: Settings, frames: Mapping[str, pl.DataFrame]
) -> dict[str, list[str]]:
    """Give `methods`, and the `references` that they name."""
    scores = _scores(settings) if "auprc" in frames["metrics"]["metric"] else ()
    sentences = [*_design(datasets, settings), *scores, *_extras(frames, settings)]
    text = " ".join(sentences)
    cited = [full for short, full in _SOURCES.items() if short in text]
    return {"methods": sentences, "references": cited}
