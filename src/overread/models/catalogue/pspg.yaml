description: PsPG, a CLIP ResNet-50 that writes its own prompts for each image
source: https://github.com/fallingnight/PsPG
licence: none is stated, so ask the authors before any use beyond research
trained_on: [mimic-cxr, chexpert]
backend: process
options:
  module: overread.models.catalogue.clones.pspg
  function: PsPG
  folder: .
  packages: [torch, torchvision, transformers, timm, yacs, ftfy, regex]
  arguments:
    dataset_config: configs/dataset/Chexpert.yaml
    model_config: configs/model/RN50.yaml
weights:
  file: PsPG.pth
  source: https://drive.google.com/file/d/1Z6EBzMmRZNBhIXWsomtwCtFdNnwuJxRJ
files:
  clip:
    file: RN50.pt
    sha256: afeb0e10f9e5a86da6080e35cf09123aca3b358a0c3e3b6c78a7b63bc04b6762
    source: https://openaipublic.azureedge.net/clip/models/afeb0e10f9e5a86da6080e35cf09123aca3b358a0c3e3b6c78a7b63bc04b6762/RN50.pt
    licence: MIT, as OpenAI's CLIP repository
steps:
  - eight_bit
  - resize: {size: 224, method: bicubic}
  - normalize: {mean: 0.506195604801178, std: 0.2872393727302551}
  - rgb
batch_size: 1
outputs: [
  No Finding, Enlarged Cardiomediastinum, Cardiomegaly, Lung Opacity, Lung Lesion, Edema,
  Consolidation, Pneumonia, Atelectasis, Pneumothorax, Pleural Effusion, Pleural Other, Fracture,
  Support Devices
]
notes:
  - PsPG's scores depend on the other images in a batch and on the list of classes. Here each image
    is scored alone, against all of the card's outputs. Its authors used batches of 64, so their
    figures will differ.
