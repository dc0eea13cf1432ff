"""The report on a check of claims."""

from collections.abc import Iterator

import polars as pl

from overread.reporting import charts, statement
from overread.reporting.blocks import Block, Bullets, Chart, Section, Table
from overread.reporting.formats import metric_name, style_of
from overread.reporting.formats import percent as percentage
from overread.results.results import Results

_MOST_CHARTS = 12


def sections(results: Results) -> list[Section]:
    """Each verdict, its interval against its limit, and the ledger's record."""
    verdicts = results.tables["verdicts"]
    return [
        Section("Verdicts", tuple(statement.notices(verdicts))),
        Section("Intervals against their limits", tuple(_intervals(verdicts))),
        Section("Wording now allowed", (Bullets(tuple(verdicts["wording"])),)),
        Section("Lock and ledger", tuple(_ledger(results))),
    ]


def pages(results: Results) -> dict[str, str]:
    """The statement, which is saved beside the report."""
    return statement.files(results)


def _intervals(verdicts: pl.DataFrame) -> Iterator[Block]:
    measured = verdicts.drop_nulls("low").head(_MOST_CHARTS)
    for place, row in enumerate(measured.iter_rows(named=True)):
        spec = charts.forest(
            measured[place].select("estimate", "low", "high", verdict="label"),
            label="verdict",
            title=metric_name(row["metric"]) + ", difference" * row["is_difference"],
            percent=style_of(row["metric"]) is percentage,
        )
        limits = [row[side] for side in ("floor", "ceiling") if row[side] is not None]
        spec["layer"] += [charts.rule("x", limit) for limit in limits]
        yield Chart(f"claim-{place + 1}", row["id"], spec, f"{row['promised']} Dashed: the limit.")


def _ledger(results: Results) -> Iterator[Block]:
    yield Bullets((*results.details["record"], *statement.hashes(results)))
    if tries := results.details["tries"]:
        frame = pl.DataFrame(tries).select(
            Time="time",
            Verdicts="verdicts",
            **{"How this check differs": pl.col("differs").replace("", "not at all")},
        )
        yield Table("earlier-checks", "Earlier checks on these data", frame)
