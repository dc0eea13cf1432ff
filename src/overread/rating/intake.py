"""Taking images into a study, and finding those that declare burned-in text."""

from dataclasses import dataclass
from pathlib import Path

from overread.errors import InputError
from overread.images.image import ImageError
from overread.images.listing import list_images
from overread.images.reading import SIGNATURE_BYTES, format_of, read_header
from overread.rating.database import Connection
from overread.tables.reading import Source
from overread.threads import thread_map
from overread.words import plural

MOST_CASES = 200_000


@dataclass(frozen=True)
class _File:
    """What can be learned of a file without decoding it."""

    size: int | None = None
    burned_in: bool = False
    patient: str | None = None
    frames: int = 1


def _inspect(path: Path) -> _File:
    try:
        with path.open("rb") as file:
            kind = format_of(file.read(SIGNATURE_BYTES))
        if kind != "DICOM":
            return _File(path.stat().st_size if kind else None)
        header = read_header(path)
        return _File(path.stat().st_size, bool(header.burned_in), header.patient_id, header.frames)
    except (OSError, ImageError):
        return _File()


def take_in(sql: Connection, images: Source, patient: str | None) -> list[str]:
    """Add the images that the study lacks, and note where the others now are."""
    listing = list_images(images)
    table = listing.table
    if len(table) > MOST_CASES:
        raise InputError(f"There are {len(table):,} images; a study holds at most {MOST_CASES:,}.")
    twice = ~table.text(listing.column).is_first_distinct()
    table.refuse(listing.column, twice, "which an earlier row names too. List each image once.")
    columns = (table.column(patient) if patient else table.usual("patient"), table.usual("split"))
    patients, splits = (table.text(c).to_list() if c else [None] * len(table) for c in columns)
    known = {name for (name,) in sql.execute("SELECT name FROM cases")}
    # Otherwise the same images, named from another folder, would all be rated a second time.
    if known and known.isdisjoint(listing.files):
        raise InputError(
            f"The study's images have names such as {min(known)!r}, and none of these does "
            f"(the first is {listing.files[0]!r}). To add images, give a folder or table that "
            "holds the old ones too. For a new study, choose another --db."
        )
    rows = zip(listing.files, map(str, listing.paths), patients, splits, strict=True)
    sql.executemany(
        "INSERT INTO cases (name, path, patient, split, burned_in, readable)"
        " VALUES (?, ?, ?, ?, 0, 0) ON CONFLICT (name) DO UPDATE SET path = excluded.path,"
        " patient = coalesce(excluded.patient, patient), split = coalesce(excluded.split, split)",
        sorted(rows),
    )
    added = len(set(listing.files) - known) if known else 0
    return [*listing.notes, *([f"{plural(added, 'image')} added to the study."] if added else [])]


def inspect_files(sql: Connection, frame: str | int) -> list[str]:
    """Check every case's file at the start of serving, and say what the organiser should know."""
    cases = sql.execute("SELECT id, path, bytes FROM cases").fetchall()
    paths = [Path(path) for _, path, _ in cases]
    batches = [paths[start : start + 256] for start in range(0, len(paths), 256)]
    files = [f for done in thread_map(lambda b: list(map(_inspect, b)), batches) for f in done]
    for (_, path, size), file in zip(cases, files, strict=True):
        if size and file.size and size != file.size:
            raise InputError(
                f"{path} is not the file that this study began with: it has {file.size:,} bytes, "
                f"not {size:,}. Restore it, or start a new study with another --db."
            )
    if not any(file.size for file in files):
        raise InputError(
            f"None of the study's images can be read; the first is {paths[0]}. "
            "If they have moved, give their new place as IMAGES."
        )
    sql.executemany(
        "UPDATE cases SET readable = ?1 IS NOT NULL, bytes = coalesce(?1, bytes),"
        " burned_in = max(burned_in, ?2), patient = coalesce(patient, ?3) WHERE id = ?4",
        [(f.size, f.burned_in, f.patient, case[0]) for case, f in zip(cases, files, strict=True)],
    )
    states = dict(sql.execute("SELECT state, count(*) FROM cases GROUP BY state"))
    remarks = {
        "held back for burned-in text. Mask and release them on your page.": states.get("held"),
        "left out as missing or unreadable. Your page lists them.": states.get("unreadable"),
        f"with several frames. Raters see one: frame {frame}.": sum(f.frames > 1 for f in files),
    }
    return [f"{plural(count, 'image')} {remark}" for remark, count in remarks.items() if count]
