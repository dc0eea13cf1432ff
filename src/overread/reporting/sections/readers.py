"""The sections of a report on a reader study."""

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from overread.reporting import charts, theme
from overread.reporting.blocks import Block, Chart, Heading, Section, Table, Text
from overread.reporting.formats import (
    count,
    interval,
    metric_name,
    p_value,
    percent,
    score,
    sentence_case,
    style_of,
)
from overread.reporting.shown import with_shown, written
from overread.results.results import Results

_AVERAGE = "readers"
_ACCURACY = ("auroc", "sensitivity", "specificity")
_MOST_IN_A_GRID = 30


@dataclass(frozen=True)
class _Finding:
    """The results for one finding."""

    results: Results
    name: str | None
    index: int

    def _own(self, frame: pl.DataFrame) -> pl.DataFrame:
        return frame.filter(pl.col("finding").eq_missing(self.name))

    def table(self, name: str) -> pl.DataFrame:
        tables = self.results.tables
        return self._own(tables[name]) if name in tables else pl.DataFrame()

    def metrics(self, *names: str) -> pl.DataFrame:
        return with_shown(self._own(self.results.metrics).filter(pl.col("metric").is_in(names)))

    def stem(self, name: str) -> str:
        return f"{name}-{self.index + 1}" if self.index else name

    @property
    def readers(self) -> list[str]:
        return list(self.results.details["readers"])


def _verdicts(finding: _Finding) -> Iterator[Block]:
    tests = finding.table("non_inferiority")
    if tests.is_empty():
        return
    margin = tests["margin"][0]
    tests = with_shown(tests, "difference")
    for (metric,), rows in tests.group_by("metric", maintain_order=True):
        spec = charts.forest(
            rows.sort("difference", descending=True),
            label="model",
            title=f"{metric_name(metric)}: model minus average reader",
            value="difference",
            text="verdict",
            reference=0,
            percent=metric != "auroc",
        )
        limit = charts.rule("x", -margin)
        limit["mark"] = {"type": "rule", "color": theme.RED}
        spec["layer"].append(limit)
        caption = (
            f"The solid line is the margin, {margin:g}. Intervals allow for other readers as well "
            "as other patients. Verdicts are corrected for the number of tests; intervals are not."
        )
        yield Chart(finding.stem(f"non-inferiority-{metric}"), "Non-inferiority", spec, caption)
    rows_shown = [
        {
            "Model": row["model"],
            "Measure": metric_name(row["metric"]),
            "Model's": style_of(row["metric"])(row["model_value"]),
            "Readers'": style_of(row["metric"])(row["readers_value"]),
            "Difference": row["shown"],
            "Corrected p": p_value(row["p_adjusted"]),
            "Verdict": sentence_case(row["verdict"]),
        }
        for row in tests.iter_rows(named=True)
    ]
    caption = "Means over readers, each on the cases that they read. The p value is one-sided."
    yield Table(
        finding.stem("non-inferiority"),
        "Each model against the average reader",
        pl.DataFrame(rows_shown),
        caption,
    )


def _roc(finding: _Finding) -> Iterator[Block]:
    rates = finding.metrics("sensitivity", "specificity").filter(pl.col("model") != _AVERAGE)
    if rates.is_empty():
        return
    points = rates.pivot("metric", index="model", values="estimate").select(
        name="model",
        fpr=1 - pl.col("specificity"),
        tpr="sensitivity",
        who=pl.when(pl.col("model").is_in(finding.readers))
        .then(pl.lit("Reader"))
        .otherwise(pl.lit("Model's decision")),
    )
    axes = {
        "x": charts.quantity("fpr", "False positive rate", percent=True, domain=(0, 1)),
        "y": charts.quantity("tpr", "Sensitivity", percent=True, domain=(0, 1)),
    }
    layers = []
    if (curves := finding.table("model_roc")).height:
        line = {
            **axes,
            "color": charts.colours("model", sorted(set(curves["model"]))),
            "order": {"field": "step"},
        }
        line["color"]["legend"] = {"orient": "right"}
        data = charts.values(curves.with_row_index("step"))
        layers.append({"data": data, "mark": {"type": "line"}, "encoding": line})
    dots = {"type": "point", "filled": True, "size": 80, "opacity": 0.9, "stroke": "white"}
    shape = charts.category("who", legend={"orient": "right"})
    layers.append(
        {
            "data": charts.values(points),
            "mark": {**dots, "color": theme.INK, "strokeWidth": 1},
            "encoding": {**axes, "shape": shape, "tooltip": [{"field": "name"}]},
        }
    )
    caption = f"{finding.results.details['rules'].get(finding.name or '', '')} "
    caption += "A reader below a curve is outdone by that model at some threshold." * bool(
        curves.height
    )
    spec = {"width": 400, "height": 400, "layer": layers}
    yield Chart(finding.stem("readers-roc"), "Readers in ROC space", spec, caption.strip())


