"""What the catalogue holds."""

import polars as pl

from overread.models import card_files
from overread.models.card import Card, Weights


def catalogue(model: str | None = None) -> pl.DataFrame:
    """Describe the catalogue's models, or one model, without fetching anything.

    Parameters
    ----------
    model
        A catalogue name or a card. All of the catalogue if left out.

    Returns
    -------
    polars.DataFrame
        One row a model: `name`, `description`, `backend`, `source`, `licence`, and the lists
        `trained_on`, `findings`, `files` (each with where it comes from) and `notes`.
    """
    names = [model] if model else card_files.catalogue()
    texts = dict.fromkeys(("name", "description", "backend", "source", "licence"), pl.String())
    lists = dict.fromkeys(("trained_on", "findings", "files", "notes"), pl.List(pl.String))
    rows = [
        {**dict(card), "findings": card.findings, "files": _files(card)}
        for card, _ in map(card_files.find_card, names)
    ]
    schema = pl.Schema([*texts.items(), *lists.items()])
    return pl.DataFrame({name: [row[name] for row in rows] for name in schema}, schema)


def _files(card: Card) -> list[str]:
    weights = [card.weights, *(member.weights for member in card.members), *card.files.values()]
    return [_described(each) for each in weights if each]


def _described(weights: Weights) -> str:
    name = str(weights.path or weights.file or "all files")
    if weights.hub:
        return f"{name}, downloaded from https://huggingface.co/{weights.hub}"
    return f"{name}, from {weights.source}" if weights.source else name
