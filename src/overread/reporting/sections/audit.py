"""The audit's sections: for each check its verdict, its evidence and what to do next."""

from collections.abc import Callable, Iterator
from typing import Literal

import polars as pl

from overread.reporting import charts, formats
from overread.reporting.blocks import Block, Chart, Notice, Section, Table, Text
from overread.reporting.sections.audit_sweeps import sweeps
from overread.reporting.shown import with_shown
from overread.results.results import Results

Evidence = Callable[[Results], Iterator[Block]]

_TONES: dict[str, Literal["good", "caution", "neutral"]] = {
    "flagged": "caution",
    "skipped": "neutral",
    "passed": "good",
}
_MOST_LINES = 5
_MOST_ROWS = 60


def sections(results: Results) -> list[Section]:
    """Give a section for each check that was asked for."""
    found = []
    for code, (title, evidence, remedy) in _CHECKS.items():
        checks = results.checks.filter(code=code)
        if code in (results.provenance.options.get("only") or [code]):
            blocks = [*_verdicts(code, checks), *evidence(results)]
            if "flagged" in checks["status"]:
                blocks.append(Notice("neutral", "Next", "What to do", remedy))
            found.append(Section(title, tuple(blocks)))
    return found


def _verdicts(code: str, checks: pl.DataFrame) -> Iterator[Block]:
    for status, tone in _TONES.items():
        lines = checks.filter(status=status)["message"].to_list()
        if len(lines) > _MOST_LINES:
            lines[_MOST_LINES - 1 :] = [f"And {len(lines) - _MOST_LINES + 1} more, under Checks."]
        if lines:
            yield Notice(tone, status.capitalize(), formats.sentence_case(code), "\n".join(lines))


def _forest(
    rows: pl.DataFrame, label: str, metric: str, reference: float | None = None
) -> charts.Spec:
    rows = with_shown(rows, metric=metric)
    several = rows["finding"].n_unique() > 1
    return charts.forest(
        rows.select("finding", label, "estimate", "low", "high", "shown"),
        title=formats.metric_name(metric),
        percent=metric == "accuracy",
        label="finding" if several else label,
        text=None if several else "shown",
        colour=label if several else None,
        dodge=several,
        reference=reference,
    )


def _headline(results: Results) -> pl.DataFrame:
    """Give the metrics that the verdicts rest on."""
    return results.metrics.filter(metric=results.details["headline"])


def _contest(results: Results, kind: str) -> Iterator[Block]:
    """Show one family of baselines beside the model, then each of their inputs alone."""
    if (shares := results.tables.get(f"{kind}_shares")) is None:
        return
    metric, model = results.details["headline"], results.details["model"]
    names = ["majority", *sorted(shares["name"].unique()), *filter(None, [model])]
    rows = _headline(results).filter(pl.col("model").is_in(names), subgroup="all")
    rows = rows.sort(pl.col("model").replace_strict(names, range(len(names))), maintain_order=True)
    spec = _forest(rows, "model", metric)
    yield Chart(f"{kind}-baselines", "On the same cases", spec, "Lines are intervals by patient.")
    yield _differences(results, shares, kind)
    signals = results.tables[f"{kind}_signals"]
    title = "Each measurement alone" if kind == "pixels" else "Each field alone"
    if signals["finding"].n_unique() > 1:
        cells = signals.select("finding", "name", "estimate")
        spec = charts.heat_map(cells, x="name", y="finding", value="estimate", domain=(0.5, 1))
        yield Chart(f"{kind}-signals", title, spec, f"{formats.metric_name(metric)}.")
    elif signals.height > 1:
        spec = _forest(signals, "name", metric, reference=signals["chance"][0])
        yield Chart(f"{kind}-signals", title, spec, "The dashed line is chance.")


def _differences(results: Results, shares: pl.DataFrame, kind: str) -> Table:
    metric, model = results.details["headline"], results.details["model"]
    paired = results.comparisons.filter(metric=metric)
    if model:
        paired = paired.filter(a=model).rename({"b": "name"})
    else:
        paired = paired.filter(b="majority").rename({"a": "name"})
    rows = shares.select("finding", "name", "share").join(
        with_shown(paired, "difference"),
        on=["finding", "name"],
        nulls_equal=True,
        maintain_order="left",
    )
    gap, lead = ("Model minus baseline", "the model's lead")
    if not model:
        gap, lead = "Baseline minus majority", "the way to a perfect score"
    columns = {
        "Finding": rows["finding"],
        "Baseline": rows["name"],
        gap: rows["shown"],
        f"Share of {lead}": [formats.percent(share, 0) for share in rows["share"]],
    }
    frame = pl.DataFrame(columns)
    frame = frame if rows["finding"].n_unique() > 1 else frame.drop("Finding")
    title = f"Paired differences in {formats.metric_name(metric)}"
    title += " (percentage points)" * (metric == "accuracy")
    return Table(f"{kind}-differences", title, frame, folded=frame.height > 6)


