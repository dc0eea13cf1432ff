"""The separate-process back end, with scripts that stand for research code."""

import os
import subprocess
import sys
import venv
from pathlib import Path

import numpy as np
import PIL.Image
import pytest

import overread
from overread import InputError
from overread.models.loading import load_model

CARD = "backend: process\noptions: {file: code/adapter.py, function: score%s}\n"
MEAN = "def score(images):\n    return {'mean': [image.mean() for image in images]}\n"
IMAGES = [np.full((4, 6), 0.25, np.float32), np.full((300, 500, 3), 0.5, np.float32)]


@pytest.fixture
def model(write):
    made = []

    def loaded(code, card=CARD % "", **options):
        write("code/adapter.py", code)
        made.append(load_model(write("card.yaml", card), **options))
        return made[-1]

    yield loaded
    for each in made:
        each.close()


def test_images_arrive_exactly_and_scores_return_exactly(scored, model):
    code = """
        def score(images):
            return {"last": [i[-1, -1] for i in images], "width": [i.shape[1] for i in images]}
    """
    image = np.random.default_rng(0).random((7, 5), np.float32).T
    scores = scored(model(code), [image])
    assert (scores["last"][0], scores["width"][0]) == (image[-1, -1], 7)


def test_it_is_another_process_with_its_own_module_names(scored, model, write):
    write("code/model.py", "ANSWER = 3\n")
    write("code/clip.py", "ANSWER = 4\n")
    code = """
        import os, sys, model, clip
        print("noise"); os.write(1, b"overread:{}\\n"); assert sys.stdin.read() == ""
        def score(images):
            print("x" * 200_000)
            return {"pid": [os.getpid()], "answer": [model.ANSWER * clip.ANSWER]}
    """
    scores = scored(model(code), IMAGES[:1])
    assert scores["pid"][0] != os.getpid()
    assert scores["answer"][0] == 12


def test_a_class_is_made_once_with_what_it_asks_for(scored, model, write):
    write("w.txt", "10")
    code = """
        import numpy
        class score:
            def __init__(self, weights, outputs, offset):
                self.base, self.width = float(open(weights).read()), len(outputs)
                self.calls = offset
            def __call__(self, images):
                self.calls += 1
                return numpy.full((len(images), self.width), self.base + self.calls)
    """
    card = CARD % ", arguments: {offset: 100}" + "weights: w.txt\noutputs: [a, b]\nbatch_size: 1"
    loaded = model(code, card)
    assert [scored(loaded, [image])["b"][0] for image in IMAGES] == [111, 112]


@pytest.mark.skipif(os.name == "nt", reason="uses the POSIX layout of an environment")
def test_its_own_interpreter_is_used(scored, model, tmp_path):
    venv.create(tmp_path / "env", symlinks=True)
    card = CARD % ", python: env/bin/python, packages: [numpy]"
    with pytest.raises(InputError, match=r"No module named 'numpy'.*env/bin/python, which needs"):
        scored(model(MEAN, card), IMAGES)
    packages = next(tmp_path.glob("env/lib/*/site-packages"))
    (packages / "more.pth").write_text(str(Path(np.__file__).parents[1]))
    (packages / "only_here.py").write_text("")
    assert scored(model("import only_here\n" + MEAN, card), IMAGES)["mean"].tolist() == [0.25, 0.5]


def test_one_failing_image_does_not_stop_the_run(model, tmp_path):
    (tmp_path / "images").mkdir()
    for shade in (0, 51, 102):
        PIL.Image.new("L", (8, 8), shade).save(tmp_path / "images" / f"{shade:03}.png")
    code = "def score(images):\n    return {'x': [1 / float(i.max()) for i in images]}\n"
    table = overread.predict(model(code), tmp_path / "images")
    assert table["x"].to_list() == [None, pytest.approx(5), pytest.approx(2.5)]
    assert "ZeroDivisionError" in table["error"][0]
    assert "adapter.py, line 2" in table["error"][0]


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("import absent_package", "could not start: ModuleNotFoundError.*absent_package"),
        ("def other(): ...", "defines no 'score'"),
        ("def score(:", "SyntaxError"),
        ("import sys; print('usage: x'); sys.exit(2)", "(?s)stopped with status 2.*usage: x"),
        ("import os\ndef score(images): os._exit(7)", "stopped with status 7"),
        ("def score(images): return {'a': [1]}", "1 score for 'a' when given 2 images"),
        ("def score(images): return None", "must return a mapping"),
    ],
)
def test_faults_are_explained(scored, model, code, message):
    with pytest.raises(InputError, match=message):
        scored(model(code), IMAGES)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"python": "no-such-python"}, "is not a program. Name an interpreter with --python"),
        ({"clone": "no-such-clone"}, "is not a folder. --clone must name"),
    ],
)
def test_wrong_settings_are_refused_before_any_image(model, options, message):
    with pytest.raises(InputError, match=message):
        model(MEAN, **options)


def test_the_cache_key_follows_the_code_and_the_files_it_is_given(model, write):
    def key():
        return model(MEAN, CARD % ", arguments: {book: book.json}").key

    write("code/book.json", "{}")
    keys = [key()]
    for name in ("book.json", "deep/layers.py"):
        write(f"code/{name}", "[1]")
        keys.append(key())
    assert len(set(keys)) == 3
    for name in ("scores.run.json", "env/pyvenv.cfg", "env/lib/other.py", ".git/hook.py"):
        write(f"code/{name}", "")
    assert key() == keys[-1]


def test_the_process_ends_when_overread_is_killed(need, write):
    psutil = need("psutil")
    write("code/adapter.py", "import os\ndef score(images): return {'pid': [os.getpid()]}")
    parent = f"""
import numpy
from overread.models.loading import load_model
model = load_model({str(write("card.yaml", CARD % ""))!r})
print(int(model.finish([[numpy.zeros((2, 2), "f4")]])[0]["pid"]), flush=True)
input()
"""
    pipe = subprocess.PIPE
    with subprocess.Popen([sys.executable, "-c", parent], stdin=pipe, stdout=pipe) as process:
        worker = psutil.Process(int(process.stdout.readline()))
        process.kill()
    alive = psutil.wait_procs([worker], timeout=5)[1]
    assert all(each.status() == psutil.STATUS_ZOMBIE for each in alive)
