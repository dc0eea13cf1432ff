description: ResNet-50 of TorchXRayVision (resnet50-res512-all)
source: https://github.com/mlmed/torchxrayvision
licence: Apache-2.0
trained_on: [padchest, nih, rsna, siim, vindr]
backend: torchvision
options: {architecture: resnet50, channels: 1}
weights:
  hub: torchxrayvision/resnet50-res512-all
  file: model.pt
  also_named: [pc-nih-rsna-siim-vin-resnet50-test512-e400-state.pt]
  source: https://github.com/mlmed/torchxrayvision/releases/download/v1/pc-nih-rsna-siim-vin-resnet50-test512-e400-state.pt
input: stored
steps:
  - grey: first
  - scale: [-1024, 1024]
  - crop
  - resize: {size: 512, library: skimage}
# Upstream lists Lung Lesion and Enlarged Cardiomediastinum too, but gives 0.5 for every image.
outputs: [
  Atelectasis, Consolidation, Infiltration, Pneumothorax, Edema, Emphysema, Fibrosis, Effusion,
  Pneumonia, Pleural_Thickening, Cardiomegaly, Nodule, Mass, Hernia, null, Fracture, Lung Opacity,
  null
]
scores: sigmoid
thresholds: [
  0.51570356, 0.50444704, 0.53787947, 0.50723547, 0.5025118, 0.5035252, 0.5038076, 0.51862943,
  0.5078151, 0.50724894, 0.5056339, 0.510706, 0.5053923, 0.5020846, null, 0.5080557, 0.5138526,
  null
]
notes:
  - ResNet's scores are rescaled as its authors do. They are not probabilities, and 0.5 is
    probably not the operating point that they meant.
  - ResNet was trained on random splits, so it may have seen the official test images of its
    training datasets.
