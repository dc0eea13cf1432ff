"""An evaluation's tables with their names as a reader sees them."""

from dataclasses import dataclass
from functools import cached_property

import polars as pl

from overread.reporting import charts
from overread.reporting.charts import Spec
from overread.reporting.formats import (
    EVERYONE,
    metric_name,
    operating_point_name,
    percent,
    subgroup_name,
)
from overread.reporting.glossary import TERMS, Term, terms_for
from overread.reporting.shown import with_shown, written
from overread.reporting.views import offered
from overread.results.frames import METRICS, conform
from overread.results.results import Results

POOLED = "All datasets"
ALL_CLASSES = "All classes"
SHARED_MEAN = "Mean of shared findings"
CELL = ("dataset", "finding", "model")

_RANKED = [name for name, term in TERMS.items() if term.better]
_PERCENTS = [name for name, term in TERMS.items() if term.unit == "percent"]


def distinct(frame: pl.DataFrame, column: str) -> list[str]:
    """List a column's values in the order in which they first come."""
    return frame[column].drop_nulls().unique(maintain_order=True).to_list()


def position(column: str, order: list[str]) -> pl.Expr:
    """Give a sort key that follows `order`, with anything else last."""
    places = {name: place for place, name in enumerate(order)}
    return pl.col(column).replace_strict(places, default=len(order), return_dtype=pl.Int64)


def daggered(column: str, trained: str | pl.Expr = "trained") -> pl.Expr:
    """Mark a column's text where a model was tested on data that it was trained on."""
    return pl.when(trained).then(pl.col(column) + "\N{NO-BREAK SPACE}†").otherwise(column)


def measure_forest(rows: pl.DataFrame, label: str, value: str = "estimate", **more: str) -> Spec:
    """A forest plot whose axis takes its title and unit from whichever rows fill it."""
    spec = charts.forest(rows.clear(), label=label, value=value, title=None, text="shown")
    first = "data('rows')[0]"
    title = more.get("title", f"{first}.metric")
    for layer in spec["layer"][:2]:
        layer["encoding"]["x"]["axis"] = {
            "title": {"expr": f"{first} ? {title} : ''"},
            "labelExpr": f"{first} && {first}.percent ? format(datum.value, '.1~%') : datum.label",
        }
    return spec


