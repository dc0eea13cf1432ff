"""DenseNet or ResNet by the installed torchxrayvision. CLONE is the name of the weights."""

from pathlib import Path

import torch
import torchvision
import torchxrayvision as xrv
from reference import CLONE, FOLDER, IMAGES, calibrate, shake, spread, write

name = CLONE.name
dense = name.startswith("densenet")
crop, resize = xrv.datasets.XRayCenterCrop(), xrv.datasets.XRayResizer(224 if dense else 512)
batch = torch.stack([torch.from_numpy(resize(crop(xrv.utils.load_image(f)))) for f in IMAGES])

if dense:
    network = xrv.models.DenseNet()
else:
    network = torchvision.models.resnet50(num_classes=18)
    network.conv1 = torch.nn.Conv2d(1, 64, 7, 2, 3, bias=False)
shake(network)
calibrate(network, lambda: network(batch))
last = network.classifier if dense else network.fc
spread(last, lambda: network(batch))
if dense:
    last.bias -= 3  # Puts scores on both sides of the thresholds, which are near 0.05.

file = FOLDER / Path(xrv.models.model_urls[name]["weights_url"]).name
torch.save(network if dense else network.state_dict(), file, _use_new_zipfile_serialization=False)
model = xrv.models.get_model(name, cache_dir=str(FOLDER))
write(model.pathologies, model(batch))
