"""PsPG by the loader and `validate` of its clone, one image to a batch."""

import importlib
import json
import os
import sys

import torch
from reference import CLONE, FOLDER, IMAGES, calibrate, shake, write

os.chdir(CLONE)
sys.path.insert(0, str(CLONE))
rows = [{"filepath": f, "text": "", "labels": [n % 2] * 14} for n, f in enumerate(IMAGES)]
(FOLDER / "test.jsonl").write_text("\n".join(map(json.dumps, rows)))
sys.argv[1:] = [
    *("-nc", "configs/model/RN50.yaml", "-dc", "configs/dataset/Chexpert.yaml"),
    *("--checkpoint", str(FOLDER / "PsPG.pth"), "--decoder_hidden", "512"),
    *("--output_dir", str(FOLDER), "--test_file_path", str(FOLDER / "test.jsonl"), "--save_pred"),
]
val = importlib.import_module("val")
defaults = importlib.import_module("utils.cfg_builder")._C
defaults.DATALOADER.NUM_WORKERS = 0
cfg = val.get_cfg(val.args)
cfg.defrost()
cfg.DATALOADER.TEST.BATCH_SIZE = 1
val.get_cfg = lambda _: cfg

# CLIP's RN50, with two text layers in place of twelve to keep the check short.
architecture = importlib.import_module("clip.model").CLIP
clip = architecture(1024, 224, (3, 4, 6, 3), 64, None, 77, 49408, 512, 8, 2)
torch.save(clip.state_dict(), FOLDER / "RN50.pt")
importlib.import_module("clip.clip")._download = lambda *_: str(FOLDER / "RN50.pt")

loader, findings = val.build_dataloaders(cfg)
model = val.build_pspg(cfg, findings)[0]
batch = torch.cat([images for images, _, _ in loader])
shake(model)
# As after fine-tuning, the checkpoint's text encoder is not the one in RN50.pt.
model.text_encoder.text_projection.normal_(std=512**-0.5)
for layer in model.prompt_learner.modules():
    if isinstance(layer, torch.nn.Linear):
        layer.weight.normal_(std=layer.in_features**-0.5)
calibrate(model, lambda: model.encode_image(batch))
logits = model(batch)[1]
model.logit_scale -= (logits[:, 0] - logits[:, 1]).square().mean().sqrt().log()
torch.save({"epoch": 50, "state_dict": model.state_dict()}, FOLDER / "PsPG.pth")

val.main()
cases = json.loads((FOLDER / "pspg" / "pspg_output.json").read_text())
write(findings, [case["probabilities"] for case in cases])
