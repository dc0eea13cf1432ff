"""From MODEL (a catalogue name, a card, FILE.py:FUNCTION or a function) to a `Model`."""

import hashlib
import json
import os
import shutil
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from pydantic import ValidationError

from overread import __version__
from overread.arguments import PathLike, several
from overread.errors import InputError
from overread.models.backends.base import BACKENDS, Backend, Setup, resolve
from overread.models.backends.devices import parse_device
from overread.models.backends.function import InMemoryFunction
from overread.models.card import Card, Member, Part
from overread.models.card_files import card_error, find_card
from overread.models.model import Model, Network
from overread.models.runners import LazyRunner
from overread.models.weights import Located, MissingWeightsError, locate
from overread.tables.names import key, suggestion
from overread.words import quoted

ModelSource: TypeAlias = PathLike | Callable[..., Any] | Model

_BY_SUFFIX = {".onnx": "onnx", ".pt2": "exported"}
_DECIDING = {"input", "steps", "outputs", "scores", "thresholds"}


def load_model(
    model: ModelSource,
    *,
    weights: PathLike | None = None,
    finding: str | Sequence[str] | None = None,
    clone: PathLike | None = None,
    python: PathLike | None = None,
    device: str = "auto",
) -> Model:
    """Find and check a model. Its network is loaded only when an image needs it.

    Parameters
    ----------
    model
        A catalogue name, a card, `FILE.py:FUNCTION`, or a function.
    weights
        A folder that is searched first for the model's files.
    finding
        The findings to keep or, of a zero-shot model, to ask for.
    clone, python
        For a model that runs research code: its repository and its interpreter.
    device
        `auto` uses a GPU if there is one; or `cpu`, `cuda`, `cuda:1`, `mps`.
    """
    if isinstance(model, Model):
        return model
    asked: tuple[str, ...] = several(finding)
    wanted, device = tuple(dict.fromkeys(asked)), parse_device(device)
    if callable(model):
        if weights or clone or python:
            raise InputError("weights, clone and python are for cards; a function loads its own.")
        return _in_memory(model, wanted, device)
    card, path = find_card(os.fspath(model))
    kind = _backend_type(card, path)
    # An interpreter may be named as a command; a link to it must not be followed out of its venv.
    paths = {"clone": clone, "python": python and (shutil.which(python) or python)}
    given = {name: str(Path(value).absolute()) for name, value in paths.items() if value}
    if given.keys() - kind.options_type.model_fields.keys():
        raise InputError(f"--clone and --python are for research code, and {card.name} runs none.")
    card = card.model_copy(update={"options": {**card.options, **given}})
    if wanted and kind.any_finding:
        card = card.model_copy(update={"outputs": wanted})
    _check(card, kind, path)
    findings = _chosen(card, wanted)
    networks, card = _networks(card, kind, path, _weights_folder(card, weights), device)
    parts = [
        (network.runner.backend.setup.key, network.runner.identity, repr(network.steps))
        for network in networks
    ]
    batch = card.batch_size if card.fixed_batch else None
    fingerprint = _hashed(card.model_dump(mode="json", include=_DECIDING), findings, batch, parts)
    return Model(card, networks, fingerprint, findings)


def _in_memory(function: Callable[..., Any], findings: Sequence[str], device: str) -> Model:
    card = Card(name=getattr(function, "__name__", type(function).__name__))
    backend = InMemoryFunction(Part(), Setup(card, {}, "", False, device))
    backend.function = function
    return Model(card, [Network((), LazyRunner(backend, ()))], None, findings)


def _backend_type(card: Card, path: Path) -> type[Backend[Any]]:
    weights = card.weights or next((member.weights for member in card.members), None)
    suffix = Path(weights.file or weights.path or "").suffix.lower() if weights else ""
    name = card.backend.lower() if card.backend else _BY_SUFFIX.get(suffix, "")
    if name not in BACKENDS:
        problem = f"{name!r} is not a back end." if name else "'backend' is missing."
        remedy = suggestion(name, BACKENDS) or f" Choose from {quoted(BACKENDS)}."
        raise card_error(path, "backend", problem + remedy)
    kind: type[Backend[Any]] = resolve(BACKENDS[name])
    return kind


