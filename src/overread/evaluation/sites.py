"""Opening the results that hospitals sent, and lining their rows up under common names."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from overread.arguments import PathLike, several
from overread.errors import InputError
from overread.results import stored
from overread.results.provenance import Input
from overread.results.results import Results
from overread.tables.grouping import label_identity
from overread.tables.names import USUAL, key
from overread.tables.vocabulary import load_vocabulary
from overread.words import quoted

Sent: TypeAlias = Results | PathLike
Sources: TypeAlias = Mapping[str, Sent] | Iterable[Sent] | Sent

_ROW = ("dataset", "model", "finding", "subgroup", "operating_point", "prevalence", "metric")


@dataclass(frozen=True)
class Sites:
    """Every site's rows, with its name as their `dataset`.

    `levels` are the sites' confidence levels, and `first_made` is when the earliest was evaluated.
    `options` are those that all sites share and that say what a metric means.
    """

    metrics: pl.DataFrame
    comparisons: pl.DataFrame
    checks: pl.DataFrame
    levels: dict[str, float]
    inputs: tuple[Input, ...]
    notes: tuple[str, ...]
    comparator: bool
    first_made: str
    options: dict[str, Any]


def named(sources: Sources) -> list[tuple[str, Sent]]:
    """Name each source by its key, by `NAME=`, or by its folder."""
    if isinstance(sources, Mapping):
        return list(sources.items())
    listed: tuple[Sent, ...] = several(sources)
    return [_name(source, place) for place, source in enumerate(listed, 1)]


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
    inputs = []
    for name, source in sorted(sources, key=lambda item: item[0]):
        if name in opened:
            raise InputError(f"Two sites are both called {name!r}. Name them with NAME=DIR.")
        opened[name], digest = _open(name, source)
        inputs.append(Input(name, digest, opened[name].metrics.height))
    _require_other_cases(opened)
    sites = _site_names(opened)
    if sites.height < 2:
        raise InputError("Pooling needs the results of two or more sites. Name their folders.")
    metrics, comparisons, checks = (
        _stacked([getattr(results, table) for results in opened.values()], sites)
        for table in ("metrics", "comparisons", "checks")
    )
    metrics, comparisons, notes = _aligned(metrics, comparisons)
    starts = {one.provenance.options.get("partial_specificity") for one in opened.values()}
    options = {"partial_specificity": starts.pop()} if len(starts) == 1 else {}
    if not options:
        is_whole = ~pl.col("metric").str.starts_with("partial_")
        metrics, comparisons = metrics.filter(is_whole), comparisons.filter(is_whole)
        notes += ("Partial AUROCs went unpooled, as sites differ in --partial-specificity.",)
    levels = dict(sites.select("site", "level").rows())
    first = min((one.provenance.created for one in opened.values()), key=datetime.fromisoformat)
    comparator = _is_comparator(opened)
    return Sites(
        metrics, comparisons, checks, levels, tuple(inputs), notes, comparator, first, options
    )


def _open(name: str, source: Sent) -> tuple[Results, str]:
    """Give a site's results and their hash."""
    if isinstance(source, Results):
        results, digest = source, hashlib.sha256(stored.dumps(source)).hexdigest()
    else:
        results, digest = stored.load_without_tables(source)
    if results.kind != "evaluation":
        raise InputError(
            f"{name} holds {results.kind} results. Pool only what `overread evaluate` wrote."
        )
    return results, digest


def _site_names(opened: Mapping[str, Results]) -> pl.DataFrame:
    """Name each dataset after its source, or after itself as well if the source has several."""
    rows = []
    for place, (name, results) in enumerate(opened.items()):
        datasets = sorted(results.metrics["dataset"].drop_nulls().unique())
        level = float(results.provenance.options.get("confidence_level", 0.95))
        prefix = f"{name}: " if len(opened) > 1 else ""
        rows += [(place, d, prefix + d if datasets[1:] else name, level) for d in datasets]
    return pl.DataFrame(rows, ["source", "dataset", "site", "level"], orient="row")


def _stacked(frames: list[pl.DataFrame], sites: pl.DataFrame) -> pl.DataFrame:
    """Stack the sources' rows under their sites' names. Rows that span datasets are no site's."""
    source = np.repeat(np.arange(len(frames)), [frame.height for frame in frames])
    lone = sites.filter(pl.col("source").is_unique()).with_columns(dataset=None)
    names = pl.concat([sites, lone], how="vertical_relaxed")
    rows = pl.concat(frames, rechunk=True).with_columns(source=pl.Series(source, dtype=pl.Int64))
    rows = rows.join(names, on=["source", "dataset"], nulls_equal=True, maintain_order="left")
    return rows.with_columns(dataset="site").select(frames[0].columns)


def _is_comparator(opened: Mapping[str, Results]) -> bool:
    by_kind = {bool(results.details.get("comparator")): name for name, results in opened.items()}
    if len(by_kind) > 1:
        raise InputError(
            f"{by_kind[True]} measured agreement with a comparator, such as reports, and "
            f"{by_kind[False]} accuracy. Pool them apart, or evaluate all with --comparator."
        )
    return True in by_kind


def _require_other_cases(opened: Mapping[str, Results]) -> None:
    """Refuse sources that share a file of labels, unless each took another part of it."""
    users: dict[str, list[tuple[str, object]]] = {}
    for name, results in opened.items():
        for digest, where in _cases(results):
            for other, theirs in users.setdefault(digest, []):
                if other != name and (where == theirs or not where or not theirs):
                    raise InputError(
                        f"{other} and {name} were made from the same files, so their patients "
                        "would count twice. Leave one out."
                    )
            users[digest].append((name, where))


def _cases(results: Results) -> Iterator[tuple[str, object]]:
    """Give the hash of each file that holds labels, with the filter that was applied to it."""
    inputs, where = results.provenance.inputs, results.provenance.options.get("where")
    for one in [one for one in inputs if one.role.startswith("truth")] or inputs:
        if isinstance(where, dict):
            yield from ((one.sha256, w) for d, w in where.items() if one.role.endswith(f" in {d}"))
        else:
            yield one.sha256, where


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
    others = _common(metrics["model"], key) | _common(metrics["subgroup"], label_identity)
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
            f"Each site has one model, named {quoted(found)}. They were taken to be the same."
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
