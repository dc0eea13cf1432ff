"""From a study file to its cohorts, under common names."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from overread.errors import InputError
from overread.tables.cohort import Cohort
from overread.tables.grouping import label_identity
from overread.tables.joining import read_cohort
from overread.tables.names import suggestion
from overread.tables.reading import Source
from overread.tables.study import Dataset, ReadingKeys, Study, StudyModel
from overread.tables.vocabulary import Vocabulary, load_vocabulary
from overread.threads import cores
from overread.words import quoted

# Takes a model and a dataset's images. Gives the predictions, and what the model was trained on.
RunModel = Callable[[StudyModel, str], tuple[Source, Sequence[str]]]


@dataclass(frozen=True)
class StudyCohorts:
    """A study's cohorts, each dataset's policy for uncertain labels, and training overlap.

    `seen` holds each (model, dataset) whose images the model was trained on, and `declared` the
    models that say what they were trained on.
    """

    cohorts: list[Cohort]
    uncertain: dict[str, Literal["drop", "positive", "negative"]]
    seen: frozenset[tuple[str, str]]
    declared: frozenset[str]


def study_cohorts(study: Study, run_model: RunModel) -> StudyCohorts:
    """Read every dataset of a study, running the models that have no predictions for it."""
    vocabulary = load_vocabulary(study.vocabulary, study.merge)
    trained = {name: m.trained_on for name, m in study.models.items() if m.trained_on is not None}

    def read(name: str) -> Cohort:
        dataset = study.datasets[name]
        sources: list[Any] = list(dataset.predictions)
        for called, model in study.models.items():
            if name in model.predictions:
                sources.append({called: model.predictions[name]})
            elif model.model and dataset.images:
                predictions, known = run_model(model, dataset.images)
                sources.append({called: predictions})
                if known:
                    trained.setdefault(called, tuple(known))
        return _cohort(study, name, sources)

    # A second dataset uses the cores that the first leaves idle; more would only cost memory.
    with ThreadPoolExecutor(min(2, cores())) as pool:
        running = any(model.model for model in study.models.values())
        cohorts = list(map(read, study.datasets) if running else pool.map(read, study.datasets))
    uncertain = {name: _setting(study, d, "uncertain") for name, d in study.datasets.items()}
    _check_used(study, cohorts)
    by_model = {
        m: trained[o] for c in cohorts for m in c.models if (o := _owner(m, trained)) is not None
    }
    seen = {
        (model, cohort.dataset)
        for cohort in cohorts
        for model in cohort.models
        if overlaps(
            cohort, by_model.get(model, ()), vocabulary, study.datasets[cohort.dataset].same_as
        )
    }
    return StudyCohorts(
        with_common_names(cohorts, vocabulary), uncertain, frozenset(seen), frozenset(by_model)
    )


def overlaps(
    cohort: Cohort, trained_on: Iterable[str], vocabulary: Vocabulary, same_as: Sequence[str] = ()
) -> bool:
    """Tell whether a training set shares images with a cohort, going by its name or its layout."""
    names = [cohort.dataset, *same_as, *filter(None, [cohort.layout])]
    return any(vocabulary.same_images(a, b) for a in trained_on for b in names)


def _owner(model: str, names: Iterable[str]) -> str | None:
    """Find the entry under `models` that a cohort's model came from."""
    return max((n for n in names if model == n or model.startswith(f"{n}/")), key=len, default=None)


def _truth(dataset: Dataset) -> str | None:
    listing = dataset.images if dataset.images and not Path(dataset.images).is_dir() else None
    return dataset.truth or listing


def _cohort(study: Study, name: str, sources: list[Any]) -> Cohort:
    dataset = study.datasets[name]
    options = _options(study, dataset, {n for s in sources if isinstance(s, dict) for n in s})
    optional = [spec for spec in study.by if spec not in dataset.by]
    try:
        return read_cohort(sources, _truth(dataset), dataset=name, optional=optional, **options)
    except InputError as error:
        raise InputError(f"Dataset {name!r}: {error}") from None


def _setting(study: Study, dataset: Dataset, name: str) -> Any:
    return getattr(dataset if name in dataset.model_fields_set else study, name)


def _options(study: Study, dataset: Dataset, models: set[str]) -> dict[str, Any]:
    names = ReadingKeys.model_fields.keys() - {"uncertain"}
    options = {name: _setting(study, dataset, name) for name in names}
    own = [(name, study.models[name]) for name in sorted(models)]
    return options | {
        "by": [*study.by, *dataset.by],
        "score": [
            *options["score"],
            *(f"{name}={column}" for name, m in own for column in m.score),
        ],
        "scale": [*options["scale"], *(f"{name}={m.scale}" for name, m in own if m.scale)],
        "vocabulary": study.vocabulary,
        "merge": study.merge,
        "min_patients": study.min_patients,
    }


def _check_used(study: Study, cohorts: Sequence[Cohort]) -> None:
    for spec in study.by:
        if not any(spec in cohort.groups for cohort in cohorts):
            raise InputError(f"No dataset has the columns that 'by: {spec}' needs.")
    found = sorted({model for cohort in cohorts for model in cohort.models})
    for name in study.models:
        if not any(_owner(model, [name]) for model in found):
            hint = suggestion(name, found) or f" The others are {quoted(found)}."
            raise InputError(f"The model {name!r} scores no finding of any dataset.{hint}")


def with_common_names(cohorts: Sequence[Cohort], vocabulary: Vocabulary) -> list[Cohort]:
    """Give a finding or subgroup one name where datasets spell it differently."""
    findings: dict[str, list[str]] = {}
    labels: dict[str, str] = {}
    for cohort in cohorts:
        for name in cohort.truth:
            findings.setdefault(vocabulary.identity(name), []).append(name)
        for label in (label for found in cohort.groups.values() for label in found.labels):
            labels.setdefault(label_identity(label), label)
    common = {
        name: (vocabulary.finding(name) or spellings[0]) if len(set(spellings)) > 1 else name
        for spellings in findings.values()
        for name in spellings
    }
    return [_renamed(cohort, common, labels) for cohort in cohorts]


def _renamed(cohort: Cohort, common: dict[str, str], labels: dict[str, str]) -> Cohort:
    own = {name: common[name] for name in cohort.truth}
    if len(set(own.values())) < len(own):
        # The dataset tells apart what the vocabulary does not, so its own names stand.
        own = {name: name for name in own}
    changes = [f"{old!r} as {new!r}" for old, new in own.items() if old != new]
    classes = cohort.classes and replace(
        cohort.classes, names=tuple(own.get(n, n) for n in cohort.classes.names)
    )
    models = {
        name: replace(model, outputs={own[finding]: o for finding, o in model.outputs.items()})
        for name, model in cohort.models.items()
    }
    groups = {
        spec: replace(found, labels=tuple(labels.get(label_identity(n), n) for n in found.labels))
        for spec, found in cohort.groups.items()
    }
    mapping = cohort.mapping
    return replace(
        cohort,
        truth={own[name]: column for name, column in cohort.truth.items()},
        models=models,
        classes=classes,
        groups=groups,
        mapping=mapping.with_columns(mapping["finding"].replace(own))
        if mapping.height
        else mapping,
        notes=(*cohort.notes, *([f"The study shows {', '.join(changes)}."] if changes else [])),
        received=cohort.received and _renamed(cohort.received, common, labels),
    )
