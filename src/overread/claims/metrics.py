"""What a claim needs to know about a metric: its scale and which way is better."""

from overread.reporting.formats import metric_name
from overread.reporting.glossary import TERMS

_AREAS = frozenset({"auprc", "auroc", "brier", "mean_auprc", "mean_auroc", "partial_auroc"})
_UNLABELLED = frozenset(
    "failed_share alert_rate fleiss_kappa cohen_kappa gwet_ac1 gwet_ac2 krippendorff_alpha "
    "percent_agreement consensus_agreement self_kappa self_agreement".split()
)

# What a metric is called when the labels are a comparator, such as reports, and no standard.
AS_AGREEMENT = {
    "sensitivity": "positive_percent_agreement",
    "specificity": "negative_percent_agreement",
}
_SAVED_AS = {agreement: metric for metric, agreement in AS_AGREEMENT.items()}


def saved_as(metric: str) -> str:
    """Give the name that a metric has in the results."""
    return _SAVED_AS.get(metric, metric)


def needs_labels(metric: str) -> bool:
    """Tell whether a metric is measured against labels, as readers' agreement is not."""
    return metric not in _UNLABELLED


def is_share(metric: str) -> bool:
    """Tell whether a metric is a share of cases, which reads best as a percentage."""
    return metric in _SAVED_AS or (metric in TERMS and TERMS[metric].unit == "percent")


def is_rate(metric: str) -> bool:
    """Tell whether a metric is a count, such as misses per 1,000."""
    return metric in TERMS and TERMS[metric].unit in ("rate", "count")


def is_bounded(metric: str) -> bool:
    """Tell whether a metric lies between 0 and 1."""
    return is_share(metric) or metric in _AREAS


def better(metric: str) -> str | None:
    """Give "higher" or "lower", or None for a metric that does not rank models."""
    return TERMS[metric].better if metric in TERMS else "higher"


def spoken(metric: str) -> str:
    """Name a metric as it is written within a sentence."""
    name = "Share not processed" if metric == "failed_share" else metric_name(metric)
    return name if name[:2].isupper() else name[:1].lower() + name[1:]
