"""The account of the cases: their flow, their characteristics, and how names were matched."""

import textwrap
from collections.abc import Iterator
from typing import Any

import polars as pl

from overread.reporting import theme
from overread.reporting.blocks import Block, Chart, Explorer, Section, Table, View
from overread.reporting.charts import Spec
from overread.reporting.formats import count, subgroup_name
from overread.reporting.glossary import labels_name
from overread.reporting.shown import with_shown, written
from overread.reporting.views import offered, without_empty_columns
from overread.results.results import Results
from overread.words import listed, plural

_MENUS = ("dataset", "source")
_MOST_OPEN_ROWS = 14
_NONE_LEFT_OUT = "None left out"


def section(results: Results) -> Section:
    """Account for every row that was read."""
    tables = {name: frame for name, frame in results.tables.items() if frame.height}
    blocks: list[Block] = []
    if "flow" in tables:
        blocks += _flow(tables["flow"], labels_name(results))
    failures = results.metrics.filter(metric="failed_share")
    if results.kind == "evaluation" and failures.height:
        blocks.append(_unanswered(failures))
    if results.kind == "evaluation" and "characteristics" in tables:
        blocks.append(_characteristics(tables["characteristics"]))
    if results.kind == "evaluation" and "mapping" in tables:
        blocks.append(_mapping(tables["mapping"]))
    return Section("The cases", tuple(blocks))


def _shown(frame: pl.DataFrame) -> pl.DataFrame:
    several = "Dataset" in frame and frame["Dataset"].n_unique() > 1
    return without_empty_columns(frame if several else frame.drop("Dataset", strict=False))


def _flow(flow: pl.DataFrame, labels: str) -> Iterator[Block]:
    step, rows = pl.col("step"), pl.col("rows")
    sources = (
        flow.with_columns(
            pl.col("dataset").cast(pl.String).fill_null("data"),
            pl.col("source").replace("truth", labels),
            step.str.replace("reference standard", labels, literal=True),
        )
        .filter(step.is_in(["read", "used"]) | (rows > 0))
        .group_by(_MENUS, maintain_order=True)
        .agg(step, rows)
        # Files that fared alike share a line and a diagram.
        .group_by("dataset", step, rows, maintain_order=True)
        .agg("source")
    )
    lines, boxes = [], []
    for dataset, steps, amounts, names in sources.rows():
        account = dict(zip(steps, amounts, strict=True))
        reasons = [
            f"{why}: {count(n)}" for why, n in account.items() if why not in ("read", "used")
        ]
        left_out = "; ".join(reasons) or "none"
        lines.append((dataset, listed(names), account.get("read"), account.get("used"), left_out))
        about = {"dataset": dataset, "source": listed(names, 3)}
        boxes += [about | box for box in _boxes(about["source"], account)]
    drawn = pl.DataFrame(boxes)
    view = View(Chart("flow", "Flow of cases", _diagram()), drawn, _MENUS)
    whole = (pl.col("amount") == _NONE_LEFT_OUT).any().over(_MENUS)
    choices = offered(drawn.sort(whole, maintain_order=True), *_MENUS)
    yield Explorer(choices, (view,), exported=_MENUS)
    frame = pl.DataFrame(lines, ["Dataset", "Source", "Read", "Used", "Left out"], orient="row")
    caption = "Every row of every file is either used or counted under a reason."
    yield Table("flow", "Rows read and used", _shown(frame), caption, len(lines) > _MOST_OPEN_ROWS)


def _boxes(source: str, account: dict[str, int]) -> Iterator[dict[str, Any]]:
    reasons = {why: rows for why, rows in account.items() if why not in ("read", "used")}
    entries = [(f"{plural(rows, 'row')} left out", why, True) for why, rows in reasons.items()]
    entries = entries or [(_NONE_LEFT_OUT, "", True)]
    if "read" in account:
        entries.insert(0, (f"{plural(account['read'], 'row')} read", source, False))
    if "used" in account:
        entries.append((f"{count(account['used'])} used", "in the analysis", False))
    for slot, (amount, text, aside) in enumerate(entries):
        words = "\n".join(textwrap.wrap(text, 46 if aside else 40, max_lines=2, placeholder="…"))
        yield {"slot": slot, "amount": amount, "words": words, "aside": aside}


