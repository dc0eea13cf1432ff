"""The adapters' own logic, with small stand-ins for what a clone or the Hub would give."""

import json
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from overread import InputError
from overread.models.loading import load_model

WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "no", "edema", "Edema", "lung", "."]
IMAGES = [np.random.default_rng(n).random((4, 4, 3), np.float32) for n in range(3)]


@pytest.fixture(scope="module")
def torch(need):
    return need("torch")


@pytest.fixture
def bert(need, torch, tmp_path, monkeypatch):
    """A small BERT, saved under the names of early checkpoints."""
    monkeypatch.chdir(tmp_path)
    transformers = need("transformers")
    torch.manual_seed(0)
    sizes = {"hidden_size": 12, "num_hidden_layers": 1, "intermediate_size": 8}
    config = transformers.BertConfig(vocab_size=28996, initializer_range=0.5, **sizes)
    network = transformers.BertModel(config).eval()
    config.save_pretrained(tmp_path)
    tensors = {
        "bert." + name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"): value
        for name, value in network.state_dict().items()
    }
    torch.save(tensors, "pytorch_model.bin")
    (tmp_path / "vocab.txt").write_text("\n".join(WORDS))

    @torch.no_grad()
    def state(*words):
        return network(torch.tensor([[WORDS.index(word) for word in words]]))[0][0, 0]

    return state


FILES = {
    "weights": "w.pt",
    "bert": "pytorch_model.bin",
    "bert_config": "config.json",
    "bert_vocabulary": "vocab.txt",
}


def install(monkeypatch, name, **contents):
    monkeypatch.setitem(sys.modules, name, SimpleNamespace(**contents))


def read(network, book):
    return network._get_bert_basemodel("").to("cpu")(**book).last_hidden_state[:, 0]


@pytest.fixture
def medklip(need, torch, bert, monkeypatch, write):
    class StandIn(torch.nn.Module):
        _get_bert_basemodel = None

        def __init__(self, config, book):
            super().__init__()
            self.book, self.gain = read(self, book), torch.nn.Parameter(torch.zeros(1))

        def forward(self, images):
            return self.gain * images[:, 2, 0, 1, None, None] * self.book[:, :2]

    install(monkeypatch, "models.model_MedKLIP", MedKLIP=StandIn)
    torch.save({"model": {"module.gain": torch.tensor([2.0])}}, "w.pt")
    book = {f"entity {n}": "lung" for n in range(73)}
    write("book.json", json.dumps({"first": "No Edema.", "long": "edema " + "lung " * 90, **book}))
    return lambda: need("overread.models.catalogue.clones.medklip").MedKlip(
        FILES, "cpu", "book.json"
    )


def test_medklip_reads_lower_case_without_sep_and_scores_index_one(torch, bert, medklip):
    scores = medklip()(IMAGES)
    sentences = [["no", "edema", "."], ["edema", *["lung"] * 62], ["lung"]]
    for column, words in enumerate(sentences):
        absent, present = bert("[CLS]", *words)[:2]
        expected = [torch.sigmoid(2 * image[0, 1, 2] * (present - absent)) for image in IMAGES]
        np.testing.assert_allclose(scores[:, column], expected, atol=1e-5)


def test_medklip_refuses_another_book_or_bert(medklip, write, tmp_path):
    config = (tmp_path / "config.json").read_text()
    write("config.json", config.replace("28996", "30522"))
    with pytest.raises(InputError, match="another BERT than Bio_ClinicalBERT"):
        medklip()
    write("book.json", '{"normal": "lung"}')
    with pytest.raises(InputError, match="describes 1 entities"):
        medklip()


def test_mavl_scores_unseen_findings_by_text_and_leaves_the_rest(
    need, torch, bert, monkeypatch, write
):
    models = need("torchvision.models")

    class StandIn(torch.nn.Module):
        _get_bert_basemodel = None

        def __init__(self, config, _, descriptions, aspects):
            super().__init__()
            assert not config["pretrained"]
            assert models.vit_b_16("weights") is models.vit_l_16("weights") is None
            parts = read(self, descriptions)[:, None], read(self, aspects).view(-1, 8, 12)
            self.concept_book = torch.cat(parts, dim=1).flatten(0, 1)
            self.pool, self.disease_embedding_layer = torch.nn.Identity(), torch.nn.Identity()
            self.gain = torch.nn.Parameter(torch.zeros(1))

        def forward(self, images):
            pooled = self.pool(images.flatten(1)[:, :12])
            queries = self.concept_book - self.concept_book.mean(0)
            return (
                self.gain * pooled[:, None, :2] * queries.view(self.n_disease, 9, 12)[:, 0, :2],
            )

    install(monkeypatch, "models.model_MAVL", MAVL=StandIn)
    torch.save({"model": {"module.gain": torch.ones(1), "module.temp": torch.ones(1)}}, "w.pt")
    book = {"normal": "no", "clear": ".", **{f"e{n}": "lung" for n in range(73)}, "new": "edema"}
    write("book.json", json.dumps(book))
    write("aspects.json", json.dumps({name: [text] * 8 for name, text in reversed(book.items())}))
    adapter = need("overread.models.catalogue.clones.mavl").Mavl

    def scores(*outputs):
        return adapter(FILES, "cpu", list(outputs), "book.json", "aspects.json")(IMAGES)

    wider = scores("normal", "new")
    np.testing.assert_allclose(wider["normal"], scores("normal")["normal"], atol=1e-6)
    pooled = torch.tensor(np.array([image[:3, :, 0].ravel() for image in IMAGES]))
    new, *normals = (
        torch.cosine_similarity(pooled, bert("[CLS]", word)[None]) for word in ("edema", "no", ".")
    )
    expected = sum(torch.stack([normal, new]).softmax(0)[1] for normal in normals) / 2
    np.testing.assert_allclose(wider["new"], expected, atol=1e-5)
    with pytest.raises(InputError, match="does not describe absent"):
        scores("absent")


