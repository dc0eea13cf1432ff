"""MAVL by `test()` of its clone: the 14 CheXpert findings by feature, and COVID-19 by text."""

import sys
from types import ModuleType

import torch
import torchvision
from query_decoders import caught, enter, list_images, save_random
from reference import CLONE, FOLDER, IMAGES, low_rank, outputs_of, write

sys.modules["torchshow"] = ModuleType("torchshow")  # Imported and never used.
torchvision.models.vit_b_16 = torchvision.models.vit_l_16 = lambda *_: None
script, config = enter(CLONE / "Zero-shot_classification", "configs/chexpert_mavl.yaml")
script.accelerator = script.Accelerator(cpu=True)
path = FOLDER / "checkpoint_full_46.pth"
config.update(model_path=str(path), root="", pretrained=False, chexpert_subset=False)
list_images(14)
construct = script.MAVL


def construct_after_saving(*arguments):
    model = construct(*arguments)
    dataset = script.Chexpert_Dataset(config["test_file"], root="")
    save_random(model, dataset, path, temp=torch.ones(1))
    # The text score compares cosines, so it needs its own spreading.
    batch = torch.stack([dataset[index]["image"] for index in range(len(dataset))])
    basis, pool, embed = torch.randn(4, 256), model.pool.c_proj, model.disease_embedding_layer
    pool.weight.copy_(low_rank(1024, basis).T)
    pool.bias -= outputs_of(model.pool, lambda: model.image_encoder(batch)).mean(0)
    embed.weight.copy_(low_rank(768, basis).T / 2)
    embed.bias -= embed(model.concept_book).mean(0)
    checkpoint = torch.load(path)
    checkpoint["model"].update({f"module.{k}": v for k, v in model.state_dict().items()})
    torch.save(checkpoint, path)
    script.MAVL = construct
    return construct(*arguments)


script.MAVL = construct_after_saving
scores = []
with caught(script, scores):
    script.test(config)
(FOLDER / "images.csv").write_text("\n".join(f"0 {file} positive -" for file in IMAGES))
with caught(script, scores):
    script.test({**config, "dataset": "covid-cxr2", "mode": "text"})

FINDINGS = (
    "normal enlarge cardiomegaly opacity lesion edema consolidation pneumonia atelectasis "
    "pneumothorax effusion abnormality fracture device covid19"
)
write(FINDINGS.split(), torch.cat(scores, dim=1))
