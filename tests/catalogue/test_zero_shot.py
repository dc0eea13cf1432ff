"""The zero-shot back end from a user's own card, against open_clip's own classifier."""

import json

import numpy as np
import pytest

from overread import InputError
from overread.models.loading import load_model

CONFIG = {
    "embed_dim": 8,
    "vision_cfg": {"image_size": 32, "layers": 1, "width": 64, "patch_size": 8},
    "text_cfg": {"context_length": 77, "vocab_size": 49408, "width": 16, "heads": 2, "layers": 2},
}
IMAGES = [np.random.default_rng(n).random((32, 32, 3), np.float32) ** (n + 1) for n in range(3)]


@pytest.fixture(scope="module")
def clip(need, tmp_path_factory):
    torch, folder = need("torch"), tmp_path_factory.mktemp("clip")
    torch.manual_seed(0)
    network = need("open_clip").CLIP(**CONFIG).eval()
    network.logit_scale.data.fill_(1.0)
    (folder / "open_clip_config.json").write_text(json.dumps({"model_cfg": CONFIG}))
    torch.save(network.state_dict(), folder / "open_clip_pytorch_model.bin")
    return network, folder


@pytest.fixture
def model(clip, write):
    def loaded(options="{}", outputs="[Edema, rib_fracture]", **more):
        card = f"backend: zero-shot\nweights: {clip[1]}\nsteps: [resize: 32]\n"
        return load_model(write("c.yaml", f"{card}outputs: {outputs}\noptions: {options}"), **more)

    return loaded


@pytest.fixture
def expected(need, clip):
    torch, open_clip, network = need("torch"), need("open_clip"), clip[0]

    @torch.no_grad()
    def scores(present, absent, scale=np.e):
        sides = [
            open_clip.build_zero_shot_classifier(network, open_clip.tokenize, [""], sentences)
            for sentences in (present, absent)
        ]
        batch = torch.from_numpy(np.stack(IMAGES)).permute(0, 3, 1, 2)
        logits = scale * network.encode_image(batch, normalize=True) @ torch.cat(sides, dim=1)
        found = logits.softmax(1)[:, 0].numpy()
        assert np.ptp(found) > 1e-3
        return pytest.approx(found, abs=1e-5)

    return scores


def test_default_prompts_and_the_learnt_temperature(scored, model, expected):
    scores = scored(model(), IMAGES)
    assert scores["Edema"] == expected(["edema"], ["no edema"])
    assert scores["rib_fracture"] == expected(["rib fracture"], ["no rib fracture"])


def test_edited_prompts(scored, model, expected):
    options = """{
      present: ["there is {}", "{} is seen in both lungs"], absent: "without {}", temperature: 0.5,
      prompts: {no finding: {present: clear lungs, absent: [opacity, a large effusion]}}}"""
    scores = scored(model(options, "[Edema, No Finding]"), IMAGES)
    present = ["there is edema", "edema is seen in both lungs"]
    assert scores["Edema"] == expected(present, ["without edema"], 2)
    assert scores["No Finding"] == expected(["clear lungs"], ["opacity", "a large effusion"], 2)


def test_any_finding_can_be_asked_and_none_affects_another(scored, model):
    alone = scored(model(finding="situs inversus"), IMAGES)
    among = scored(model(finding=["a very long name for a finding", "situs inversus"]), IMAGES)
    assert list(alone) == ["situs inversus"]
    assert alone["situs inversus"].tolist() == among["situs inversus"].tolist()
    again = scored(model(finding="situs inversus"), IMAGES)
    assert again["situs inversus"].tolist() == alone["situs inversus"].tolist()


def test_an_edited_prompt_is_another_model_to_the_cache(model):
    options = ["{}", "{absent: 'never {}'}", "{prompts: {edema: {present: wet}}}"]
    assert len({model(each).key for each in options}) == 3


@pytest.mark.parametrize(
    ("options", "outputs", "message"),
    [
        ("{}", "[No Finding]", "'No Finding' is itself a negation"),
        ("{present: there is edema}", "[Edema]", "needs {} where the finding's name goes"),
        ("{present: {}}", "[Edema]", "needs quotes"),
        ("{present: 'no {}'}", "[Edema]", "for and against 'Edema' are the same"),
        ("{present: []}", "[Edema]", "option 'present'"),
        ("{prompts: {Edena: {present: wet}}}", "[Edema]", "'Edena'.*Did you mean 'Edema'"),
        ("{}", f"[{'word ' * 80}]", "longer than the 77 tokens"),
        ("{}", "[Edema]\nscores: sigmoid", "are scores already"),
    ],
)
def test_prompts_that_would_mislead_are_refused(scored, model, options, outputs, message):
    with pytest.raises(InputError, match=message):
        scored(model(options, outputs), IMAGES)


def test_a_file_needs_its_architecture(scored, clip, write):
    card = f"backend: zero-shot\noutputs: a\nweights: {clip[1]}/open_clip_pytorch_model.bin\n"
    with pytest.raises(InputError, match="options: architecture"):
        scored(load_model(write("c.yaml", card)), IMAGES)
    with pytest.raises(InputError, match="no architecture 'ViT-B-33'"):
        scored(load_model(write("c.yaml", card + "options: {architecture: ViT-B/33}")), IMAGES)
