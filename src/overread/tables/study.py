"""The study file: datasets, models and the options of one evaluation."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from overread.arguments import several
from overread.errors import InputError
from overread.tables.grouping import spec_columns
from overread.tables.names import suggestion
from overread.tables.options import Blank, Layout, MatchIds, Repeats, StatedScale, choice
from overread.tables.sources import split_sheet
from overread.tables.submissions import named_sources
from overread.tables.yaml_files import Strict, Texts, read_yaml, yaml_error
from overread.words import quoted

FORMAT_VERSION = 1
_RULES = ("threshold", "sensitivity", "specificity", "alerts", "youden")
Item = TypeVar("Item")


def _beside_study(path: str, info: ValidationInfo) -> str:
    folder = (info.context or {}).get("folder", Path())
    return str(folder / Path(path.replace("\\", "/")).expanduser())


def _existing(path: str, info: ValidationInfo) -> str:
    found = _beside_study(path, info)
    if not (file := split_sheet(found)[0]).exists():
        beside = (other.name for other in file.parent.glob("*"))
        raise ValueError(f"{found} does not exist.{suggestion(file.name, beside)}")
    return found


def _named_file(text: str, info: ValidationInfo) -> str:
    if split_sheet(_beside_study(text, info))[0].exists():
        return _beside_study(text, info)
    ((name, path),) = named_sources(text)
    return f"{name}={_existing(path, info)}" if name else _existing(path, info)


def _model_source(text: str, info: ValidationInfo) -> str:
    file, colon, function = text.rpartition(":")
    if colon and file.endswith(".py"):
        return f"{_existing(file, info)}:{function}"
    return _existing(text, info) if text.lower().endswith((".yaml", ".yml")) else text


def _percent(value: Any) -> Any:
    return f"{value.strip(' %')}e-2" if isinstance(value, str) and "%" in value else value


Choice = Annotated[Item, BeforeValidator(choice)]
Several = Annotated[tuple[Item, ...], BeforeValidator(several)]
File = Annotated[str, AfterValidator(_existing)]
Share = Annotated[float, Field(gt=0, lt=1), BeforeValidator(_percent)]
Target = Annotated[float, Field(gt=0, le=1), BeforeValidator(_percent)]


class ReadingKeys(Strict):
    """How files are read. At the top of a study these hold for every dataset."""

    id: Texts = ()
    patient: str | None = None
    patient_pattern: str | None = None
    label: str | None = None
    positive: str | None = None
    score: Texts = ()
    scale: Texts = ()
    weight: str | None = None
    by: Texts = ()
    where: Texts = ()
    finding: Texts = ()
    order: Texts = ()
    rename: Texts = ()
    uncertain: Choice[Literal["drop", "positive", "negative"]] = "drop"
    blank: Choice[Blank] = "drop"
    repeats: Choice[Repeats | None] = None
    match_ids: Choice[MatchIds | None] = None
    layout: Choice[Layout | None] = None
    votes: Annotated[int, Field(ge=1)] | None = None

    @field_validator("positive", mode="before")
    @classmethod
    def _as_typed(cls, value: Any) -> Any:
        return str(value).lower() if isinstance(value, bool) else value

    @field_validator("by", mode="before")
    @classmethod
    def _cuts_together(cls, value: Any) -> Any:
        """Undo YAML's split of an unquoted `[age:18,65]` at its comma."""
        specs: list[Any] = []
        for item in several(value):
            if isinstance(item, dict) and len(item) == 1:
                ((name, cuts),) = item.items()
                item = f"{name}:{','.join(map(str, several(cuts)))}"
            if isinstance(item, int | float) and specs and ":" in str(specs[-1]):
                specs[-1] += f",{item}"
            else:
                specs.append(item)
        return specs

    @field_validator("by")
    @classmethod
    def _valid_cuts(cls, specs: tuple[str, ...]) -> tuple[str, ...]:
        for spec in specs:
            spec_columns(spec)
        return specs


class Dataset(ReadingKeys):
    """One set of cases. `predictions` takes files as the command line does."""

    truth: File | None = None
    images: File | None = None
    predictions: Several[Annotated[str, AfterValidator(_named_file)]] = ()
    same_as: Texts = Field((), description="Public datasets whose images this one uses.")


class StudyModel(Strict):
    """One model: its predictions by dataset, or the model to run on the datasets' images."""

    predictions: dict[str, File] = Field(default_factory=dict)
    model: Annotated[str, AfterValidator(_model_source)] | None = None
    weights: File | None = None
    clone: File | None = None
    python: File | None = None
    trained_on: Texts | None = None
    score: Texts = ()
    scale: Choice[StatedScale | None] = None


