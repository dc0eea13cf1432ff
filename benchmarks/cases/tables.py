"""Reading and joining users' files, against the same steps in pandas."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

from benchmarks.harness import Case
from overread.tables.joining import read_cohort

ROWS = {"small": 2_000, "usual": 100_000, "large": 1_000_000}
FINDINGS = ("Atelectasis", "Cardiomegaly", "Edema", "Effusion", "Mass", "Nodule", "Pneumonia")


def write_files(folder: Path, rows: int) -> None:
    """Write simulated labels, and the same scores shuffled as a wide, a German and a long file."""
    random = np.random.default_rng(0)
    ids = pl.Series("file", np.arange(rows)).cast(pl.String).str.zfill(8) + ".png"
    listed = [pl.Series(np.where(random.random(rows) < 0.1, name, "")) for name in FINDINGS]
    labels = pl.select(
        pl.concat_str([s.replace("", None) for s in listed], separator="|", ignore_nulls=True)
    )
    pl.DataFrame(
        {
            "file": ids,
            "patient_id": random.integers(0, rows // 3, rows),
            "age": random.integers(1, 95, rows),
            "labels": labels.to_series().replace("", "No Finding"),
        }
    ).write_csv(folder / "labels.csv")
    scores = pl.DataFrame({"file": ids, **{name: random.random(rows) for name in FINDINGS}})
    scores = scores[random.permutation(rows)]
    scores.write_csv(folder / "wide.csv")
    scores.write_csv(folder / "german.csv", separator=";", decimal_comma=True)
    scores.head(rows // 4).unpivot(
        index="file", variable_name="finding", value_name="score"
    ).write_csv(folder / "long.csv")


def with_pandas(scores: Path, labels: Path) -> None:
    """Do the least that gives aligned arrays: no checks and no account of rows."""
    german = {"sep": ";", "decimal": ","} if scores.stem == "german" else {}
    outputs = pd.read_csv(scores, dtype={"file": str}, **german)
    if scores.stem == "long":
        outputs = outputs.pivot(index="file", columns="finding", values="score").reset_index()
    truth = pd.read_csv(labels, dtype={"file": str, "patient_id": str})
    joined = truth.drop_duplicates("file").merge(
        outputs.drop_duplicates("file"), on="file", sort=True
    )
    joined["labels"].str.get_dummies("|").to_numpy()
    pd.factorize(joined["patient_id"], sort=True)
    pd.cut(joined["age"], [0, 18, 65, 200], right=False)


def cases(size: str, scratch: Path, data: Path | None) -> Iterator[Case]:
    """Time files to a cohort, for each shape of predictions."""
    rows, labels = ROWS[size], scratch / "labels.csv"
    write_files(scratch, rows)
    shapes = {"wide": "a column each", "german": "decimal commas", "long": "a row each"}
    for stem, shape in shapes.items():
        scores = scratch / f"{stem}.csv"
        yield Case(
            f"read and join, {shape}",
            f"{rows:,} labelled images, {len(FINDINGS)} findings",
            partial(read_cohort, scores, labels, by="age:18,65"),
            "pandas",
            partial(with_pandas, scores, labels),
        )
