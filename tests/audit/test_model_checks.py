import cv2
import numpy as np
import polars as pl
import pytest

import overread
from overread.demos.phantoms import phantom
from overread.images import jobs

SWEEP = {"only": "degradation", "cache": False}


@pytest.fixture
def scans(write):
    return write({f"{n}.png": phantom(n)[32:96, 32:96] for n in range(20)}, "scans")


def classes(rule, names):
    def predict(batch):
        chosen = [rule(image) for image in batch]
        return {
            name: [0.9 if c == name else 0.1 / (len(names) - 1) for c in chosen] for name in names
        }

    return predict


def detail(image):
    return cv2.Laplacian(image, cv2.CV_32F).std()


def test_a_steady_diagnostic_model_passes(scans, verdict):
    results = overread.audit(scans, model=lambda b: {"mass": [i.mean() / 3 for i in b]}, **SWEEP)
    assert verdict(results, "degradation")[0] == "passed"
    sweep = results.tables["degradation"]
    blur = sweep.filter(damage="blur", metric="changed_share")
    assert blur["level"].to_list() == ["1", "3", "5", "7", "11", "15", "21"]
    shift = sweep.filter(damage="brightness", level="3", metric="score_shift")["estimate"].item()
    assert shift == pytest.approx(0.01, abs=5e-4)


def test_a_decision_that_flips_under_a_contrast_cut_is_flagged(scans, verdict):
    model = classes(lambda i: "well" if np.ptp(i) > 0.9 else "ill", ["well", "ill"])
    for file in scans.iterdir():
        image = cv2.imread(str(file), 0)
        cv2.imwrite(str(file), cv2.normalize(image, None, 1, 254, cv2.NORM_MINMAX))
    status, message = verdict(overread.audit(scans, model=model, **SWEEP), "degradation")
    assert status == "flagged"
    assert "100% under contrast 15" in message


def test_a_class_that_needs_the_combination_is_flagged(scans, verdict):
    def rule(image):
        covered, bright = cv2.blur(image, (15, 15)).min() < 0.07, np.median(image) > 0.55
        return "RED" if covered and bright else "GREEN"

    results = overread.audit(scans, model=classes(rule, ["GREEN", "RED"]), **SWEEP)
    assert "RED fires only on the combination" in verdict(results, "degradation")[1]


def test_a_quality_model_must_move_steadily_to_its_worst_class(scans, verdict):
    def sound(image):
        ruined = not 0.03 < detail(image) < 0.45 or np.mean(image == 0) > 0.15
        return "bad" if ruined else "good"

    def unsteady(image):
        return "bad" if 0.012 < detail(image) < 0.04 else "good"

    def audited(rule):
        model = classes(rule, ["good", "bad"])
        return verdict(
            overread.audit(scans, model=model, quality="GOOD,bad", **SWEEP), "degradation"
        )

    assert audited(sound)[0] == "passed"
    assert "More damage earns a better class under blur" in audited(unsteady)[1]
    assert "0% under noise" in audited(unsteady)[1]


def scored(count, fired):
    scores = [0.9] * fired + [0.1] * (count - fired)
    return pl.DataFrame({"id": range(count), "label": [s > 0.5 for s in scores], "score": scores})


@pytest.mark.parametrize(
    ("count", "fired", "status", "words"),
    [
        (775, 0, "flagged", "0 of 775 unaltered images (at most 0.47%)"),
        (775, 30, "passed", "Every class fires"),
        (775, 775, "flagged", "not label fires on 0"),
        (4, 0, "skipped", "too few images"),
    ],
)
def test_a_silent_class_is_judged_by_its_interval(count, fired, status, words, verdict):
    results = overread.audit(scored(100, 30), unaltered=scored(count, fired).drop("label"))
    assert verdict(results, "silent-class")[0] == status
    assert words in verdict(results, "silent-class")[1]


def test_each_image_is_decoded_once_for_all_checks(write, scans, monkeypatch):
    decoded = []
    decode = jobs.decode_bytes
    monkeypatch.setattr(jobs, "decode_bytes", lambda *given: decoded.append(1) or decode(*given))
    images = write({f"{'ab'[n % 2]}/{n}.png": phantom(100 + n) for n in range(6)})
    model = classes(lambda image: "a", ["a", "b"])
    overread.audit(images, model=model, unaltered=scans, sample=2)
    assert len(decoded) == 6 + 20
