"""A cohort with everything that its findings' analyses share."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations

import numpy as np

from overread.arrays import Bools, Ints
from overread.evaluation.settings import Settings
from overread.stats.figure import Figure
from overread.stats.proportions import Tally
from overread.stats.ranking import delong_method
from overread.stats.resampling import Resampler
from overread.stats.sample import Sample
from overread.tables.cohort import Cohort, Model, is_missing_group

WHOLE = "all"
# With more groups than this, each is set against the largest and not against every other.
_MOST_GROUPS_IN_PAIRS = 6


@dataclass(frozen=True)
class Threshold:
    """A threshold as users see it, and whether it applies to the probability or the raw score."""

    value: float
    is_probability: bool


@dataclass(frozen=True, eq=False)
class Dataset:
    """One cohort under the settings of a run.

    `frozen` holds thresholds chosen on other datasets, by model, finding and operating point.
    `derived` gives the members of each ensemble or recalibrated model. `ranked` says whether the
    run has a leaderboard.
    """

    cohort: Cohort
    settings: Settings
    stream: int = 0
    ranked: bool = False
    frozen: dict[tuple[str, str, str], Threshold] = field(default_factory=dict)
    derived: dict[str, tuple[str, ...]] = field(default_factory=dict)

    @property
    def name(self) -> str:
        """The dataset's name."""
        return self.cohort.dataset

    @cached_property
    def patients(self) -> int:
        """The number of resampling units."""
        patient = self.cohort.patient
        return len(self.cohort.ids) if patient is None else int(patient.max(initial=-1)) + 1

    @cached_property
    def resampler(self) -> Resampler:
        """The resamples that every model, finding and subgroup shares."""
        settings, reused = self.settings, len(self.cohort.truth) > 1
        return Resampler(self.patients, settings.resamples, settings.seed, self.stream, reused)

    @cached_property
    def share_method(self) -> str:
        """The name of the interval that proportions get."""
        if self.settings.interval == "delong":
            return "wilson"
        plain = self.cohort.weight is None and self.patients == len(self.cohort.ids)
        return "exact" if plain else "exact-adjusted"

    @property
    def delong_method(self) -> str:
        """The name of DeLong's interval, or of its extension where patients repeat."""
        return delong_method(self.patients < len(self.cohort.ids))

    def share_figure(self, tally: Tally, undefined: str) -> Figure:
        """Give proportions with this dataset's kind of interval."""
        return tally.figure(self.settings.confidence_level, self.share_method, undefined)

    @cached_property
    def subgroups(self) -> dict[str, Ints]:
        """The rows of the whole cohort and of each subgroup."""
        rows: dict[str, Ints] = {WHOLE: np.arange(len(self.cohort.ids))}
        for grouping in self.cohort.groups.values():
            order = grouping.index.argsort(kind="stable")
            ends = np.bincount(grouping.index, minlength=len(grouping.labels)).cumsum()
            rows.update(zip(grouping.labels, np.split(order, ends[:-1]), strict=True))
        return {label: own for label, own in rows.items() if own.size}

    @cached_property
    def subgroup_pairs(self) -> list[tuple[str, str]]:
        """The subgroups that are set against each other."""
        pairs: list[tuple[str, str]] = []
        for grouping in self.cohort.groups.values():
            labels = [label for label in grouping.labels if label in self.subgroups]
            if len(labels) <= _MOST_GROUPS_IN_PAIRS:
                pairs += combinations(labels, 2)
                continue
            named = [label for label in labels if not is_missing_group(label)]
            largest = max(named or labels, key=lambda label: self.subgroups[label].size)
            pairs += [(label, largest) for label in labels if label != largest]
        return list(dict.fromkeys(pairs))

    def of_findings(self, names: Sequence[str]) -> "Dataset":
        """Keep only what these findings' analyses read, which is then cheap to send elsewhere."""
        whole = self.cohort
        models = {
            model: Model({name: one.outputs[name] for name in names if name in one.outputs})
            for model, one in whole.models.items()
        }
        truth = {name: whole.truth[name] for name in names}
        shared = whole.classes, whole.patient, whole.weight, whole.groups
        return replace(self, cohort=Cohort(whole.dataset, whole.ids, truth, models, *shared))

    def sample(self, outcome: Bools, usable: Bools, subgroup: str = WHOLE) -> Sample:
        """Take the usable cases of a subgroup."""
        rows = self.subgroups[subgroup]
        return Sample.of(outcome, self.cohort.patient, self.cohort.weight, rows[usable[rows]])

    def samples(self, outcome: Bools, usable: Bools) -> dict[str, Sample]:
        """Take the usable cases of the whole cohort and of each subgroup."""
        return {subgroup: self.sample(outcome, usable, subgroup) for subgroup in self.subgroups}

    def withholds(self, subgroup: str, sample: Sample) -> bool:
        """Whether a subgroup has too few patients to appear in files that are passed on."""
        return subgroup != WHOLE and sample.members.size < max(self.settings.min_patients, 1)
