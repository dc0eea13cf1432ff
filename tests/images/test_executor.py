"""One decode for all jobs, the cache, and batches."""

import shutil
import threading
import time

import numpy as np
import PIL.Image
import pytest

from overread import InputError
from overread.images import cache, jobs
from overread.images.executor import stream
from overread.images.gathering import gather
from overread.images.jobs import Job, Measure


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("OVERREAD_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def paths(tmp_path):
    made = [tmp_path / f"secret{level}.png" for level in range(20)]
    for level, path in enumerate(made):
        PIL.Image.new("L", (6, 4), level).save(path)
    return made


@pytest.fixture
def decodes(monkeypatch):
    seen, real = [], jobs.decode_bytes
    monkeypatch.setattr(jobs, "decode_bytes", lambda *given: seen.append(1) or real(*given))
    return seen


LEVEL = Measure("level", lambda image: image.stored[0, :2])
SHAPE = Measure("shape", lambda image: {"rows": 4.0, "columns": 6.0})


class BatchSum(Job):
    key, batch_size, fixed_batch = "sum", 3, True

    def prepare(self, image):
        return int(image.stored[0, 0])

    def finish(self, batch):
        return [np.array(sum(batch))] * len(batch)


def run(paths, *work, **options):
    return gather(stream(paths, work, **options), len(paths), len(work))


def test_each_image_is_decoded_once_and_never_again(paths, decodes):
    for _ in range(2):
        level, shape = run(paths, LEVEL, SHAPE).columns
        assert len(decodes) == 20
        assert level.values.dtype == np.uint8 and level.values[:, 1].tolist() == list(range(20))
        assert shape.names == ("rows", "columns") and (shape.values == (4, 6)).all()


def test_the_cache_goes_by_content_not_name(paths, decodes, tmp_path):
    run(paths, LEVEL)
    renamed = shutil.move(paths[0], tmp_path / "other.png")
    PIL.Image.new("L", (6, 4), 99).save(paths[1])
    assert run([renamed, paths[1]], LEVEL).columns[0].values[:, 0].tolist() == [0, 99]
    assert len(decodes) == 21
    assert not any(b"secret" in file.read_bytes() for file in (tmp_path / "cache").iterdir())


def test_without_the_cache_nothing_is_stored(paths, tmp_path):
    run(paths, LEVEL, cache=False)
    assert not (tmp_path / "cache").exists()


def test_a_fixed_batch_is_recomputed_when_its_company_changes(paths):
    assert run(paths[:7], BatchSum()).columns[0].values.tolist() == [3, 3, 3, 12, 12, 12, 6]
    assert run(paths[1:7], BatchSum()).columns[0].values.tolist() == [6, 6, 6, 15, 15, 15]


def test_an_unreadable_file_gets_a_reason_and_no_value(paths):
    paths[3].write_bytes(b"")
    done = run(paths, SHAPE)
    assert done.files["error"].to_list() == [None] * 3 + ["the file is empty"] + [None] * 16
    assert np.isnan(done.columns[0].values).any(axis=1).nonzero()[0].tolist() == [3]


def test_work_stays_a_bounded_way_ahead_of_its_reader(paths, decodes, monkeypatch):
    monkeypatch.setenv("OVERREAD_THREADS", "2")
    outcomes = stream(paths * 100, [LEVEL], cache=False)
    next(outcomes)
    time.sleep(0.3)
    outcomes.close()
    assert len(decodes) <= 64


def test_even_two_images_are_shared_between_cores(paths, monkeypatch):
    monkeypatch.setenv("OVERREAD_THREADS", "2")
    both = threading.Barrier(2, timeout=10)
    meeting = Measure(None, lambda image: np.array(both.wait()))
    assert sorted(run(paths[:2], meeting).columns[0].values) == [0, 1]


def test_a_full_cache_drops_its_older_half(paths, monkeypatch):
    monkeypatch.setenv("OVERREAD_THREADS", "1")
    run(paths, LEVEL)
    monkeypatch.setattr(cache, "MAX_BYTES", 1)
    assert [bool(outcome.reused) for outcome in stream(paths, [LEVEL])] == [0] * 10 + [1] * 10


def test_a_damaged_cache_names_the_remedy(paths, tmp_path):
    run(paths, LEVEL)
    next((tmp_path / "cache").glob("*.sqlite")).write_bytes(b"not a database" * 100)
    with pytest.raises(InputError, match="Delete it"):
        run(paths, LEVEL)
