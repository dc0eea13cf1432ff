"""OpenI (IU-Xray): an archive or folder of XML reports with MeSH terms."""

import hashlib
import io
import tarfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import polars as pl

from overread.errors import InputError
from overread.results.provenance import Input
from overread.tables.layouts.native import Native
from overread.tables.reading import read_table
from overread.tables.reference import from_terms
from overread.tables.sheets import Step
from overread.tables.sources import read_bytes, unpacked
from overread.tables.vocabulary import Vocabulary

# Headings that name a finding only together with a qualifier.
_QUALIFIED = {
    ("aorta", "tortuous"): "Aortic Elongation",
    ("aorta, thoracic", "tortuous"): "Aortic Elongation",
    ("atherosclerosis", "aorta"): "Aortic Atheromatosis",
    ("atherosclerosis", "aorta, thoracic"): "Aortic Atheromatosis",
    ("costophrenic angle", "blunted"): "Costophrenic Angle Blunting",
    ("diaphragm", "elevated"): "Hemidiaphragm Elevation",
    ("diaphragm", "flattened"): "Flattened Diaphragm",
    ("mass", "breast"): "Breast Mass",
    ("mass", "mediastinum"): "Mediastinal Mass",
    ("thickening", "pleura"): "Pleural Thickening",
}


Row = tuple[str | None, str, str | None]


def read_rows(path: Path, *, automatic: bool) -> tuple[list[Row], str]:
    """List each image (None for a report without any) with its report and terms; give a hash."""
    rows, digest = [], hashlib.sha256()
    for name, content in sorted(_reports(path)):
        digest.update(content)
        rows += _rows(name, content, automatic=automatic)
    if not rows:
        raise InputError(f"{path} holds no OpenI report. Give the archive or folder of XML files.")
    return rows, digest.hexdigest()


def read(path: Path, layout: str, vocabulary: Vocabulary) -> Native:
    """Give each image its report's major terms, or its automatic ones."""
    rows, digest = read_rows(path, automatic=layout == "openi-automatic")
    schema = dict.fromkeys(("image_id", "study_id", "labels"), pl.String)
    table = read_table(pl.DataFrame(rows, schema, orient="row"), role="truth")
    table = replace(table, name=str(path), input=Input("truth", digest, len(rows)))
    bare = table.frame["image_id"].is_null().to_numpy()
    step = Step("report with no image", table.rows[bare], table.frame["study_id"].filter(bare))
    return Native(
        table.take(np.flatnonzero(~bare)),
        layout,
        ("image_id",),
        "study_id",
        reference=lambda rows: from_terms(rows, "labels", "|", vocabulary),
        steps=(step,) if bare.any() else (),
        notes=("OpenI names no patients, so each report stands for one.",),
    )


def _reports(path: Path) -> Iterator[tuple[str, bytes]]:
    if path.is_dir():
        yield from ((file.name, read_bytes(file)) for file in path.rglob("*.xml"))
        return
    try:
        with tarfile.open(
            fileobj=io.BytesIO(unpacked(read_bytes(path), str(path))), mode="r:"
        ) as archive:
            for member in archive:
                name = Path(member.name).name
                if member.isfile() and name.endswith(".xml") and not name.startswith("."):
                    file = archive.extractfile(member)
                    yield name, file.read() if file else b""
    except tarfile.TarError:
        raise InputError(f"{path} is not OpenI's archive of reports, or is damaged.") from None


def _rows(name: str, content: bytes, *, automatic: bool) -> list[Row]:
    try:
        report = ElementTree.fromstring(content)
    except ElementTree.ParseError as error:
        raise InputError(f"{name}, line {error.position[0]}: this is not valid XML.") from None
    study = report.find("uId")
    if study is None:
        raise InputError(f"{name} is not an OpenI report: it has no uId.")
    terms = [_term(element.text or "") for element in report.iterfind("MeSH/major")]
    indexed = bool(terms) and "No Indexing" not in terms
    if automatic:
        terms = [(element.text or "").strip() for element in report.iterfind("MeSH/automatic")]
    labels = "|".join(terms) or "normal" if indexed or (automatic and terms) else None
    images = [image.get("id") for image in report.iterfind("parentImage")] or [None]
    return [(image, study.get("id", name), labels) for image in images]


def _term(major: str) -> str:
    heading, *qualifiers = (part.strip() for part in major.split("/"))
    pairs = ((heading.lower(), qualifier.lower()) for qualifier in qualifiers)
    return next((_QUALIFIED[pair] for pair in pairs if pair in _QUALIFIED), heading)
