"""A simulated benchmark: several models and hospitals, with the faults that real ones have."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import polars as pl
import yaml
from scipy.special import expit, logit

from overread.arrays import Array
from overread.evaluation.run import evaluate
from overread.results.results import Results

FINDINGS = ("Effusion", "Cardiomegaly", "Pneumothorax", "Pneumonia", "Edema", "Fracture")
HOSPITALS = {"city": 4000, "county": 2500, "coastal": 1500}
# How many of the findings each model attempts.
MODELS = {"aster": 6, "birch": 4, "cedar": 5}
_CORRELATION = 0.5


def _cases(rng: np.random.Generator, name: str, images: int) -> tuple[pl.DataFrame, Array]:
    patient = rng.integers(0, max(images * 2 // 3, 1), images)
    age = np.where(
        rng.random(images) < 0.2, rng.integers(1, 18, images), rng.integers(18, 95, images)
    )
    frame = pl.DataFrame({"patient": patient, "age": age[patient], "male": patient % 2 == 1})
    return frame.select(
        id=pl.format(f"SIM-{name}-{{}}", pl.int_range(pl.len())),
        patient_id=pl.format("P{}", "patient"),
        age="age",
        sex=pl.when("male").then(pl.lit("M")).otherwise(pl.lit("F")),
    ), patient


def write_study(
    folder: Path,
    hospitals: Mapping[str, int] = HOSPITALS,
    models: Mapping[str, Sequence[str]] | None = None,
    child_drop: float = 0.4,
    seed: int = 1,
    labelled: Mapping[str, int] | None = None,
) -> Path:
    """Write labels, predictions and a study file, and give the study file's path.

    `models` gives the findings that each attempts. Every model loses the share `child_drop` of
    its signal in children. The first was trained on the first hospital, and does better there.
    `labelled` limits a hospital's labels to so many of the first findings.
    """
    rng = np.random.default_rng(seed)
    models = models or {name: FINDINGS[:count] for name, count in MODELS.items()}
    findings = list(dict.fromkeys(finding for own in models.values() for finding in own))
    prevalence = dict(zip(findings, np.geomspace(0.15, 0.02, len(findings)), strict=True))
    ease = {finding: rng.uniform(1.3, 2.3) for finding in findings}
    skill = {
        (model, f): ease[f] + rng.normal(0, 0.15) for model, own in models.items() for f in own
    }
    trained = next(iter(models)), next(iter(hospitals))
    for hospital, images in hospitals.items():
        cases, patient = _cases(rng, hospital, images)
        strength = rng.uniform(0.85, 1.1) * np.where(
            cases["age"].to_numpy() < 18, 1 - child_drop, 1
        )
        truth = {f: rng.random(images)[patient] < share for f, share in prevalence.items()}
        common = {f: rng.normal(size=images)[patient] for f in findings}
        (folder / hospital).mkdir(exist_ok=True)
        known = findings[: labelled[hospital]] if labelled else findings
        labels = cases.with_columns(pl.Series(f, truth[f], pl.Int8) for f in known)
        labels.write_csv(folder / hospital / "labels.csv")
        for model, own in models.items():
            scores = {}
            for f in own:
                signal = skill[model, f] + 0.4 * ((model, hospital) == trained)
                noise = _CORRELATION**0.5 * common[f] + (1 - _CORRELATION) ** 0.5 * rng.normal(
                    size=images
                )
                seen = signal * strength * truth[f] + noise
                scores[f] = expit(
                    logit(prevalence[f]) + skill[model, f] * (seen - skill[model, f] / 2)
                )
            table = pl.DataFrame({"id": cases["id"], **scores})
            table.write_csv(folder / hospital / f"{model}.csv", float_precision=6)
    study = {
        "datasets": {f"simulated-{name}": {"truth": f"{name}/labels.csv"} for name in hospitals},
        "models": {
            model: {
                "predictions": {f"simulated-{name}": f"{name}/{model}.csv" for name in hospitals},
                "trained_on": [f"simulated-{trained[1]}"] if model == trained[0] else [],
            }
            for model in models
        },
        "by": ["age:18,65"],
    }
    path = folder / "study.yaml"
    heading = "# Simulated: no such hospital, model or patient exists.\n"
    path.write_text(heading + yaml.safe_dump(study, sort_keys=False), encoding="utf-8")
    return path


def run(folder: Path) -> Results:
    """Write a small simulated study into `folder`, and evaluate it."""
    study = write_study(folder)
    with study.open("a", encoding="utf-8") as file:
        file.write("operating_points:\n- {sensitivity: 0.95, chosen_on: simulated-city}\n")
        file.write("prevalence: [0.02]\n")
    return evaluate(study)
