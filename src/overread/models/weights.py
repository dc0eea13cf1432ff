"""Finding a model's files and checking that they are the ones its card means."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from overread.errors import InputError
from overread.images.reading import Stamp, stamp_of
from overread.models.card import Card, Weights

# Of a whole repository, only what holds no code is downloaded.
_SAFE_PATTERNS = ["*.json", "*.safetensors", "*.txt"]


class MissingWeightsError(InputError):
    """A model's file is nowhere to be found."""


@dataclass(frozen=True)
class Located:
    """A file or folder on this machine, with its hash and anything the user should know of it."""

    path: Path
    sha256: str
    stamp: Stamp | None
    note: str = ""

    def is_unchanged(self) -> bool:
        """Tell whether this machine has the same content at the same path now."""
        if self.stamp is not None and stamp_of(self.path) == self.stamp:
            return True
        return self.path.exists() and content_hash(self.path) == self.sha256


def locate(weights: Weights, card: Card, folder: Path | None = None) -> Located:
    """Find weights in the user's `folder`, at the card's path, or else on the Hub."""
    path = _in_folder(weights, folder) if folder else None
    note = ""
    if folder and path is None:
        note = f"The --weights folder has no {_name(weights)}, so the one in the card was used."
    if path is None and weights.path is not None and weights.path.exists():
        path = weights.path
    cause = ""
    if path is None and weights.hub is not None:
        try:
            path = _from_hub(weights.hub, weights)
        except Exception as error:  # The Hub's client raises its HTTP library's errors too.
            cause = f" The download from the Hugging Face Hub failed ({type(error).__name__})."
    if path is None:
        raise MissingWeightsError(_missing(weights, card, folder, cause))
    stamp, sha256 = stamp_of(path), content_hash(path)
    if weights.sha256 and sha256 != weights.sha256.lower():
        raise InputError(
            f"{path} has the SHA-256 hash {sha256}, but the card of {card.name} expects "
            f"{weights.sha256}. Get the file again. To use other weights on purpose, write a "
            f"card with 'extends: {card.name}' and your own 'weights', or change the hash in yours."
        )
    return Located(path, sha256, stamp, note)


def content_hash(path: Path) -> str:
    """Give the SHA-256 of a file, or of the names and contents of a folder's visible files."""
    if not path.is_dir():
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    files = {file.relative_to(path).as_posix(): file for file in path.rglob("*") if file.is_file()}
    listed = [(name, content_hash(files[name])) for name in sorted(files) if "/." not in f"/{name}"]
    return hashlib.sha256(repr(listed).encode()).hexdigest()


def _name(weights: Weights) -> str:
    if weights.file or weights.path is None:
        return weights.file or str(weights.hub).rpartition("/")[2]
    return weights.path.name


def _in_folder(weights: Weights, folder: Path) -> Path | None:
    name = _name(weights)
    names = [*weights.also_named, name]
    if weights.hub and weights.file:
        names.insert(0, f"{weights.hub.rpartition('/')[2]}/{name}")
    return next((folder / name for name in names if (folder / name).exists()), None)


def _from_hub(repository: str, weights: Weights) -> Path:
    from huggingface_hub import hf_hub_download, snapshot_download

    def fetch(offline: bool) -> Path:
        if weights.file:
            found = hf_hub_download(
                repository, weights.file, revision=weights.revision, local_files_only=offline
            )
        else:
            found = snapshot_download(
                repository,
                revision=weights.revision,
                allow_patterns=_SAFE_PATTERNS,
                local_files_only=offline,
            )
        return Path(found)

    # Once the weights are here, a run makes no network request.
    try:
        return fetch(offline=True)
    except OSError:
        return fetch(offline=False)


def _missing(weights: Weights, card: Card, folder: Path | None, cause: str) -> str:
    places = [str(place) for place in (folder, weights.path and weights.path.parent) if place]
    source = weights.source or (weights.hub and f"https://huggingface.co/{weights.hub}")
    licence = weights.licence or card.licence
    sentences = [
        f"{card.name} needs {_name(weights)}"
        + (f", which is not in {' or '.join(places)}." if places else ".")
        + cause,
        f"Get it from {source.rstrip('.')}." if source else "",
        f"Its licence: {licence.rstrip('.')}." if licence else "",
        f"It may keep the name {' or '.join(weights.also_named)}." if weights.also_named else "",
        "Name the folder that holds it with --weights.",
    ]
    return " ".join(filter(None, sentences))
