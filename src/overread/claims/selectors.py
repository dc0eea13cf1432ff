"""Finding the one row of the results that a test names."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from typing import Any

import polars as pl

from overread.claims.canonical import plain
from overread.claims.metrics import AS_AGREEMENT, saved_as
from overread.claims.spec import Criterion
from overread.errors import InputError
from overread.results.results import Results

SHOWN = 12


class NoSuchRow(InputError):
    """The results hold no row that the test could be judged by."""


@dataclass(frozen=True)
class Evidence:
    """One row as it was saved. `sign` is -1 where the claim takes its difference the other way."""

    row: dict[str, Any]
    source: Results
    sign: int = 1

    @property
    def metric(self) -> str:
        """The metric's name, which is that of an agreement if the labels are a comparator."""
        saved: str = self.row["metric"]
        return AS_AGREEMENT.get(saved, saved) if self.row["comparator"] else saved


class Selector:
    """The rows of several sets of results, searched as one."""

    def __init__(self, sources: Sequence[Results]) -> None:
        self.sources = sources

    def find(self, test: Criterion, settings: Mapping[str, Any]) -> list[Evidence]:
        """Give the row that a test names, once for each run that holds it, or all with `every`."""
        rows, wanted = self._search(test)
        for column, value in wanted.items():
            if value is None and column != "prevalence":
                continue
            matching = _matching(rows, column, value)
            if matching.is_empty():
                raise NoSuchRow(_nothing_matches(rows, wanted, column))
            rows = matching
        rows = _by_standard(test, self._made_with(settings, rows))
        if rows.height > 1 and not test.every and not _one_figure(rows):
            raise InputError(_several_match(rows, wanted, test))
        return [
            Evidence(row, self.sources[row["source"]], row.get("sign", 1))
            for row in rows.iter_rows(named=True)
        ]

    def _search(self, test: Criterion) -> tuple[pl.DataFrame, dict[str, Any]]:
        where = {"dataset": test.dataset, "finding": test.finding}
        if test.check:
            return self._checks, {"check": test.check, "model": test.model, **where}
        wanted = {
            "metric": saved_as(test.metric or ""),
            **where,
            "operating_point": test.operating_point,
        }
        if test.between:
            first, second = test.between
            gaps = self._comparisons.filter(pl.col("model").is_not_null())
            return gaps, {**wanted, "model": test.model, "between": first, "against": second}
        if test.rival:
            pairs = self._comparisons.filter(pl.col("model").is_null())
            sides = {"against": test.rival, "model": test.model, "subgroup": test.subgroup}
            return pairs.with_columns(model="between"), {**wanted, **sides}
        rest = {"model": test.model, "subgroup": test.subgroup, "prevalence": test.prevalence}
        return self._metrics, {**wanted, **rest}

    def _stacked(self, table: str) -> pl.DataFrame:
        frames: Iterator[pl.DataFrame] = (
            getattr(results, table).with_columns(source=index, comparator=_is_agreement(results))
            for index, results in enumerate(self.sources)
        )
        return pl.concat(frames)

    @cached_property
    def _metrics(self) -> pl.DataFrame:
        """The metrics, and the leaderboard's means over the findings that all models share."""
        board = self._stacked("leaderboard").filter(view="shared")
        means = (
            board.select(
                *("dataset", "model", "subgroup", "source", "comparator"),
                metric=pl.lit(name),
                estimate=name,
                low=f"{name}_low",
                high=f"{name}_high",
            )
            for name in ("mean_auroc", "mean_auprc")
        )
        return pl.concat([self._stacked("metrics"), *means], how="diagonal")

    @cached_property
    def _checks(self) -> pl.DataFrame:
        return self._stacked("checks").with_columns(check="code")

    @cached_property
    def _comparisons(self) -> pl.DataFrame:
        """Each comparison in both directions, since a claim may name its sides either way."""
        saved = self._stacked("comparisons")
        return pl.concat(
            saved.with_columns(between=first, against=second, sign=pl.lit(sign))
            for first, second, sign in (("a", "b", 1), ("b", "a", -1))
        )

    def _made_with(self, settings: Mapping[str, Any], rows: pl.DataFrame) -> pl.DataFrame:
        departures = {
            index: list(_departures(settings, self._options(self.sources[index])))
            for index in rows["source"].unique().sort()
        }
        if all(departures.values()):
            nearest = min(departures.values(), key=len)
            raise InputError(
                "the results were not made with the settings under `analysis`: "
                f"{'; '.join(nearest)}. Run the analysis with those."
            )
        return rows.filter(pl.col("source").is_in([i for i in departures if not departures[i]]))

    def _options(self, results: Results) -> dict[str, Any]:
        """Give a run's options. One that only other runs of its kind record was not set in it."""
        alike = (other for other in self.sources if other.kind == results.kind)
        unset = {name: None for other in alike for name in other.provenance.options}
        return unset | results.provenance.options


