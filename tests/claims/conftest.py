"""Small results and claims files."""

import textwrap

import pytest

from overread import Check, Results
from overread.results.frames import COMPARISONS, METRICS, checks_frame, conform
from overread.results.provenance import Input, Provenance
from overread.stats.proportions import proportion


@pytest.fixture
def write(tmp_path):
    """Write a claims file; a mapping of ids to tests stands for a whole one."""

    def written(claims, top=""):
        if isinstance(claims, dict):
            lines = (
                f"- {{id: {name}, says: It holds., {rest}}}\n" for name, rest in claims.items()
            )
            claims = f"{top}\nclaims:\n{''.join(lines)}"
        path = tmp_path / "claims.yaml"
        path.write_text(textwrap.dedent(claims), encoding="utf-8")
        return path

    return written


@pytest.fixture
def share():
    """A row of metrics for `hits` of `cases`."""

    def row(hits, cases, metric="sensitivity", **labels):
        return proportion([1] * hits + [0] * (cases - hits)).row(metric=metric, **labels)

    return row


@pytest.fixture
def made():
    """Results with these rows, made now from the data that `data` names."""

    def results(*rows, data="a", options=None, **more):
        checks = [row for row in rows if isinstance(row, Check)]
        rows = [row for row in rows if not isinstance(row, Check)]
        return Results(
            "evaluation",
            metrics=conform(METRICS, [row for row in rows if "difference" not in row]),
            comparisons=conform(COMPARISONS, [row for row in rows if "difference" in row]),
            checks=checks_frame(checks),
            provenance=Provenance((Input("truth", data * 64, 100),), options or {}),
            **more,
        )

    return results
