"""A claims file's content apart from its layout, the hash of that, and how two versions differ."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from typing import Any

from overread.claims.spec import ClaimsFile


def as_json(value: Any) -> str:
    """Spell a value in the one way that is hashed."""
    return json.dumps(value, sort_keys=True, separators=(",", ":"))


def sha256(value: Any) -> str:
    """Hash a JSON value."""
    return hashlib.sha256(as_json(value).encode()).hexdigest()


def plain(setting: Any) -> Any:
    """Spell a setting one way: 2000.0 as 2000, a list of one as its item, an empty list as null."""
    if isinstance(setting, Mapping):
        return {key: plain(value) for key, value in setting.items()}
    if isinstance(setting, list | tuple):
        items = list(map(plain, setting))
        return items if len(items) > 1 else next(iter(items), None)
    if isinstance(setting, float) and setting.is_integer():
        return int(setting)
    return setting


def canonical(file: ClaimsFile) -> dict[str, Any]:
    """Give the content that a lock covers.

    Defaults are left out, so a key that a later release adds leaves earlier hashes as they are.
    """
    content = file.model_dump(mode="json", exclude_defaults=True)
    content["claims"].sort(key=lambda claim: claim["id"])
    for part in (content, *content["claims"]):
        if "analysis" in part:
            part["analysis"] = plain(part["analysis"])
        if "rests_on" in part:
            part["rests_on"] = sorted(set(part["rests_on"]))
    return content


def changes(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[str]:
    """Describe each difference between two canonical contents."""
    old, new = ({claim["id"]: claim for claim in side["claims"]} for side in (before, after))
    found = list(differences({**before, "claims": None}, {**after, "claims": None}))
    for name in sorted(old | new):
        if name not in old or name not in new:
            found.append(f"claim '{name}' was {'added' if name in new else 'removed'}")
        else:
            found += [f"claim '{name}': {change}" for change in differences(old[name], new[name])]
    return found


def differences(before: Mapping[str, Any], after: Mapping[str, Any]) -> Iterator[str]:
    """Describe each key whose value differs between two nested mappings."""
    for key in sorted({*before, *after}):
        old, new = before.get(key, {}), after.get(key, {})
        if old == new:
            continue
        if isinstance(old, Mapping) and isinstance(new, Mapping):
            yield from (f"{key}.{change}" for change in differences(old, new))
        else:
            yield f"{key} was {_shown(before, key)} and is now {_shown(after, key)}"


def _shown(side: Mapping[str, Any], key: str) -> str:
    return json.dumps(side[key], ensure_ascii=False) if key in side else "not set"
