"""The PyTorch back ends against the same networks called directly, on random weights."""

import os
from pathlib import Path

import numpy as np
import pytest

import overread
from overread import InputError
from overread.models.backends import networks
from overread.models.loading import load_model

TAIL = "steps: [crop: 40, rgb]\noutputs: [a, b, c]\nscores: raw\n"


@pytest.fixture
def torch(need):
    module = need("torch")
    module.manual_seed(0)
    return module


@pytest.fixture
def check(torch, images, write):
    """Compare a card's scores with what `network` gives for the same crops."""
    tensor = torch.tensor(images(10)[:, None, :, 4:44]).repeat(1, 3, 1, 1)

    def compare(card, network, channels=3):
        with torch.no_grad():
            expected = network(tensor[:, :channels]).numpy()
        table = overread.predict(write("card.yaml", card), "images", cache=False)
        assert np.ptp(expected, axis=0).min() > 1e-3
        assert table.drop("file").to_numpy() == pytest.approx(expected, abs=5e-5)

    return compare


def conversions():
    return list(Path("cache/networks").glob("*.onnx"))


@pytest.fixture
def resnet(torch, need):
    network = need("torchvision.models").resnet18(num_classes=3)
    network.conv1 = torch.nn.Conv2d(1, 64, 7, 2, 3, bias=False)
    torch.save({"state_dict": {f"net.{n}": t for n, t in network.state_dict().items()}}, "w.pt")
    options = "options: {architecture: resnet18, channels: 1, prefix: net.}\n"
    return "backend: torchvision\nweights: w.pt\n" + options + TAIL.replace(
        ", rgb", ""
    ), network.eval()


def test_torchvision_is_converted_once_and_then_not_even_built(check, resnet, monkeypatch):
    monkeypatch.setattr(networks, "torch_device", lambda _: "cpu")
    check(*resnet, channels=1)
    assert len(conversions()) == 1
    monkeypatch.setattr("overread.models.backends.architectures.Torchvision.build", None)
    check(*resnet, channels=1)


def test_a_conversion_whose_weights_are_cut_short_is_made_again(check, resnet, monkeypatch):
    monkeypatch.setattr(networks, "torch_device", lambda _: "cpu")
    check(*resnet, channels=1)
    (weights,) = Path("cache/networks").glob("*.weights")
    os.truncate(weights, weights.stat().st_size // 2)
    check(*resnet, channels=1)
    assert weights.name.encode() not in conversions()[0].read_bytes()


def test_a_conversion_that_disagrees_is_not_used(check, resnet, monkeypatch):
    monkeypatch.setattr(networks, "_TOLERANCE", -1)
    check(*resnet, channels=1)
    assert not conversions()


def test_the_path_for_a_gpu_pads_batches_and_drops_the_padding(check, resnet, monkeypatch):
    # PyTorch takes this name for the processor; to the runner it is another device.
    monkeypatch.setattr(networks, "torch_device", lambda _: "cpu:0")
    check(*resnet, channels=1)
    assert not conversions()


def test_timm_from_a_repository_folder(check, need):
    network = need("timm").create_model("test_resnet", num_classes=3).eval()
    need("timm.models._hub").save_for_hf(network, "repository", safe_serialization=True)
    check("backend: timm\nweights: repository\n" + TAIL, network)


def test_transformers_from_a_repository_folder(check, need):
    transformers = need("transformers")
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = transformers.ViTConfig(
        image_size=40, patch_size=8, num_labels=3, initializer_range=0.3, **sizes
    )
    network = transformers.ViTForImageClassification(config).eval()
    network.save_pretrained("repository")
    card = "backend: transformers\nweights: repository\n" + TAIL
    check(card, lambda tensor: network(tensor).logits)
    network.vit.save_pretrained("repository")
    with pytest.raises(InputError, match="lacks the weights classifier"):
        overread.predict("card.yaml", "images")


def small(torch):
    layers = torch.nn.Conv2d(3, 3, 3), torch.nn.AdaptiveAvgPool2d(1), torch.nn.Flatten()
    return torch.nn.Sequential(*layers).eval()


def test_an_exported_program(check, torch):
    network = small(torch)
    torch.export.save(torch.export.export(network, (torch.zeros(1, 3, 40, 40),)), "net.pt2")
    check("weights: net.pt2\n" + TAIL, network)


class MakesFolder:
    def __reduce__(self):
        return os.mkdir, ("ran",)


def test_code_pickled_in_a_weights_file_is_never_run(torch, images, write, resnet):
    images(1)
    program = torch.export.export(small(torch), (torch.zeros(1, 3, 40, 40),))
    program._example_inputs = ((MakesFolder(),), {})
    torch.export.save(program, "net.pt2")
    with pytest.raises(InputError, match="pickled code"):
        overread.predict(write("card.yaml", "weights: net.pt2\n" + TAIL), "images")
    torch.save({"extra": MakesFolder()}, "w.pt")
    with pytest.raises(InputError, match="no named tensors"):
        overread.predict(write("card.yaml", resnet[0]), "images")
    assert not Path("ran").exists()


def test_a_function_may_set_torch_up_as_it_is_imported(torch, images, write):
    pixels = images(20)
    source = """
        import torch
        torch.set_grad_enabled(False)
        gain = torch.nn.Parameter(torch.tensor(2.0))

        def f(images):
            means = gain * torch.stack([torch.from_numpy(image).mean() for image in images])
            return {"array": means.numpy(), "tensor": means}
    """
    table = overread.predict(write("m.py", source) + ":f", "images")
    assert table["array"].equals(table["tensor"])
    assert table["array"].to_numpy() == pytest.approx(2 * pixels.mean(axis=(1, 2)), abs=1e-6)


def test_an_absent_device_is_refused(images, resnet, write):
    images(1)
    with pytest.raises(InputError, match="no device 'cuda:99'"):
        overread.predict(write("card.yaml", resnet[0]), "images", device="cuda:99")


@pytest.mark.parametrize("name", ["inception_v3", "googlenet"])
def test_a_network_that_may_rescale_its_input_must_be_told(write, name):
    card = f"backend: torchvision\nweights: card.yaml\noptions: {{architecture: {name}}}\n"
    with pytest.raises(InputError, match="transform_input"):
        load_model(write("card.yaml", card + TAIL))


def test_outputs_in_another_order_than_the_repositorys_are_refused(need, images, write):
    images(1)
    network = need("timm").create_model("test_resnet", num_classes=3)
    config = {"label_names": ["B", "A", "C"]}
    need("timm.models._hub").save_for_hf(network, "net", config, safe_serialization=True)
    with pytest.raises(InputError, match="in the order 'B', 'A', 'C'"):
        overread.predict(write("card.yaml", "backend: timm\nweights: net\n" + TAIL), "images")
    Path("net/config.json").write_text('{"id2label": {"1": "A", "0": "B", "2": "C"}}')
    with pytest.raises(InputError, match="in the order 'B', 'A', 'C'"):
        load_model(write("card.yaml", "backend: transformers\nweights: net\n" + TAIL))


def test_a_gpu_runs_in_full_precision_whatever_the_caller_has_set(torch):
    torch.set_float32_matmul_precision("high")
    try:
        with networks.full_precision():
            assert not torch.backends.cuda.matmul.allow_tf32 and not torch.backends.cudnn.allow_tf32
        assert torch.get_float32_matmul_precision() == "high"
    finally:
        torch.set_float32_matmul_precision("highest")
