"""Opening the results that hospitals sent, and lining their rows up under common names."""

import hashlib
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import polars as pl

from overread.errors import InputError
from overread.results import stored
from overread.results.provenance import Input
from overread.results.results import Results
from overread.tables.names import USUAL, key, listed
from overread.tables.vocabulary import load_vocabulary

Sent: TypeAlias = Results | str | os.PathLike[str]
Sources: TypeAlias = Mapping[str, Sent] | Iterable[Sent] | Sent

_ROW = ("dataset", "model", "finding", "subgroup", "operating_point", "prevalence", "metric")


@dataclass(frozen=True)
class Sites:
    """Every site's rows, with its name as their `dataset`. `levels` are their confidence levels."""

    metrics: pl.DataFrame
    comparisons: pl.DataFrame
    checks: pl.DataFrame
    levels: dict[str, float]
    inputs: tuple[Input, ...]
    notes: tuple[str, ...]
    comparator: bool


def named(sources: Sources) -> list[tuple[str, Sent]]:
    """Name each source by its key, by `NAME=`, or by its folder."""
    if isinstance(sources, Mapping):
        return list(sources.items())
    if isinstance(sources, Results | str | os.PathLike):
        sources = [sources]
    return [_name(source, place) for place, source in enumerate(sources, 1)]


def _name(source: Sent, place: int) -> tuple[str, Sent]:
    if isinstance(source, Results):
        return f"site {place}", source
    name, sign, rest = os.fspath(source).partition("=")
    if sign and not Path(source).exists():
        return name, rest
    path = Path(os.path.abspath(source))  # noqa: PTH100 (a link keeps the name that it was given)
    if path.name == stored.FILE_NAME:
        return path.parent.name, source
    return path.name if path.is_dir() else path.stem, source


def open_sites(sources: list[tuple[str, Sent]]) -> Sites:
    """Open each source. Every dataset in it is a site."""
    opened: dict[str, Results] = {}
    for name, source in sorted(sources, key=lambda item: item[0]):
        results = source if isinstance(source, Results) else stored.load(source)
        _check(name, results, opened)
        opened[name] = results
    frames: dict[str, list[pl.DataFrame]] = {"metrics": [], "comparisons": [], "checks": []}
    levels: dict[str, float] = {}
    for name, results in opened.items():
        datasets = results.metrics["dataset"].unique().sort().to_list()
        several = {
            dataset: f"{name}: {dataset}" if len(opened) > 1 else dataset for dataset in datasets
        }
        renamed = several if len(datasets) > 1 else dict.fromkeys([*datasets, None], name)
        site = pl.col("dataset").replace_strict(renamed, default=None, return_dtype=pl.String)
        for table, parts in frames.items():
            parts.append(getattr(results, table).with_columns(site).drop_nulls("dataset"))
        level = results.provenance.options.get("confidence_level", 0.95)
        levels |= dict.fromkeys(renamed.values(), level)
    if len(levels) < 2:
        raise InputError("Pooling needs the results of two or more sites. Name their folders.")
    metrics, comparisons, checks = (pl.concat(parts) for parts in frames.values())
    metrics, comparisons, notes = _aligned(metrics, comparisons)
    inputs = tuple(
        Input(name, hashlib.sha256(stored.dumps(results)).hexdigest(), results.metrics.height)
        for name, results in opened.items()
    )
    by_kind = {bool(results.details.get("comparator")): name for name, results in opened.items()}
    if len(by_kind) > 1:
        raise InputError(
            f"{by_kind[True]} measured agreement with a comparator, such as reports, and "
            f"{by_kind[False]} accuracy. Pool them apart, or evaluate all with --comparator."
        )
    return Sites(metrics, comparisons, checks, levels, inputs, notes, True in by_kind)


def _check(name: str, results: Results, earlier: Mapping[str, Results]) -> None:
    if results.kind != "evaluation":
        raise InputError(
            f"{name} holds {results.kind} results. Pool only what `overread evaluate` wrote."
        )
    if name in earlier:
        raise InputError(f"Two sites are both called {name!r}. Name them with NAME=DIR.")
    for other, before in earlier.items():
        if _cases(results)[0] and _cases(results) == _cases(before):
            raise InputError(
                f"{other} and {name} were made from the same files, so their patients would count "
                "twice. Leave one out."
            )


def _cases(results: Results) -> tuple[set[str], object]:
    """Tell which cases were evaluated: the files that hold their labels, and any filter."""
    inputs = results.provenance.inputs
    labels = [one for one in inputs if one.role.startswith("truth")] or inputs
    return {one.sha256 for one in labels}, results.provenance.options.get("where")


def _common(names: pl.Series, reduce: Callable[[str], str]) -> dict[str, str]:
    spelling: dict[str, str] = {}
    return {n: spelling.setdefault(reduce(n), n) for n in names.drop_nulls().unique().sort()}


def _aligned(
    metrics: pl.DataFrame, comparisons: pl.DataFrame
) -> tuple[pl.DataFrame, pl.DataFrame, tuple[str, ...]]:
    """Match names despite their spelling, and put each pair of a comparison in one order."""
    vocabulary = load_vocabulary()

    def finding(name: str) -> str:
        return "label" if key(name) in USUAL["label"] else vocabulary.identity(name)

    findings = _common(metrics["finding"], finding)
    others = _common(pl.concat([metrics["model"], metrics["subgroup"]]), key)
    renamed = pl.col("finding").replace(findings), pl.col("model", "subgroup").replace(others)
    metrics = metrics.with_columns(renamed)
    comparisons = comparisons.with_columns(*renamed, pl.col("a", "b").replace(others))
    for site, model, name, *_ in (
        metrics.select(_ROW).filter(pl.struct(_ROW).is_duplicated()).rows()
    ):
        raise InputError(
            f"{site} has two sets of results for {model} and {name}, under names that differ only "
            "in spelling. Evaluate it again with one of them."
        )
    notes = []
    models = metrics.select("dataset", "model").drop_nulls().unique()
    found = sorted(set(models["model"]))
    if len(found) > 1 and models["dataset"].is_unique().all():
        # A lone model is named after a column or a file, which each site chooses for itself.
        notes.append(
            f"Each site has one model, named {listed(found)}. They were taken to be the same."
        )
        metrics, comparisons = (
            frame.with_columns(pl.col("model").replace(dict.fromkeys(found, "the model")))
            for frame in (metrics, comparisons)
        )
    swap = pl.col("a") > pl.col("b")
    pairs = {"a": pl.col("b"), "b": pl.col("a"), "difference": -pl.col("difference")}
    pairs |= {"low": -pl.col("high"), "high": -pl.col("low")}
    comparisons = comparisons.with_columns(
        pl.when(swap).then(other).otherwise(name).alias(name) for name, other in pairs.items()
    )
    return metrics, comparisons, tuple(notes)
