"""A version 1 database of simulated ratings, which every later release must open whole."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import overread

SAMPLE = Path(__file__).parents[1] / "stored" / "ratings-v1.db"


@pytest.fixture
def stored(tmp_path):
    return shutil.copyfile(SAMPLE, tmp_path / "study.db")


def test_version_1_exports_whole(stored, exported):
    ratings = exported()
    assert len(ratings) == 24
    assert sum(bool(row["repeat_rating"]) for row in ratings) == 4
    assert {row["comment"] for row in ratings if row["status"] == "cannot rate"} == {"too dark"}
    assert [tuple(row.values())[2:] for row in exported("consensus.csv")] == [
        ("none", "mild", "p0", "adjudication"),
        ("mild", "", "p0", "open"),
        ("severe", "none", "p1", "majority"),
        ("none", "none", "p1", "majority"),
        ("mild", "none", "p2", "majority"),
        ("severe", "none", "p2", "one reader"),
    ]
    actions = [row["action"] for row in exported("history.csv")]
    assert (len(actions), actions.count("undone"), actions[-1]) == (33, 2, "adjudicated")
    assert stored.read_bytes() == SAMPLE.read_bytes()


def test_version_1_is_analysed(stored):
    kappa = overread.readers(stored).metrics.filter(metric="fleiss_kappa", finding="effusion")
    assert kappa.select("estimate", "n", "patients").row(0) == (1, 5, 3)


def test_version_1_resumes(stored, serve, visit, tmp_path):
    (tmp_path / "images").mkdir()
    for case in range(6):
        picture = Image.fromarray(np.full((8, 8), case + 1, np.uint8))
        picture.save(tmp_path / "images" / f"simulated_{case}.png")
    with closing(sqlite3.connect(stored)) as database, database:
        database.execute("UPDATE cases SET bytes = NULL")  # PNG sizes vary with the library.
    study = serve(tmp_path / "images", rater="new")
    new = visit(study.links["new"])
    assert not new.pixels(f"images/{new.read('state')['queue'][0]}")[:2].any()
    assert set(new.rate_all(lambda case: [0, 0])) == set(range(6))
    people = visit(study.organiser).read("overview")["people"]
    assert [person["done"] for person in people] == [7, 7, 7, 0]


def test_a_newer_version_is_refused(stored, cli, tmp_path):
    with closing(sqlite3.connect(stored)) as database:
        database.execute("PRAGMA user_version = 2")
    run = cli("rate", "--db", stored, "--export", tmp_path / "out")
    assert run.status == 2
    assert "format version 2" in run.err
    assert "Upgrade Overread" in run.err
