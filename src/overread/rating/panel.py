"""Several readers' ratings of one finding as a matrix, and how well they agree."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from overread.arrays import Array, Floats
from overread.results.estimate import Estimate
from overread.stats import agreement
from overread.stats.agreement import Metric, Weights

# Classes have no order, grades are a few ordered steps, and scores are any numbers.
Kind = Literal["classes", "grades", "scores"]
_METRICS: dict[Kind, Metric] = {"classes": "nominal", "grades": "ordinal", "scores": "interval"}


@dataclass(frozen=True)
class Panel:
    """Ratings as indices into `options`, a row a case and a column a reader; -1 marks a gap.

    `repeats` holds second reads in the same way, and `levels` each option's place on the scale.
    """

    options: tuple[str, ...]
    kind: Kind
    levels: Floats
    codes: NDArray[np.int32]
    repeats: NDArray[np.int32]


@dataclass(frozen=True)
class Agreement:
    """Measures a panel's agreement in the way that suits its kind of scale."""

    panel: Panel
    patient: Array | None = None
    weights: Weights = "quadratic"
    confidence_level: float = 0.95

    def _options(self) -> dict[str, Any]:
        return {
            "weights": "unweighted" if self.panel.kind == "classes" else self.weights,
            "levels": self.panel.levels,
            "confidence_level": self.confidence_level,
        }

    def overall(self) -> dict[str, Estimate]:
        """Give the whole panel's coefficients by metric name."""
        panel, options, level = self.panel, self._options(), self.confidence_level
        found = {
            "fleiss_kappa": agreement.fleiss_kappa(panel.codes, self.patient, **options),
            "krippendorff_alpha": agreement.krippendorff_alpha(
                panel.codes,
                self.patient,
                metric=_METRICS[panel.kind],
                levels=panel.levels,
                confidence_level=level,
            ),
        }
        if panel.kind != "scores":  # Both of these rest on a fixed set of categories.
            gwet = "gwet_ac1" if options["weights"] == "unweighted" else "gwet_ac2"
            found[gwet] = agreement.gwet_ac(panel.codes, self.patient, **options)
            found["percent_agreement"] = agreement.percent_agreement(
                panel.codes, self.patient, confidence_level=level
            )
        return found

    def between(self, a: int, b: int) -> Estimate:
        """Give Cohen's kappa between two readers."""
        codes = self.panel.codes
        return agreement.cohen_kappa(codes[:, a], codes[:, b], self.patient, **self._options())

    def with_self(self, reader: int) -> dict[str, Estimate]:
        """Give a reader's agreement with their own repeats, by metric name."""
        first, again = self.panel.codes[:, reader], self.panel.repeats[:, reader]
        return {
            "self_kappa": agreement.cohen_kappa(first, again, self.patient, **self._options()),
            "self_agreement": agreement.percent_agreement(
                np.column_stack([first, again]),
                self.patient,
                confidence_level=self.confidence_level,
            ),
        }
