description: MAVL, a ResNet-50 queried with nine aspects of each of 75 entities
source: https://github.com/HieuPhan33/MAVL
licence: none is stated, so ask the authors before any use beyond research
trained_on: [mimic-cxr]
extends: medklip
options:
  module: overread.models.catalogue.clones.mavl
  function: Mavl
  folder: Zero-shot_classification
  packages: [torch, torchvision, transformers, timm, einops, scikit-learn]
  arguments:
    descriptions: observation explanation.json
    aspects: ../Pretrain/concept_gen/gpt4_mimic.json
weights:
  file: checkpoint_full_46.pth
  source: https://drive.google.com/drive/folders/1EN-oHVk513qmoehWypkrJ2Ero5PoUmId
notes: []
