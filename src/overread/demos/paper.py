"""A simulated validation study of three chest X-ray models, in files as researchers get them."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import numpy as np
import polars as pl
import xlsxwriter
from scipy.special import expit

from overread.arrays import Bools, Floats
from overread.evaluation.run import evaluate
from overread.results.results import Results
from overread.tables.layouts.chexpert import FINDINGS as CHEXPERT

PREVALENCE = {"Effusion": 0.25, "Cardiomegaly": 0.18, "Edema": 0.14, "Pneumothorax": 0.07}
ONLY_ABROAD = {"Mass": 0.08}
PATIENTS = {"tuning": 500, "internal": 900, "external": 800}
# How far apart each model puts cases with and without a finding, in standard deviations.
SEPARATION = {"aster": 2.1, "birch": 1.75, "cedar": 2.05}
ROWS_LACKING = 41
RATED = 300

STUDY = """\
# Simulated: no such patient, hospital or model exists.
datasets:
  tuning: {truth: tuning.csv}
  internal: {truth: internal.csv}
  external: {truth: external.xlsx}
models:
  aster:
    predictions:
      {tuning: aster/tuning.csv, internal: aster/internal.csv, external: aster/external.csv}
    scale: logit
  birch:
    predictions:
      {tuning: birch/tuning.csv, internal: birch/internal.csv, external: birch/external.csv}
  cedar:
    predictions:
      {tuning: cedar/tuning.csv, internal: cedar/internal.csv, external: cedar/external.csv}
blank: negative
by: ["age:65", sex, view]
operating_points: [{sensitivity: 0.95, chosen_on: tuning}]
contrasts: [[internal, external]]
"""


@dataclass(frozen=True)
class Films:
    """One site's films: their details, findings, and how hard each finding is to see."""

    details: pl.DataFrame
    present: dict[str, Bools]
    difficulty: dict[str, Floats]


def _films(site: str, random: np.random.Generator) -> Films:
    count = PATIENTS[site]
    patient = np.repeat(np.arange(count), random.choice([1, 2, 3], count, p=[0.7, 0.2, 0.1]))
    details = pl.DataFrame(
        {
            "patient": patient + (10_001 if site == "tuning" else 20_001),
            "age": random.normal(60, 16, count).clip(18, 95).astype(int)[patient],
            "female": (random.random(count) < 0.48)[patient],
            "view": np.where(random.random(len(patient)) < 0.45, "AP", "PA"),
        }
    ).with_columns(study=pl.int_range(1, pl.len() + 1).over("patient"))
    path = pl.format("CheXpert-style/patient{}/study{}/view1_frontal.jpg", "patient", "study")
    name = pl.format("000{}_{}.png", "patient", "study") if site == "external" else path
    shares = PREVALENCE | ONLY_ABROAD
    return Films(
        details.with_columns(id=name),
        {finding: (random.random(count) < share)[patient] for finding, share in shares.items()},
        {finding: random.normal(size=count)[patient] for finding in shares},
    )


def _evidence(films: Films, finding: str, separation: float, random: np.random.Generator) -> Floats:
    """Give what a model or reader sees. Bedside (AP) films are harder."""
    bedside = (films.details["view"] == "AP").to_numpy()
    signal = films.present[finding] * separation * np.where(bedside, 0.85, 1.1)
    return np.asarray(
        signal + 0.6 * films.difficulty[finding] + 0.8 * random.normal(size=len(bedside))
    )


def _write_chexpert(path: Path, films: Films, random: np.random.Generator) -> None:
    """Write 1, 0, -1 for uncertain, and a blank where a report would not mention the finding."""
    size = films.details.height
    labels = dict.fromkeys(CHEXPERT, np.full(size, np.nan))
    for finding in PREVALENCE:
        absent = np.where(random.random(size) < 0.4, 0, np.nan)
        said = np.where(films.present[finding], 1, absent)
        name = "Pleural Effusion" if finding == "Effusion" else finding
        labels[name] = np.where(random.random(size) < 0.04, -1, said)
    films.details.select(
        Path="id",
        Sex=pl.when("female").then(pl.lit("Female")).otherwise(pl.lit("Male")),
        Age="age",
        **{"Frontal/Lateral": pl.lit("Frontal"), "AP/PA": pl.col("view")},
        **{name: pl.Series(column, nan_to_null=True) for name, column in labels.items()},
    ).write_csv(path)


def _write_workbook(path: Path, films: Films) -> None:
    with xlsxwriter.Workbook(path) as book:
        book.set_properties({"created": datetime(2024, 1, 1)})
        sheet = book.add_worksheet("Films")
        sheet.write(0, 0, "Chest films of the second site (simulated)")
        sheet.write_row(2, 0, ["Image", "MRN", "Patient Age", "Gender", "View", "Findings"])
        for i, film in enumerate(films.details.iter_rows(named=True)):
            listed = "|".join(name for name, present in films.present.items() if present[i])
            age, sex = f"{film['age']:03}Y", "F" if film["female"] else "M"
            row = [film["id"], f"00{film['patient']}", age, sex, film["view"]]
            sheet.write_row(3 + i, 0, [*row, listed or "No Finding"])


def _scores(model: str, site: str, films: Films, random: np.random.Generator) -> pl.DataFrame:
    """Give one model's file. Every model does worse at the second site."""
    separation = SEPARATION[model] * (0.8 if site == "external" else 1)
    logits = {
        finding: SEPARATION[model]
        * (_evidence(films, finding, separation, random) - SEPARATION[model] / 2)
        + np.log(share / (1 - share))
        for finding, share in (PREVALENCE | ONLY_ABROAD).items()
    }
    ids = {"file": films.details["id"]}
    if model == "aster":
        return pl.DataFrame(ids | logits)
    if model == "cedar":
        logits = {"Pleural Effusion": logits.pop("Effusion"), **logits}
        return pl.DataFrame(ids | {name: expit(column) for name, column in logits.items()})
    kept = [name for name in logits if name not in ("Pneumothorax", "Mass")]
    table = pl.DataFrame(ids | {f"prob_{name.lower()}": expit(logits[name]) for name in kept})
    order = random.permutation(table.height)
    return table[order[ROWS_LACKING if site == "internal" else 0 :]]


def _ratings(films: Films, random: np.random.Generator) -> pl.DataFrame:
    """Give four readers' ratings of effusion from 1 to 5, with gaps."""
    ratings = {}
    for reader, separation in enumerate((2.2, 2.0, 1.9, 1.7), 1):
        rating = np.digitize(_evidence(films, "Effusion", separation, random), [0, 0.7, 1.3, 2]) + 1
        unread = random.random(len(rating)) < 0.06
        ratings[f"Reader {reader}"] = pl.Series(rating).set(pl.Series(unread), None)
    table = pl.DataFrame({"Image": films.details["id"], **ratings})
    return table[np.sort(random.choice(table.height, RATED, replace=False))]


def run(folder: Path) -> Results:
    """Write the labels, predictions, ratings and study file, and evaluate the study."""
    random = np.random.default_rng(0)
    for site in PATIENTS:
        films = _films(site, random)
        if site == "external":
            _write_workbook(folder / "external.xlsx", films)
            _ratings(films, random).write_csv(folder / "ratings.csv")
        else:
            _write_chexpert(folder / f"{site}.csv", films, random)
        for model in SEPARATION:
            (folder / model).mkdir(exist_ok=True)
            scores = _scores(model, site, films, random)
            scores.write_csv(folder / model / f"{site}.csv", float_precision=6)
    (folder / "study.yaml").write_text(STUDY, encoding="utf-8")
    return evaluate(folder / "study.yaml")
