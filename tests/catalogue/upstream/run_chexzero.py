"""CheXzero by `img_to_hdf5` and `ensemble_models` of its clone, with two checkpoints."""

import functools
import importlib
import sys
from pathlib import Path

import torch
from PIL import Image
from reference import CLONE, FOLDER, IMAGES, low_rank, outputs_of, shake, write

sys.path.insert(0, str(CLONE))
clip, data_process, zero_shot = map(importlib.import_module, ["clip", "data_process", "zero_shot"])

# What upstream's pinned versions provided, and a name that it forgets to import.
Image.ANTIALIAS = Image.Resampling.LANCZOS
zero_shot.Resize = functools.partial(zero_shot.Resize, antialias=False)
zero_shot.Path = Path
zero_shot.tqdm = iter
# Upstream downloads OpenAI's weights only to learn the architecture.
clip.load = lambda *_, **__: (zero_shot.CLIP(512, 224, 12, 768, 32, 77, 49408, 512, 8, 12), None)

FINDINGS = ["Atelectasis", "Cardiomegaly", "Pleural Effusion", "Enlarged Cardiomediastinum"]
hdf5 = str(FOLDER / "images.h5")
data_process.img_to_hdf5(IMAGES, hdf5)


def make(path):
    model = clip.load()[0].eval()
    torch.save(model.state_dict(), path)
    batch = torch.cat([sample["img"] for sample in zero_shot.make(path, hdf5)[1]])
    tokens = clip.tokenize([*FINDINGS, *(f"no {finding}" for finding in FINDINGS)])
    shake(model)
    basis = torch.randn(8, 512)
    model.visual.proj.copy_(low_rank(768, basis))
    model.text_projection.copy_(low_rank(512, basis))
    seen = outputs_of(model.visual.ln_post, lambda: model.encode_image(batch))
    model.visual.ln_post.bias -= seen.mean(0)
    read = outputs_of(model.ln_final, lambda: model.encode_text(tokens))
    model.ln_final.bias -= read[range(len(tokens)), tokens.argmax(1)].mean(0)
    torch.save({name: tensor.half() for name, tensor in model.state_dict().items()}, path)
    return str(path)


paths = [
    make(FOLDER / f"best_64_5e-05_original_{step}.pt") for step in ("16000_0.858", "22000_0.864")
]
write(FINDINGS, zero_shot.ensemble_models(paths, hdf5, FINDINGS, ("{}", "no {}"))[1])
