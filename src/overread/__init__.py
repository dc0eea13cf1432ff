"""Overread gives a medical-imaging model's score a second reading.

Each public name loads its module on first use, so importing the package is instant.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from overread import claims as claims
    from overread.auditing.run import audit as audit
    from overread.demos.run import demo as demo
    from overread.errors import InputError as InputError
    from overread.evaluation.brochure import ppv as ppv
    from overread.evaluation.pooling import pool as pool
    from overread.evaluation.run import evaluate as evaluate
    from overread.images.reading import read_image as read_image
    from overread.models.catalogue.listing import catalogue as catalogue
    from overread.models.previewing import preview as preview
    from overread.models.run import predict as predict
    from overread.monitoring.run import monitor as monitor
    from overread.planning.run import plan as plan
    from overread.rating.run import rate as rate
    from overread.reader_study.run import readers as readers
    from overread.reporting.run import report as report
    from overread.results.check import Check as Check
    from overread.results.estimate import Estimate as Estimate
    from overread.results.results import Results as Results
    from overread.results.stored import load as load
    from overread.stats.ranking import auprc as auprc
    from overread.stats.ranking import auroc as auroc
    from overread.stats.ranking import bootstrap as bootstrap

__version__ = "0.1.0"

_HOMES = {
    "Check": "results.check",
    "Estimate": "results.estimate",
    "InputError": "errors",
    "Results": "results.results",
    "audit": "auditing.run",
    "auprc": "stats.ranking",
    "auroc": "stats.ranking",
    "bootstrap": "stats.ranking",
    "catalogue": "models.catalogue.listing",
    "demo": "demos.run",
    "evaluate": "evaluation.run",
    "load": "results.stored",
    "monitor": "monitoring.run",
    "plan": "planning.run",
    "pool": "evaluation.pooling",
    "ppv": "evaluation.brochure",
    "predict": "models.run",
    "preview": "models.previewing",
    "rate": "rating.run",
    "read_image": "images.reading",
    "readers": "reader_study.run",
    "report": "reporting.run",
}


def __getattr__(name: str) -> Any:
    if name == "claims":
        return import_module("overread.claims")
    if name not in _HOMES:
        raise AttributeError(f"module 'overread' has no attribute {name!r}")
    return getattr(import_module(f"overread.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*_HOMES, "claims"]