def _at_readers(finding: _Finding) -> Iterator[Block]:
    rows = [
        {
            "Model": row["model"],
            "Reader": row["reader"],
            "Sensitivity": percent(row["sensitivity"]),
            "Reader's specificity": percent(row["reader_specificity"]),
            "Model's specificity": interval(
                row["model_specificity"], row["low"], row["high"], percent
            ),
            "Threshold": score(row["threshold"]),
        }
        for row in finding.table("at_readers").iter_rows(named=True)
    ]
    if rows:
        title = "Models at each reader's sensitivity"
        caption = "The threshold is chosen on the reader's own cases; the interval allows for that."
        yield Table(finding.stem("at-readers"), title, pl.DataFrame(rows), caption, len(rows) > 16)


def _against_models(finding: _Finding) -> Iterator[Block]:
    yield from _verdicts(finding)
    yield from _roc(finding)
    yield from _at_readers(finding)


def _side_by_side(rows: pl.DataFrame, heading: str) -> pl.DataFrame:
    """Lay metrics out with a row a reader and a column a metric."""
    wide = rows.pivot("metric", index="model", values="shown")
    cases = rows.group_by("model", maintain_order=True).agg(pl.col("n").max())
    wide = wide.rename({name: metric_name(name) for name in wide.columns[1:]} | {"model": heading})
    return wide.with_columns(Cases=written(cases["n"], count))


def _accuracy(finding: _Finding) -> Iterator[Block]:
    rows = finding.metrics(*_ACCURACY)
    if rows.is_empty():
        return
    is_reader = pl.col("model").is_in([*finding.readers, _AVERAGE])
    # A reader's cases are their positives and their negatives together.
    rates = pl.col("n").filter(pl.col("metric") != "auroc").sum().over("model")
    rows = rows.with_columns(
        pl.col("model").replace(_AVERAGE, "Average reader"),
        who=pl.when(is_reader).then(pl.lit("Reader")).otherwise(pl.lit("Model")),
        n=pl.when(pl.col("model") == _AVERAGE).then("n").otherwise(pl.max_horizontal(rates, "n")),
    )
    if finding.results.details["by_consensus"]:
        yield Text(
            "There is no independent reference standard. Each reader is measured against the "
            "consensus of the others, so these figures are agreement, not accuracy."
        )
    if (areas := rows.filter(metric="auroc").drop_nulls("estimate")).height:
        ranked = areas.sort("estimate", descending=True)
        spec = charts.forest(ranked, label="model", title="AUROC", text="shown", colour="who")
        yield Chart(finding.stem("reader-auroc"), "AUROC of each reader and model", spec)
    caption = finding.results.details["rules"].get(finding.name or "", "")
    frame = _side_by_side(rows, "Reader or model")
    yield Table(finding.stem("reader-accuracy"), "Each on the cases that they read", frame, caption)


def _agreement(finding: _Finding) -> Iterator[Block]:
    names = ("fleiss_kappa", "krippendorff_alpha", "gwet_ac1", "gwet_ac2", "percent_agreement")
    overall = finding.metrics(*names)
    if overall.is_empty():
        return
    frame = overall.select(
        Measure=pl.col("metric").replace({name: metric_name(name) for name in names}),
        Estimate=pl.when(pl.col("estimate").is_null()).then("note").otherwise("shown"),
        Method="method",
        Cases=written(overall["n"], count),
    )
    yield Table(finding.stem("agreement"), "", frame)
    yield from _pairs(finding)
    if (repeats := finding.metrics("self_kappa", "self_agreement")).height:
        frame = _side_by_side(repeats, "Reader")
        yield Table(finding.stem("self-agreement"), "Each reader against their own repeats", frame)
    if (usage := finding.table("usage")).height and usage["rating"].n_unique() <= 10:
        shares = usage.with_columns(share=pl.col("n") / pl.col("n").sum().over("reader"))
        shares = shares.with_columns(text=pl.Series([percent(s, 0) for s in shares["share"]]))
        spec = charts.heat_map(
            shares, x="rating", y="reader", value="share", text="text", domain=(0, 1)
        )
        yield Chart(finding.stem("use-of-scale"), "How each reader uses the scale", spec)


