"""MedKLIP by `test()` of its clone, widened from 14 findings to all 75."""

from types import SimpleNamespace

from query_decoders import caught, enter, list_images, save_random
from reference import CLONE, FOLDER, write

folder = CLONE / "Sample_zero-shot_Classification_CXR14"
script, config = enter(folder, "configs/MedKLIP_config.yaml")
config["disease_book"] = "observation explanation.json"
script.MIMIC_mapping = list(range(75))
list_images(16)
path = FOLDER / "checkpoint_final.pth"
construct = script.MedKLIP


def construct_after_saving(*arguments):
    dataset = script.Chestxray14_Dataset(config["test_file"], is_train=False)
    save_random(construct(*arguments), dataset, path)
    return construct(*arguments)


script.MedKLIP = construct_after_saving
scores = []
with caught(script, scores):
    script.test(SimpleNamespace(model_path=path), config)
write(script.original_class, scores[0])
