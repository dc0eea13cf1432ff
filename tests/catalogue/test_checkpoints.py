"""Weights files of every kind give their tensors and never run their code."""

import argparse
import collections
from pathlib import Path

import numpy as np
import pytest

from overread import InputError


@pytest.fixture
def torch(need):
    return need("torch")


@pytest.fixture
def checkpoints(torch, need):
    return need("overread.models.checkpoints")


@pytest.fixture
def network(torch):
    torch.manual_seed(0)
    nn = torch.nn
    made = nn.Sequential(nn.Conv2d(1, 2, 3), nn.Sequential(nn.BatchNorm2d(2), nn.Linear(4, 3)))
    made.register_buffer("scratch", torch.ones(2), persistent=False)
    return made


class Touches:
    """Creates a file if it is ever really unpickled."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def assert_same(torch, tensors, network):
    assert list(tensors) == list(network.state_dict())
    assert all(torch.equal(tensors[name], value) for name, value in network.state_dict().items())


@pytest.mark.parametrize("zipped", [True, False])
@pytest.mark.parametrize("form", ["state dict", "module", "checkpoint", "several GPUs"])
def test_every_form_gives_the_state_dict(torch, checkpoints, network, tmp_path, form, zipped):
    extras = [np.float64(0.9), np.ones(3), argparse.Namespace(lr=1), collections.Counter("aab")]
    content = {
        "state dict": network.state_dict(),
        "module": network,
        "checkpoint": {"epoch": 3, "extras": extras, "state_dict": network.state_dict()},
        "several GPUs": {"model": {f"module.{k}": v for k, v in network.state_dict().items()}},
    }[form]
    torch.save(content, tmp_path / "w.pt", _use_new_zipfile_serialization=zipped)
    assert_same(torch, checkpoints.read_tensors(tmp_path / "w.pt"), network)


def test_safetensors_are_known_by_content(torch, need, checkpoints, network, tmp_path):
    need("safetensors.torch").save_file(network.state_dict(), tmp_path / "blob")
    tensors = checkpoints.read_tensors(tmp_path / "blob")
    assert_same(torch, {name: tensors[name] for name in network.state_dict()}, network)


@pytest.mark.parametrize("zipped", [True, False])
def test_code_in_a_pickle_is_not_run(torch, checkpoints, network, tmp_path, zipped):
    content = {"state_dict": network.state_dict(), "hook": Touches(tmp_path / "ran")}
    torch.save(content, tmp_path / "w.pt", _use_new_zipfile_serialization=zipped)
    assert_same(torch, checkpoints.read_tensors(tmp_path / "w.pt"), network)
    assert not (tmp_path / "ran").exists()
    torch.load(tmp_path / "w.pt", weights_only=False)
    assert (tmp_path / "ran").exists()


@pytest.mark.filterwarnings("ignore:.*torch.jit.*")
def test_torchscript_is_refused(torch, checkpoints, tmp_path):
    torch.jit.script(torch.nn.Linear(2, 2)).save(tmp_path / "w.pt")
    with pytest.raises(InputError, match="TorchScript archive, which holds code"):
        checkpoints.read_tensors(tmp_path / "w.pt")


@pytest.mark.parametrize("content", [b"", b"<html>Quota exceeded</html>", b"PK\x03\x04 cut short"])
def test_a_failed_download_is_named(checkpoints, tmp_path, content):
    (tmp_path / "w.pt").write_bytes(content)
    with pytest.raises(InputError, match=r"w\.pt cannot be read.*download it again"):
        checkpoints.read_tensors(tmp_path / "w.pt")


def test_a_checkpoint_without_tensors_lists_its_entries(torch, checkpoints, network, tmp_path):
    torch.save({"epoch": 1, "ema": network.state_dict()}, tmp_path / "w.pt")
    with pytest.raises(InputError, match="holds no named tensors, only epoch, ema"):
        checkpoints.read_tensors(tmp_path / "w.pt")
    with pytest.raises(InputError, match="no entry 'best'"):
        checkpoints.read_tensors(tmp_path / "w.pt", "best")
    assert_same(torch, checkpoints.read_tensors(tmp_path / "w.pt", "ema"), network)


def test_weights_must_fit_exactly(torch, checkpoints, network):
    tensors = {**network.state_dict(), "extra": torch.ones(1), "0.bias": torch.ones(5)}
    del tensors["0.weight"], tensors["1.0.num_batches_tracked"]
    with pytest.raises(
        InputError, match=r"lacks 0\.weight; .* tensors extra; .* shape for 0\.bias"
    ):
        checkpoints.fill(network, tensors, Path("w.pt"))
