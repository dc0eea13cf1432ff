"""Each metric's name, unit and one-line explanation for a clinician."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from overread.results.results import Results


@dataclass(frozen=True)
class Term:
    """How one metric is shown. `better` is the direction that ranks models, if there is one."""

    name: str
    unit: Literal["number", "percent", "count", "rate", "score", "ratio"]
    meaning: str
    better: Literal["higher", "lower"] | None = None


def _partial_areas(specificity: float) -> dict[str, Term]:
    rescaled = (
        f"AUROC over the thresholds that keep specificity at {100 * specificity:g}% or more, "
        "rescaled so that 0.5 is still a coin toss."
    )
    raw = (
        f"The same part of the area under the curve, not rescaled: {1 - specificity:g} is perfect."
    )
    return {
        "partial_auroc": Term("Partial AUROC", "number", rescaled, "higher"),
        "partial_auroc_raw": Term("Partial area", "number", raw),
    }


TERMS = {
    "prevalence": Term("Prevalence", "percent", "The share of cases that have the finding."),
    "auroc": Term(
        "AUROC",
        "number",
        "The chance that a case with the finding scores higher than one without: "
        "0.5 is a coin toss and 1 is perfect.",
        "higher",
    ),
    **_partial_areas(0.9),
    "auprc": Term(
        "AUPRC",
        "number",
        "The share of alerts that are right, averaged over thresholds. "
        "It falls as a finding gets rarer, so read it against its chance level.",
        "higher",
    ),
    "auprc_chance": Term(
        "AUPRC by chance", "number", "The AUPRC that guessing would get: the prevalence."
    ),
    "threshold": Term("Threshold", "score", "A score at or above this raises an alert."),
    "sensitivity": Term(
        "Sensitivity", "percent", "Of the cases with the finding, the share flagged.", "higher"
    ),
    "specificity": Term(
        "Specificity",
        "percent",
        "Of the cases without the finding, the share left unflagged.",
        "higher",
    ),
    "ppv": Term(
        "PPV",
        "percent",
        "Of the alerts, the share that are right (positive predictive value).",
        "higher",
    ),
    "npv": Term(
        "NPV",
        "percent",
        "Of the cases with no alert, the share that are truly clear (negative predictive value).",
        "higher",
    ),
    "lr_positive": Term(
        "Positive likelihood ratio", "ratio", "An alert multiplies the odds of the finding by this."
    ),
    "lr_negative": Term(
        "Negative likelihood ratio", "ratio", "No alert multiplies the odds of the finding by this."
    ),
    "alerts_per_1000": Term(
        "Alerts per 1,000", "rate", "How many of 1,000 cases someone must look at."
    ),
    "false_alerts_per_1000": Term(
        "False alerts per 1,000", "rate", "How many of 1,000 cases are flagged in vain."
    ),
    "misses_per_1000": Term(
        "Misses per 1,000", "rate", "How many of 1,000 cases have the finding and get no alert."
    ),
    "alerts_per_week": Term("Alerts a week", "rate", "Alerts to expect at the stated workload."),
    "false_alerts_per_week": Term("False alerts a week", "rate", "How many of those are in vain."),
    "misses_per_week": Term(
        "Misses a week", "rate", "Cases a week that have the finding and get no alert."
    ),
    "tp": Term("True positives", "count", "Cases with the finding that were flagged."),
    "fp": Term("False positives", "count", "Cases without the finding that were flagged."),
    "fn": Term("False negatives", "count", "Cases with the finding that were not flagged."),
    "tn": Term("True negatives", "count", "Cases without the finding that were not flagged."),
    "brier": Term(
        "Brier score",
        "number",
        "The mean squared gap between the predicted probability and what was found: 0 is perfect.",
        "lower",
    ),
    "calibration_slope": Term(
        "Calibration slope",
        "ratio",
        "1 is ideal. Below 1 the probabilities are too extreme; above 1, too timid.",
    ),
    "calibration_intercept": Term(
        "Calibration intercept",
        "ratio",
        "0 is ideal. Below 0 the model overstates the risk; above 0 it understates it.",
    ),
    "net_benefit": Term(
        "Net benefit",
        "number",
        "True alerts per case, less false alerts weighted by the harm that they do.",
    ),
    "alert_rate": Term(
        "Alert rate", "percent", "The share of processed exams that the model flags."
    ),
    "failed_share": Term(
        "Not processed", "percent", "The share of cases on which the model gave no result."
    ),
    "accuracy": Term(
        "Accuracy",
        "percent",
        "The share of cases put in the right class. Read it against always naming the commonest.",
        "higher",
    ),
    "balanced_accuracy": Term(
        "Balanced accuracy",
        "percent",
        "The mean of each class's sensitivity, so that rare classes count as much as common ones.",
        "higher",
    ),
    "kappa": Term(
        "Kappa", "number", "Agreement beyond chance: 0 is none and 1 is complete.", "higher"
    ),
    "weighted_kappa": Term(
        "Weighted kappa",
        "number",
        "Kappa for ordered classes, in which a near miss costs less than a wide one.",
        "higher",
    ),
    "predicted_share": Term("Predicted share", "percent", "How often the model names this class."),
    "fleiss_kappa": Term(
        "Fleiss' kappa",
        "number",
        "Agreement among several readers beyond chance: 0 is none and 1 is complete.",
    ),
    "cohen_kappa": Term(
        "Cohen's kappa",
        "number",
        "Agreement between two readers beyond chance: 0 is none and 1 is complete.",
    ),
    "gwet_ac1": Term(
        "Gwet's AC1",
        "number",
        "Agreement beyond chance that, unlike kappa, stays high when one category dominates.",
    ),
    "gwet_ac2": Term(
        "Gwet's AC2",
        "number",
        "AC1 for ordered grades, in which a near miss costs less than a wide one.",
    ),
    "percent_agreement": Term(
        "Exact agreement", "percent", "How often two reads of one case give the same rating."
    ),
    "consensus_agreement": Term(
        "Matches the others",
        "percent",
        "How often a reader gives the rating on which the other readers agree.",
    ),
    "self_kappa": Term(
        "Kappa with self", "number", "Cohen's kappa between a reader's first read and their repeat."
    ),
    "self_agreement": Term(
        "Repeats matched", "percent", "How often a repeat gives the same rating as the first read."
    ),
    "matched_specificity": Term(
        "Specificity at reader sensitivity",
        "percent",
        "A model's specificity at the threshold where it finds as many positives as the reader.",
        "higher",
    ),
    "krippendorff_alpha": Term(
        "Krippendorff's alpha",
        "number",
        "Agreement beyond chance that allows for unread cases: 0 is none and 1 is complete.",
    ),
}

# Against a comparator, such as labels mined from reports, a match is agreement and not accuracy.
AS_AGREEMENT = {
    "sensitivity": Term(
        "Positive percent agreement",
        "percent",
        "Of the cases that the comparator calls positive, the share flagged.",
        "higher",
    ),
    "specificity": Term(
        "Negative percent agreement",
        "percent",
        "Of the cases that the comparator calls negative, the share left unflagged.",
        "higher",
    ),
    "ppv": Term(
        "PPV", "percent", "Of the alerts, the share that the comparator calls positive.", "higher"
    ),
    "npv": Term(
        "NPV",
        "percent",
        "Of the cases with no alert, the share that the comparator calls negative.",
        "higher",
    ),
    "prevalence": Term(
        "Prevalence", "percent", "The share of cases that the comparator calls positive."
    ),
    "false_alerts_per_1000": Term(
        "Alerts labelled negative per 1,000",
        "rate",
        "How many of 1,000 cases are flagged though the comparator calls them negative.",
    ),
    "misses_per_1000": Term(
        "Positives unflagged per 1,000",
        "rate",
        "How many of 1,000 cases the comparator calls positive and the model does not flag.",
    ),
    "false_alerts_per_week": Term(
        "Alerts labelled negative a week", "rate", "How many the comparator calls negative."
    ),
    "misses_per_week": Term(
        "Positives unflagged a week", "rate", "The comparator's positives that get no alert."
    ),
    "tp": Term("Both positive", "count", "Flagged, and positive by the comparator."),
    "fp": Term("Only the model positive", "count", "Flagged, but negative by the comparator."),
    "fn": Term(
        "Only the comparator positive", "count", "Unflagged, but positive by the comparator."
    ),
    "tn": Term("Both negative", "count", "Unflagged, and negative by the comparator."),
    "accuracy": Term(
        "Overall percent agreement",
        "percent",
        "The share of cases on which the model and the comparator agree.",
        "higher",
    ),
    "balanced_accuracy": Term(
        "Balanced agreement",
        "percent",
        "The mean of each class's positive percent agreement.",
        "higher",
    ),
}


def has_comparator(results: "Results") -> bool:
    """Say whether the labels are a comparator, and so not to be taken for the truth."""
    return bool(results.details.get("comparator"))


def labels_name(results: "Results") -> str:
    """Say what the labels are."""
    return "comparator" if has_comparator(results) else "reference standard"


def terms_for(results: "Results") -> dict[str, Term]:
    """Give the terms in which these results are to be described."""
    terms = TERMS | (AS_AGREEMENT if has_comparator(results) else {})
    if least := results.provenance.options.get("partial_specificity"):
        terms |= _partial_areas(least)
    return terms