class Point(Strict):
    """One rule for a threshold, and the dataset on which it is chosen for all."""

    threshold: Annotated[float, Field(allow_inf_nan=False)] | None = None
    sensitivity: Target | None = None
    specificity: Target | None = None
    alerts: Annotated[float, Field(gt=0, le=1000)] | None = None
    youden: Literal[True] | None = None
    confidence: Share | None = None
    chosen_on: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _bare_word(cls, value: Any) -> Any:
        return {"youden": True} if choice(value) == "youden" else value

    @model_validator(mode="after")
    def _one_rule(self) -> Self:
        if sum(getattr(self, rule) is not None for rule in _RULES) != 1:
            raise ValueError(f"An operating point takes exactly one of {quoted(_RULES)}")
        if self.confidence is not None and self.rule not in ("sensitivity", "specificity"):
            raise ValueError("'confidence' goes with a target sensitivity or specificity")
        if self.chosen_on is not None and self.rule == "threshold":
            raise ValueError("A given threshold is not chosen on any dataset. Remove 'chosen_on'")
        return self

    @property
    def rule(self) -> str:
        """The key that is set."""
        return next(rule for rule in _RULES if getattr(self, rule) is not None)

    @property
    def target(self) -> float | None:
        """That key's number; Youden's point has none."""
        return None if self.youden else float(getattr(self, self.rule))


class Study(ReadingKeys):
    """An evaluation of models on datasets. Paths are relative to the study file."""

    format_version: int = FORMAT_VERSION
    datasets: Annotated[dict[str, Dataset], Field(min_length=1)]
    models: dict[str, StudyModel] = Field(default_factory=dict)
    vocabulary: Several[File] = ()
    merge: Texts = ()
    operating_points: Several[Point] = ()
    prevalence: Several[Share] = ()
    interval: Choice[Literal["default", "delong", "percentile"]] = "default"
    confidence_level: Share = 0.95
    resamples: Annotated[int, Field(ge=1)] = 2000
    seed: Annotated[int, Field(ge=0)] = 0
    min_patients: Annotated[int, Field(ge=0)] = 10
    partial_specificity: Share = 0.9
    per_week: Annotated[float, Field(gt=0)] | None = None
    comparator: bool = False
    ensemble: Several[Choice[Literal["mean", "rank", "stacked"]]] = ()
    recalibrate: bool = False
    contrasts: tuple[tuple[str, str], ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _not_newer(cls, content: Any) -> Any:
        version = content.get("format_version") if isinstance(content, dict) else None
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise ValueError(
                f"This study file has format version {version}, and this release reads up to "
                f"{FORMAT_VERSION}. Upgrade Overread"
            )
        return content


def read_study(path: str | os.PathLike[str]) -> Study:
    """Read and check a study file. Its paths come back usable from the working folder.

    Raises
    ------
    InputError
        With the line at fault.
    """
    study = read_yaml(path, Study)
    if faults := [str(yaml_error(path, keys, message)) for keys, message in _faults(study)]:
        raise InputError("\n".join(faults[:5]))
    return study


def _faults(study: Study) -> Iterator[tuple[list[str | int], str]]:
    """Find what is wrong between the parts of a study, with the keys that lead there."""
    for keys, name in _dataset_names(study):
        if name not in study.datasets:
            hint = suggestion(name, study.datasets) or f" There are {quoted(study.datasets)}."
            yield keys, f"{name!r} is not one of the datasets.{hint}"
    with_images = [name for name, dataset in study.datasets.items() if dataset.images]
    listing = any(dataset.predictions for dataset in study.datasets.values())
    for name, model in study.models.items():
        if model.model and not with_images and not model.predictions:
            yield ["models", name], f"{name!r} is to be run, but no dataset has 'images'."
        if not (model.model or model.predictions or listing):
            yield ["models", name], f"{name!r} needs 'predictions' or a 'model' to run."
    for name, dataset in study.datasets.items():
        models = study.models.values()
        if not dataset.predictions and not any(
            name in model.predictions or (model.model and dataset.images) for model in models
        ):
            yield ["datasets", name], f"No model has predictions for {name!r}."
        if name == "all":
            yield ["datasets", name], "'all' stands for the datasets together. Choose another name."


def _dataset_names(study: Study) -> Iterator[tuple[list[str | int], str]]:
    for name, model in study.models.items():
        for used in model.predictions:
            yield ["models", name, "predictions", used], used
    for i, point in enumerate(study.operating_points):
        if point.chosen_on is not None:
            yield ["operating_points", i, "chosen_on"], point.chosen_on
    for i, pair in enumerate(study.contrasts):
        for name in pair:
            yield ["contrasts", i], name
