"""`overread.rate`: start or resume a rating study, or export it."""

import ipaddress
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING

from overread.arguments import PathLike, several
from overread.errors import InputError
from overread.files import replacing
from overread.images.image import Frame
from overread.rating import database, design
from overread.rating.database import Database
from overread.tables.reading import Source

if TYPE_CHECKING:
    from overread.rating.serving import RatingServer

_PLAIN_HTTP = (
    "Other machines can connect, and links and images travel unencrypted. "
    "Outside a network that you trust, listen on loopback behind a TLS proxy."
)


def rate(
    images: "Source | None" = None,
    *,
    db: PathLike,
    scale: str | Sequence[object] | None = None,
    ordered: bool | None = None,
    finding: str | Sequence[str] | None = None,
    instructions: str | None = None,
    rater: str | Sequence[str] | None = None,
    adjudicator: str | Sequence[str] | None = None,
    reads: int | None = None,
    hidden_repeats: float | None = None,
    mask: str | Sequence[str | Sequence[float]] | None = None,
    patient: str | None = None,
    frame: Frame | None = None,
    seed: int | None = None,
    host: str = "127.0.0.1",
    port: int = 8750,
    url: str | None = None,
    export: PathLike | None = None,
) -> "RatingServer | list[Path]":
    """Serve images for blind rating in the background, creating the study or resuming it.

    Parameters
    ----------
    images
        A folder, or a table with a `file` column. Not needed to resume.
    db
        The SQLite file that holds the study.
    scale, ordered, finding
        The options, as `A,B,C` or a list; whether they are grades; and the findings that each
        get one of them. Three or more rising whole numbers are grades unless `ordered` is False.
    instructions
        Text that raters see before they start.
    rater, adjudicator
        Names. Each new one gets a private link.
    reads, hidden_repeats
        How many raters read each image (at first, all), and the share of each rater's images
        that come round again unannounced (at first, 0.05).
    mask
        Regions to black out on every image: left, top, right, bottom, in shares from 0 to 1.
    patient, frame, seed
        The table's patient column; the frame shown of a multi-frame file; the seed of the order.
    host, port, url
        Where to listen (port 0 takes a free one), and the address that a proxy offers instead.
    export
        Serve nothing: write ratings.csv, consensus.csv and history.csv into `private/` in this
        folder. They hold file names and patient ids.

    Returns
    -------
    RatingServer or list of Path
        The running server, with its links; with `export`, the files written.

    Examples
    --------
    >>> server = rate("scans", scale="poor,good", db="study.db", rater=["A", "B"])  # doctest: +SKIP
    >>> server.links["A"], server.organiser  # doctest: +SKIP
    >>> server.wait()  # doctest: +SKIP
    """
    if export is not None:
        from overread.rating.export import export as write_tables

        return write_tables(Path(db), Path(export))
    if url is not None and not url.startswith(("https://", "http://")):
        raise InputError(f"--url is {url!r}. Give the whole address, starting with https://.")
    chosen = design.Design(
        images=images,
        scale=scale,
        ordered=ordered,
        findings=several(finding),
        instructions=instructions,
        raters=several(rater),
        adjudicators=several(adjudicator),
        reads=reads,
        repeats=hidden_repeats,
        masks=several(mask),
        patient=patient,
        frame=frame,
        seed=seed,
    )
    return _start(Path(db), chosen, host, port, url)


def _prepare(path: Path, chosen: design.Design) -> tuple[str, dict[str, str], list[str]]:
    """Apply the design in one transaction, and give the new tokens and the notes."""
    with ExitStack() as stack:
        if not path.exists():  # A study that fails to start leaves no file behind.
            path = stack.enter_context(replacing(path))
            database.create(path)
        with closing(Database(path)) as study, study.transaction(write=True) as sql:
            notes = design.apply(sql, chosen)
            return *design.new_tokens(sql, chosen), notes


def _start(
    path: Path, chosen: design.Design, host: str, port: int, url: str | None
) -> "RatingServer":
    """Claim the port, bring the study up to date and serve it."""
    from overread.rating.desk import Desk
    from overread.rating.serving import RatingServer, address, listen

    with ExitStack() as on_failure:
        # The port comes first, so that starting twice by mistake ends nobody's link.
        listener = on_failure.enter_context(listen(host, port))
        organiser, tokens, notes = _prepare(path, chosen)
        if not ipaddress.ip_address(listener.getsockname()[0]).is_loopback:
            notes.append(_PLAIN_HTTP)
        base = (url or address(listener)).rstrip("/")
        links = {name: f"{base}/{token}/" for name, token in tokens.items()}
        desk = Desk(on_failure.enter_context(closing(Database(path))))
        server = RatingServer(desk, listener, f"{base}/{organiser}/", links, notes)
        on_failure.pop_all()
    return server
