"""YAML files checked against a pydantic model, with errors that name the line."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar, TypeVar

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError
from pydantic_core import ErrorDetails

from overread.arguments import several
from overread.errors import InputError
from overread.tables.names import suggestion
from overread.tables.sources import decode, read_bytes

Checked = TypeVar("Checked", bound=BaseModel)
MAX_BYTES = 4 << 20
MAX_VALUES = 200_000
_SHOWN = 5


Texts = Annotated[tuple[str, ...], BeforeValidator(several, json_schema_input_type=str | list[str])]


class Strict(BaseModel):
    """A part of a YAML file in which an unknown key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


class _Loader(yaml.SafeLoader):
    """Reads plain values as YAML 1.2 does, so that `no`, `007` and `18:30` stay text."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}  # type: ignore[misc]


for _tag, _pattern in {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(0|[1-9][0-9]{0,30})",
    "float": r"[-+]?([0-9]+\.[0-9]*|\.[0-9]+|[0-9](?=[eE][-+]))([eE][-+]?[0-9]+)?",
    "merge": r"<<",
}.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"(?:{_pattern})$"), None)


def read_yaml(path: str | os.PathLike[str], model: type[Checked]) -> Checked:
    """Read a YAML file as an instance of `model`.

    Validators find the file's folder under `folder` in their validation context.

    Raises
    ------
    InputError
        With the line of each of the first few faults.
    """
    root, content = _parse(Path(path))
    try:
        return model.model_validate(content, context={"folder": Path(path).parent})
    except ValidationError as error:
        keys = list(_known_keys(model))
        faults = {_line(root, e["loc"]): _explain(e, keys) for e in reversed(error.errors())}
        lines = [f"{path}, line {line}: {faults[line]}" for line in sorted(faults)[:_SHOWN]]
        raise InputError("\n".join(lines)) from None


def yaml_error(path: str | os.PathLike[str], keys: Sequence[str | int], message: str) -> InputError:
    """Make an error for the value under these keys, for a fault found after validation."""
    return InputError(f"{path}, line {_line(_parse(Path(path))[0], keys)}: {message}")


def _parse(path: Path) -> tuple[yaml.Node, Any]:
    text = decode(read_bytes(path, MAX_BYTES), str(path)).replace("\xa0", " ")
    try:
        loader = _Loader(text)
        root = loader.get_single_node()
        if root is None:
            raise InputError(f"{path} is empty.")
        _check_keys(root, path)
        return root, loader.construct_document(root)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        tab = "\\t" in str(error.problem)
        remedy = "Indent with spaces, not tabs." if tab else "Check indents, brackets and quotes."
        where = f"{path}, line {mark.line + 1 if mark else 1}"
        raise InputError(f"{where}: this is not valid YAML: {error.problem}. {remedy}") from None
    except (yaml.YAMLError, RecursionError):
        raise InputError(f"{path} is not a YAML file.") from None


def _check_keys(root: yaml.Node, path: Path) -> None:
    """Refuse a repeated key, whose first value YAML would drop, and endless aliases."""
    waiting, seen = [root], 0
    while waiting:
        node, seen = waiting.pop(), seen + 1
        if seen + len(waiting) > MAX_VALUES:
            raise InputError(f"{path} holds more than the limit of {MAX_VALUES:,} values.")
        if isinstance(node, yaml.SequenceNode):
            waiting += node.value
        elif isinstance(node, yaml.MappingNode):
            names = set()
            for name, value in node.value:
                if isinstance(name, yaml.ScalarNode) and name.value in names:
                    where = f"{path}, line {name.start_mark.line + 1}"
                    raise InputError(f"{where}: {name.value!r} is given twice. Keep one.")
                names.add(str(name.value))
                waiting.append(value)


def _line(node: yaml.Node, keys: Sequence[str | int]) -> int:
    """Follow the keys as far as the file has them, passing over pydantic's union tags."""
    line = node.start_mark.line
    for part in keys:
        if isinstance(node, yaml.MappingNode):
            for name, value in node.value:
                if name.value == str(part):
                    node, line = value, name.start_mark.line
                    break
        elif isinstance(node, yaml.SequenceNode) and part in range(len(node.value)):
            node = node.value[int(part)]
            line = node.start_mark.line
    return int(line) + 1


def _known_keys(model: type[BaseModel]) -> Iterator[str]:
    waiting: list[Any] = [model]
    seen = set()
    while waiting:
        kind = waiting.pop()
        waiting += getattr(kind, "__args__", ())
        if isinstance(kind, type) and issubclass(kind, BaseModel) and kind not in seen:
            seen.add(kind)
            for name, field in kind.model_fields.items():
                waiting.append(field.annotation)
                yield field.alias or name


def _explain(error: ErrorDetails, keys: list[str]) -> str:
    named = [part for part in error["loc"] if isinstance(part, str) and "[" not in part]
    name = next((p for p in reversed(named) if p not in ("str", "int", "float", "bool")), "")
    if error["type"] == "extra_forbidden":
        if name in keys:
            return f"{name!r} does not belong here. Check its indent."
        return f"{name!r} is not a known key.{suggestion(name, keys)}"
    if error["type"] == "missing":
        return f"{name!r} is missing."
    message = error["msg"].removeprefix("Value error, ").rstrip(".")
    if error["type"] == "value_error":
        return message if message.endswith("?") else f"{message}."
    if error["type"] in ("model_type", "dict_type", "model_attributes_type"):
        message = "Input should be a set of 'key: value' pairs"
    subject = repr(name) if name else "the file"
    found = "empty" if error["input"] is None else repr(error["input"])[:60]
    if message.startswith("Input should"):
        return f"{subject}{message.removeprefix('Input')}, but it is {found}."
    return f"{subject}: {message}."
