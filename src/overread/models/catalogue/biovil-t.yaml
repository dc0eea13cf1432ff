description: BioViL-T, a zero-shot ResNet-50 and CXR-BERT
source: https://huggingface.co/microsoft/BiomedVLP-BioViL-T
licence: MIT
trained_on: [mimic-cxr]
backend: zero-shot
options:
  encoder: biovil
  present: Findings suggesting {}
  absent: No evidence of {}
  temperature: 1
weights: {hub: &hub microsoft/BiomedVLP-BioViL-T, revision: v1.0, file: biovil_t_image_model_proj_size_128.pt}
files:
  bert: {hub: *hub, revision: v1.0, file: pytorch_model.bin}
  bert_config: {hub: *hub, revision: v1.0, file: config.json}
  bert_vocabulary: {hub: *hub, revision: v1.0, file: vocab.txt}
  bert_tokeniser: {hub: *hub, revision: v1.0, file: tokenizer_config.json}
input: biovil
steps:
  - grey
  - resize: {short: 512}
  - crop: 448
  - rgb
outputs: [
  Enlarged Cardiomediastinum, Cardiomegaly, Lung Opacity, Lung Lesion, Edema, Consolidation,
  Pneumonia, Atelectasis, Pneumothorax, Pleural Effusion, Pleural Other, Fracture, Support Devices
]
notes:
  - A BioViL-T score above 0.5 means that the image is nearer the prompt for the finding than the
    prompt against it. Scores depend on the prompts and are not probabilities.
