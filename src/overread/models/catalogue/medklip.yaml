description: MedKLIP, a ResNet-50 queried with descriptions of 75 entities
source: https://github.com/MediaBrain-SJTU/MedKLIP
licence: none is stated, so ask the authors before any use beyond research
trained_on: [mimic-cxr]
backend: process
options:
  module: overread.models.catalogue.clones.medklip
  function: MedKlip
  folder: Sample_zero-shot_Classification_CXR14
  packages: [torch, torchvision, transformers, einops, scikit-learn]
  arguments: {descriptions: observation explanation.json}
weights:
  file: checkpoint_final.pth
  source: https://drive.google.com/drive/folders/1HBShH7J_pO8onkzuweDgDq2QPqj6zjG_
files:
  bert: {hub: &hub emilyalsentzer/Bio_ClinicalBERT, file: pytorch_model.bin, licence: &terms see its model card}
  bert_config: {hub: *hub, file: config.json, licence: *terms}
  bert_vocabulary: {hub: *hub, file: vocab.txt, licence: *terms}
steps:
  - eight_bit
  - resize: 224
  - normalize: {mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225]}
batch_size: 1
outputs: [
  normal, clear, sharp, sharply, unremarkable, intact, stable, free, effusion, opacity,
  pneumothorax, edema, atelectasis, tube, consolidation, process, abnormality, enlarge, tip, low,
  pneumonia, line, congestion, catheter, cardiomegaly, fracture, air, tortuous, lead, disease,
  calcification, prominence, device, engorgement, picc, clip, elevation, expand, nodule, wire,
  fluid, degenerative, pacemaker, thicken, marking, scar, hyperinflate, blunt, loss, widen,
  collapse, density, emphysema, aerate, mass, crowd, infiltrate, obscure, deformity, hernia,
  drainage, distention, shift, stent, pressure, lesion, finding, borderline, hardware, dilation,
  chf, redistribution, aspiration, tail_abnorm_obs, excluded_obs
]
notes:
  - Users report a mean AUROC of 0.72 on NIH from MedKLIP's released checkpoint, against 0.77 in
    its paper.
