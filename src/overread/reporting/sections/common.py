"""The sections that open and close every report."""

import json
from collections.abc import Iterator

import polars as pl

from overread.reporting.blocks import Block, Bullets, Heading, Notice, Section, Table, Text
from overread.reporting.formats import sentence_case
from overread.reporting.glossary import terms_for
from overread.results.results import Results
from overread.words import plural

_FLAGS_A_CODE = 3
_LISTED_A_CODE = {"flagged": 40, "skipped": 8, "passed": 3}


def opening(results: Results) -> Section:
    """The answer in plain sentences, then whatever the checks flagged."""
    blocks: list[Block] = [Text(sentence, "lead") for sentence in results.summary[:1]]
    if results.summary[1:]:
        blocks.append(Bullets(results.summary[1:]))
    return Section("Summary", (*blocks, *_flags(results.checks)))


def closing(results: Results) -> list[Section]:
    """The checks, the terms used and the record of the run."""
    return [
        Section("Checks", tuple(_checks(results.checks))),
        Section("What the terms mean", tuple(_terms(results))),
        Section("Record of the run", tuple(_record(results))),
    ]


def _flags(checks: pl.DataFrame) -> Iterator[Block]:
    """Give a notice for each kind of check that was flagged, or one that says that none was."""
    flagged = checks.filter(status="flagged")
    for (code,), rows in flagged.group_by("code", maintain_order=True):
        messages = rows["message"].drop_nulls().unique(maintain_order=True).to_list()
        if len(messages) > _FLAGS_A_CODE + 1:
            rest = len(messages) - _FLAGS_A_CODE
            messages = [*messages[:_FLAGS_A_CODE], f"And {rest:,} more: see Checks."]
        yield Notice("caution", "Flagged", sentence_case(str(code)), "\n".join(messages))
    if checks.height and flagged.is_empty():
        passed, skipped = (checks.filter(status=s).height for s in ("passed", "skipped"))
        title = f"{plural(passed, 'check')} passed" + (f"; {skipped:,} did not run" * bool(skipped))
        yield Notice("neutral" if skipped else "good", "No flags", title)


def _checks(checks: pl.DataFrame) -> Iterator[Block]:
    if "skipped" in checks["status"]:
        yield Text("A skipped check did not run. It says nothing either way.")
    about = [name for name in ("dataset", "model", "finding") if checks[name].n_unique() > 1]
    message = pl.col("message").fill_null("")
    unsaid = (pl.when(~message.str.contains(pl.col(n), literal=True)).then(n) for n in about)
    checks = checks.with_columns(
        about=pl.concat_str(pl.lit(None), *unsaid, separator=", ", ignore_nulls=True)
    )
    for status, most in _LISTED_A_CODE.items():
        rows = checks.filter(status=status)
        named = pl.when(pl.col("about") != "").then(pl.format("{} ({})", message, "about"))
        left = pl.len().over("code").cast(pl.Int64) - most
        rest = pl.format("And {} more, in checks.csv.", left)
        place = pl.int_range(pl.len()).over("code")
        frame = (
            rows.with_columns(
                Check=pl.when(place == 0).then("code"),
                Result=pl.when(place == most, left > 1)
                .then(rest)
                .otherwise(named.otherwise(message)),
            )
            .filter(place <= most)
            .sort("code", maintain_order=True)
            .select("Check", "Result")
        )
        if frame.is_empty():
            continue
        title = f"{status.capitalize()} checks ({rows.height:,})"
        yield Table(f"checks-{status}", title, frame, folded=True)


def _terms(results: Results) -> Iterator[Block]:
    used = set(results.metrics["metric"].unique())
    rows = [(term.name, term.meaning) for name, term in terms_for(results).items() if name in used]
    if rows:
        yield Table("terms", "", pl.DataFrame(rows, ["Term", "Meaning"], orient="row"))


def _record(results: Results) -> Iterator[Block]:
    provenance = results.provenance
    if results.notes:
        yield Heading("How the input was read")
        yield Bullets(results.notes)
    if provenance.inputs:
        rows = [(item.role, item.rows, item.sha256) for item in provenance.inputs]
        frame = pl.DataFrame(rows, ["Input", "Rows", "SHA-256"], orient="row")
        yield Table("inputs", "Inputs", frame, "Inputs are known by their content.", folded=True)
    options = [
        (name, value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
        for name, value in provenance.options.items()
        if value not in (None, [], (), {})
    ]
    if options:
        frame = pl.DataFrame(options, ["Option", "Setting"], orient="row")
        yield Table("options", "Options", frame, folded=True)
    versions = ", ".join(f"{name} {version}" for name, version in provenance.versions.items())
    yield Text(f"Run at {provenance.created[:16].replace('T', ' ')} UTC with {versions}.", "small")