@dataclass(frozen=True)
class Study:
    """What the sections of an evaluation's report share."""

    results: Results

    def named(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Give the pooled dataset, the whole sample and the classes together their names."""
        names = {
            "dataset": pl.col("dataset").cast(pl.String).replace("all", POOLED).fill_null(POOLED),
            "finding": pl.col("finding").cast(pl.String).fill_null(ALL_CLASSES),
        }
        frame = frame.with_columns(name for column, name in names.items() if column in frame)
        if "operating_point" in frame and self.frozen:
            frame = frame.with_columns(pl.col("operating_point").replace(self.frozen))
        if "subgroup" in frame:
            frame = frame.with_columns(subgroup=written(frame["subgroup"], subgroup_name))
        return frame

    @cached_property
    def frozen(self) -> dict[str, str]:
        """Longer names for points chosen on one dataset, whose target the others may not meet."""
        origins = self.results.tables.get("operating_points", pl.DataFrame())
        rows = origins.select("operating_point", "origin").rows() if origins.height else []
        sources = {f"chosen on {name}": name for name in self.results.metrics["dataset"].unique()}
        return {
            p: f"{p}@{sources[origin]}" for p, origin in rows if origin in sources and "@" not in p
        }

    @cached_property
    def terms(self) -> dict[str, Term]:
        """Each metric's name and meaning in this report."""
        return terms_for(self.results)

    def measure_name(
        self, metric: str, point: str | None = None, prevalence: float | None = None
    ) -> str:
        """Write such as `PPV at 95% sensitivity`."""
        at = (
            []
            if point in (None, "argmax", "decision")
            else [operating_point_name(point, self.terms)]
        )
        at += [] if prevalence is None else [f"{percent(prevalence)} prevalence"]
        return metric_name(metric, self.terms) + (f" at {' and '.join(at)}" if at else "")

    def point_name(self, point: str) -> str:
        """Name an operating point, as a heading."""
        name = operating_point_name(point, self.terms).removeprefix("the ")
        return name[:1].upper() + name[1:]

    def with_measure(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Add `measure`, which names each row's metric at its operating point, and `percent`."""
        keys = ["metric", "operating_point"]
        kinds = frame.select(keys).unique()
        names = pl.Series([self.measure_name(*row) for row in kinds.rows()], dtype=pl.String)
        kinds = kinds.with_columns(measure=names, percent=pl.col("metric").is_in(_PERCENTS))
        return frame.join(kinds, on=keys, how="left", nulls_equal=True, maintain_order="left")

    def table(self, name: str) -> pl.DataFrame | None:
        """Give one of the further tables, or None if the run has nothing in it."""
        frame = self.results.tables.get(name)
        return None if frame is None or frame.is_empty() else self.named(frame)

    @cached_property
    def metrics(self) -> pl.DataFrame:
        """Every metric row, with `trained` true where the model was trained on the dataset."""
        rows = self.results.metrics
        if len(rows["dataset"].unique()) > 1 and "by_finding" in self.results.tables:
            pooled = self.results.tables["by_finding"].with_columns(dataset=pl.lit("all"))
            rows = pl.concat([rows, conform(METRICS, pooled)])
        rows = self.named(rows)
        coverage = self.table("coverage")
        if coverage is None:
            return rows.with_columns(trained=False)
        seen = coverage.filter("trained_on").group_by("dataset", "model").agg("finding")
        overlaps = (
            (pl.col("model") == model)
            & pl.col("dataset").is_in([dataset, POOLED])
            & pl.col("finding").is_in(findings)
            for dataset, model, findings in seen.rows()
        )
        return rows.with_columns(trained=pl.any_horizontal(False, *overlaps).fill_null(False))

    @cached_property
    def whole(self) -> pl.DataFrame:
        """The metrics of each whole dataset, with `shown`."""
        rows = self.metrics.filter(pl.col("subgroup") == EVERYONE, pl.col("dataset") != POOLED)
        return with_shown(rows)

    @cached_property
    def measures(self) -> pl.DataFrame:
        """The figures that models and subgroups are compared by, ready for a view."""
        target = pl.col("operating_point").str.extract(r"^(\w+)=[^@]*$")
        rows = self.metrics.filter(
            pl.col("metric").is_in(_RANKED),
            pl.col("prevalence").is_null(),
            # Accuracy ranks classes. At a threshold it mostly reflects the prevalence.
            (pl.col("metric") != "accuracy") | pl.col("operating_point").is_null(),
            # Sensitivity at 95% sensitivity says something only in a subgroup or at another site.
            target.ne_missing(pl.col("metric"))
            | pl.lit(len(self.subgroups) > 1 or len(self.datasets) > 1),
        )
        # A model that gives only decisions has no AUROC, and no menu should open on that.
        empty = pl.col("estimate").is_null().all().over("model", "metric")
        rows = rows.sort(empty, position("model", self.models), maintain_order=True)
        return self.ready(self.with_measure(with_shown(rows)), "n", "positives", "patients", "note")

    def ready(self, rows: pl.DataFrame, *more: str) -> pl.DataFrame:
        """Keep what charts need, at the precision that they need, to keep the page small."""
        return rows.select(
            *CELL,
            "subgroup",
            pl.col("estimate", "low", "high").round(4),
            "percent",
            *more,
            metric="measure",
            shown=daggered("shown"),
        )

    @cached_property
    def comparisons(self) -> pl.DataFrame:
        """Every comparison, with `measure`, and `clear` where it survives the correction."""
        of_means = pl.col("metric").str.starts_with("mean_")
        of_pair = pl.col("model").is_null()
        mean = pl.when(of_pair).then(pl.lit(SHARED_MEAN)).otherwise(pl.lit("Mean over findings"))
        rows = self.results.comparisons.with_columns(
            finding=pl.when(of_means).then(mean).otherwise("finding"),
            metric=pl.col("metric").str.strip_prefix("mean_"),
        )
        rows = self.with_measure(self.named(rows))
        return rows.with_columns(clear=(pl.col("p_adjusted") < 1 - self.level).fill_null(False))

    @cached_property
    def models(self) -> list[str]:
        """The models, the leader first, without the majority baseline."""
        board = self.results.leaderboard.filter(view="shared", subgroup="all")
        board = board.sort(pl.col("dataset") != "all", "rank", nulls_last=True, maintain_order=True)
        rows = (
            self.metrics.filter(pl.col("finding") != ALL_CLASSES)
            .select("model")
            .unique(maintain_order=True)
        )
        return distinct(
            rows.sort(position("model", distinct(board, "model")), maintain_order=True), "model"
        )

    @property
    def by_name(self) -> list[str]:
        """The order in which models take colours, so that another ranking cannot swap them."""
        return sorted(self.models)

    @cached_property
    def datasets(self) -> list[str]:
        """The datasets, without the pooled one."""
        return [name for name in distinct(self.metrics, "dataset") if name != POOLED]

    @cached_property
    def findings(self) -> list[str]:
        """The findings or classes."""
        return [name for name in distinct(self.metrics, "finding") if name != ALL_CLASSES]

    @cached_property
    def subgroups(self) -> list[str]:
        """The subgroups, the whole sample among them."""
        return distinct(self.metrics, "subgroup")

    @property
    def level(self) -> float:
        """The confidence level of the run."""
        return float(self.results.provenance.options.get("confidence_level", 0.95))

    @property
    def intervals(self) -> str:
        """Say what brackets and bars stand for."""
        return f"Ranges are {100 * self.level:g}% confidence intervals."

    @cached_property
    def overlaps(self) -> pl.DataFrame:
        """Each dataset, the pooled one too, with each model that was trained on it."""
        return offered(self.metrics.filter("trained"), "dataset", "model")

    @property
    def overlap(self) -> str:
        """Explain the dagger at the end of a caption, if the report has any."""
        note = " † A model was tested on data that it was trained on, which flatters it."
        return note * bool(self.overlaps.height)

    @property
    def footnote(self) -> str:
        """Explain the intervals and the dagger."""
        return self.intervals + self.overlap

    @cached_property
    def cells(self) -> pl.DataFrame:
        """The dataset, finding and model menus that several sections share, the leader first."""
        cells = self.whole.filter(pl.col("finding") != ALL_CLASSES, pl.col("model").is_not_null())
        return (
            cells.group_by(CELL, maintain_order=True)
            .agg(scored=pl.col("estimate").filter(pl.col("metric") == "sensitivity").count() > 0)
            .sort(
                position("dataset", self.datasets),
                ~pl.col("scored").any().over("dataset", "finding"),
                position("finding", self.findings),
                ~pl.col("scored"),
                position("model", self.models),
                maintain_order=True,
            )
            .select(CELL)
        )
