description: X-Raydar, three Inception v3 networks at 299, 512 and 1,024 px
source: https://github.com/gmontana/xraydar-cv
licence: University of Warwick; academic research and non-commercial, non-clinical evaluation only
trained_on: [xraydar-nhs]
backend: torchvision
options:
  architecture: inception_v3
  channels: 1
  arguments: {aux_logits: true, transform_input: false, init_weights: false}
input: xraydar
steps:
  - eight_bit
  - grey
  - resize: {long: 1024}
  - pad: 1024
# Upstream divides by 0.271 and then, inside its network, by 2.
members:
  - weights: {hub: dnamodel/xraydar-cv, file: cv/is299/model_best.pth.tar}
    steps:
      - resize: 299
      - normalize: &halved {mean: 0.491, std: 0.542}
  - weights: {hub: dnamodel/xraydar-cv, file: cv/is512/model_best.pth.tar}
    steps:
      - resize: 512
      - normalize: *halved
  - weights: {hub: dnamodel/xraydar-cv, file: cv/is1024/model_best.pth.tar}
    steps:
      - resize: 1024
      - normalize: *halved
outputs: [
  abnormal_non_clinically_important, aortic_calcification, apical_changes, atelectasis,
  axillary_abnormality, bronchial_changes, bulla, cardiomegaly, cavity, clavicle_fracture,
  consolidation, cardiac_calcification, dextrocardia, dilated_bowel, emphysema,
  ground_glass_opacification, hemidiaphragm_elevated, hernia, hyperexpanded_lungs,
  interstitial_shadowing, mediastinum_displaced, mediastinum_widened, object, paraspinal_mass,
  paratracheal_hilar_enlargement, parenchymal_lesion, pleural_abnormality, pleural_effusion,
  pneumomediastinum, pneumoperitoneum, pneumothorax, rib_fracture, rib_lesion, scoliosis,
  subcutaneous_emphysema, tortuosity_aorta, Pulmonary_bloodflow_redis., volume_loss
]
scores: sigmoid
batch_size: 2
notes:
  - X-Raydar is licensed for academic research and non-commercial, non-clinical evaluation only.
  - X-Raydar has no output for pneumonia, oedema or opacity in general.
