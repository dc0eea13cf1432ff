"""Results that lack one thing or another still give a report that says what there is."""

import re

import numpy as np
import polars as pl
import pytest

import overread
from overread.reporting.document import page_and_sections
from overread.reporting.exports import gather

RANDOM = np.random.default_rng(2)
LABEL = np.arange(120) % 3 == 0
SCORE = RANDOM.normal(size=120) + LABEL
GRADE = np.arange(120) % 3
CALLS = np.where(SCORE > 0.5, "POSITIVE", np.where(SCORE < -1.5, "NOT_PROCESSED", "NEGATIVE"))
GROUP = ["few"] * 3 + ["clear" if n % 6 == 1 else "rest" for n in range(3, 120)]

CASES = {
    "no positives": ({"label": LABEL & False, "score": SCORE}, {}, "no positive"),
    "constant": ({"label": LABEL, "score": SCORE * 0 + 0.3}, {}, "constant output"),
    "perfect": ({"label": LABEL, "score": SCORE + 99 * LABEL}, {"youden": True}, "1.000 ("),
    "never fires": (
        {"label": LABEL, "score": SCORE},
        {"threshold": 50, "prevalence": 0.01},
        "0.0%",
    ),
    "decisions": ({"label": LABEL, "decision": CALLS}, {"per_week": 300}, "Misses a week"),
    "subgroups": ({"label": LABEL, "score": SCORE, "unit": GROUP}, {"by": "unit"}, "withheld"),
    "named classes": (
        {"label": np.array(list("abc"))[GRADE], "prediction": np.array(list("aab"))[GRADE]},
        {},
        "Balanced accuracy",
    ),
    "ensembles": (
        {"label": LABEL, "one": 1 / (1 + np.exp(-SCORE)), "two": RANDOM.random(120)},
        {"score": ["one", "two"], "ensemble": "mean", "recalibrate": True},
        "ensemble-mean",
    ),
}


@pytest.mark.parametrize(("columns", "options", "expected"), CASES.values(), ids=CASES)
def test_the_tables_say_what_there_is(columns, options, expected):
    results = overread.evaluate(pl.DataFrame(columns), resamples=64, **options)
    _, sections = page_and_sections([results])
    text = "".join(table.frame.write_csv() for table in gather.tables(sections, {}))
    assert expected in text
    assert not {"None", "nan", "NaN", "null"} & set(re.split(r"[,()\n]| to ", text))
    assert gather.figures(sections, {}, every=True)


def test_empty_results_give_a_page(tmp_path):
    page = overread.Results("evaluation", ("Nothing to say.",)).save(tmp_path).read_text()
    assert "Nothing to say." in page and "<h2>Checks" not in page
