"""Which names mean the same finding, which findings imply others, and which datasets overlap."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from typing import Any

import yaml

from overread.errors import InputError
from overread.tables.cells import value_key
from overread.tables.names import key, nearest
from overread.words import quoted

NO_FINDING = "No Finding"


@dataclass(frozen=True)
class Merge:
    """A finding that stands for any of several others, where the user asks for that."""

    name: str
    finding: str
    any_of: tuple[str, ...]


@dataclass
class Vocabulary:
    """Findings by the `key` of each of their names, and datasets likewise."""

    names: dict[str, str] = field(default_factory=dict)
    parents: dict[str, list[str]] = field(default_factory=dict)
    merges: list[Merge] = field(default_factory=list)
    datasets: dict[str, str] = field(default_factory=dict)
    drawn_from: dict[str, str] = field(default_factory=dict)

    def finding(self, name: str) -> str | None:
        """Give the vocabulary's name for a whole term or its plural, or None if it has none."""
        reduced = key(name)
        return self.names.get(reduced) or self.names.get(reduced.removesuffix("s"))

    def identity(self, name: str) -> str:
        """Give a text that is equal for two names exactly when they mean the same."""
        return value_key(self.finding(name) or name)

    def nearest(self, name: str, candidates: Collection[str]) -> str | None:
        """Find the candidate most like a name that matched none, through synonyms too."""
        own = {self.identity(candidate): candidate for candidate in candidates}
        spellings = {k: own[key(found)] for k, found in self.names.items() if key(found) in own}
        spellings.update({candidate: candidate for candidate in candidates})
        close = nearest(name, spellings) if candidates else None
        return spellings[close] if close else None

    def ancestors(self, name: str) -> set[str]:
        """Give the identities of the findings that this one implies."""
        found: set[str] = set()
        waiting = [self.identity(name)]
        while waiting:
            above = {self.identity(parent) for parent in self.parents.get(waiting.pop(), ())}
            waiting += above - found
            found |= above
        return found

    def same_images(self, a: str, b: str) -> bool:
        """Tell whether two named datasets share images, as NIH-Google and NIH do."""
        roots = []
        for name in (a, b):
            dataset = self.datasets.get(key(name), key(name))
            source = key(self.drawn_from.get(dataset, dataset))
            roots.append(self.datasets.get(source, source))
        return roots[0] == roots[1]

    def extend(self, content: Mapping[str, Any]) -> None:
        """Add a vocabulary file's entries. Its synonyms take the place of earlier ones."""
        for name, entry in content.get("findings", {}).items():
            known = self.names.get(key(name), name)
            self.names.update({key(n): known for n in (name, *entry.get("synonyms", ()))})
            self.parents.setdefault(value_key(known), []).extend(entry.get("parents", ()))
        for name, rules in content.get("merges", {}).items():
            self.merges += [Merge(name, rule["finding"], tuple(rule["any_of"])) for rule in rules]
        for name, entry in content.get("datasets", {}).items():
            known = self.datasets.get(key(name), key(name))
            self.datasets.update({key(n): known for n in (name, *entry.get("synonyms", ()))})
            if entry.get("drawn_from"):
                self.drawn_from[known] = entry["drawn_from"]


@cache
def packaged(name: str) -> Any:
    """Read one of the package's own data files."""
    content = (files("overread.tables") / "data" / name).read_bytes()
    return yaml.load(content, yaml.CSafeLoader if yaml.__with_libyaml__ else yaml.SafeLoader)


def load_vocabulary(paths: Iterable[str] = (), merges: Sequence[str] = ()) -> Vocabulary:
    """Give the built-in vocabulary, extended by users' files, with only the named merges."""
    vocabulary = Vocabulary()
    vocabulary.extend(packaged("chest-xray.yaml"))
    for path in paths:
        from overread.tables.vocabulary_file import read_vocabulary_file

        vocabulary.extend(read_vocabulary_file(path))
    offered = {key(merge.name): merge.name for merge in vocabulary.merges}
    if unknown := [name for name in merges if key(name) not in offered]:
        raise InputError(f"There is no merge {unknown[0]!r}. There are {quoted(offered.values())}.")
    vocabulary.merges = [m for m in vocabulary.merges if key(m.name) in map(key, merges)]
    return vocabulary
