"""Saving, loading and `report`, as a command and as a library call. No peer does these."""

from collections.abc import Iterator
from pathlib import Path

import overread
from benchmarks.harness import Case, command
from overread.demos.study import write_study

# Models, findings and hospitals. A report's work grows with their product, not with the images.
SHAPES = {"small": (2, 3, 1), "usual": (4, 14, 1), "large": (8, 14, 5)}


def cases(size: str, scratch: Path, data: Path) -> Iterator[Case]:
    models, findings, hospitals = SHAPES[size]
    names = [f"Finding {chr(65 + place)}" for place in range(findings)]
    inputs, out = scratch / "report-inputs", scratch / "report"
    inputs.mkdir()
    sites = {f"site{place}": 2_000 for place in range(hospitals)}
    results = overread.evaluate(
        write_study(inputs, sites, {f"model{place}": names for place in range(models)}), out=out
    )
    work = f"{models * findings * hospitals} curves, {results.metrics.height:,} figures"
    yield Case("save, with the report", work, lambda: results.save(out))
    yield Case("load", work, lambda: overread.load(out))
    yield Case("report, the page alone", work, lambda: overread.report(out, format="html"))
    yield Case("report with all exports, command", work, command("report", out), warm_up=False)