def _diagram() -> Spec:
    """Boxes down a spine, with each reason for leaving rows out on a branch."""
    slot = {"field": "slot", "type": "ordinal", "axis": None, "scale": {"paddingInner": 0.2}}
    middle, left = "(datum.aside ? 370 : 130)", "(datum.aside ? 220 : 0)"
    line = {"type": "rule", "color": theme.MUTED, "strokeWidth": 1.2}
    text = {"type": "text", "x": {"expr": middle}, "lineBreak": "\n", "lineHeight": 13}
    lift = "(datum.words == '' ? 0 : indexof(datum.words, '\\n') < 0 ? 8 : 14)"
    spine = {"x": {"value": 130}, "y": {"value": 30}, "y2": {"value": {"expr": "height - 30"}}}
    branch = {"transform": [{"filter": "datum.aside"}], "encoding": {"y": slot}}
    arrive = {"transform": [{"filter": "datum.slot > 0"}], "encoding": {"y": slot}}
    arrow = {
        "type": "point",
        "filled": True,
        "opacity": 1,
        "color": theme.MUTED,
        "size": 64,
        "shape": {"expr": "datum.aside ? 'triangle-right' : 'triangle-down'"},
        "x": {"expr": "datum.aside ? 215 : 130"},
        "yOffset": {"expr": "datum.aside ? 0 : -bandwidth('y') / 2 - 5"},
    }
    box = {
        "type": "rect",
        "x": {"expr": left},
        "x2": {"expr": f"2 * {middle} - {left}"},
        "cornerRadius": 5,
        "fill": {"expr": "datum.aside ? 'white' : '#e9f2f8'"},
        "stroke": {"expr": f"datum.aside ? '{theme.FAINT}' : '{theme.BLUE}'"},
    }
    amount = {**text, "fontSize": 13, "fontWeight": "bold", "dy": {"expr": f"-{lift}"}}
    words = {**text, "color": theme.MUTED, "dy": {"expr": f"16 - {lift}"}}
    return {
        "width": 520,
        "height": {"step": 70},
        "usermeta": {"fixed": True},
        "layer": [
            {"mark": line, "encoding": spine},
            {**branch, "mark": {**line, "x": 130, "x2": 214}},
            {**arrive, "mark": arrow},
            {"mark": box, "encoding": {"y": slot}},
            {"mark": amount, "encoding": {"y": slot, "text": {"field": "amount"}}},
            {"mark": words, "encoding": {"y": slot, "text": {"field": "words"}}},
        ],
    }


def _unanswered(rows: pl.DataFrame) -> Table:
    """Show where a model gave no result, since such cases are in no other figure."""
    frame = with_shown(rows).select(
        Dataset="dataset",
        Model="model",
        Group=written(rows["subgroup"], subgroup_name),
        Received="n",
        **{"No result": pl.col("positives")},
        Share="shown",
        Note="note",
    )
    caption = "Among all the cases sent to the model, labelled or not."
    return Table(
        "not-processed", "Not processed", _shown(frame), caption, len(rows) > _MOST_OPEN_ROWS
    )


def _characteristics(rows: pl.DataFrame) -> Table:
    # The group next in size loses its counts too, or subtraction would give the small one's.
    withheld = pl.col("withheld") | pl.col("n").is_null()

    def amount(column: str) -> pl.Expr:
        return pl.when(withheld).then(pl.lit("withheld")).otherwise(written(rows[column], count))

    frame = rows.select(
        Dataset="dataset",
        Group=written(rows["subgroup"], subgroup_name),
        Cases=amount("n"),
        Patients=amount("patients") if rows["patients"].count() else None,
    )
    caption = (
        "Small groups are withheld, so that no one can be picked out." * rows["withheld"].any()
    )
    folded = rows.height > _MOST_OPEN_ROWS
    return Table("characteristics", "Who was studied", _shown(frame), caption, folded)


def _mapping(rows: pl.DataFrame) -> Table:
    """List the names that were not matched letter for letter, once each."""
    unmatched = pl.col("finding").is_null()
    about = [name for name in ("dataset", "source") if name in rows]
    grouped = (
        rows.filter(pl.col("name").ne_missing(pl.col("finding")))
        .group_by("name", "finding", "how", "nearest", maintain_order=True)
        .agg(pl.col(about).unique(maintain_order=True))
        .sort(~unmatched, maintain_order=True)
    )
    frame = grouped.select(
        pl.col("name").alias("Name in the file"),
        pl.col("finding").fill_null("not matched").alias("Taken as"),
        How="how",
        Nearest="nearest",
        Source=pl.Series([listed(names, 3) for names in grouped["source"]], dtype=pl.String),
    )
    lost = grouped.filter(unmatched).height
    title = "How names were matched" + f" ({lost:,} not matched)" * bool(lost)
    caption = "Names that are the same in every file are not listed; tables/mapping.csv has all."
    return Table("mapping", title, without_empty_columns(frame), caption, folded=True)
