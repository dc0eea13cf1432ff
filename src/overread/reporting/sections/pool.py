"""The pooling report: each figure's average, its spread over sites, and its forest plot."""

from collections.abc import Mapping

import polars as pl

from overread.reporting import charts, formats
from overread.reporting.blocks import Block, Chart, Explorer, Section, Table, Text, View
from overread.reporting.glossary import Term, terms_for
from overread.reporting.shown import with_shown
from overread.reporting.views import offered, table_view
from overread.results.results import Results

_MENUS = ("Model", "Finding", "Subgroup", "Measure")
_ROLES = ("A site", "Average", "The next site")


def sections(results: Results) -> list[Section]:
    """Lay out pooled results."""
    pooled = _described(results.tables["pooled"].filter(pl.col("sites") > 1), terms_for(results))
    pooled = pooled.join(
        results.comparisons.select(
            pl.exclude("difference", "low", "high", "p", "n", "se", "method", "note")
        ),
        on=["dataset", "model", "finding", "subgroup", "operating_point", "metric", "a", "b"],
        how="left",
        nulls_equal=True,
        maintain_order="left",
    )
    key = Text(
        "The average describes these sites together. The range for the next site is where the true "
        "value at another, similar hospital is likely to lie, and is the one to plan with. I² is "
        "the share of the variation between sites that chance does not explain."
    )
    blocks: list[Block] = [
        key,
        _table(pooled.filter(pl.col("a").is_null()), "pooled", "Pooled estimates"),
    ]
    pairs = pooled.drop_nulls("a")
    if pairs.height:
        blocks.append(_table(pairs, "pooled-differences", "Pooled differences"))
    forests = _forests(pooled, results.tables["sites"])
    return [Section("Site by site", (forests,)), Section("All pooled figures", tuple(blocks))]


def _described(pooled: pl.DataFrame, terms: Mapping[str, Term]) -> pl.DataFrame:
    """Add the names and figures as a reader sees them."""
    findings = pooled["finding"].drop_nulls().unique()
    rows, whole = [], findings.item() if len(findings) == 1 else "all"
    for row in pooled.iter_rows(named=True):
        style, measure = formats.style_of(row["metric"]), formats.metric_name(row["metric"], terms)
        style = formats.signed(style) if row["a"] else style
        if row["operating_point"]:
            measure += f" at {formats.operating_point_name(row['operating_point'])}"
        if row["prevalence"] is not None:
            measure += f", prevalence {100 * row['prevalence']:g}%"
        pair = f"{row['a']} minus {row['b']}" if row["a"] else None
        ahead = f"{style(row['next_low'])} to {style(row['next_high'])}"
        rows.append(
            {
                "Model": row["model"] or pair or "all",
                "Finding": row["finding"] or whole,
                "Subgroup": pair
                if pair and row["model"]
                else formats.subgroup_name(row["subgroup"]),
                "Measure": measure,
                "Average": formats.interval(row["estimate"], row["low"], row["high"], style),
                "Next site": ahead if row["sites"] > 2 else formats.EMPTY,
                "I²": formats.percent(row["i_squared"], 0),
            }
        )
    return pooled.hstack(pl.DataFrame(rows))


def _table(pooled: pl.DataFrame, name: str, title: str) -> Block:
    shown = pooled.select(
        *_MENUS, "Average", "Next site", "I²", Sites=pl.col("sites").cast(pl.String)
    )
    if pooled["p_adjusted"].is_not_null().any():
        shown = shown.with_columns(
            pl.Series("Corrected p", map(formats.p_value, pooled["p_adjusted"]))
        )
    menus = [menu for menu in _MENUS[:-1] if shown[menu].n_unique() > 1]
    shown = shown.drop(set(_MENUS[:-1]) - {*menus, "Model"})
    if shown.height <= 40 or not menus:
        return Table(name, title, shown)
    view = table_view(name, title, shown, tuple(menus), {c: c for c in shown.drop(menus).columns})
    return Explorer(offered(shown, *menus), (view,), tuple(menus))


def _forests(pooled: pl.DataFrame, sites: pl.DataFrame) -> Explorer:
    menus = [menu for menu in _MENUS if pooled[menu].n_unique() > 1 or menu == "Measure"]
    each = sites.join(
        pooled.select("analysis", "metric", "a", *menus), on="analysis", maintain_order="left"
    ).with_columns(role=pl.lit(_ROLES[0]))
    columns = (*menus, "site", "role", "estimate", "low", "high", "shown")
    average, ahead = pl.lit(_ROLES[1]), pl.lit(_ROLES[2])
    parts = (
        with_shown(each.filter(pl.col("a").is_null())),
        with_shown(each.drop_nulls("a").with_columns(difference="estimate"), "difference"),
        pooled.with_columns(site=average, role=average, shown="Average"),
        pooled.filter(pl.col("sites") > 2).with_columns(
            site=ahead, role=ahead, shown="Next site", low="next_low", high="next_high"
        ),
    )
    rows = pl.concat(part.select(columns) for part in parts).with_columns(
        pl.selectors.float().round(5)
    )
    spec = charts.forest(
        rows.clear(), label="site", title=None, text="shown", colour="role", order=_ROLES
    )
    view = View(
        Chart("sites", "Each site, their average and the next site", spec), rows, tuple(menus)
    )
    headline = pl.col("metric").is_in(["auroc", "accuracy", "sensitivity"])
    choices = pooled.sort(
        pl.col("a").is_not_null(), pl.col("subgroup") != "all", ~headline, maintain_order=True
    )
    return Explorer(
        choices.select(menus), (view,), tuple(m for m in menus if m in ("Model", "Finding"))
    )
