"""X-Raydar by `predict.main` of its clone, on the CPU."""

import importlib
import os
import sys

import numpy as np
import pydicom
import torch
from PIL import Image
from reference import CLONE, FOLDER, IMAGES, calibrate, shake, spread, write

sys.path.insert(0, str(CLONE / "src"))
predict = importlib.import_module("model_20210820_XNet38MS.predict")
dicom_utils = importlib.import_module("utils.dicom_utils")
torch.Tensor.cuda = torch.nn.Module.cuda = lambda self: self


def read(file):
    if pydicom.misc.is_dicom(file):
        return dicom_utils.img_clean(pydicom.dcmread(file))
    return np.array(Image.open(file).convert("L"))


def make(size, batch):
    model = predict.XNet38_urg.XNet38_urg()
    network = model.model_XNet38
    shake(network)
    calibrate(network, lambda: network(batch))
    spread(network.fc, lambda: network(batch))
    ours = FOLDER / "cv" / f"is{size}"
    ours.mkdir(parents=True)
    checkpoint = {"state_dict": network.state_dict(), "best": np.float64(0.9)}
    torch.save(checkpoint, ours / "model_best.pth.tar", _use_new_zipfile_serialization=False)
    urgency = {"state_dict": model.model_FCS.state_dict()}
    torch.save(urgency, ours / "model_TranslatorCVLogitsToUrgency_fcs.pth.tar")
    theirs = FOLDER / "model_20210820_XNet38MS" / "model_weights"
    theirs.mkdir(parents=True, exist_ok=True)
    (theirs / f"direct_multi93_is{size}_Rv10_pre00_imagenet").symlink_to(ours)


images = [read(file) for file in IMAGES]
prepared = [predict.prepare_data(image) for image in images]
for size in (299, 512, 1024):
    make(size, torch.cat([each[size] for each in prepared]))
os.chdir(FOLDER)
os.environ["TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD"] = "1"  # The default when upstream was written.
models = predict.build_model()
reports = [predict.main(image, models)["AI_prediction"] for image in images]
write(reports[0], [list(report.values()) for report in reports])
