"""Simulated logs."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from scipy.special import expit, ndtri

MONDAY = date(2024, 1, 1)


def simulate(seed, *, exams=200, weeks=78, change=26, visits=1.0, **after):
    """Simulate a model with 90% sensitivity and 95% specificity at 0.5, and 10% prevalence.

    `sensitivity`, `specificity`, `prevalence`, `failures` and `shift` (of all scores, in SDs)
    take hold in week `change`. With `visits` above 1, a patient has that many exams on average,
    over up to three weeks, with one diagnosis and scores that correlate at 0.8.
    """
    rng = np.random.default_rng(seed)
    people = rng.poisson(exams * weeks / visits)
    patient = np.repeat(np.arange(people), rng.geometric(1 / visits, people))
    count = len(patient)
    day = np.sort(rng.integers(0, 7 * weeks, people))[patient]
    noise = rng.standard_normal(people)[patient]
    if visits > 1:
        day = (day + rng.integers(0, 21, count)) % (7 * weeks)
        noise = np.sqrt(0.8) * noise + np.sqrt(0.2) * rng.standard_normal(count)
    changed = day >= 7 * change

    def level(name, usual, scale=float):
        return np.where(changed, scale(after.get(name, usual)), scale(usual))

    sick = rng.random(people)[patient] < level("prevalence", 0.1)
    centre = np.where(sick, level("sensitivity", 0.9, ndtri), -level("specificity", 0.95, ndtri))
    score = expit(2 * (centre + noise + level("shift", 0)))
    score[rng.random(count) < level("failures", 0.01)] = np.nan
    scanner = pl.Series(list("AABC"), dtype=pl.Enum(list("ABC")))
    scanner = scanner.gather(rng.integers(0, 4, people)[patient])
    columns = {"id": np.arange(count), "time": np.datetime64(MONDAY) + day, "scanner": scanner}
    columns |= {"score": score, "label": sick.astype(np.int8)}
    return pl.DataFrame(columns | ({"patient": patient} if visits > 1 else {})).fill_nan(None)


@pytest.fixture(scope="session")
def simulated():
    return simulate


@pytest.fixture(scope="session")
def half_year():
    """Options that take the first 26 weeks of a simulated log as its baseline."""
    return {"baseline_until": MONDAY + timedelta(weeks=26, days=-1), "threshold": 0.5}
