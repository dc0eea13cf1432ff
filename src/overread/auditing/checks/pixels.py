"""shortcut-pixels: can nine measurements that know no anatomy do what the model does?"""

import numpy as np

from overread.auditing import baselines, learners, shortcuts
from overread.auditing.forest import TREES, forest
from overread.auditing.settings import NO_IMAGES, NO_LABELS
from overread.auditing.study import Findings, Study
from overread.images.features import FEATURES

CODE = "shortcut-pixels"
LIMIT = 0.8
# These span orders of magnitude, and blur shows in their ratios.
_LOGGED = np.isin(list(FEATURES), ("contrast", "sharpness", "edge_strength", "noise"))


def run(study: Study) -> Findings:
    """Fit both pixel baselines, and each measurement alone."""
    if study.features is None:
        return study.skipped(CODE, NO_IMAGES)
    if not study.labelled:
        return study.skipped(CODE, NO_LABELS)
    if (plan := baselines.plan(study)) is None:
        return study.skipped(CODE, shortcuts.TOO_FEW)
    inputs = np.where(_LOGGED, np.log(np.abs(study.features) + 1e-4), study.features)
    fitted = [
        plan.fit("pixels-logistic", learners.logistic, inputs),
        plan.fit("pixels-forest", forest, inputs),
    ]
    # The bands are those of the labelled images, whatever other sets are given.
    labelled = np.where((study.labels.truth >= 0).any(axis=1), inputs.T, np.nan)
    alone = [
        plan.fit(name.replace("_", " "), learners.lookup, learners.bands(values))
        for name, values in zip(FEATURES, labelled, strict=True)
    ]
    evidence = "Nine pixel measurements that know no anatomy"
    found = shortcuts.judge(plan, shortcuts.Shortcut(CODE, evidence, LIMIT, fitted, alone))
    found.methods.append(
        f"Logistic regression and a random forest of {TREES} trees were fitted to nine "
        f"image measurements ({', '.join(FEATURES).replace('_', ' ')})."
    )
    return found
