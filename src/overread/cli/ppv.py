"""`overread ppv`."""

import json
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from overread.cli import options

if TYPE_CHECKING:
    from overread.evaluation.brochure import AurocRange, Brochure


def _percent(value: float | None) -> str:
    from overread.reporting.formats import percent

    return "undefined" if value is None else percent(value)


def _table(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.rjust, row, widths)) for row in rows)


def _stated(found: "Brochure") -> str:
    from overread.reporting.formats import rate

    rows = [["Prevalence", "PPV", "NPV", "Alerts", "False alerts", "Misses"]]
    for one in found.by_prevalence:
        counts = map(rate, (one.alerts_per_1000, one.false_alerts_per_1000, one.misses_per_1000))
        rows.append([f"{100 * one.prevalence:g}%", _percent(one.ppv), _percent(one.npv), *counts])
    return (
        f"At {100 * found.prevalence:g}% prevalence, PPV is {_percent(found.ppv)} and NPV is "
        f"{_percent(found.npv)}.\nOf 1,000 cases: {rate(found.alerts_per_1000)} alerts, "
        f"{rate(found.false_alerts_per_1000)} of them false; {rate(found.misses_per_1000)} missed."
        f"\n\nPer 1,000 cases at other prevalences:\n{_table(rows)}"
    )


def _possible(found: "AurocRange") -> str:
    from overread.reporting.formats import rate

    rows = [["Sensitivity", "Specificity", "PPV", "False alerts per 1,000"]]
    for point in found.points:
        three = point.typical, point.worst, point.best
        figures = (
            [_percent(one.specificity) for one in three],
            [_percent(one.ppv) for one in three],
            [rate(one.false_alerts_per_1000) for one in (point.typical, point.best, point.worst)],
        )
        rows.append(
            [_percent(three[0].sensitivity), *("{} ({} to {})".format(*f) for f in figures)]
        )
    return (
        f"An AUROC of {found.auroc:g} does not fix an operating point. At "
        f"{100 * found.prevalence:g}% prevalence, typically (and at the extremes):\n\n"
        + _table(rows)
    )


def command(
    prevalence: Annotated[
        float, Option(metavar="P", help="Share of your cases that are positive.")
    ],
    sensitivity: Annotated[float | None, Option(metavar="S", help="Stated sensitivity.")] = None,
    specificity: Annotated[float | None, Option(metavar="S", help="Stated specificity.")] = None,
    auroc: Annotated[
        float | None, Option(metavar="A", help="Stated AUROC, if that is all.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Turn a brochure's figures into PPV, NPV and counts at your prevalence."""
    from overread.evaluation.brochure import Brochure, ppv

    found = ppv(
        prevalence=prevalence, sensitivity=sensitivity, specificity=specificity, auroc=auroc
    )
    if as_json:
        typer.echo(json.dumps(found.to_dict(), indent=2))
    else:
        text = _stated(found) if isinstance(found, Brochure) else _possible(found)
        typer.echo(f"{text}\n\n{found.assumption}")
