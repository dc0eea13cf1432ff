"""Setting baselines beside the model, and wording what that does and does not show."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from overread.auditing.baselines import FEWEST_GROUPS, Plan
from overread.auditing.scoring import Target, comparison_rows, headlines, metric_rows
from overread.auditing.study import Findings, Guesses
from overread.reporting.formats import percent
from overread.results.check import Check, Status
from overread.results.estimate import Estimate
from overread.words import plural

TOO_FEW = f"Baselines need at least {FEWEST_GROUPS} labelled images that are unrelated."
# A smaller lead over chance is of no practical weight, however many cases show it.
_LEAST_LEAD = 0.05


@dataclass(frozen=True)
class Shortcut:
    """One way of answering without the anatomy.

    Attributes
    ----------
    evidence
        What the baselines see, in words that can open a sentence.
    limit
        The share of the model's lead over chance from which the check is flagged.
    baselines, signals
        The answers of the fitted baselines, and of each of their inputs alone.
    """

    code: str
    evidence: str
    limit: float
    baselines: Sequence[Guesses]
    signals: Sequence[Guesses]


def judge(plan: Plan, shortcut: Shortcut) -> Findings:
    """Give the metrics, the paired differences and a verdict for each headline metric."""
    study, majority = plan.study, plan.majority()
    found = Findings(methods=[plan.described])
    for baseline in (majority, *shortcut.baselines):
        found.metrics += metric_rows(study, baseline)
        if study.model:
            found.comparisons += comparison_rows(study, study.model, baseline)
        if baseline is not majority:
            found.comparisons += comparison_rows(study, baseline, majority)
    shares: list[dict[str, Any]] = []
    signals: list[dict[str, Any]] = []
    for target in headlines(study):
        if not target.cases.any() or target.chance == 1 or _undefined(target, majority):
            reason = "The tested cases do not hold two different labels."
            found.checks.append(study.check(shortcut.code, "skipped", reason, target.finding))
            continue
        contest = _Contest(target, shortcut)
        found.checks.append(contest.verdict())
        shares += contest.rows(contest.baselines)
        signals += contest.rows(contest.signals)
    name = shortcut.code.removeprefix("shortcut-")
    if shares:
        found.tables = {f"{name}_shares": _frame(shares), f"{name}_signals": _frame(signals)}
    return found


def _undefined(target: Target, guesses: Guesses) -> bool:
    return math.isnan(target.estimate(guesses).value)


def _frame(rows: list[dict[str, Any]]) -> pl.DataFrame:
    kinds = {"finding": pl.String, "share": pl.Float64}
    return pl.DataFrame(rows, schema_overrides=kinds).fill_nan(None)


class _Contest:
    """The baselines against the model on one metric; without a model, against a perfect score."""

    def __init__(self, target: Target, shortcut: Shortcut) -> None:
        self.target, self.shortcut, self.study = target, shortcut, target.study
        self.chance = target.chance
        self.model = self.study.model and target.estimate(self.study.model)
        self.baselines = self._ranked(shortcut.baselines)
        self.signals = self._ranked(shortcut.signals)

    def _ranked(self, guesses: Sequence[Guesses]) -> list[tuple[Guesses, Estimate]]:
        scored = [(each, self.target.estimate(each)) for each in guesses]
        return sorted(scored, key=lambda pair: -pair[1].value)

    def share(self, value: float) -> float:
        lead = (self.model.value if self.model else 1) - self.chance
        return max(0.0, value - self.chance) / lead if lead > 0 else math.nan

    def rows(self, ranked: list[tuple[Guesses, Estimate]]) -> list[dict[str, Any]]:
        about = {"finding": self.target.finding, "metric": self.target.metric}
        return [
            {**about, "name": guesses.name, "estimate": found.value, "low": found.low}
            | {"high": found.high, "chance": self.chance, "share": self.share(found.value)}
            for guesses, found in ranked
        ]

    def verdict(self) -> Check:
        status, meaning = self._meaning()
        opening = f"{self.target.finding}: " if len(self.study.labels.findings) > 1 else ""
        message = f"{opening if self.target.finding else ''}{self._figures()} {meaning}"
        return self.study.check(self.shortcut.code, status, message, self.target.finding)

    def _figures(self) -> str:
        target, (baseline, best), (signal, alone) = self.target, self.baselines[0], self.signals[0]
        words = f"{self.shortcut.evidence} give {target.words(best)}"
        words += f" in {baseline.name}" * (len(self.baselines) > 1)
        words += f"; chance is {target.number(self.chance)}"
        if self.model:
            words += f" and the model has {target.number(self.model.value)}"
        if not self._beats_chance(best):
            return f"{words}."
        if (share := self.share(best.value)) >= 1:
            words += ". They match all of the model's lead over chance" * bool(self.model)
        elif self.model and share >= 0:
            words += f". They match {percent(share, 0)} of the model's lead over chance"
        return f"{words}. The most telling is {signal.name}: {target.number(alone.value)} alone."

    def _beats_chance(self, estimate: Estimate) -> bool:
        return estimate.low > self.chance and estimate.value >= self.chance + _LEAST_LEAD

    def _meaning(self) -> tuple[Status, str]:
        study, limit, (baseline, best) = self.study, self.shortcut.limit, self.baselines[0]
        share = self.share(best.value)
        if self._beats_chance(best) and not share < limit:
            if not study.model:
                return "flagged", "A high score on these images would prove little."
            if share < 1 and self.target.difference(study.model, baseline).low > 0:
                return "flagged", (
                    "The model does better still, but most of its score can be had without the "
                    "anatomy, so the score alone cannot show that the model reads it."
                )
            return "flagged", (
                "This test is too easy to support the claim. That is a fault of the test; it "
                "does not show what the model looks at."
            )
        if study.model and self.target.difference(study.model, baseline).low > 0:
            return "passed", "The model is clearly ahead."
        if best.high < self.chance + limit * (1 - self.chance):
            if not study.model:
                return "passed", "They leave the task far from solved."
            if not self._beats_chance(best) and self.model and self.model.low <= self.chance:
                return "passed", "Neither they nor the model are clearly above chance."
        cases = plural(int(self.target.cases.sum()), "case")
        return "skipped", f"{cases} are too few to tell whether this explains the score."
