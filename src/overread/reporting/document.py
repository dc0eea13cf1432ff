"""What a report holds: the answer, the sections of its kind, and the record of the run."""

from collections.abc import Sequence
from datetime import datetime
from importlib import import_module
from types import ModuleType

from overread.reporting.blocks import Section
from overread.reporting.folder import REPORT
from overread.reporting.page import Part, render, render_parts
from overread.reporting.sections import common
from overread.results.results import Results

TITLES = {
    "evaluation": "Model evaluation",
    "pool": "Pooled evaluation",
    "audit": "Audit of images and model",
    "claims": "Verdicts on claims",
    "readers": "Reader study",
    "monitoring": "Monitoring after deployment",
}


def _module(results: Results) -> ModuleType:
    return import_module(f"overread.reporting.sections.{results.kind}")


def outline(results: Results) -> list[Section]:
    """List every section of the report on one set of results."""
    own = _module(results).sections(results)
    return [common.opening(results), *own, *common.closing(results)]


def report_page(results: Results, sections: Sequence[Section] = ()) -> str:
    """Give report.html."""
    return render(TITLES[results.kind], sections or outline(results), subtitle=_dated(results))


def combined_page(parts: Sequence[Part]) -> str:
    """Give one report.html on several sets of results."""
    return render_parts("Combined report", parts, subtitle=" · ".join(p.title for p in parts))


def pages(results: Results, sections: Sequence[Section] = ()) -> dict[str, str]:
    """Give the report, and any further page that the kind's own `pages` adds, by file name."""
    module = _module(results)
    further = module.pages(results) if hasattr(module, "pages") else {}
    return {REPORT: report_page(results, sections), **further}


def _dated(results: Results) -> str:
    created = datetime.fromisoformat(results.provenance.created)
    return f"{created.day} {created:%B %Y}"
