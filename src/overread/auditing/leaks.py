"""Which tested cases the model may have met before, and its score without them."""

import math

import numpy as np
import polars as pl

from overread.arrays import Bools, Ints
from overread.auditing.scoring import headlines
from overread.auditing.study import UNALTERED, Study
from overread.stats.linking import merged_groups
from overread.words import plural

WITHOUT_LEAKS = "leaked=no"


def leaked(study: Study, codes: Ints) -> Bools:
    """Mark the tested cases that share a code with an image used to train or tune."""
    earlier = study.mask(~pl.col("held") & pl.col("split").is_not_null())
    earlier = earlier & study.mask(pl.col("set") != UNALTERED)
    return np.asarray(study.tested & np.isin(codes, codes[earlier]))


def same_image(study: Study) -> Ints:
    """Code the images that are copies of one another or come from one source."""
    return merged_groups(study.copies, study.codes("source"))


def any_leak(study: Study) -> Bools:
    """Mark the tested cases whose image or patient has leaked."""
    return leaked(study, same_image(study)) | leaked(study, study.codes("patient"))


def cost(study: Study, leaks: Bools) -> str:
    """Say how many tested cases `leaks` marks, and what the model scores with no leak at all."""
    tested = int(study.tested.sum())
    words = f"This touches {int(leaks.sum()):,} of {plural(tested, 'tested image')}."
    if study.model is None or not study.labelled:
        return words
    clean = ~any_leak(study)
    scored = [
        (t, t.estimate(study.model), t.estimate(study.model, clean)) for t in headlines(study)
    ]
    scored = [each for each in scored if not math.isnan(each[2].value)]
    if not scored:
        return f"{words} Too few cases are left to score the model without the leaks."
    target, full, without = max(scored, key=lambda each: each[1].value - each[2].value)
    which = f" for {target.finding}, which falls most" if len(scored) > 1 else ""
    return (
        f"{words} On the {without.n:,} with no leak of image or patient, the model has "
        f"{target.words(without)}{which}, against {target.number(full.value)} on all."
    )
