description: DenseNet-121 of TorchXRayVision (densenet121-res224-all)
source: https://github.com/mlmed/torchxrayvision
licence: Apache-2.0
trained_on: [nih, padchest, chexpert, mimic-cxr, nih-google, openi, rsna]
backend: torchvision
options: {architecture: densenet121, channels: 1}
weights:
  hub: torchxrayvision/densenet121-res224-all
  revision: 588eadcc6a744da71f8dce768bc974ec629443f5
  file: model.pt
  also_named: [nih-pc-chex-mimic_ch-google-openi-kaggle-densenet121-d121-tw-lr001-rot45-tr15-sc15-seed0-best.pt]
  sha256: 56524913dd16a906422e8d8b66a7a5c46be1d82eb7ac012d8103776f1aa68899
  source: https://github.com/mlmed/torchxrayvision/releases/download/v1/nih-pc-chex-mimic_ch-google-openi-kaggle-densenet121-d121-tw-lr001-rot45-tr15-sc15-seed0-best.pt
input: stored
steps:
  - grey: first
  - scale: [-1024, 1024]
  - crop
  - resize: {size: 224, library: skimage}
outputs: [
  Atelectasis, Consolidation, Infiltration, Pneumothorax, Edema, Emphysema, Fibrosis, Effusion,
  Pneumonia, Pleural_Thickening, Cardiomegaly, Nodule, Mass, Hernia, Lung Lesion, Fracture,
  Lung Opacity, Enlarged Cardiomediastinum
]
scores: sigmoid
thresholds: [
  0.07422872, 0.038290843, 0.09814756, 0.0098118475, 0.023601074, 0.0022490358, 0.010060724,
  0.103246614, 0.056810737, 0.026791653, 0.050318155, 0.023985857, 0.01939503, 0.042889766,
  0.053369623, 0.035975814, 0.20204692, 0.05015312
]
notes:
  - DenseNet's scores are rescaled to put its authors' thresholds at 0.5. They are not
    probabilities, and a cut at 0.5 flags very many images.
  - DenseNet was trained on random splits, so it may have seen the official test images of its
    training datasets.
