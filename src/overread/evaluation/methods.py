"""What was run, in sentences for a methods paragraph, with their sources."""

from collections.abc import Iterator, Sequence

import polars as pl

from overread.evaluation.dataset import Dataset
from overread.evaluation.drops import MODEL_RESAMPLES
from overread.evaluation.families import FAMILIES
from overread.evaluation.settings import Settings
from overread.reporting.formats import listed, operating_point_name, plural

_SOURCES = {
    "Obuchowski 1997": "Obuchowski NA. Nonparametric analysis of clustered ROC curve data. Biometrics 1997.",
    "Newcombe 2006": "Newcombe RG. Confidence intervals for an effect size measure based on the Mann-Whitney statistic. Part 2. Statistics in Medicine 2006.",
    "DeLong 1988": "DeLong ER, DeLong DM, Clarke-Pearson DL. Comparing the areas under two or more correlated receiver operating characteristic curves. Biometrics 1988.",
    "Boyd 2013": "Boyd K, Eng KH, Page CD. Area under the precision-recall curve: point estimates and confidence intervals. ECML PKDD 2013.",
    "Korn and Graubard 1998": "Korn EL, Graubard BI. Confidence intervals for proportions with small expected number of positive counts estimated from survey data. Survey Methodology 1998.",
    "Mercaldo 2007": "Mercaldo ND, Lau KF, Zhou XH. Confidence intervals for predictive values with an emphasis to case-control studies. Statistics in Medicine 2007.",
    "Vickers and Elkin 2006": "Vickers AJ, Elkin EB. Decision curve analysis: a novel method for evaluating prediction models. Medical Decision Making 2006.",
    "Holm's": "Holm S. A simple sequentially rejective multiple test procedure. Scandinavian Journal of Statistics 1979.",
}
_AUROC_INTERVALS = {
    "default": "the hull of a logit interval on the clustered variance (Obuchowski 1997) and a score interval (Newcombe 2006)",
    "delong": "the Wald interval on the variance of DeLong 1988, clustered by patient as in Obuchowski 1997 where patients repeat",
    "percentile": "the percentile interval",
}
_SHARE_INTERVALS = {
    "exact": "exact (Clopper-Pearson) intervals",
    "exact-adjusted": "Clopper-Pearson intervals on the effective sample size (after Korn and Graubard 1998)",
    "wilson": "Wilson intervals on the effective sample size",
}


def _sentences(
    datasets: Sequence[Dataset], settings: Settings, frames: dict[str, pl.DataFrame]
) -> Iterator[str]:
    metrics = frames["metrics"].filter(pl.col("estimate").is_not_null())
    ran = set(metrics["metric"].unique())
    unknown = [dataset.name for dataset in datasets if dataset.cohort.patient is None]
    level = f"All intervals are two-sided at {100 * settings.confidence_level:g}%"
    if len(unknown) == len(datasets):
        yield f"{level} and treat each case as a separate patient, as patients were not identified."
    else:
        yield f"{level} and treat the patient as the unit" + (
            f", or the case in {listed(unknown)}." if unknown else "."
        )
    if any(dataset.cohort.weight is not None for dataset in datasets):
        yield "Sampling weights were applied to every estimate and interval."
    if "auprc" in ran:
        yield f"AUROC is the Mann-Whitney statistic with half credit for ties, with {_AUROC_INTERVALS[settings.interval]}."
        interval = (
            "the percentile interval"
            if settings.interval == "percentile"
            else "the hull of a logit and a score interval (after Boyd 2013)"
        )
        yield f"AUPRC is step-wise average precision, with {interval}."
        points = [
            f"{operating_point_name(p.label)} ({p.origin(p.chosen_on or '') if not p.chosen_on else 'chosen on ' + p.chosen_on})"
            for p in settings.points
        ]
        yield f"A case is flagged when its score is at least the threshold. The operating points were {listed(points)}."
    shares = listed(dict.fromkeys(_SHARE_INTERVALS[dataset.share_method] for dataset in datasets))
    yield f"Proportions have {'percentile intervals' if settings.interval == 'percentile' else shares}."
    if "auprc" in ran:
        yield (
            f"Resampled figures use {plural(settings.resamples, 'resample')} of whole patients (seed {settings.seed}), "
            "the same for every model and finding. A threshold chosen on a dataset was chosen again in each of its resamples."
        )
    if "lacking_resamples" in frames:
        most = int(frames["lacking_resamples"].select(pl.col("resamples").max()).item())
        yield f"Up to {plural(most, 'resample')} of a finding lacked one outcome and were left out."
    if settings.prevalence:
        how = (
            "as in Mercaldo 2007"
            if settings.interval == "delong"
            else "from the bounds of sensitivity and specificity"
        )
        yield f"Figures at {listed(f'{100 * p:g}%' for p in settings.prevalence)} prevalence follow from Bayes' rule, with intervals {how}."
    if "brier" in ran:
        yield "Calibration was assessed by its curve, slope, intercept and Brier score, and usefulness by net benefit (Vickers and Elkin 2006)."
    if "uncertain" in frames:
        policies = listed(dict.fromkeys(settings.uncertain.values())) or "drop"
        yield f"The policy for uncertain labels was: {policies}."
    if frames["comparisons"].height:
        yield f"Models were compared in pairs on the cases that both scored. {FAMILIES}"
    if frames["leaderboard"].height:
        yield "Means were taken over datasets within a finding and then over findings; ranks use only the findings and cases that all models share."
    if "drops" in frames:
        yield (
            "Changes in the mean over models were tested by resampling patients, which asks whether these models would show the change in new patients, "
            f"and by {MODEL_RESAMPLES:,} resamples of the models, which asks whether other such models would show it in these patients."
        )
    if any(dataset.derived for dataset in datasets):
        yield "Ensembles and recalibration were cross-fitted in five folds of whole patients, and compared with the best single model on the same data; their intervals take the fitted scores as fixed."


def describe(
    datasets: Sequence[Dataset], settings: Settings, frames: dict[str, pl.DataFrame]
) -> dict[str, list[str]]:
    """Give `methods`, and the `references` that they name."""
    sentences = list(_sentences(datasets, settings, frames))
    text = " ".join(sentences)
    return {
        "methods": sentences,
        "references": [full for short, full in _SOURCES.items() if short in text],
    }
