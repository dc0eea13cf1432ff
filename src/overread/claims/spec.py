"""The claims file."""

import math
import re
import unicodedata
from collections import Counter
from decimal import Decimal
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    model_validator,
)

from overread.arguments import several
from overread.claims.metrics import better, is_bounded

MAX_CLAIMS = 1000


def _percentage(value: Any) -> Any:
    if isinstance(value, str) and re.fullmatch(r"-?\d+(\.\d+)?\s*%", value):
        # In binary, 79.8 / 100 is not 0.798, and the two spellings must hash alike.
        return float(Decimal(value[:-1]) / 100)
    return value


def _one_line(text: str) -> str:
    if not text.strip():
        raise ValueError("is empty")
    return " ".join(unicodedata.normalize("NFC", text).split())


def _keyword(text: str) -> str:
    return re.sub(r"[ -]", "_", text.lower().removeprefix("--"))


Text = Annotated[str, AfterValidator(_one_line)]
Keyword = Annotated[Text, AfterValidator(_keyword)]
Number = Annotated[
    float,
    Field(allow_inf_nan=False),
    BeforeValidator(
        _percentage, json_schema_input_type=float | Annotated[str, Field(pattern="%$")]
    ),
]
Ids = Annotated[tuple[Text, ...], BeforeValidator(several, json_schema_input_type=str | list[str])]
Settings = dict[Keyword, JsonValue]


class _Part(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, use_attribute_docstrings=True
    )


class Criterion(_Part):
    """The row of the results that a claim is judged by, and what that row must show."""

    metric: Keyword | None = None
    """A metric of metrics.csv or comparisons.csv, such as sensitivity."""
    check: Annotated[Text, AfterValidator(str.lower)] | None = None
    """The code of a check that must pass, such as duplicates."""
    every: bool = False
    """With check: all matching rows must pass. Otherwise exactly one row may match."""
    dataset: Text | None = None
    model: Text | None = None
    finding: Text | None = None
    subgroup: Text = "all"
    """COLUMN=VALUE, or all."""
    operating_point: Text | None = None
    """Such as threshold=0.5."""
    prevalence: Number | None = None
    """A prevalence stated to evaluate. Left out, the observed mix."""
    at_least: Number | None = None
    """A floor."""
    at_most: Number | None = None
    """A ceiling."""
    beats: Text | None = None
    """A model or baseline that must be beaten."""
    not_worse_than: Text | None = None
    """A model or baseline for a non-inferiority test."""
    by: Annotated[Number, Field(ge=0)] = 0.0
    """The margin of beats or not_worse_than."""
    between: tuple[Text, Text] | None = None
    """Two subgroups or datasets whose gap is bounded."""
    within: Annotated[Number, Field(gt=0)] | None = None
    """The largest gap allowed, either way."""

    @property
    def rival(self) -> str | None:
        """The other model of a comparison."""
        return self.beats or self.not_worse_than

    @property
    def limits(self) -> tuple[float, float]:
        """The range that the whole interval must lie in. A difference is model minus rival."""
        if self.within is not None:
            return -self.within, self.within
        if self.rival:
            lead = self.by if self.beats else -self.by
            lower = better(self.metric or "") == "lower"
            return (-math.inf, -lead) if lower else (lead, math.inf)
        return (
            -math.inf if self.at_least is None else self.at_least,
            math.inf if self.at_most is None else self.at_most,
        )

    @model_validator(mode="after")
    def _is_one_test(self) -> Self:
        given = set(self.model_dump(exclude_defaults=True))
        forms = [form for form in _FORMS if given & form.named_by]
        if len(forms) != 1:
            raise ValueError(
                "a test needs exactly one of: at_least or at_most, beats, not_worse_than, "
                "between with within, or check"
            )
        form = forms[0]
        name = min(given & form.named_by)
        if missing := form.needs - given:
            raise ValueError(f"a test with {name} also needs {' and '.join(sorted(missing))}")
        if stray := given - form.named_by - form.needs - form.allows - _ALWAYS:
            raise ValueError(f"a test with {name} cannot have {' or '.join(sorted(stray))}")
        return self

    @model_validator(mode="after")
    def _has_possible_limits(self) -> Self:
        low, high = self.limits
        if low >= high:
            raise ValueError("at_least must be below at_most")
        if self.rival and better(self.metric or "") is None:
            raise ValueError(f"{self.metric} does not rank models. Give it at_least or at_most")
        bounded = ["at_least", "at_most", "by", "within"] if is_bounded(self.metric or "") else []
        for name in ["prevalence", *bounded]:
            value = getattr(self, name)
            if value is not None and not 0 <= value <= 1:
                raise ValueError(
                    f"{name} is {value:g}, but must lie between 0 and 1. Write 80% as 0.8 or 80%"
                )
        return self


