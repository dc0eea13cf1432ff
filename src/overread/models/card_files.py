"""Finding the card that MODEL means."""

import re
from pathlib import Path

from overread.errors import InputError
from overread.images.tones import FORMS
from overread.models.card import Card
from overread.models.model import READERS
from overread.tables.names import key, suggestion
from overread.tables.yaml_files import read_yaml, yaml_error
from overread.words import quoted

CATALOGUE = Path(__file__).parent / "catalogue"
_CARD_SUFFIXES = (".yaml", ".yml")
_MAX_DEPTH = 8


def catalogue() -> dict[str, Path]:
    """Give the catalogue's cards by name."""
    return {path.stem: path for path in sorted(CATALOGUE.glob("*.yaml"))}


def find_card(model: str) -> tuple[Card, Path]:
    """Give the card of a catalogue name, a card file or `FILE.py:FUNCTION`, and its file."""
    if match := re.fullmatch(r"(.+\.py):(\w+)", model, re.IGNORECASE):
        file = Path(match[1]).absolute()
        options = {"file": str(file), "function": match[2]}
        return Card(name=file.stem, backend="python", options=options), file
    path = _card_path(model, Path())
    return _read(path, 0), path


def card_error(path: Path, field: str, message: str) -> InputError:
    """Make an error about one field of the user's card, naming its line."""
    if path.suffix.lower() in _CARD_SUFFIXES and path.parent != CATALOGUE:
        return yaml_error(path, [field], message)
    return InputError(f"{path.stem}: {message}")


def _card_path(model: str, folder: Path) -> Path:
    suffix = Path(model).suffix.lower()
    if suffix in _CARD_SUFFIXES:
        return folder / model
    cards = catalogue()
    if found := [path for name, path in cards.items() if key(name) == key(model)]:
        return found[0]
    if suffix == ".py":
        raise InputError(f"Name the function too, as in {model}:predict.")
    if (folder / model).is_file():
        raise InputError(
            f"{model} does not say how images are prepared or what its outputs mean. "
            "Write a card (.yaml) that names it under 'weights', and give that as the model."
        )
    raise InputError(
        f"{model!r} is not in the catalogue ({quoted(cards)}).{suggestion(model, cards)} "
        "A model can also be a card (.yaml) or FILE.py:FUNCTION."
    )


def _read(path: Path, depth: int) -> Card:
    card = read_yaml(path, Card)
    if card.input not in (*FORMS, *READERS):
        raise yaml_error(path, ["input"], f"'input' must be one of {quoted(FORMS)}.")
    own = {field: getattr(card, field) for field in card.model_fields_set}
    own["name"] = card.name or path.stem
    if card.extends is None:
        return card.model_copy(update=own)
    if depth == _MAX_DEPTH:
        raise yaml_error(path, ["extends"], "these cards extend each other in a circle.")
    base = _read(_card_path(card.extends, path.parent), depth + 1)
    own["options"], own["files"] = {**base.options, **card.options}, {**base.files, **card.files}
    if card.weights and not card.members and all(not member.steps for member in base.members):
        # One file takes the place of an ensemble of like networks.
        own["members"] = ()
    return base.model_copy(update=own)