def test_pspg_scores_each_image_alone_and_loads_strictly(need, torch, monkeypatch, tmp_path):
    class StandIn(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.gain = torch.nn.Parameter(torch.zeros(1))
            self.prompt_learner = SimpleNamespace(set_device=lambda _: None)

        def forward(self, images):
            first = self.gain * images.mean().expand(len(images), 1)
            return None, torch.stack([first, 0 * first], dim=1)

    pspg = need("overread.models.catalogue.clones.pspg")
    monkeypatch.setattr(pspg, "_construct", lambda *_: StandIn())
    monkeypatch.setattr(pspg, "_drop_padding", lambda _: None)
    files = {"weights": tmp_path / "w.pt", "clip": tmp_path / "w.pt"}
    torch.save({"state_dict": {"gain": torch.tensor([3.0])}}, files["weights"])
    expected = [[1 / (1 + np.exp(-3 * image.mean()))] for image in IMAGES]
    np.testing.assert_allclose(pspg.PsPG(files, "cpu", ["Edema"])(IMAGES), expected, atol=1e-6)
    torch.save({"visual.weight": torch.ones(1)}, files["weights"])
    with pytest.raises(InputError, match=r"lacks gain|no named tensors"):
        pspg.PsPG(files, "cpu", ["Edema"])


def test_biovil_t_from_files_in_the_published_layout(scored, need, torch, bert, write, tmp_path):
    functional, resnet = torch.nn.functional, need("torchvision.models").resnet50().eval()
    shapes = {
        "encoder.backbone_to_vit.weight": (256, 2048, 1, 1),
        "encoder.missing_previous_emb": (1, 256, 1, 1),
        "encoder.vit_pooler.type_embed": (2, 1, 256),
        "projector.model.0.weight": (128, 512, 1, 1),
        **{f"projector.model.1.{n}": (128,) for n in ("running_mean", "weight", "bias")},
        "projector.model.3.weight": (128, 128, 1, 1),
        "projector.model.3.bias": (128,),
    }
    own = {name: torch.randn(shape) / 20 for name, shape in shapes.items()}
    trunk = {f"encoder.encoder.{name}": value for name, value in resnet.state_dict().items()}
    trunk["projector.model.1.running_var"] = torch.ones(128)
    torch.save({**own, **trunk}, "biovil_t_image_model_proj_size_128.pt")
    layers = {"dense_to_hidden": (128, 12), "LayerNorm": (128,), "dense_to_output": (128, 128)}
    head = {name: (torch.randn(shape), torch.randn(128)) for name, shape in layers.items()}
    text = torch.load("pytorch_model.bin")
    for name, (weight, bias) in head.items():
        text |= {f"cls_projection_head.{name}.weight": weight}
        text |= {f"cls_projection_head.{name}.bias": bias}
    torch.save(text, "pytorch_model.bin")
    write("tokenizer_config.json", '{"do_lower_case": true}')

    def sentence(*words):
        hidden = functional.linear(bert("[CLS]", *words, "[SEP]"), *head["dense_to_hidden"])
        normed = functional.layer_norm(functional.gelu(hidden), [128], *head["LayerNorm"], 1e-12)
        return functional.linear(normed, *head["dense_to_output"])

    image = np.random.default_rng(0).random((64, 64, 3), np.float32)
    to_patch, missing, _, first, mean, gain, shift, *last = own.values()
    with torch.no_grad():
        body = torch.nn.Sequential(*list(resnet.children())[:-2])
        patches = functional.conv2d(body(torch.tensor(image).permute(2, 0, 1)[None]), to_patch)
        hidden = functional.conv2d(torch.cat([patches, missing.repeat(1, 1, 2, 2)], 1), first)
        hidden = functional.batch_norm(hidden, mean, torch.ones(128), gain, shift).relu()
        seen = functional.conv2d(hidden, *last).mean((2, 3))
    sides = torch.stack([sentence("edema") + sentence("lung", "edema"), sentence("no", "edema")])
    expected = (torch.cosine_similarity(seen, sides) / 0.1).softmax(0)[0].item()

    card = """
        extends: biovil-t
        input: display
        steps: []
        options: {present: ["{}.", "lung {}"], absent: "No {}!", temperature: 0.1}
    """
    model = load_model(write("c.yaml", card), weights=tmp_path, finding="Edema")
    assert abs(expected - 0.5) > 0.01
    assert scored(model, [image])["Edema"][0] == pytest.approx(expected, abs=1e-5)