class _Form:
    """One kind of test: the keys that name it, that it needs and that it may also have."""

    def __init__(self, named_by: str, needs: str, allows: str) -> None:
        self.named_by, self.needs, self.allows = (
            set(keys.split()) for keys in (named_by, needs, allows)
        )


_ALWAYS = {"dataset", "model", "finding"}
_FORMS = (
    _Form("at_least at_most", "metric", "subgroup operating_point prevalence"),
    _Form("beats", "metric", "subgroup operating_point by"),
    _Form("not_worse_than", "metric by", "subgroup operating_point"),
    _Form("between within", "metric between within", "operating_point"),
    _Form("check", "", "every"),
)


class Claim(_Part):
    """One sentence that someone wants to say, its test, and the consequence of failing."""

    id: Text
    """A short name, unique in the file."""
    says: Text
    """The claim, in the words that will be used if it stands."""
    test: Criterion | None = None
    otherwise: Text | None = None
    """What must happen if the claim is withdrawn."""
    rests_on: Ids = ()
    """The ids of claims that must stand for this one to stand."""
    primary: bool = True
    """Primary claims share one error rate. A secondary claim is judged alone."""
    analysis: Settings = {}
    """Settings for this claim alone, over those of the file."""

    @model_validator(mode="after")
    def _can_be_judged(self) -> Self:
        if self.test is None and not self.rests_on:
            raise ValueError(f"claim '{self.id}' needs a test, or rests_on")
        return self

    @property
    def has_interval(self) -> bool:
        """Whether the claim is judged by an interval, and so can stand by chance."""
        return self.test is not None and self.test.check is None


class ClaimsFile(_Part):
    """Claims about a model, with their tests and consequences, fixed before the analysis."""

    title: Text | None = None
    """The heading of the statement."""
    confidence_level: Annotated[Number, Field(ge=0.5, lt=1)] = 0.95
    """The level that the primary claims have together."""
    analysis: Settings = {}
    """Options that the results must have been made with, such as threshold or uncertain."""
    claims: Annotated[tuple[Claim, ...], Field(min_length=1, max_length=MAX_CLAIMS)]

    @model_validator(mode="after")
    def _is_connected_soundly(self) -> Self:
        ids = Counter(claim.id for claim in self.claims)
        for claim in self.claims:
            if ids[claim.id] > 1:
                raise ValueError(f"two claims have the id '{claim.id}'. Rename one")
            for premise in claim.rests_on:
                if premise not in ids:
                    raise ValueError(
                        f"claim '{claim.id}' rests on '{premise}', which is not one of: "
                        + ", ".join(ids)
                    )
        try:
            self.premises_first()
        except CycleError as error:
            circle = " -> ".join(error.args[1])
            raise ValueError(f"claims rest on each other in a circle: {circle}") from None
        return self

    def premises_first(self) -> list[Claim]:
        """Order the claims so that each comes after all that it rests on."""
        by_id = {claim.id: claim for claim in self.claims}
        graph = {claim.id: claim.rests_on for claim in self.claims}
        return [by_id[name] for name in TopologicalSorter(graph).static_order()]

    def settings(self, claim: Claim) -> dict[str, JsonValue]:
        """Give the analysis settings that one claim depends on."""
        return self.analysis | claim.analysis

    def family(self) -> int:
        """Count the claims that share the error rate."""
        return sum(claim.primary and claim.has_interval for claim in self.claims)

    def levels(self, looks: int = 1) -> dict[str, float]:
        """Give the level that each claim is judged at, by Bonferroni's correction."""
        family, error = self.family(), (1 - self.confidence_level) / looks
        return {
            claim.id: round(1 - error / (family if claim.primary else 1), 12)
            for claim in self.claims
            if claim.has_interval
        }