def _pixels(results: Results) -> Iterator[Block]:
    yield from _contest(results, "pixels")


def _metadata(results: Results) -> Iterator[Block]:
    yield from _contest(results, "metadata")
    rows = _headline(results).filter(pl.col("model").eq_missing(results.details["model"]))
    rows = rows.filter(pl.col("subgroup") != "leaked=no").drop_nulls("estimate")
    if rows["subgroup"].n_unique() > 1:
        strata = rows["subgroup"].unique(maintain_order=True)[:_MOST_ROWS].to_list()
        rows = rows.filter(pl.col("subgroup").is_in(strata))
        names = [formats.subgroup_name(name) for name in rows["subgroup"]]
        rows = rows.with_columns(subgroup=pl.Series(names))
        if rows["finding"].n_unique() > 1:
            cells = rows.select("finding", "subgroup", "estimate")
            spec = charts.heat_map(cells, x="subgroup", y="finding", value="estimate")
        else:
            spec = _forest(rows, "subgroup", results.details["headline"])
        caption = "Within a stratum that field cannot help the model. Small strata are withheld."
        yield Chart("strata", "The model within each stratum", spec, caption)


def _silent(results: Results) -> Iterator[Block]:
    rows = results.metrics.filter(metric="predicted_share").drop_nulls("estimate")
    if rows.height:
        images = pl.when(dataset="unaltered").then(pl.lit("unaltered")).otherwise(pl.lit("tested"))
        rows = with_shown(rows).select("finding", "estimate", "low", "high", "shown", images=images)
        spec = charts.forest(
            rows,
            label="finding",
            colour="images",
            dodge=True,
            text="shown",
            title="Share of images",
            percent=True,
        )
        yield Chart("class-rates", "How often each class fires", spec)


def _duplicates(results: Results) -> Iterator[Block]:
    counts = results.tables.get("duplicates")
    if counts is not None and counts.height:
        spec = charts.bars(
            counts, label="where", value="pairs", title="Pairs", colour="how", stacked=True
        )
        caption = (
            "Similar pairs are neighbouring frames or heavily damaged copies. Linked pairs are "
            "joined through other images."
        )
        yield Chart("duplicates", "Where the pairs lie", spec, caption)
        yield Text("private/duplicates.csv lists the pairs; private/evidence.html shows them.")
    clean = _headline(results).filter(subgroup="leaked=no")
    if clean.drop_nulls("estimate").height:
        whole = _headline(results).filter(model=results.details["model"], subgroup="all")
        rows = pl.concat(
            part.with_columns(cases=pl.lit(name))
            for name, part in (("all cases", whole), ("without leaks", clean))
        )
        spec = _forest(rows, "cases", results.details["headline"])
        yield Chart("without-leaks", "The model without the leaked cases", spec)


def _patients(results: Results) -> Iterator[Block]:
    if (counts := results.tables.get("patients")) is not None:
        spec = charts.bars(counts, label="splits", value="patients", title=None, text="patients")
        yield Chart("patients", "Patients by the splits that they are in", spec)


_CHECKS: dict[str, tuple[str, Evidence, str]] = {
    "shortcut-pixels": (
        "Do pixel statistics match it?",
        _pixels,
        "Report the score beside these baselines, and claim no more than the gap between them.\n"
        "Test on real images with labels from experts, where the classes do not differ in the "
        "measurement named above.",
    ),
    "shortcut-metadata": (
        "Does metadata match it?",
        _metadata,
        "Report the score within each stratum of the field named above.\n"
        "Draw every class from the same sites, scanners and views, and store all images alike.",
    ),
    "silent-class": (
        "Does every class fire?",
        _silent,
        "Have experts look for the class among the unaltered images. If they find it, the model "
        "misses it; if they do not, collect real examples before claiming that it is detected.",
    ),
    "degradation": (
        "What does damage do?",
        sweeps,
        "Look at the strips in private/evidence.html and judge whether the changes are slight.\n"
        "Train with each kind of damage alone as well as together, and with mild changes that "
        "leave the label as it is.",
    ),
    "duplicates": (
        "Are there copies?",
        _duplicates,
        "Check the pairs by eye, settle conflicting labels, and keep each group in one split.\n"
        "Until the model is trained again, quote the score without the leaked cases.",
    ),
    "patient-overlap": (
        "Do patients cross the split?",
        _patients,
        "Split by patient and train again; private/patient_overlap.csv lists who crosses.\n"
        "Until then, quote the score without the leaked cases.",
    ),
}
