"""Agreement against statsmodels and `krippendorff`, on simulated ratings.

Overread's times include an interval for every figure. The peers give a value alone, except
statsmodels' Cohen's kappa.
"""

from collections.abc import Iterator
from functools import partial
from itertools import combinations
from pathlib import Path

import krippendorff
import numpy as np
import pandas as pd
import polars as pl
from statsmodels.stats import inter_rater

import overread
from benchmarks.harness import Case, command
from overread.stats.agreement import cohen_kappa, fleiss_kappa, krippendorff_alpha
from overread.stats.dawid_skene import dawid_skene

CASES = {"small": 300, "usual": 10_000, "large": 100_000}
READERS, GRADES = 6, 5


def statsmodels_fleiss(codes: np.ndarray) -> float:
    return inter_rater.fleiss_kappa(inter_rater.aggregate_raters(codes, GRADES)[0])


def statsmodels_cohen(pair: np.ndarray) -> object:
    return inter_rater.cohens_kappa(inter_rater.to_table(pair, GRADES)[0], wt="quadratic")


def peers_on_file(file: Path) -> list[object]:
    """Work out the three agreement figures of a long file, as a user of the peers would."""
    codes = pd.read_csv(file).pivot(index="case", columns="reader", values="rating").to_numpy()
    pairs = [statsmodels_cohen(codes[:, pair]) for pair in combinations(range(READERS), 2)]
    alpha = krippendorff.alpha(codes.T, level_of_measurement="ordinal")
    return [statsmodels_fleiss(codes), alpha, *pairs]


def cases(size: str, scratch: Path, data: Path) -> Iterator[Case]:
    count, rng = CASES[size], np.random.default_rng(0)
    truth = rng.random(count) < 0.3
    signal = (1.5 * truth + 0.7 * rng.normal(size=count))[:, None]
    codes = np.digitize(signal + 0.7 * rng.normal(size=(count, READERS)), [0, 0.5, 1, 1.5])
    gapped = np.where(rng.random(codes.shape) < 0.2, -1, codes)
    work = f"{count:,} cases, {READERS} readers"

    yield Case(
        "Fleiss' kappa",
        work,
        partial(fleiss_kappa, codes),
        "statsmodels",
        partial(statsmodels_fleiss, codes),
    )
    yield Case(
        "Cohen's weighted kappa",
        f"{count:,} cases",
        partial(cohen_kappa, codes[:, 0], codes[:, 1], weights="quadratic"),
        "statsmodels",
        partial(statsmodels_cohen, codes[:, :2]),
    )
    with_nan = np.where(gapped < 0, np.nan, gapped).T
    yield Case(
        "Krippendorff's alpha",
        f"{work}, gaps",
        partial(krippendorff_alpha, gapped, metric="ordinal"),
        "krippendorff",
        partial(krippendorff.alpha, with_nan, level_of_measurement="ordinal"),
    )
    yield Case("Dawid-Skene", f"{work}, gaps", partial(dawid_skene, gapped, GRADES))

    ids = pl.Series("case", [f"case{number}" for number in range(count)])
    wide = pl.DataFrame(codes, [f"reader{n}" for n in range(READERS)]).with_columns(ids)
    file = scratch / "ratings.csv"
    wide.unpivot(index="case", variable_name="reader", value_name="rating").write_csv(file)
    yield Case(
        "readers, library: agreement and consensus",
        work,
        partial(overread.readers, file),
        "pandas, statsmodels, krippendorff (agreement only)",
        partial(peers_on_file, file),
    )
    models = {f"model{n}": signal[:, 0] + rng.normal(size=count) for n in range(3)}
    study = scratch / "study.csv"
    wide.with_columns(label=truth, **models).write_csv(study)
    yield Case("readers, library: 3 models", work, partial(overread.readers, study))
    yield Case(
        "readers, command: 3 models", work, command("readers", study, "--out", scratch / "a")
    )
    if size == "usual":
        real = command("readers", data / "nyu-readers/results.csv", "--out", scratch / "b")
        yield Case("readers, command: nyu-readers", "1,440 cases, 14 readers, 7 models", real)
