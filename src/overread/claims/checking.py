"""Checking a claims file against results."""

from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from overread.arguments import PathLike
from overread.claims.canonical import canonical, sha256
from overread.claims.history import first_known, locked_since, recorded, why_exploratory
from overread.claims.ledger import Ledger, read_ledger, writing
from overread.claims.locking import require_unedited
from overread.claims.selectors import Evidence, NoSuchRow, Selector
from overread.claims.spec import Claim, ClaimsFile
from overread.claims.summary import as_results
from overread.claims.verdicts import Outcome, Verdict, by_checks, by_interval, verdict
from overread.claims.wording import sentence
from overread.errors import InputError
from overread.reporting.folder import check_folder
from overread.results.results import Results
from overread.results.stored import load
from overread.tables.yaml_files import read_yaml

ResultsSource: TypeAlias = Results | PathLike


@dataclass(frozen=True)
class Hearing:
    """A claims file, its ledger, and the results that it is judged against."""

    path: Path
    file: ClaimsFile
    ledger: Ledger
    sources: tuple[Results, ...]

    def verdicts(self, *, looks: int = 1, partial: bool = False) -> list[Verdict]:
        """Judge every claim, in the file's order. `partial` results may lack a claim's row."""
        require_unedited(self.path, self.file, self.ledger)
        if not partial:
            self._require_known_settings()
        selector, levels = Selector(self.sources), self.file.levels(looks)
        since = locked_since(self.ledger)
        known = {results: first_known(results, self.ledger) for results in self.sources}
        done: dict[str, Verdict] = {}
        for claim in self.file.premises_first():
            evidence: list[Evidence] = []
            try:
                if claim.test:
                    evidence = selector.find(claim.test, self.file.settings(claim))
                outcome = _outcome(claim, evidence, levels.get(claim.id, 0))
            except InputError as error:
                if not (partial and isinstance(error, NoSuchRow)):
                    raise InputError(f"{self.path.name}, claim '{claim.id}': {error}") from None
                outcome = Outcome("inconclusive", sentence(str(error).partition(". ")[0]))
            drawn_on = [one.source for one in evidence] or _behind(claim, done) or self.sources
            used = tuple(dict.fromkeys(drawn_on))
            why = why_exploratory(since.get(claim.id), {one: known[one] for one in used})
            done[claim.id] = verdict(claim, outcome, why, done, used)
        return [done[claim.id] for claim in self.file.claims]

    def _require_known_settings(self) -> None:
        known = {name for results in self.sources for name in results.provenance.options}
        for claim in self.file.claims:
            settings = self.file.settings(claim)
            if unknown := [
                name for name in settings if name not in known and settings[name] is not None
            ]:
                raise InputError(
                    f"{self.path.name}: `analysis` names '{unknown[0]}', which these results do "
                    "not record. Check that the analysis was run with it, and its spelling among: "
                    f"{', '.join(sorted(known)) or 'no settings'}."
                )


def _outcome(claim: Claim, evidence: list[Evidence], level: float) -> Outcome | None:
    if claim.test is None:
        return None
    return by_checks(evidence) if claim.test.check else by_interval(claim.test, evidence[0], level)


def _behind(claim: Claim, done: dict[str, Verdict]) -> list[Results]:
    return [results for name in claim.rests_on for results in done[name].sources]


def opened(results: tuple[ResultsSource, ...]) -> tuple[Results, ...]:
    """Open the results that claims are judged against."""
    if not results:
        raise InputError("Give at least one results folder to check the claims against.")
    sources = tuple(one if isinstance(one, Results) else load(one) for one in results)
    if any(source.kind == "claims" for source in sources):
        raise InputError(
            "One of these folders holds verdicts, which are not evidence. Give the folder that "
            "the analysis wrote."
        )
    return sources


def check(
    claims: PathLike,
    *results: ResultsSource,
    out: PathLike | None = None,
) -> Results:
    """Judge each claim by its interval, and enter the check in the ledger.

    Parameters
    ----------
    claims
        The claims file.
    *results
        Results folders or `Results`, from any command.
    out
        A folder for the statement and the report.

    Returns
    -------
    Results
        `tables["verdicts"]` has a row for each claim. `details["exit_status"]` is 1 if a claim
        is withdrawn, else 3 if one is inconclusive, else 0.

    Raises
    ------
    InputError
        If the file was edited after locking, if a test matches no row or several, or if the
        results were made with other settings than the file names.
    """
    check_folder(out, inputs=[one for one in results if not isinstance(one, Results)])
    hearing, verdicts = heard(Path(claims), results)
    judged = as_results(hearing.file, verdicts, hearing.ledger, hearing.sources)
    if out is not None:
        judged.save(out)
    return judged


def heard(path: Path, results: tuple[ResultsSource, ...]) -> tuple[Hearing, list[Verdict]]:
    """Judge every claim. The verdicts are in the ledger before anyone can see them."""
    file, sources = read_yaml(path, ClaimsFile), opened(results)
    with writing(path) as ledger:
        hearing = Hearing(path, file, ledger, sources)
        verdicts = hearing.verdicts()
        ledger.append(
            "check",
            claims_sha256=sha256(canonical(file)),
            results=[recorded(source) for source in sources],
            verdicts=[
                {"id": one.id, "status": one.status, "exploratory": one.exploratory}
                for one in verdicts
            ],
        )
    return hearing, verdicts


def judge(claims: PathLike, results: Results, *, looks: int = 1) -> list[Verdict]:
    """Judge claims as a stop rule, which writes nothing to the ledger.

    The error rate is divided among `looks` repeated judgements. A claim whose row these results
    lack is inconclusive.
    """
    path = Path(claims)
    hearing = Hearing(path, read_yaml(path, ClaimsFile), read_ledger(path), (results,))
    return hearing.verdicts(looks=looks, partial=True)
