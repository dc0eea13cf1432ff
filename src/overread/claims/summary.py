"""Verdicts laid out as `Results`, which the terminal, the report and the statement all show."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from itertools import accumulate
from typing import Any

import polars as pl

from overread.claims.commits import first_commit
from overread.claims.history import earlier_tries, tries_sentence
from overread.claims.ledger import Ledger
from overread.claims.locking import WHAT_A_HASH_PROVES, amendments, held_by
from overread.claims.shortfall import shortfall
from overread.claims.spec import Claim, ClaimsFile
from overread.claims.verdicts import Verdict, exit_status, state
from overread.claims.wording import level_text, moment, promise, sentence
from overread.reporting.formats import percent, subgroup_name
from overread.results.frames import CHECKS, conform
from overread.results.provenance import Provenance
from overread.results.results import Results
from overread.words import listed, plural

VERDICTS = pl.Schema(
    {
        **dict.fromkeys(("id", "says", "status"), pl.String()),
        **dict.fromkeys(("exploratory", "primary", "is_difference"), pl.Boolean()),
        **dict.fromkeys(("dataset", "model", "finding"), pl.String()),
        **dict.fromkeys(("estimate", "low", "high", "confidence_level"), pl.Float64()),
        **dict.fromkeys(("floor", "ceiling"), pl.Float64()),
        **dict.fromkeys(
            ("metric", "method", "label", "promised", "otherwise", "found"), pl.String()
        ),
        **dict.fromkeys(("wording", "to_settle", "why_exploratory"), pl.String()),
    }
)
# The characters of each summary that are quoted: a statement has to fit two pages.
QUOTED = 500


def as_results(
    file: ClaimsFile, verdicts: Sequence[Verdict], ledger: Ledger, sources: Sequence[Results]
) -> Results:
    """Gather everything that is shown about the check that the ledger ends with."""
    entry, levels = ledger.entries[-1], file.levels()
    rows = [
        _row(claim, one, levels.get(claim.id))
        for claim, one in zip(file.claims, verdicts, strict=True)
    ]
    tries = earlier_tries(ledger, entry)
    lock, record = _lock(ledger)
    cautions = [*_exploratory(verdicts), *amendments(ledger), tries_sentence(tries)]
    lines = [
        " ".join(filter(None, (one.sentence, row["to_settle"])))
        for one, row in zip(verdicts, rows, strict=True)
    ]
    flagged = [source.checks.filter(pl.col("status") == "flagged") for source in sources]
    return Results(
        "claims",
        summary=(_headline(verdicts), *lines, *cautions),
        checks=conform(CHECKS, pl.concat(flagged)),
        tables={"verdicts": conform(VERDICTS, rows), **_flow(sources)},
        details={
            "title": file.title,
            "exit_status": exit_status(verdicts),
            "checked": moment(entry["time"]),
            "claims_sha256": entry["claims_sha256"],
            "entry_sha256": entry["sha256"],
            "lock": lock,
            "record": [*record, *cautions],
            "tries": tries,
            "evidence": [_quoted(source) for source in sources],
            "methods": _methods(file),
        },
        provenance=Provenance(
            inputs=tuple(dict.fromkeys(i for source in sources for i in source.provenance.inputs)),
            options={"confidence_level": file.confidence_level, "analysis": file.analysis},
            created=entry["time"],
        ),
    )


def _headline(verdicts: Sequence[Verdict]) -> str:
    count = Counter(one.status for one in verdicts)
    parts = [f"{n:,} {state(status, n)}" for status, n in sorted(count.items(), reverse=True)]
    answer = {0: "Accepted", 1: "Rejected", 3: "Not enough evidence"}[exit_status(verdicts)]
    mark = " (exploratory)" * any(one.exploratory for one in verdicts)
    if len(verdicts) == 1:
        return f"{answer}{mark}. The claim {state(verdicts[0].status, 1)}."
    return f"{answer}{mark}. Of {plural(len(verdicts), 'claim')}, {listed(parts)}."


def _row(claim: Claim, one: Verdict, level: float | None) -> dict[str, Any]:
    outcome = one.outcome
    saved = outcome.evidence.row if outcome and outcome.evidence else {}
    more = shortfall(claim, one, level)
    return {
        "id": one.id,
        "says": one.says,
        "status": one.status,
        "exploratory": one.exploratory,
        "primary": claim.primary,
        **{name: getattr(outcome, name, None) for name in ("estimate", "low", "high")},
        "confidence_level": level,
        **_limits(claim),
        **{name: saved.get(name) for name in ("dataset", "model", "finding", "method")},
        "label": one.label,
        "promised": promise(claim, level),
        "otherwise": one.consequence,
        "found": one.found,
        "wording": _wording(claim, one),
        "to_settle": more.sentence if more else None,
        "why_exploratory": one.why_exploratory,
    }


def _limits(claim: Claim) -> dict[str, Any]:
    if claim.test is None or not claim.has_interval:
        return {}
    floor, ceiling = (limit if math.isfinite(limit) else None for limit in claim.test.limits)
    is_difference = bool(claim.test.rival or claim.test.between)
    return {
        "metric": claim.test.metric,
        "is_difference": is_difference,
        "floor": floor,
        "ceiling": ceiling,
    }


def _wording(claim: Claim, one: Verdict) -> str:
    """Give what may now be said in the claim's place."""
    says = sentence(one.says)
    if one.status == "withdrawn":
        return f'Do not say "{says}"' + (f" {sentence(claim.otherwise)}" if claim.otherwise else "")
    measured = f" {one.outcome.found}" if one.outcome and claim.has_interval else ""
    if one.status == "inconclusive":
        return f'Do not say "{says}" Say only: "This has not been established.{measured}"'
    caveat = "In an exploratory analysis, not fixed beforehand: " * one.exploratory
    return f'You may say: "{caveat}{says}{measured}"'


