"""A reader study's answer in sentences, and its methods."""

from collections.abc import Iterator

import polars as pl

from overread.reader_study.accuracy import Row
from overread.reader_study.comparison import MATCHED
from overread.reader_study.settings import READERS, Settings
from overread.reporting.formats import Style, interval, number, p_value, percent
from overread.stats.consensus import Rule
from overread.words import listed, plural

_MOST_SENTENCES = 12
_SCORED = ["auroc", "sensitivity", "specificity"]
_NAMES = {"auroc": "AUROC", MATCHED: "specificity at the readers' sensitivity"}
_VERDICTS = {
    "superior": "is better than the average reader",
    "non-inferior": "is non-inferior to the average reader",
    "inferior": "is worse than the average reader by more than the margin",
    "inconclusive": "is not shown to be non-inferior",
}
_RULES: dict[Rule, str] = {
    "majority": "majority",
    "unanimity": "unanimous call",
    "dawid-skene": "Dawid-Skene consensus",
}


def _shown(row: Row, style: Style = number, value: str = "estimate") -> str:
    return interval(row[value], row["low"], row["high"], style)


def _about(finding: str | None) -> str:
    return f"{finding}: " if finding else ""


def _few(sentences: list[str]) -> list[str]:
    if len(sentences) <= _MOST_SENTENCES:
        return sentences
    return [*sentences[:_MOST_SENTENCES], f"And {len(sentences) - _MOST_SENTENCES:,} more below."]


def _agreement(metrics: pl.DataFrame) -> Iterator[str]:
    overall: dict[str | None, dict[str, Row]] = {}
    for index in metrics["model"].is_null().to_numpy().nonzero()[0].tolist():
        row = metrics.row(index, named=True)
        overall.setdefault(row["finding"], {})[row["metric"]] = row
    for finding, found in overall.items():
        kappa, alpha = found["fleiss_kappa"], found["krippendorff_alpha"]
        if kappa["estimate"] is None:
            yield f"{_about(finding)}Agreement cannot be measured: {kappa['note']}."
            continue
        weighted = "" if kappa["method"].endswith("unweighted") else "weighted "
        exact = found.get("percent_agreement")
        share = (
            f" Two reads of a case match {percent(exact['estimate'], 0)} of the time."
            if exact
            else ""
        )
        yield (
            f"{_about(finding)}On {plural(kappa['n'], 'case')} read twice or more, {weighted}"
            f"Fleiss' kappa is {_shown(kappa)} and Krippendorff's alpha {_shown(alpha)}.{share}"
        )


def _accuracy(metrics: pl.DataFrame, readers: tuple[str, ...]) -> Iterator[str]:
    if set(_SCORED).isdisjoint(metrics["metric"].to_list()):
        return
    scored = metrics.filter(pl.col("metric").is_in(_SCORED))
    for (finding,), rows in scored.group_by("finding", maintain_order=True):
        rows = rows.drop_nulls("estimate")
        mean = rows.filter(model=READERS).rows_by_key("metric", named=True, unique=True)
        each = rows.filter(pl.col("model").is_in(readers))
        spans = []
        for metric in ["auroc"] if "auroc" in each["metric"] else ["sensitivity", "specificity"]:
            values = each.filter(metric=metric)["estimate"].to_list()
            style: Style = number if metric == "auroc" else percent
            if values:
                span = dict.fromkeys([style(min(values)), style(max(values))])
                average = f", averaging {_shown(mean[metric], style)}" if metric in mean else ""
                spans.append(f"{_NAMES.get(metric, metric)} is {' to '.join(span)}{average}")
        if spans:
            yield f"{_about(finding)}The readers' {'; '.join(spans)}."


def _verdicts(tests: pl.DataFrame) -> Iterator[str]:
    grouped: dict[tuple[str | None, str], list[Row]] = {}
    for row in tests.rows(named=True):
        grouped.setdefault((row["finding"], row["model"]), []).append(row)
    for rows in grouped.values():
        parts = []
        for row in rows:
            style: Style = number if row["metric"] == "auroc" else percent
            parts.append(
                f"{_NAMES.get(row['metric'], row['metric'])} {style(row['model_value'])} against "
                f"{style(row['readers_value'])}, a difference of {_shown(row, style, 'difference')}"
            )
        verdict = _VERDICTS[row["verdict"]]
        sentence = f"{_about(row['finding'])}{row['model']} {verdict}: {'; '.join(parts)}."
        if row["verdict"] == "inconclusive" and all(one["low"] > -one["margin"] for one in rows):
            sentence += (
                " The interval clears the margin, but not after Holm's correction for the number "
                f"of tests (one-sided p {p_value(row['p_adjusted'])})."
            )
        yield sentence


def _headline(tests: pl.DataFrame, margin: float) -> str:
    each = tests.unique(["finding", "model"])
    passed = each.filter(pl.col("verdict").is_in(["superior", "non-inferior"])).height
    what = plural(each.height, "model" if each["finding"].n_unique() == 1 else "comparison")
    return (
        f"{passed} of {what} {'is' if passed == 1 else 'are'} shown to be non-inferior to the "
        f"average reader, at a margin of {margin:g}."
    )


def summary(
    metrics: pl.DataFrame, tests: pl.DataFrame, readers: tuple[str, ...], cases: int, margin: float
) -> tuple[str, ...]:
    """Give the verdicts, the readers' accuracy and their agreement, in that order."""
    size = f"{plural(len(readers), 'reader')} rated {plural(cases, 'case')}."
    lead = size if tests.is_empty() else f"{size} {_headline(tests, margin)}"
    parts = (_verdicts(tests), _accuracy(metrics, readers), _agreement(metrics))
    return (lead, *(sentence for part in parts for sentence in _few(list(part))))


def methods(tests: pl.DataFrame, settings: Settings, unit: str, by_consensus: bool) -> list[str]:
    """Say what was run, for the methods paragraph."""
    level = settings.confidence_level
    said = [
        "Agreement was measured by Fleiss' kappa, Krippendorff's alpha and pairwise Cohen's kappa, "
        f"with {settings.kappa_weights} kappa for ordered ratings. "
        "Unread cases were treated as missing.",
        f"Intervals are {100 * level:g}% and take the {unit} as the independent unit.",
    ]
    if by_consensus:
        said.append(
            "With no independent reference standard, each reader, and each model beside that "
            f"reader, was measured against the {_RULES[settings.consensus]} of the other readers, "
            "leaving out the cases on which they reached none."
        )
    if tests.height:
        metrics = listed(_NAMES.get(m, m) for m in tests["metric"].unique(maintain_order=True))
        said.append(
            f"Models were compared with the average reader in {metrics} by the Obuchowski-Rockette "
            "method, with readers and cases random and a t quantile for each part of the variance. "
            "The readers' part was widened for skew by the method of variance estimates recovery. "
            f"Non-inferiority was tested at a margin of {settings.margin:g} and a one-sided level "
            f"of {(1 - level) / 2:.3g}, with Holm's correction across models and findings."
        )
    return said
