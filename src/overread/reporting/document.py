"""What a report holds: the answer, the sections of its kind, and the record of the run."""

from collections.abc import Sequence
from datetime import datetime
from importlib import import_module
from types import ModuleType

from overread.reporting.blocks import Block, Heading, Notice, Section, Text
from overread.reporting.formats import sentence_case
from overread.reporting.page import Part, render, render_parts
from overread.reporting.sections import cases, common, methods
from overread.results.results import Results
from overread.words import listed, plural

REPORT = "report.html"
TITLES = {
    "evaluation": "Model evaluation",
    "pool": "Pooled evaluation",
    "audit": "Audit",
    "claims": "Verdicts on claims",
    "readers": "Reader study",
    "monitoring": "Monitoring after deployment",
}


def page_and_sections(runs: Sequence[Results]) -> tuple[str, list[Section]]:
    """Give report.html, and the sections that it shows."""
    if len(runs) == 1:
        (results,) = runs
        sections = _outline(results, [methods.section(runs)])
        return render(TITLES[results.kind], sections, subtitle=_subtitle(results)), sections
    titles = [f"{place}. {TITLES[run.kind]}" for place, run in enumerate(runs, 1)]
    parts = [
        Part("", [_overview(titles, runs)]),
        *(Part(title, _outline(run, [])) for title, run in zip(titles, runs, strict=True)),
        Part("For publication", [methods.section(runs)]),
    ]
    subtitle = listed(dict.fromkeys(TITLES[run.kind].lower() for run in runs)).capitalize()
    page = render_parts("Combined report", parts, subtitle=subtitle)
    return page, [section for part in parts for section in part.sections]


def further_pages(runs: Sequence[Results]) -> dict[str, str]:
    """Give by file name what a kind's module offers as `pages`, as claims do their statement."""
    return {
        f"{place}-" * (len(runs) > 1) + name: page
        for place, run in enumerate(runs, 1)
        if hasattr(module := _module(run), "pages")
        for name, page in module.pages(run).items()
    }


def _module(results: Results) -> ModuleType:
    return import_module(f"overread.reporting.sections.{results.kind}")


def _outline(results: Results, shared: list[Section]) -> list[Section]:
    checks, terms, record = common.closing(results)
    own = _module(results).sections(results)
    return [common.opening(results), *own, cases.section(results), checks, terms, *shared, record]


def _overview(titles: Sequence[str], runs: Sequence[Results]) -> Section:
    blocks: list[Block] = []
    for title, run in zip(titles, runs, strict=True):
        blocks += [Heading(title), Text(_subtitle(run), "small"), *map(Text, run.summary[:3])]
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