def _exploratory(verdicts: Sequence[Verdict]) -> list[str]:
    by_reason: dict[str, list[str]] = {}
    for one in verdicts:
        if one.exploratory:
            by_reason.setdefault(one.why_exploratory, []).append(one.id)
    return [f"Exploratory, as {why}: {', '.join(ids)}." for why, ids in by_reason.items()]


def _lock(ledger: Ledger) -> tuple[dict[str, Any] | None, list[str]]:
    if not ledger.locks:
        return None, []
    latest = ledger.locks[-1]
    commit = first_commit(ledger.path, latest["sha256"])
    lock = {"time": latest["time"], "commit": asdict(commit) if commit else None}
    first = f"The claims were first locked on {moment(ledger.locks[0]['time'])}."
    return lock, [f"{first} {held_by(commit, ledger)} {WHAT_A_HASH_PROVES}"]


def _flow(sources: Sequence[Results]) -> dict[str, pl.DataFrame]:
    flows = [source.tables["flow"] for source in sources if "flow" in source.tables]
    if len(flows) > 1:
        # Two runs may give their datasets one name, and their counts must not be added up.
        flows = [
            flow.with_columns(dataset=pl.col("dataset").fill_null("data") + f" (results {place})")
            for place, flow in enumerate(flows, start=1)
        ]
    return {"flow": pl.concat(flows, how="diagonal_relaxed")} if flows else {}


def _quoted(source: Results) -> dict[str, Any]:
    lengths = accumulate(map(len, source.summary), initial=0)
    opening = [text for text, at in zip(source.summary, lengths, strict=False) if at < QUOTED]
    return {
        "kind": source.kind,
        "made": moment(source.provenance.created),
        "level": level_text(source.provenance.options.get("confidence_level", 0.95)),
        "summary": [*opening, *_failures(source)],
    }


def _failures(source: Results) -> list[str]:
    """Say where exams went unprocessed, since no other figure counts them."""
    rows = source.metrics.filter(pl.col("subgroup") != "all", metric="failed_share")
    rows = rows.drop_nulls("estimate").sort("estimate", descending=True, maintain_order=True)
    if rows.is_empty() or rows.n_unique(["dataset", "model"]) > 1:
        return []
    shares = (
        f"{percent(share)} in {subgroup_name(name)}"
        for name, share in rows["subgroup", "estimate"].rows()
    )
    return [f"Not processed: {listed(shares, 6)}."]


def _methods(file: ClaimsFile) -> list[str]:
    rule = (
        "A claim stands if its whole two-sided interval meets the limit, is withdrawn if the whole "
        "interval misses it, and is otherwise inconclusive."
    )
    family, error = file.family(), level_text(1 - file.confidence_level)
    if not family:
        return [rule]
    if family == 1:
        return [rule, f"A false primary claim stands by chance at most {error} of the time."]
    return [
        rule,
        f"The intervals of the {family:,} primary claims are widened by Bonferroni's correction, "
        f"so that the chance of any false one standing is at most {error}.",
    ]