def _check(card: Card, kind: type[Backend[Any]], path: Path) -> None:
    if kind.needs_weights and not all(
        m.weights or card.weights for m in card.members or [Member()]
    ):
        raise card_error(path, "weights", "'weights' is missing. Name the model's file.")
    if card.weights and card.members and all(member.weights for member in card.members):
        raise card_error(
            path,
            "weights",
            "'weights' would not be used, as each of its members has weights of its own. "
            "List your files under 'members'.",
        )
    if not card.findings and not kind.names_outputs:
        raise card_error(path, "outputs", "'outputs' is missing. List the findings in order.")
    if card.scores is None and not kind.gives_scores:
        raise card_error(
            path,
            "scores",
            "'scores' is missing. Say what turns the outputs into scores: sigmoid (findings), "
            "softmax (exclusive classes) or raw (they are scores already).",
        )
    if card.scores == "softmax" and len(card.outputs) == 1:
        raise card_error(path, "scores", "A softmax of one output is always 1. Use sigmoid.")
    if card.thresholds and len(card.thresholds) != len(card.outputs):
        raise card_error(path, "thresholds", "'thresholds' must have one entry for each output.")


def _chosen(card: Card, wanted: Sequence[str]) -> tuple[str, ...]:
    if not card.findings:
        return tuple(wanted)
    by_key = {key(name): name for name in card.findings}
    for name in wanted:
        if key(name) not in by_key:
            raise InputError(
                f"{card.name} has no output {name!r}.{suggestion(name, card.findings)} "
                f"It has {quoted(card.findings, 80)}."
            )
    return tuple(dict.fromkeys(by_key[key(name)] for name in wanted)) or card.findings


def _weights_folder(card: Card, given: PathLike | None) -> Path | None:
    if given is None:
        return None
    if not Path(given).is_dir():
        raise InputError(f"--weights must name a folder, and {given} is not one.")
    if not (card.weights or card.files or any(member.weights for member in card.members)):
        raise InputError(f"{card.name} names no weights file, so --weights would change nothing.")
    return Path(given).absolute()


def _networks(
    card: Card, kind: type[Backend[Any]], path: Path, folder: Path | None, device: str
) -> tuple[list[Network], Card]:
    """Set up each member whose weights are there, and note in the card what was not found."""
    members = card.members or (Member(),)
    options = [_options(kind, {**card.options, **member.options}, path) for member in members]
    networks, missing, shared, notes = [], [], None, list(card.notes)
    for member, own in zip(members, options, strict=True):
        weights = member.weights or card.weights
        try:
            files = {"weights": locate(weights, card, folder)} if weights else {}
        except MissingWeightsError as error:
            if not member.optional:
                raise
            missing.append(error)
            continue
        notes += [file.note for file in files.values() if file.note]
        shared = shared or {name: locate(each, card, folder) for name, each in card.files.items()}
        networks.append(_network(card, member, kind, own, {**shared, **files}, device))
    if not networks:
        raise missing[0]
    if missing:
        found = f"{len(networks)} of the ensemble's {len(members)}"
        notes.append(f"Only {found} weights files were found.")
    return networks, card.model_copy(update={"notes": tuple(dict.fromkeys(notes))})


def _options(kind: type[Backend[Any]], given: dict[str, Any], path: Path) -> Part:
    try:
        options: Part = kind.options_type.model_validate(given)
    except ValidationError as error:
        fault, known = error.errors()[0], list(kind.options_type.model_fields)
        name, reason = ".".join(map(str, fault["loc"])), fault["msg"].removeprefix("Value error, ")
        problem = {
            "missing": f"the option {name!r} is missing.",
            "extra_forbidden": f"this back end has no option {name!r}.{suggestion(name, known)}",
        }.get(fault["type"], f"option {name!r}: {reason}" if name else reason)
        raise card_error(path, "options", problem) from None
    return options


def _network(
    card: Card,
    member: Member,
    kind: type[Backend[Any]],
    options: Part,
    files: Mapping[str, Located],
    device: str,
) -> Network:
    hashes = {name: file.sha256 for name, file in files.items()}
    setup = Setup(
        card=card,
        located=files,
        key=_hashed(kind.__name__, options.model_dump(mode="json"), hashes, card.outputs),
        fixed_size=any(entry.step.fixes_size for entry in (*card.steps, *member.steps)),
        device=device,
    )
    backend = kind(options, setup)
    return Network(member.steps, LazyRunner(backend, tuple(backend.identity())))


def _hashed(*parts: Any) -> str:
    return hashlib.sha256(json.dumps([__version__, *parts]).encode()).hexdigest()
