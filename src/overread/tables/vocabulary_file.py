"""The format of a user's vocabulary file."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from overread.tables.names import key
from overread.tables.yaml_files import Strict, Texts, read_yaml

_MayBeEmpty = BeforeValidator(lambda entry: {} if entry is None else entry)


class Finding(Strict):
    """Other names for a finding, and the findings that it is always a case of."""

    synonyms: Texts = ()
    parents: Texts = ()


class MergeRule(Strict):
    """A finding that a model or dataset lacks, made from others that it has."""

    finding: str
    any_of: Annotated[Texts, Field(min_length=1)]


class KnownDataset(Strict):
    """Other names for a dataset, and the dataset that its images come from."""

    synonyms: Texts = ()
    drawn_from: str | None = None


class VocabularyFile(Strict):
    """Additions to Overread's vocabulary."""

    findings: dict[str, Annotated[Finding, _MayBeEmpty]] = Field(default_factory=dict)
    merges: dict[str, list[MergeRule]] = Field(default_factory=dict)
    datasets: dict[str, Annotated[KnownDataset, _MayBeEmpty]] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _one_meaning_each(self) -> Self:
        meant: dict[str, str] = {}
        for finding, entry in self.findings.items():
            for name in (finding, *entry.synonyms):
                if (other := meant.setdefault(key(name), finding)) != finding:
                    raise ValueError(f"{name!r} names both {other!r} and {finding!r}. Keep one")
        return self


def read_vocabulary_file(path: str) -> dict[str, Any]:
    """Check a vocabulary file and give its content."""
    return read_yaml(path, VocabularyFile).model_dump()