def _pairs(finding: _Finding) -> Iterator[Block]:
    pairs = finding.table("pairs")
    if pairs.is_empty():
        return
    pairs = with_shown(pairs, metric="cohen_kappa")
    readers = finding.readers
    if 2 < len(readers) <= _MOST_IN_A_GRID:
        spec = charts.heat_map(
            pairs, x="a", y="b", value="estimate", domain=(0, 1), tooltip=["shown", "n"]
        )
        for layer in spec["layer"]:
            layer["encoding"]["x"]["sort"] = layer["encoding"]["y"]["sort"] = readers
        spec["width"] = {"step": 62 if len(readers) < 9 else 40}
        yield Chart(finding.stem("pairwise-kappa"), "Cohen's kappa for each pair of readers", spec)
    frame = pairs.select(Reader="a", With="b", Kappa="shown", Cases=written(pairs["n"], count))
    yield Table(finding.stem("pairs"), "Pairs of readers", frame, folded=pairs.height > 1)


def _references(finding: _Finding) -> Iterator[Block]:
    if (decided := finding.table("consensus")).height:
        rows = [(sentence_case(rule), count(a), count(b)) for _, rule, a, b in decided.rows()]
        frame = pl.DataFrame(rows, ["Rule", "Cases decided", "Left open"], orient="row")
        frame = frame.with_columns(pl.col("Rule").replace("Dawid skene", "Dawid-Skene"))
        caption = "private/consensus.csv has each case's label under the chosen rule."
        yield Table(finding.stem("consensus"), "", frame, caption)
    if (matches := finding.metrics("consensus_agreement")).height:
        title = "Each reader against the consensus of the others"
        frame = _side_by_side(matches, "Reader")
        yield Table(finding.stem("with-others"), title, frame, folded=matches.height > 8)
    if (moved := finding.table("references")).is_empty():
        return
    for (metric,), scores in with_shown(moved).group_by("metric", maintain_order=True):
        scores = scores.with_columns(pl.col("kind").replace("reader", "one reader"))
        spec = charts.forest(
            scores.filter(pl.col("kind") != "one reader"),
            label="model",
            title=metric_name(metric),
            colour="reference",
            dodge=True,
            percent=metric != "auroc",
        )
        title = f"{metric_name(metric)} of each model, by the reference that it is held to"
        caption = (
            "Unanimity keeps only the cases that all readers find clear. That flatters a model, "
            "and may leave few positives; the table below counts the cases."
        )
        yield Chart(finding.stem(f"by-reference-{metric}"), title, spec, caption)
        frame = scores.select(
            Model="model",
            Reference="reference",
            Estimate="shown",
            Cases=written(scores["n"], count),
            **({"Positive": written(scores["positives"], count)} if metric == "auroc" else {}),
        )
        title = f"{metric_name(metric)} against every reference, single readers included"
        yield Table(finding.stem(f"references-{metric}"), title, frame, folded=True)


def sections(results: Results) -> list[Section]:
    """List the sections. One that the results have nothing for has no blocks."""
    names = results.metrics["finding"].unique(maintain_order=True).to_list()
    findings = [_Finding(results, name, index) for index, name in enumerate(names)]
    parts = {
        "Models against readers": _against_models,
        "Readers against the reference": _accuracy,
        "Agreement": _agreement,
        "Consensus and the choice of reference": _references,
    }
    found = []
    for title, part in parts.items():
        blocks: list[Block] = []
        for finding in findings:
            own = list(part(finding))
            blocks += [Heading(finding.name), *own] if own and finding.name else own
        found.append(Section(title, tuple(blocks)))
    if "references" not in results.tables:  # With no model, the ROC chart shows readers alone.
        found[:2] = [Section(found[1].title, found[1].blocks + found[0].blocks)]
    return found
