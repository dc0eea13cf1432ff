"""What a report holds: the answer, the sections of its kind, and the record of the run."""

from collections.abc import Sequence
from datetime import datetime
from importlib import import_module
from types import ModuleType

from overread.reporting.blocks import Block, Heading, Notice, Section, Text
from overread.reporting.formats import listed, plural, sentence_case
from overread.reporting.page import Part, render, render_parts
from overread.reporting.sections import cases, common, methods
from overread.results.results import Results

REPORT = "report.html"
TITLES = {
    "evaluation": "Model evaluation",
    "pool": "Pooled evaluation",
    "audit": "Audit",
    "claims": "Verdicts on claims",
    "readers": "Reader study",
    "monitoring": "Monitoring after deployment",
}


def pages_and_sections(runs: Sequence[Results]) -> tuple[dict[str, str], list[Section]]:
    """Give the pages by file name, and the sections of report.html among them."""
    if len(runs) == 1:
        (results,) = runs
        sections = _outline(results, [methods.section(runs)])
        page = render(TITLES[results.kind], sections, subtitle=_subtitle(results))
        return {REPORT: page, **_further_pages(results)}, sections
    titles = [f"{place}. {TITLES[run.kind]}" for place, run in enumerate(runs, 1)]
    parts = [
        Part("", [_overview(titles, runs)]),
        *(Part(title, _outline(run, [])) for title, run in zip(titles, runs, strict=True)),
        Part("For publication", [methods.section(runs)]),
    ]
    subtitle = listed(dict.fromkeys(TITLES[run.kind].lower() for run in runs)).capitalize()
    pages = {REPORT: render_parts("Combined report", parts, subtitle=subtitle)}
    for place, run in enumerate(runs, 1):
        pages |= {f"{place}-{name}": page for name, page in _further_pages(run).items()}
    return pages, [section for part in parts for section in part.sections]


def _module(results: Results) -> ModuleType:
    return import_module(f"overread.reporting.sections.{results.kind}")


def _outline(results: Results, shared: list[Section]) -> list[Section]:
    checks, terms, record = common.closing(results)
    own = _module(results).sections(results)
    return [common.opening(results), *own, cases.section(results), checks, terms, *shared, record]


def _further_pages(results: Results) -> dict[str, str]:
    """A kind's module may define `pages`, as claims do for their statement."""
    module = _module(results)
    return dict(module.pages(results)) if hasattr(module, "pages") else {}


def _overview(titles: Sequence[str], runs: Sequence[Results]) -> Section:
    blocks: list[Block] = []
    for title, run in zip(titles, runs, strict=True):
        blocks += [Heading(title), Text(_subtitle(run), "small"), *map(Text, run.summary[:2])]
        if (
            codes := run.checks.filter(status="flagged")["code"]
            .unique(maintain_order=True)
            .to_list()
        ):
            blocks.append(Notice("caution", "Flagged", ", ".join(map(sentence_case, codes))))
    return Section("Overview", tuple(blocks))


def _subtitle(results: Results) -> str:
    """Name what was studied, or count it where the names are many, and give the date."""
    created = datetime.fromisoformat(results.provenance.created)
    about = []
    if results.kind == "evaluation":
        for noun in ("model", "finding", "dataset"):
            names = results.metrics.drop_nulls("finding")[noun].drop_nulls().unique()
            names = names.filter(~names.is_in(["all", "label"]))
            many = "classes" if noun == "finding" and "confusion" in results.tables else ""
            about += [plural(len(names), noun, many)] if len(names) > 1 else []
            about += names.to_list() if len(names) == 1 and noun != "dataset" else []
    return " · ".join((*about, f"{created.day} {created:%B %Y}"))
