"""Each metric's name, unit and one-line explanation for a clinician."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Term:
    """How one metric is shown. `better` is the direction that ranks models, if there is one."""

    name: str
    unit: Literal["number", "percent", "count", "rate", "score", "ratio"]
    meaning: str
    better: Literal["higher", "lower"] | None = None


TERMS = {
    "prevalence": Term("Prevalence", "percent", "The share of cases that have the finding."),
    "auroc": Term(
        "AUROC",
        "number",
        "The chance that a case with the finding scores higher than one without: "
        "0.5 is a coin toss and 1 is perfect.",
        "higher",
    ),
    "partial_auroc": Term(
        "Partial AUROC",
        "number",
        "AUROC over the thresholds that keep specificity at 90% or more, "
        "rescaled so that 0.5 is still a coin toss.",
        "higher",
    ),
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
    "krippendorff_alpha": Term(
        "Krippendorff's alpha",
        "number",
        "Agreement beyond chance that allows for unread cases: 0 is none and 1 is complete.",
    ),
}
