"""Running `test()` of MedKLIP or MAVL, which share one design, and catching its scores."""

import contextlib
import importlib
import os
import sys

import torch
import yaml
from reference import FOLDER, IMAGES, calibrate, shake, small_bert, spread
from torch import nn

BERT = FOLDER / "Bio_ClinicalBERT"


class Scored(Exception):
    """Carries the scores and stops upstream before its statistics."""


def enter(folder, config_file):
    """Import upstream's test.py, in its own folder, and read its configuration."""
    os.chdir(folder)
    sys.path.insert(0, str(folder))
    small_bert(BERT)
    script = importlib.import_module("test")
    script.DataLoader = lambda dataset, **_: torch.utils.data.DataLoader(dataset, len(dataset))
    config = yaml.safe_load((folder / config_file).read_text())
    return script, {**config, "text_encoder": str(BERT), "test_file": str(FOLDER / "images.csv")}


def list_images(labels):
    lines = [f"{file}{',0' * labels}" for file in ["file", *IMAGES]]
    (FOLDER / "images.csv").write_text("\n".join(lines))


def save_random(model, dataset, path, **extra):
    batch = torch.stack([dataset[index]["image"] for index in range(len(dataset))])
    for layer in model.modules():
        if isinstance(layer, nn.Linear):
            layer.weight.normal_(std=layer.in_features**-0.5)
        elif isinstance(layer, nn.MultiheadAttention):
            layer.in_proj_weight.normal_(std=1.5 * layer.embed_dim**-0.5)
    shake(model)
    calibrate(model, lambda: model(batch))
    spread(model.classifier, lambda: model(batch))
    tensors = {f"module.{k}": v for k, v in {**model.state_dict(), **extra}.items()}
    torch.save({"model": tensors, "epoch": 46}, path)


@contextlib.contextmanager
def caught(script, into):
    def stop(_, scores, __):
        raise Scored(scores)

    script.compute_AUCs = stop
    try:
        yield
    except Scored as scored:
        into.append(scored.args[0])
