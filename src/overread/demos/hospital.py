"""A simulated hospital's acceptance test of a vendor's head CT triage, in files as they come."""

import shutil
from pathlib import Path

from overread.claims.checking import check
from overread.claims.locking import lock
from overread.demos.hospital_files import READS, write_files
from overread.evaluation.run import evaluate
from overread.planning.review import WEIGHT, review
from overread.results.results import Results

EXAMS_A_WEEK = 390

CLAIMS = """\
# Simulated: no such hospital, product or patient exists.
title: Acceptance test of head CT triage (simulated)
claims:
  - id: finds-bleeds
    says: It finds at least 80% of bleeds.
    test: {metric: sensitivity, at_least: 0.80}
    analysis: {weight: sampling_weight}
    otherwise: Do not deploy.
  - id: few-false-alerts
    says: It leaves at least 95% of exams without a bleed unflagged.
    test: {metric: specificity, at_least: 0.95}
    analysis: {weight: sampling_weight}
    otherwise: Do not page the radiologist on call.
  - id: processes-exams
    says: It gives a result for all but 3% of exams.
    test: {metric: failed_share, at_most: 0.03}
    otherwise: The vendor repairs the routing before we go live.
  - id: fit-for-triage
    says: It may reorder the worklist.
    rests_on: [finds-bleeds, few-false-alerts, processes-exams]
"""
SPOT_CHECK = """\
claims:
  - id: finds-known-bleeds
    says: It finds at least 80% of known bleeds.
    test: {metric: sensitivity, at_least: 0.80}
    otherwise: End the trial.
"""
STOP_RULE = """\
claims:
  - id: still-agrees
    says: It still flags at least 65% of the bleeds that reports describe.
    test: {metric: sensitivity, at_least: 0.65}
    otherwise: Switch the alerts off and repeat the acceptance test.
"""
BROCHURE = "Simulated brochure: sensitivity 93%, specificity 95% for intracranial haemorrhage.\n"


def run(folder: Path) -> Results:
    """Write the hospital's files, and take them from the vendor's flags to a verdict."""
    write_files(folder)
    texts = {
        "claims.yaml": CLAIMS,
        "spot-check.yaml": SPOT_CHECK,
        "stop-rule.yaml": STOP_RULE,
        "brochure.txt": BROCHURE,
    }
    for name, text in texts.items():
        (folder / name).write_text(text, encoding="utf-8")
    # A copy is locked, so that the reader's own lock is the first in its ledger.
    (folder / "worked").mkdir()
    claims = shutil.copy(folder / "claims.yaml", folder / "worked")
    lock(claims)
    vendor = folder / "vendor.csv"
    sample = review(vendor, reads=READS, labels=folder / "reads.csv").sample
    reviewed = evaluate(vendor, sample, weight=WEIGHT, per_week=EXAMS_A_WEEK)
    reported = evaluate(vendor, folder / "ris.csv", by=["scanner"], match_ids="loose")
    return check(claims, reviewed, reported)
