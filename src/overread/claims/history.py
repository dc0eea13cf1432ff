"""What the ledger says about a check: were the claims fixed first, and was it tried before?"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from datetime import datetime
from typing import Any

from overread.claims.canonical import as_json, differences, plain
from overread.claims.ledger import Entry, Ledger
from overread.claims.spec import ClaimsFile
from overread.claims.wording import moment
from overread.results.results import Results
from overread.words import plural


def recorded(results: Results) -> dict[str, Any]:
    """Give what the ledger keeps of a set of results. It holds no path and no identifier."""
    provenance = results.provenance
    return {
        "kind": results.kind,
        "created": _made(results),
        "inputs": [asdict(given) for given in provenance.inputs],
        "options": plain(provenance.options),
    }


def _made(results: Results) -> str:
    """Give the time that results were made; pooled ones are as old as their first site's."""
    return str(results.details.get("first_made") or results.provenance.created)


def locked_since(ledger: Ledger) -> dict[str, datetime]:
    """Give the time since which each claim has been locked in its present form.

    An amendment elsewhere in the file leaves a claim's time alone, unless it lowers the level
    that the claim is judged at, as dropping another primary claim does.
    """
    since: dict[str, datetime] = {}
    terms: dict[str, str] = {}
    levels: dict[str, float] = {}
    for entry in ledger.locks:
        file = ClaimsFile.model_validate(entry["claims"])
        old_terms, old_levels, levels = terms, levels, file.levels()
        terms = {
            claim.id: as_json([claim.model_dump(exclude={"analysis"}), file.settings(claim)])
            for claim in file.claims
        }
        for name in terms:
            if terms[name] != old_terms.get(name) or levels.get(name, 1) < old_levels.get(name, 0):
                since[name] = datetime.fromisoformat(entry["time"])
    return since


def first_known(results: Results, ledger: Ledger) -> datetime:
    """Give the time of the first results, among these and the ledger's, from the same files.

    Running an analysis again makes its results younger, but not the knowledge of them.
    """
    inputs = _hashes([recorded(results)])
    seen = (one for entry in ledger.checks for one in entry["results"])
    times = [one["created"] for one in seen if inputs and _hashes([one]) == inputs]
    return min(map(datetime.fromisoformat, [_made(results), *times]))


def why_exploratory(since: datetime | None, known: Mapping[Results, datetime]) -> str:
    """Say why a claim locked at `since` was not fixed before its evidence was known, or give ""."""
    if since is None:
        return "it was never locked"
    if any(datetime.fromisoformat(_made(results)) <= since for results in known):
        return "it was locked after the results were made"
    if min(known.values()) <= since:
        return "it was locked after results from the same files had been checked"
    return ""


def earlier_tries(ledger: Ledger, now: Entry) -> list[dict[str, str]]:
    """List the earlier checks that share an input with this one, and how each differed."""
    inputs = _hashes(now["results"])
    return [
        {
            "time": moment(entry["time"]),
            "differs": _how_different(entry, now),
            "verdicts": _tally(entry),
        }
        for entry in ledger.checks
        if entry is not now and inputs & _hashes(entry["results"])
    ]


def tries_sentence(tries: Sequence[dict[str, str]]) -> str:
    """Say how often these data were checked before."""
    if not tries:
        return "This is the first check on these data."
    opening = f"The ledger holds {plural(len(tries), 'earlier check')} on these data"
    different = sum(bool(earlier["differs"]) for earlier in tries)
    if not different:
        return f"{opening}, with the same claims, files and settings."
    return (
        f"{opening}, {different:,} with other claims, files or settings. Each such try is another "
        "chance for a claim to stand by luck, which the error rate does not allow for."
    )


def _hashes(results: Sequence[dict[str, Any]]) -> set[str]:
    return {given["sha256"] for one in results for given in one["inputs"]}


def _how_different(earlier: Entry, now: Entry) -> str:
    found = []
    if earlier["claims_sha256"] != now["claims_sha256"]:
        found.append("other claims")
    if _hashes(earlier["results"]) != _hashes(now["results"]):
        found.append("some other files")
    before, after = (
        sorted(entry["results"], key=lambda one: (one["kind"], sorted(_hashes([one]))))
        for entry in (earlier, now)
    )
    for old, new in zip(before, after, strict=False):
        if old["kind"] == new["kind"]:
            found += differences(old["options"], new["options"])
    return "; ".join(found)


def _tally(entry: Entry) -> str:
    return ", ".join(
        f"{verdict['id']}: {verdict['status']}{' (exploratory)' * verdict['exploratory']}"
        for verdict in entry["verdicts"]
    )
