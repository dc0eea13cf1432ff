"""MIDRC-RICORD-1c: an MD.ai export with several readers' labels for each study."""

import hashlib
import json
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from overread.errors import InputError
from overread.results.provenance import Input
from overread.tables.layouts.native import Native
from overread.tables.long_form import MERGED
from overread.tables.reading import read_table
from overread.tables.reference import from_columns
from overread.tables.sheets import Step
from overread.tables.sources import decode, read_bytes

FINDINGS = ("COVID-19 Pneumonia", "Lung Opacity")
_APPEARANCES = ("Typical", "Indeterminate", "Atypical", "Negative")
_GRADES = ("Mild", "Moderate", "Severe")
_NOTE = (
    "Each study takes its adjudicated label, or else its readers' commonest; a tie is uncertain. "
    "Any appearance but 'Negative for Pneumonia' counts as COVID-19 Pneumonia."
)


def read(path: Path) -> Native:
    """Give each study one appearance and grade, and the two findings that follow from them."""
    content = read_bytes(path)
    try:
        studies, count = _labels_by_study(json.loads(decode(content, str(path))))
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: this is not valid JSON.") from None
    except (KeyError, TypeError, IndexError):
        raise InputError(f"{path} is not an MD.ai export with labels and annotations.") from None
    schema = ["StudyInstanceUID", "Appearance", "Grade", *FINDINGS]
    rows = [(study, *_verdict(labels)) for study, labels in sorted(studies.items())]
    frame = pl.DataFrame(rows, dict.fromkeys(schema, pl.String), orient="row")
    provenance = Input("truth", hashlib.sha256(content).hexdigest(), count)
    return Native(
        replace(read_table(frame, role="truth"), name=str(path), input=provenance),
        "ricord",
        ("StudyInstanceUID",),
        id_pattern=r"(\d+(?:\.\d+){3,})",
        reference=lambda table: from_columns(table, FINDINGS),
        steps=(Step(MERGED, np.arange(len(rows), count)),) if count > len(rows) else (),
        notes=(_NOTE,),
    )


def _labels_by_study(export: Any) -> tuple[dict[str, list[tuple[bool, str]]], int]:
    """List each study's labels by their first word, each marked if it is an adjudicator's."""
    names = {
        label["id"]: (
            "adjudicat" in group.get("name", "").lower(),
            label["name"].split()[0].title(),
        )
        for group in export["labelGroups"]
        for label in group["labels"]
    }
    annotations = [a for dataset in export["datasets"] for a in dataset["annotations"]]
    # A reader who labels two images of a study has one vote.
    votes = {
        (a["StudyInstanceUID"], a["labelId"], a.get("createdById", position))
        for position, a in enumerate(annotations)
    }
    studies: dict[str, list[tuple[bool, str]]] = {}
    for study, label, _ in votes:
        studies.setdefault(study, []).append(names[label])
    return studies, len(annotations)


def _verdict(labels: list[tuple[bool, str]]) -> tuple[str | None, ...]:
    def votes(among: tuple[str, ...]) -> list[str]:
        relevant = [(final, word) for final, word in labels if word in among]
        return [word for final, word in relevant if final] or [word for _, word in relevant]

    appearances = votes(_APPEARANCES)
    pneumonia = _commonest(["no" if word == "Negative" else "yes" for word in appearances])
    grades = votes((*_GRADES, "Negative"))
    opacity = _commonest(["no" if word == "Negative" else "yes" for word in grades])
    return _commonest(appearances), _commonest(grades), pneumonia, opacity


def _commonest(words: list[str]) -> str | None:
    ranked = Counter(words).most_common(2)
    if len(ranked) == 2 and ranked[0][1] == ranked[1][1]:
        return "uncertain"
    return ranked[0][0] if ranked else None
