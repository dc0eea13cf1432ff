"""Accepted results as the baseline of performance."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import polars as pl

from overread.errors import InputError
from overread.monitoring.charts import Accepted
from overread.monitoring.log import Finding
from overread.results.provenance import Input
from overread.results.results import Results
from overread.tables.names import key
from overread.tables.vocabulary import Vocabulary
from overread.words import quoted

_COMPARED = ("sensitivity", "specificity", "auroc")
_CHOICES = {"dataset": "datasets", "model": "models", "operating_point": "operating points"}


@dataclass(frozen=True)
class Acceptance:
    """One model's accepted metrics, on one dataset and at one operating point."""

    rows: pl.DataFrame
    inputs: tuple[Input, ...]
    comparator: bool

    @classmethod
    def of(
        cls, results: Results, select: Sequence[str], thresholds: Mapping[str | None, float]
    ) -> "Acceptance":
        """Narrow the results down, by the names in `select` or by a stated threshold."""
        if results.kind != "evaluation":
            raise InputError(
                f"--baseline holds {results.kind} results. Give what `overread evaluate` wrote."
            )
        rows = results.metrics.filter(
            pl.col("prevalence").is_null(),
            pl.col("metric").is_in([*_COMPARED, "threshold", "brier"]),
            subgroup="all",
        )
        wanted, known = set(map(key, select)), set()
        for column, kinds in _CHOICES.items():
            names = rows[column].drop_nulls().unique().sort().to_list()
            known |= set(map(key, names))
            chosen = [name for name in names if key(name) in wanted]
            if column == "operating_point" and not chosen:
                cuts = rows.filter(
                    pl.col("estimate").is_in(list(thresholds.values())), metric="threshold"
                )
                chosen = cuts[column].unique().sort().to_list()[:1]
            if len(chosen := chosen or names) > 1:
                raise InputError(
                    f"The accepted results have several {kinds}: {quoted(chosen)}. "
                    "Name the deployed one with --select."
                )
            rows = rows.filter(pl.col(column).is_in(chosen) | pl.col(column).is_null())
        if unknown := [name for name in select if key(name) not in known]:
            raise InputError(
                f"--select is {unknown[0]!r}, which is no dataset, model or operating point of the "
                "accepted results."
            )
        inputs = (replace(one, role=f"accepted {one.role}") for one in results.provenance.inputs)
        rows, comparator = rows.drop_nulls("estimate"), bool(results.details.get("comparator"))
        return cls(rows, tuple(inputs), comparator)

    @property
    def notes(self) -> list[str]:
        """Warn of a standard that new cases cannot be expected to meet."""
        if not self.rows["note"].str.contains("optimistic").any():
            return []
        return [
            "The accepted threshold was chosen on the accepted data, so its sensitivity and "
            "specificity are a little optimistic, and a small drop from them is to be expected."
        ]

    def _of(self, finding: Finding, vocabulary: Vocabulary) -> dict[str, dict[str, float]]:
        names = self.rows["finding"].unique().sort().to_list()
        own = {vocabulary.identity(name) for name in (finding.name, finding.label) if name}
        if finding.name is not None or len(names) > 1:
            names = [name for name in names if name and vocabulary.identity(name) in own]
        rows = self.rows.filter(pl.col("finding").eq_missing(names[0]) if names else False)
        return {row["metric"]: row for row in rows.iter_rows(named=True)}

    def thresholds(
        self, found: Sequence[Finding], stated: Mapping[str | None, float], vocabulary: Vocabulary
    ) -> Mapping[str | None, float]:
        """Give the accepted threshold of each finding that has no decisions of its own."""
        rows = {f.name: self._of(f, vocabulary) for f in found if f.flag is None}
        frozen = {
            name: row["threshold"]["estimate"] for name, row in rows.items() if "threshold" in row
        }
        return stated or frozen

    def levels(self, found: Sequence[Finding], vocabulary: Vocabulary) -> Accepted:
        """Give each accepted level and the effective number of exams behind it."""
        levels = {}
        for finding in found:
            rows = self._of(finding, vocabulary)
            _require_same_threshold(finding, rows)
            _require_same_scale(finding, rows)
            if finding.truth is not None and finding.comparator != self.comparator:
                raise InputError(
                    "Of the accepted results and the log, one shows agreement with a comparator, "
                    "such as reports, and the other accuracy, so they would differ with no change "
                    "in the model. Leave out --baseline and compare with the log's own "
                    "--baseline-until, or use one kind of label for both."
                )
            for metric in rows.keys() & _COMPARED:
                value, se = rows[metric]["estimate"], rows[metric]["se"]
                exact = not se or se < 1e-9 or not 0 < value < 1
                size = rows[metric]["effective_n"] if exact else value * (1 - value) / se**2
                if size:
                    levels[finding.name, metric] = value, size
        if not levels:
            raise InputError(
                "The accepted results have no sensitivity, specificity or AUROC for the log's "
                f"findings. They cover {quoted(self.rows['finding'].unique().sort())}."
            )
        return levels


def _require_same_scale(finding: Finding, rows: Mapping[str, Mapping[str, float]]) -> None:
    """A threshold between 0 and 1 is a probability only where the scale is known."""
    if "threshold" not in rows or not (finding.operating_point or "").startswith("threshold="):
        return
    # Only probabilities have a Brier score.
    if ("brier" in rows) != (finding.probability is not None):
        which, other = "the accepted results", "the log"
        which, other = (which, other) if "brier" in rows else (other, which)
        raise InputError(
            f"The scores were read as probabilities in {which} but not in {other}, so the accepted "
            "threshold would flag other exams. State the same --scale for both, such as logit."
        )


def _require_same_threshold(finding: Finding, rows: Mapping[str, Mapping[str, float]]) -> None:
    kind, _, cut = (finding.operating_point or "").partition("=")
    accepted = rows.get("threshold", {}).get("estimate")
    if kind == "threshold" and accepted is not None and cut != f"{accepted:.12g}":
        raise InputError(
            f"--threshold is {cut}, but the accepted results are for {accepted:.12g}, so their "
            "sensitivity and specificity do not apply. Leave --threshold out, or evaluate again."
        )
