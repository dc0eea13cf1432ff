description: CheXzero, ten zero-shot CLIP ViT-B/32 checkpoints
source: https://github.com/rajpurkarlab/CheXzero
licence: MIT for the code; the authors state none for the weights
trained_on: [mimic-cxr]
backend: zero-shot
options:
  architecture: ViT-B-32-quickgelu
  present: "{}"
  absent: "no {}"
  temperature: 1
members:
  - optional: true
    weights:
      file: best_64_0.0001_original_35000_0.864.pt
      source: https://drive.google.com/drive/folders/1makFLiEMbSleYltaRxw81aBhEDMpVwno, which
        holds all ten checkpoints
  - {optional: true, weights: {file: best_64_5e-05_original_22000_0.864.pt}}
  - {optional: true, weights: {file: best_64_0.0001_original_17000_0.863.pt}}
  - {optional: true, weights: {file: best_64_5e-05_original_18000_0.862.pt}}
  - {optional: true, weights: {file: best_64_0.0001_original_16000_0.861.pt}}
  - {optional: true, weights: {file: best_128_0.0002_original_15000_0.859.pt}}
  - {optional: true, weights: {file: best_64_5e-05_original_16000_0.858.pt}}
  - {optional: true, weights: {file: best_128_0.0002_original_8000_0.857.pt}}
  - {optional: true, weights: {file: best_128_5e-05_original_22000_0.855.pt}}
  - {optional: true, weights: {file: best_64_0.0002_original_23000_0.854.pt}}
steps:
  - eight_bit
  - resize: {long: 320, method: lanczos, by_ratio: true}
  - grey
  - pad: 320
  - scale: [0, 255]
  - normalize: {mean: 101.48761, std: 83.43944}
  # This equals the bicubic resize of upstream's torchvision 0.11, which does not antialias.
  - resize: {size: 224, method: bicubic, library: opencv}
  - rgb
# With these prompts, No Finding ranks images backwards.
outputs: [
  Enlarged Cardiomediastinum, Cardiomegaly, Lung Opacity, Lung Lesion, Edema, Consolidation,
  Pneumonia, Atelectasis, Pneumothorax, Pleural Effusion, Pleural Other, Fracture, Support Devices
]
notes:
  - CheXzero's scores all lie near 0.5. They rank images and are not probabilities.
  - CheXzero's checkpoints appear to have been chosen on CheXpert's validation set.
