"""Cards, with a small ONNX network whose outputs can be worked out."""

import hashlib
import json
from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit, softmax

import overread
from overread import InputError
from overread.models.card import Card
from overread.models.loading import load_model

ROOT = Path(__file__).parents[2]
CARD = "weights: net.onnx\nsteps: [crop: 40]\noutputs: [a, b, c]\nscores: sigmoid\n"
GAINS = np.array([1, -2, 3], np.float32)


@pytest.fixture
def network(need):
    """Save a network that multiplies the image's mean by each gain."""
    onnx = need("onnx")

    def saved(name="net.onnx", gains=GAINS, shape=("n", 1, 40, 40), **options):
        make = onnx.helper
        nodes = [
            make.make_node("ReduceMean", ["x"], ["mean"], axes=[1, 2, 3]),
            make.make_node("Flatten", ["mean"], ["flat"]),
            make.make_node("Mul", ["flat", "gains"], ["y"]),
        ]
        ends = [[make.make_tensor_value_info(n, 1, s)] for n, s in (("x", shape), ("y", None))]
        graph = make.make_graph(nodes, "g", *ends, [onnx.numpy_helper.from_array(gains, "gains")])
        model = make.make_model(graph, opset_imports=[make.make_opsetid("", 17)], ir_version=8)
        onnx.save(model, name, **options)

    saved()
    return saved


@pytest.fixture
def logits(images):
    return images()[:, :, 4:44].mean(axis=(1, 2))[:, None] * GAINS


def scores(model, **options):
    return overread.predict(model, "images", **options).drop("file").to_numpy()


@pytest.mark.parametrize("shape", [("n", 1, 40, 40), (5, 1, "h", "w"), (1, 40, 40, 1)])
def test_four_lines_run_an_onnx_file(network, logits, write, shape):
    network(shape=shape)
    assert scores(write("card.yaml", CARD)) == pytest.approx(expit(logits), abs=1e-6)


def test_the_record_holds_the_steps_and_the_weights_hash(network, logits, write):
    overread.predict(write("card.yaml", CARD), "images", out="p.parquet")
    record = json.loads(Path("p.run.json").read_text())
    digest = hashlib.sha256(Path("net.onnx").read_bytes()).hexdigest()
    assert record["options"]["files"] == [{"weights": digest}]
    assert record["options"]["steps"] == [{"crop": {"size": 40}}]
    assert "onnxruntime" in record["versions"]


def test_softmax_counts_the_outputs_that_are_left_out(network, logits, write):
    card = write("card.yaml", CARD.replace("b,", "null,").replace("sigmoid", "softmax"))
    assert scores(card) == pytest.approx(softmax(logits, axis=1)[:, [0, 2]], abs=1e-6)
    assert overread.predict(card, "images", finding="C").columns == ["file", "c"]


def test_thresholds_move_to_one_half(network, logits, write):
    found = scores(write("card.yaml", CARD + "thresholds: [0.6, null, 0.8]"))
    for column, cut in enumerate([0.6, 0.5, 0.8]):
        expected = np.interp(expit(logits[:, column]), [0, cut, 1], [0, 0.5, 1])
        assert found[:, column] == pytest.approx(expected, abs=1e-6)


def test_an_ensemble_averages_scores_and_reports_absent_members(cli, network, logits, write):
    network("other.onnx", 2 * GAINS)
    members = "members: [{}, {weights: other.onnx}, {weights: gone.onnx, optional: true}]"
    card = write("card.yaml", CARD + members)
    assert scores(card) == pytest.approx((expit(logits) + expit(2 * logits)) / 2, abs=1e-6)
    assert "Only 2 of the ensemble's 3" in cli("predict", card, "images", "--out", "p.csv").out


def test_a_card_extends_another(network, logits, write):
    write("base.yaml", CARD)
    card = write("mine/card.yaml", "extends: ../base.yaml\nscores: raw")
    assert scores(card) == pytest.approx(logits, abs=1e-5)


@pytest.mark.parametrize("external", [False, True])
def test_new_weights_or_steps_are_never_served_from_the_cache(network, logits, write, external):
    options = {"save_as_external_data": external, "location": "tensors.bin", "size_threshold": 0}
    for factor in (1, 2):
        Path("tensors.bin").unlink(missing_ok=True)
        network(gains=factor * GAINS, **options)
        assert scores(write("card.yaml", CARD)) == pytest.approx(expit(factor * logits), abs=1e-6)
    card = write("card.yaml", CARD.replace("crop: 40", "crop: 40, scale: [0, 2]"))
    assert scores(card) == pytest.approx(expit(4 * logits), abs=1e-6)


def test_weights_that_change_before_they_are_loaded_are_refused(network, logits, write):
    model = load_model(write("card.yaml", CARD))
    network(gains=2 * GAINS)
    with pytest.raises(InputError, match="have changed since"):
        scores(model)


def test_a_degraded_model_shares_the_network_but_not_the_cache(network, logits, write):
    model = load_model(write("card.yaml", CARD))
    assert scores(model) == pytest.approx(expit(logits), abs=1e-6)
    darker = model.altered("half", lambda pixels: pixels / 2)
    assert scores(darker) == pytest.approx(expit(logits / 2), abs=1e-6)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("crop: 40", "corp: 40", "line 2: 'corp' is not a known key. Did you mean 'crop'?"),
        ("crop: 40", "resize: {method: area}", "line 2: 'resize' needs exactly one of"),
        ("crop: 40", "crop: 32", "shape [1, 32, 32] but the network takes [1, 40, 40]"),
        ("a, b, c", "a, b", "but its card lists 2"),
        ("a, b, c", "a, b, A", "line 3: 'outputs' names 'a' twice"),
        ("scores: sigmoid", "", "'scores' is missing"),
        ("scores:", "backend: onyx\nscores:", "line 4: 'onyx' is not a back end. Did you mean"),
        ("scores:", "options: {outputs: y}\nscores:", "no option 'outputs'. Did you mean"),
        ("scores:", "format_version: 2\nscores:", "Upgrade Overread"),
        ("scores:", "extends: card.yaml\nscores:", "in a circle"),
        ("net.onnx", "{path: net.onnx, sha256: %s}" % ("a" * 64), "expects aaaa"),
        ("net.onnx", "card.yaml\nbackend: onnx", "cannot be loaded as an ONNX model"),
        (
            "net.onnx",
            "{file: w.onnx, source: the vendor}\nlicence: MIT",
            "card needs w.onnx. Get it from the vendor. Its licence: MIT.",
        ),
    ],
)
def test_a_faulty_card_is_explained(cli, network, logits, write, old, new, message):
    done = cli("predict", write("card.yaml", CARD.replace(old, new)), "images", "--out", "p.csv")
    assert done.status == 2 and message in done.err
    assert not Path("p.csv").exists()


def test_the_published_schema_is_current():
    published = ROOT / "docs/schemas/model-card.schema.json"
    assert json.loads(published.read_text()) == json.loads(json.dumps(Card.model_json_schema()))


def test_a_card_of_format_1_still_runs(network, logits):
    found = scores(ROOT / "tests/stored/card-1.yaml", weights=".")
    assert found == pytest.approx(expit(2 * logits[:, [0, 2]]), abs=1e-6)
