"""The private page of pictures: duplicate pairs, degradation strips and the worst errors."""

from collections.abc import Iterator
from itertools import groupby

import cv2
import numpy as np
import polars as pl

from overread.arrays import Array
from overread.auditing.checks.degradation import CONDITIONS, UNTOUCHED, described
from overread.auditing.checks.duplicates import described_pairs
from overread.auditing.passes import damaged
from overread.auditing.study import Guesses, Study
from overread.errors import InputError
from overread.images.reading import read_image
from overread.reporting import formats, page
from overread.reporting.blocks import Block, Heading, Picture, Section, Text
from overread.words import plural

_PAIRS, _ERRORS, _LISTED_ERRORS = 16, 12, 200
_SIDE = 256


def private_files(study: Study) -> dict[str, pl.DataFrame | str]:
    """Give the page of pictures and the list of the worst errors, where there are any."""
    errors = _worst_errors(study)
    files: dict[str, pl.DataFrame | str] = {}
    if errors.height:
        files["worst_errors.csv"] = errors.drop("row")
    if study.rows["path"].is_null().all():
        return files
    # Which images to show is known only now, and keeping them all would take too much memory.
    gallery = _Gallery(study)
    sections = [
        Section("Duplicates", tuple(gallery.pairs())),
        Section("Degradations", tuple(gallery.strips())),
        Section("Worst errors", tuple(gallery.errors(errors))),
    ]
    if any(section.blocks for section in sections):
        subtitle = "This page holds images and file names. Do not pass it on."
        files["evidence.html"] = page.render("The audit's evidence", sections, subtitle=subtitle)
    return files


def _worst_errors(study: Study) -> pl.DataFrame:
    """List wrong answers, those furthest from the label first."""
    model, labels = study.model, study.labels
    if model is None or model.decisions is None:
        return pl.DataFrame()
    wrong = study.tested[:, None] & model.given & (labels.truth >= 0)
    wrong &= model.decisions != labels.truth
    rows, columns = np.nonzero(wrong & (labels.truth == 1) if labels.exclusive else wrong)
    scores = (model.decisions if model.scores is None else model.scores)[rows, columns]
    truth = labels.truth[rows, columns]
    errors = pl.DataFrame(
        {
            "row": rows,
            "file": study.rows["file"].gather(rows),
            "finding": pl.Series(labels.findings).gather(columns),
            "truth": truth,
            "score": scores,
        }
    )
    distance = (pl.col("score") - (study.settings.threshold or 0.5)).abs()
    if labels.exclusive:
        predicted = pl.Series(labels.findings).gather(model.decisions[rows].argmax(axis=1))
        errors, distance = errors.with_columns(predicted=predicted), -pl.col("score")
    return errors.sort(distance, descending=True, maintain_order=True).head(_LISTED_ERRORS)


class _Gallery:
    def __init__(self, study: Study) -> None:
        self.study = study

    def _read(self, row: int) -> Array:
        try:
            return read_image(self.study.rows["path"][row])
        except InputError:
            # A check that needs no pixels has not tried to decode them.
            return np.zeros((_SIDE, _SIDE), np.float32)

    def pairs(self) -> Iterator[Block]:
        if self.study.pairs is None or self.study.pairs.is_empty():
            return
        pairs = described_pairs(self.study, self.study.pairs)
        shown = pairs.filter(pl.col("how") != "linked").unique("group", maintain_order=True)
        shown = shown.head(_PAIRS)
        yield Text(
            f"{shown.height} of {plural(pairs.height, 'pair')}: one for each group of "
            "copies, the gravest first. duplicates.csv lists them all."
        )
        for pair in shown.iter_rows(named=True):
            conflict = "; the labels differ" * pair["labels_differ"]
            match = f"{pair['how']}, agreement {pair['agreement']:.2f}, {pair['where']}{conflict}"
            yield _picture(self._read(pair["a"]), pair["file_a"])
            yield _picture(self._read(pair["b"]), f"{pair['file_b']}: {match}")

    def strips(self) -> Iterator[Block]:
        if (sweep := self.study.sweep) is None or not len(sweep.rows):
            return
        row = int(sweep.rows[0])
        image = self._read(row)
        yield Text(f"{self.study.rows['file'][row]} at each level, with the model's answer.")
        yield _picture(image, f"Untouched: {self._answer(sweep.guesses[UNTOUCHED])}")
        for kind, conditions in groupby(CONDITIONS, lambda condition: condition[0]):
            yield Heading(kind.capitalize())
            for condition in conditions:
                caption = f"{described(condition)}: {self._answer(sweep.guesses[condition])}"
                yield _picture(damaged(image, *condition), caption)

    def _answer(self, guesses: Guesses) -> str:
        assert guesses.scores is not None
        findings, scores = self.study.labels.findings, guesses.scores[0]
        top = np.argsort(-scores, kind="stable")[: 1 if self.study.labels.exclusive else 2]
        return ", ".join(f"{findings[at]} {formats.number(scores[at], 2)}" for at in top)

    def errors(self, errors: pl.DataFrame) -> Iterator[Block]:
        for error in errors.head(_ERRORS).iter_rows(named=True):
            label = f"{'' if error['truth'] else 'not '}{error['finding']}"
            called = f", called {error['predicted']}" if "predicted" in error else ""
            score = f"{error['finding']} scored {formats.score(error['score'])}"
            caption = f"{error['file']}: labelled {label}{called}; {score}."
            yield _picture(self._read(error["row"]), caption)


def _picture(image: Array, caption: str) -> Picture:
    height, width = (max(1, side * _SIDE // max(image.shape[:2])) for side in image.shape[:2])
    small = cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)
    channels = np.rint(255 * np.atleast_3d(small)[..., ::-1]).astype(np.uint8)
    return Picture(cv2.imencode(".jpg", channels)[1].tobytes(), caption, "image/jpeg")
