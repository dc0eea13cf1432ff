"""The statement that people sign: a printable page, and the same in Markdown."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal

import polars as pl

from overread.reporting.blocks import Block, Bullets, Notice, Section, Signatures, Text
from overread.reporting.page import render
from overread.results.results import Results
from overread.words import listed

_TONES: dict[str, Literal["good", "bad", "caution"]] = {
    "withdrawn": "bad",
    "inconclusive": "caution",
    "stands": "good",
}
_GROUPS = {"withdrawn": "Withdrawn", "inconclusive": "Not settled", "stands": "Still standing"}
_SIGNERS = ("Analysed by", "Approved by")
_DECISION = "\N{EM SPACE}\N{BALLOT BOX} ".join(
    ("Decision:", "Accept", "Reject", "Gather more evidence")
)
_MOST_FLAGS = 4


def files(results: Results) -> dict[str, str]:
    """Give the statement in both forms, by file name."""
    title = results.details["title"] or "Statement on claims"
    subtitle = f"Checked on {results.details['checked']}"
    parts = [section for section in _sections(results) if section.blocks]
    return {
        "statement.html": render(title, parts, subtitle=subtitle, compact=True),
        "statement.md": _markdown(title, subtitle, parts),
    }


def notices(verdicts: pl.DataFrame) -> Iterator[Notice]:
    """Give each claim's promise, finding and verdict."""
    for row in verdicts.iter_rows(named=True):
        lines = [f"Promised: {row['promised']} Otherwise: {row['otherwise']}"]
        lines.append(f"Found: {row['found']}")
        if row["to_settle"]:
            lines.append(f"To settle it: {row['to_settle']}")
        title = f"{row['says']} [{row['id']}]"
        yield Notice(_TONES[row["status"]], row["label"], title, "\n".join(lines))


def hashes(results: Results) -> tuple[str, str]:
    """Give the hashes that tie a statement to its claims file and its ledger entry."""
    details = results.details
    return f"Claims: {details['claims_sha256']}", f"Ledger entry: {details['entry_sha256']}"


def _sections(results: Results) -> list[Section]:
    verdicts, details = results.tables["verdicts"], results.details
    record = (" ".join(details["methods"]), *details["record"], *hashes(results))
    return [
        Section("", (Text(results.summary[0], "lead"), *_tally(verdicts))),
        Section("What was promised and what was found", tuple(notices(verdicts))),
        Section("Wording now allowed", (Bullets(tuple(verdicts["wording"])),)),
        Section("The evidence", tuple(_evidence(results))),
        Section("Record", tuple(Text(line, "small") for line in record)),
        Section("Signatures", (Text(_DECISION), Signatures(_SIGNERS))),
    ]


def _tally(verdicts: pl.DataFrame) -> Iterator[Block]:
    marked = pl.col("id") + pl.when("exploratory").then(pl.lit(" (exploratory)")).otherwise(
        pl.lit("")
    )
    groups = (
        (name, verdicts.filter(status=status).select(marked).to_series())
        for status, name in _GROUPS.items()
    )
    yield Text(" ".join(f"{name}: {listed(ids) or 'none'}." for name, ids in groups))


def _evidence(results: Results) -> Iterator[Block]:
    for source in results.details["evidence"]:
        yield Text(
            f"From the {source['kind']} of {source['made']}, with {source['level']} intervals:"
        )
        yield Bullets(tuple(source["summary"]))
    flags = results.checks.unique("code", keep="first", maintain_order=True)
    lines = [f"Flagged, {code}: {text}" for code, text in flags.select("code", "message").rows()]
    if (rest := results.checks.height - len(lines[:_MOST_FLAGS])) > 0:
        lines[_MOST_FLAGS:] = [f"Flags not shown here: {rest:,}. The report lists them."]
    if lines:
        yield Bullets(tuple(lines))


def _markdown(title: str, subtitle: str, sections: Sequence[Section]) -> str:
    parts = [f"# {_literal(title)}", subtitle]
    for section in sections:
        parts += [f"## {section.title}"] * bool(section.title)
        parts += map(_block_markdown, section.blocks)
    return "\n\n".join(parts) + "\n"


def _block_markdown(block: Block) -> str:
    match block:
        case Text(text, "lead"):
            return f"**{_literal(text)}**"
        case Text(text):
            return _literal(text)
        case Bullets(items):
            return "\n".join(f"- {_literal(item)}" for item in items)
        case Notice(_, label, title, text):
            lines = _block_markdown(Bullets(tuple(text.splitlines())))
            return f"### {label}: {_literal(title)}\n\n{lines}"
        case Signatures(roles):
            rows = "".join(f"\n| {role} | | | |" for role in roles)
            return f"| | Name | Signature | Date |\n|---|---|---|---|{rows}"
    raise TypeError(f"a statement holds no {type(block).__name__}")


def _literal(text: str) -> str:
    """Escape what Markdown would take for a link, a tag or emphasis."""
    return re.sub(r"[\\`*\[\]<>|#&~$]|(?<!\w)_|_(?!\w)", r"\\\g<0>", " ".join(text.split()))
