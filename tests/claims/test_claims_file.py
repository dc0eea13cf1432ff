"""What a claims file may say, and what its hash covers."""

import json
from pathlib import Path

import pytest
import yaml

from overread import InputError
from overread.claims import lock
from overread.claims.canonical import canonical, sha256
from overread.claims.spec import ClaimsFile
from overread.tables.yaml_files import read_yaml

SCHEMA = Path(__file__).parents[2] / "docs" / "schemas" / "claims.schema.json"
CLEAN = """\
analysis: {threshold: 1, by: [sex]}
claims:
  - id: finds
    says: It finds most bleeds.
    test: {metric: sensitivity, at_least: 0.798}
  - id: clean
    says: No image leaks.
    test: {check: duplicates}
  - id: useful
    says: It helps.
    rests_on: [finds, clean]
"""
RETYPED = """\ufeff# Agreed at the March meeting.\r
claims:\r
- {rests_on: [clean, finds], says: 'It helps.', id: useful, primary: true}\r
- test:\r
    at_least: 79.8%   # from the contract\r
    subgroup: all\r
    metric: Sensitivity\r
  says: >\r
    It finds\r
    most  bleeds.\r
  id: "finds"\r
\r
- {id: clean, says: No image leaks., test: {check: Duplicates}}\r
confidence_level: 0.950\r
analysis:\r
  by: sex\r
  threshold: 1.0\r
"""


def hashed(path):
    return sha256(canonical(read_yaml(path, ClaimsFile)))


def test_comments_and_formatting_leave_the_hash_alone(write):
    assert hashed(write(CLEAN)) == hashed(write(RETYPED))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("0.798", "0.7981"),
        ("most", "all"),
        ("threshold: 1", "threshold: 2"),
        ("[finds, clean]", "[finds]"),
        ("id: finds", "primary: false\n    id: finds"),
        ("id: finds", "otherwise: Carry on.\n    id: finds"),
        ("claims:", "confidence_level: 0.9\nclaims:"),
    ],
)
def test_every_change_of_substance_changes_the_hash(write, old, new):
    assert hashed(write(CLEAN)) != hashed(write(CLEAN.replace(old, new)))


@pytest.mark.parametrize(
    ("claim", "message"),
    [
        ("test: {metric: auroc}", "exactly one of"),
        ("test: {metric: auroc, at_least: 0.8, beats: b}", "exactly one of"),
        ("test: {at_least: 0.8}", "also needs metric"),
        ("test: {metric: auroc, not_worse_than: b}", "also needs by"),
        ("test: {metric: auroc, within: 0.1}", "also needs between"),
        ("test: {metric: auroc, at_least: 0.8, by: 0.1}", "cannot have by"),
        ("test: {check: drift, subgroup: sex=F}", "cannot have subgroup"),
        ("test: {metric: sensitivity, at_least: 80}", "Write 80% as 0.8"),
        ("test: {metric: auroc, at_least: 0.9, at_most: 0.8}", "below at_most"),
        ("test: {metric: threshold, beats: b}", "does not rank models"),
        ("test: {metric: auroc, at_lest: 0.8}", "Did you mean 'at_least'"),
        ("otherwise: Stop.", "needs a test, or rests_on"),
    ],
)
def test_a_faulty_claim_is_refused_with_its_line(write, claim, message):
    path = write({"a": claim})
    with pytest.raises(InputError, match=f"claims.yaml, line 3: .*{message}"):
        lock(path)
    assert [file.name for file in path.parent.iterdir()] == ["claims.yaml"]


@pytest.mark.parametrize(
    ("claims", "message"),
    [
        ({"a": "rests_on: z"}, "rests on 'z', which is not one of: a"),
        ({"a": "rests_on: b", "b": "rests_on: a"}, "circle: a -> b -> a"),
        ({"a": "test: {check: x}", "'a'": "test: {check: y}"}, "two claims have the id 'a'"),
    ],
)
def test_claims_must_rest_on_each_other_soundly(write, claims, message):
    with pytest.raises(InputError, match=message):
        lock(write(claims))


def test_the_published_schema_is_current_and_usable(need):
    schema = json.loads(SCHEMA.read_text(encoding="utf-8"))
    assert schema == ClaimsFile.model_json_schema()
    validator = need("jsonschema").Draft202012Validator(schema)
    assert validator.is_valid(yaml.safe_load(CLEAN))
    assert validator.is_valid(yaml.safe_load(RETYPED))
    assert not validator.is_valid(yaml.safe_load(CLEAN.replace("at_least", "at_lest")))
