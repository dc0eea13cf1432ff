"""The short summary that a command prints."""

import os
import shutil
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from overread.arguments import PathLike
from overread.reporting.document import REPORT
from overread.results.results import Results
from overread.words import plural, printable

_MOST_LINES = 8


def show(results: Results, out: PathLike | None = None) -> None:
    """Print the answer, the flagged checks, what was inferred, and where the report is."""
    text = "\n\n".join("\n".join(lines) for lines in _paragraphs(results, out) if lines)
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "replace").decode(encoding))


def _paragraphs(results: Results, out: PathLike | None) -> Iterator[list[str]]:
    yield [_wrapped(sentence) for sentence in results.summary]
    checks = results.checks
    if checks.height:
        tally = (
            f"{total:,} {status}"
            for status in ("flagged", "passed", "skipped")
            if (total := (checks["status"] == status).sum())
        )
        flagged = checks.filter(pl.col("status") == "flagged")
        # One of each kind comes first, so that many of one kind cannot hide another.
        flagged = flagged.sort(pl.int_range(pl.len()).over("code"), maintain_order=True)
        lines = [f"{code}: {text}" for code, text in flagged.select("code", "message").rows()]
        yield [_bold(f"Checks: {', '.join(tally)}"), *_first(lines, "!", "flag")]
    if results.notes:
        yield [_bold("How the input was read"), *_first(list(results.notes), "-", "note")]
    if out is not None:
        yield [f"{_bold('Report:')} {Path(out) / REPORT}"]


def _first(lines: list[str], mark: str, noun: str) -> list[str]:
    if len(lines) > _MOST_LINES + 1:
        rest = plural(len(lines) - _MOST_LINES, f"more {noun}")
        lines = [*lines[:_MOST_LINES], f"{rest} in the report."]
    return [_wrapped(line, f"  {mark} ") for line in lines]


def _wrapped(text: str, mark: str = "") -> str:
    text = printable(text)
    if not sys.stdout.isatty():
        return mark + text
    width = min(shutil.get_terminal_size().columns - 1, 100)
    return textwrap.fill(text, width, initial_indent=mark, subsequent_indent=" " * len(mark))


def _bold(text: str) -> str:
    plain = not sys.stdout.isatty() or "NO_COLOR" in os.environ or os.name == "nt"
    return text if plain else f"\x1b[1m{text}\x1b[0m"
