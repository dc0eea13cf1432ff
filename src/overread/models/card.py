"""The model card: a small YAML file that says how to get from an image to scores."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    GetJsonSchemaHandler,
    ValidationInfo,
    field_validator,
    model_validator,
)

from overread.arguments import several
from overread.models.steps import StepEntry
from overread.tables.names import key

FORMAT_VERSION = 1
PATH_OPTIONS = ("file", "clone", "python")


def _beside_card(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path())
    return (folder / path.expanduser()).absolute()


def _with_paths(options: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
    """Fix the paths as the card is read, since one that extends it may lie in another folder."""
    paths = {name: options[name] for name in PATH_OPTIONS if isinstance(options.get(name), str)}
    # An interpreter with no folder is a command, which is left to PATH.
    if Path(paths.get("python", "")).name == paths.get("python"):
        del paths["python"]
    return options | {name: str(_beside_card(Path(path), info)) for name, path in paths.items()}


# A relative path is taken from the card's own folder.
CardPath = Annotated[Path, AfterValidator(_beside_card)]
BackendOptions = Annotated[dict[str, Any], AfterValidator(_with_paths)]
Threshold = Annotated[float, Field(gt=0, lt=1)]


class Part(BaseModel):
    """A part of a card, in which an unknown key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


class Weights(Part):
    """A file or folder that a model needs. A bare value is its `path`."""

    path: CardPath | None = Field(default=None, description="Relative to the card.")
    hub: str | None = Field(default=None, description="A repository on the Hugging Face Hub.")
    file: str | None = Field(
        default=None, description="The name on the Hub or in the --weights folder."
    )
    revision: str | None = None
    also_named: tuple[str, ...] = Field(
        default=(), description="Other names in the --weights folder."
    )
    sha256: Annotated[str, Field(pattern="^[0-9a-fA-F]{64}$")] | None = None
    source: str | None = Field(
        default=None, description="Where to get it; shown when it is missing."
    )
    licence: str | None = Field(default=None, description="If it differs from the card's.")

    @model_validator(mode="before")
    @classmethod
    def _expand(cls, given: Any) -> Any:
        return {"path": given} if isinstance(given, str | Path) else given

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not (self.path or self.hub or self.file):
            raise ValueError("weights need a 'path', a 'hub' or a 'file'")
        return self

    @classmethod
    def __get_pydantic_json_schema__(cls, core: Any, handler: GetJsonSchemaHandler) -> Any:
        return {"anyOf": [handler(core), {"type": "string"}]}


class Member(Part):
    """One network of an ensemble. Its steps follow the card's."""

    weights: Weights | None = None
    steps: tuple[StepEntry, ...] = ()
    options: BackendOptions = {}
    optional: bool = Field(default=False, description="Left out if its weights are missing.")


class Card(Part):
    """A model card."""

    format_version: int = FORMAT_VERSION
    name: str | None = Field(default=None, description="The file's stem if left out.")
    description: str | None = None
    extends: str | None = Field(default=None, description="A catalogue name or card to start from.")
    backend: str | None = Field(
        default=None, description="Needed unless the weights are .onnx or .pt2."
    )
    options: BackendOptions = Field(default={}, description="The back end's own settings.")
    weights: Weights | None = None
    files: dict[str, Weights] = Field(
        default={}, description="Further files that the back end needs."
    )
    input: str = Field(
        default="display", description="The form of the image that the steps start from."
    )
    steps: tuple[StepEntry, ...] = ()
    members: tuple[Member, ...] = Field(default=(), description="An ensemble; scores are averaged.")
    outputs: tuple[str | None, ...] = Field(
        default=(), description="Findings in order; null skips one."
    )
    scores: Literal["sigmoid", "softmax", "raw"] | None = Field(
        default=None, description="What turns the outputs into scores."
    )
    thresholds: tuple[Threshold | None, ...] = Field(
        default=(), description="One for each output; each score is rescaled to put it at 0.5."
    )
    batch_size: Annotated[int, Field(ge=1, le=1024)] = 8
    fixed_batch: bool = Field(default=False, description="Scores depend on the rest of the batch.")
    trained_on: tuple[str, ...] = ()
    licence: str | None = None
    source: str | None = Field(default=None, description="The model's paper or repository.")
    notes: tuple[str, ...] = Field(default=(), description="Cautions that are shown on every run.")

    @field_validator("format_version")
    @classmethod
    def _known_version(cls, version: int) -> int:
        if version > FORMAT_VERSION:
            raise ValueError(
                f"this card has format {version}, and this release reads up to "
                f"{FORMAT_VERSION}. Upgrade Overread"
            )
        return version

    @field_validator("outputs", "trained_on", "notes", mode="before")
    @classmethod
    def _one_or_many(cls, given: Any) -> Any:
        return several(given)

    @field_validator("outputs")
    @classmethod
    def _distinct(cls, outputs: tuple[str | None, ...]) -> tuple[str | None, ...]:
        counts = Counter(key(name) for name in outputs if name is not None)
        if twice := [name for name in outputs if name is not None and counts[key(name)] > 1]:
            raise ValueError(f"'outputs' names {twice[0]!r} twice")
        return outputs

    @property
    def findings(self) -> tuple[str, ...]:
        """The outputs that have a name."""
        return tuple(name for name in self.outputs if name)