def _is_agreement(results: Results) -> bool:
    """Tell whether the labels are a comparator, or the consensus of the readers themselves."""
    return bool(results.details.get("comparator") or results.details.get("by_consensus"))


def _one_figure(rows: pl.DataFrame) -> bool:
    """Tell whether several runs hold the very same row, such as the share not processed."""
    return rows.drop("source", "comparator").n_unique() == 1


def _by_standard(test: Criterion, rows: pl.DataFrame) -> pl.DataFrame:
    """Keep rows measured against a comparator only if the test asks for them or has no other."""
    if test.check:
        return rows
    agreement = test.metric in AS_AGREEMENT.values()
    fitting = rows.filter(comparator=agreement)
    if fitting.is_empty() and agreement:
        raise NoSuchRow(
            f"no row has metric: {test.metric}. These labels count as a reference standard: name "
            f"{saved_as(test.metric or '')}, or evaluate with --comparator."
        )
    return fitting if fitting.height else rows


def _departures(settings: Mapping[str, Any], options: Mapping[str, Any]) -> Iterator[str]:
    for name in settings:
        if name in options and _meant(options[name]) != _meant(settings[name]):
            used, fixed = (json.dumps(plain(side[name])) for side in (options, settings))
            yield f"{name} was {used}, not {fixed}"


def _meant(setting: Any) -> Any:
    """Read a setting as the commands do: `Drop` is `drop`, and `"0.5"` is a number."""
    setting = plain(setting)
    if isinstance(setting, list):
        return list(map(_meant, setting))
    if isinstance(setting, str) and re.fullmatch(r"-?\d*\.\d+|0|-?[1-9]\d*", setting):
        return float(setting)
    return setting.casefold() if isinstance(setting, str) and "\\" not in setting else setting


def _loosely(name: str, column: str) -> str:
    """Spell a name without case or separators, and `Threshold = 0.50` without its last zero."""
    if column == "operating_point":
        name = re.sub(r"(?<![\w.])\d*\.?\d+(?![\w.])", lambda n: repr(float(n[0])), name)
    return re.sub(r"[\s_]|(?<=\w)-(?=[^\W\d])", "", name.casefold())


def _matching(rows: pl.DataFrame, column: str, value: Any) -> pl.DataFrame:
    exact = rows.filter(pl.col(column).eq_missing(value))
    if exact.height or not isinstance(value, str):
        return exact
    wanted = _loosely(value, column)
    names = [n for n in rows[column].drop_nulls().unique() if _loosely(n, column) == wanted]
    return rows.filter(pl.col(column).is_in(names)) if names else exact


def _listing(candidates: Sequence[str]) -> str:
    lines = [*candidates[:SHOWN]]
    if len(candidates) > SHOWN:
        lines.append(f"and {len(candidates) - SHOWN:,} more")
    return "".join(f"\n  {line}" for line in lines)


def _nothing_matches(rows: pl.DataFrame, wanted: Mapping[str, Any], column: str) -> str:
    def spelled(value: Any) -> str:
        return "(none)" if value is None else str(value)

    columns = list(wanted)
    asked = [name for name in columns[: columns.index(column)] if wanted[name] is not None]
    terms = ", ".join(f"{name}: {spelled(wanted[name])}" for name in [*asked, column])
    kind = "check" if "check" in wanted else "comparison" if "against" in wanted else "row"
    if rows.is_empty():
        return (
            f"no {kind} has {terms}. These results hold none of that kind; add a folder that does."
        )
    names = sorted(map(spelled, rows[column].unique()))
    names.sort(key=lambda name: -SequenceMatcher(None, name, spelled(wanted[column])).ratio())
    return f"no {kind} has {terms}. The candidates for {column} are:{_listing(names)}"


def _several_match(rows: pl.DataFrame, wanted: Mapping[str, Any], test: Criterion) -> str:
    varying = [column for column in wanted if rows[column].n_unique() > 1]
    opening = f"{rows.height:,} rows match"
    every = " Or write `every: true`, so that all must pass." if test.check else ""
    if not varying:
        return (
            f"{opening}, and their names are alike. Give only one of the folders that hold them, "
            f"or tell them apart by a setting under `analysis`.{every}"
        )
    candidates = sorted(
        ", ".join(f"{column}: {value}" for column, value in row.items() if value is not None)
        for row in rows.select(varying).iter_rows(named=True)
    )
    return f"{opening}. Add to the test what picks one.{every} They are:{_listing(candidates)}"
