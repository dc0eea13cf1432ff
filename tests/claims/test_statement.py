"""The statement that people sign."""

from overread import Check
from overread.claims import check, lock

CLAIMS = """
title: Triage of <head> CT
claims:
  - id: finds
    says: It finds bleeds <script>alert(1)</script> [here](http://example.org).
    test: {metric: sensitivity, at_least: 0.8}
    otherwise: Do not deploy.
  - id: quiet
    says: It raises few false alerts.
    test: {metric: specificity, at_least: 0.8}
  - id: precise
    says: Most alerts are right.
    test: {metric: ppv, at_least: 0.8}
"""


def test_the_statement_holds_promise_finding_wording_and_signatures(write, made, share, tmp_path):
    lock(path := write(CLAIMS))
    rows = share(15, 30), share(950, 1000, "specificity"), share(27, 30, "ppv")
    flag = Check("constant-output", "flagged", "The scores barely vary.")
    check(path, made(*rows, flag, summary=("It missed 15.",)), out=tmp_path / "out")
    markdown, page = (
        (tmp_path / "out" / f"statement.{e}").read_text("utf-8") for e in ("md", "html")
    )
    for words in (
        "Withdrawn: finds. Not settled: precise. Still standing: quiet.",
        "Promised: Sensitivity is at least 80%, over the whole of its 98.33% interval.",
        "Otherwise: Do not deploy.",
        "Found: Sensitivity is 50.0%",
        "It raises few false alerts. Specificity is 95.0%",
        "This has not been established.",
        "It missed 15.",
        "Flagged, constant-output: The scores barely vary.",
        "proves only that nothing has changed",
        "Signature",
    ):
        assert words in markdown
        assert words in page
    assert "<script>alert" not in page
    assert r"\<script\>alert(1)\</script\> \[here\]" in markdown
    assert str(tmp_path) not in markdown + page
