"""What the upstream runs share.

Each `run_*.py` is started as `python run_NAME.py CLONE FOLDER IMAGE...`. It has the authors' code
make random weights, saves them in FOLDER as the published files are laid out, has the authors'
code score the images from their files, and writes the scores to FOLDER/upstream.json.

Freshly initialised networks give nearly the same output for every image, and a comparison of
those could not fail. So the weights are calibrated until the scores really depend on the image.
"""

import json
import sys
from pathlib import Path

import torch
from torch import nn

CLONE, FOLDER = Path(sys.argv[1]), Path(sys.argv[2])
IMAGES = sys.argv[3:]
torch.manual_seed(0)
torch.set_grad_enabled(False)
sys.dont_write_bytecode = True


def shake(network):
    """Move every bias and gain off 0 and 1, so that a tensor that is not loaded shows."""
    for tensor in network.parameters():
        if tensor.ndim == 1:
            tensor += 0.05 * torch.randn_like(tensor)


def calibrate(network, run):
    """Fit the batch norms to the images that `run` feeds in."""
    network.eval()
    for layer in network.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.reset_running_stats()
            layer.momentum = None
            layer.train()
    run()
    network.eval()


def outputs_of(layer, run):
    seen = []
    hook = layer.register_forward_hook(lambda _, __, output: seen.append(output.clone()))
    run()
    hook.remove()
    return torch.cat(seen)


def spread(layer, run):
    """Scale a last linear layer so that each output has mean 0 and deviation 1."""
    logits = outputs_of(layer, run).flatten(0, -2)
    layer.weight /= logits.std(0)[:, None]
    layer.bias.sub_(logits.mean(0)).div_(logits.std(0))


def low_rank(width, basis):
    """A projection onto a few directions, between which cosines vary widely."""
    return torch.randn(width, len(basis)) @ basis / width**0.5


def small_bert(folder):
    """Turn the vocabulary in `folder` into a one-layer BERT of the usual width."""
    from transformers import BertConfig, BertModel

    words = (folder / "vocab.txt").read_text(encoding="utf-8").splitlines()
    config = BertConfig(len(words), num_hidden_layers=1, intermediate_size=64)
    config.initializer_range = 0.06
    config.save_pretrained(folder)
    tensors = BertModel(config).state_dict()
    torch.save({f"bert.{k}": v for k, v in tensors.items()}, folder / "pytorch_model.bin")


def write(findings, scores):
    columns = zip(findings, torch.as_tensor(scores).T.tolist(), strict=True)
    (FOLDER / "upstream.json").write_text(json.dumps(dict(columns)))
