"""A draft of the methods paragraph, and the reporting items that a run supplies."""

from collections.abc import Callable, Sequence

import polars as pl

from overread.reporting.blocks import Block, Bullets, Heading, Section, Table, Text
from overread.results.results import Results

Test = Callable[[Results], bool]


def _tables(*names: str) -> Test:
    return lambda r: any(name in r.tables and r.tables[name].height > 0 for name in names)


def _metrics(*conditions: pl.Expr) -> Test:
    return lambda r: not r.metrics.filter(*conditions, pl.col("estimate").is_not_null()).is_empty()


def _checks(*codes: str) -> Test:
    ran = (pl.col("code").is_in(codes), pl.col("status") != "skipped")
    return lambda r: not r.checks.filter(*ran).is_empty()


def _several_sites(results: Results) -> bool:
    datasets = results.metrics["dataset"].drop_nulls().unique()
    return results.kind in ("evaluation", "pool") and (datasets != "all").sum() > 1


def _metric(*names: str) -> Test:
    return _metrics(pl.col("metric").is_in(names))


# Each item, the test of whether a run supplies it, where it then is, and how else to get it.
_ITEMS: tuple[tuple[str, Test, str, str], ...] = (
    (
        "Flow of cases, with reasons for exclusion",
        _tables("flow"),
        "The cases",
        "overread evaluate",
    ),
    ("Characteristics by site", _tables("characteristics"), "The cases", "overread evaluate --by"),
    (
        "Missing and indeterminate results",
        _tables("flow", "uncertain"),
        "The cases",
        "overread evaluate",
    ),
    (
        "The level at which splits are disjoint",
        _checks("patient-overlap"),
        "Checks",
        "overread audit --split --patient",
    ),
    (
        "Variability between raters",
        _metric("fleiss_kappa", "krippendorff_alpha"),
        "Reader study",
        "overread readers",
    ),
    ("Reasoning for the sample size", lambda _: False, "", "overread plan"),
    (
        "Whether cut-offs were set beforehand",
        _tables("operating_points"),
        "At the operating point gives each threshold's origin; say when a given one was fixed",
        "overread evaluate",
    ),
    ("The 2x2 table", _metric("tp"), "At the operating point", "overread evaluate"),
    (
        "Estimates with intervals",
        _metrics(pl.col("low").is_not_null()),
        "Throughout",
        "overread evaluate",
    ),
    (
        "Calibration and net benefit",
        _tables("calibration"),
        "Across all thresholds",
        "overread evaluate, with probabilities",
    ),
    ("Subgroups", _metrics(pl.col("subgroup") != "all"), "Subgroups", "overread evaluate --by"),
    (
        "Variation between sites",
        _several_sites,
        "From site to site, or the pooled evaluation",
        "a study file, or overread pool",
    ),
    ("Robustness", _checks("degradation"), "Audit", "overread audit --model"),
    ("Software versions", lambda _: True, "Record of the run", ""),
)
_AUTHOR = (
    "Ethical approval and consent",
    "Intended use",
    "Blinding of the readers and of the reference standard",
    "How the reference standard was set",
    "The model's version and training data",
)


def paragraphs(runs: Sequence[Results]) -> list[str]:
    """Draft the methods from what was run: a paragraph for each analysis, then the software."""
    drafts = (" ".join(dict.fromkeys(run.details.get("methods", ()))) for run in runs)
    software = (
        f"Analyses were run with Overread {used.get('overread', '')} "
        f"on Python {used.get('python', '')}."
        for used in (run.provenance.versions for run in runs)
    )
    return list(filter(None, dict.fromkeys((*drafts, *software))))


def references(runs: Sequence[Results]) -> tuple[str, ...]:
    """List the sources that the methods cite, once each."""
    return tuple(dict.fromkeys(text for run in runs for text in run.details.get("references", ())))


def reporting_items(runs: Sequence[Results]) -> Table:
    """Say which items the runs supply, and which are left to the author."""
    rows = [
        (item, "Supplied", where)
        if any(map(supplied, runs))
        else (item, "Not in this run", f"Use {how}")
        for item, supplied, where, how in _ITEMS
    ]
    rows += [(item, "For the author", "") for item in _AUTHOR]
    return Table(
        "reporting-items",
        "Reporting items",
        pl.DataFrame(rows, ["Item", "Status", "Where"], orient="row"),
        "Items that CLAIM, TRIPOD+AI and STARD-AI ask for. This list is an aid and not the "
        "guidelines' own checklists, which ask for more.",
        folded=True,
    )


def section(runs: Sequence[Results]) -> Section:
    """The methods, their references and the reporting items."""
    blocks: list[Block] = [*map(Text, paragraphs(runs))]
    if cited := references(runs):
        blocks += [Heading("References"), Bullets(cited, style="small")]
    return Section("Methods", (*blocks, reporting_items(runs)))
