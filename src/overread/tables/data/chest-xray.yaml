# Chest X-ray findings. A synonym is another name for the same thing; a parent is a finding that
# this one is always a case of. Whatever radiologists dispute belongs under `merges`.
findings:
  Air Trapping: {}
  Aortic Atheromatosis: {synonyms: [aortic atherosclerosis]}
  Aortic Elongation: {synonyms: [elongated aorta, tortuous aorta, tortuosity aorta, aortic tortuosity]}
  Aortic Enlargement: {synonyms: [enlarged aorta]}
  Atelectasis: {synonyms: [pulmonary atelectasis]}
  Bronchiectasis: {}
  Calcification: {synonyms: [calcinosis]}
  Calcified Granuloma: {parents: [Granuloma]}
  Cardiomegaly: {synonyms: [enlarged heart]}
  Consolidation: {synonyms: [lung consolidation, pulmonary consolidation]}
  Costophrenic Angle Blunting: {synonyms: [blunted costophrenic angle]}
  Edema: {synonyms: [oedema, pulmonary edema, pulmonary oedema, lung edema]}
  Effusion: {synonyms: [pleural effusion]}
  Emphysema: {synonyms: [pulmonary emphysema]}
  Enlarged Cardiomediastinum: {synonyms: [enlarged cardiomediastinal silhouette]}
  Fibrosis: {synonyms: [pulmonary fibrosis, lung fibrosis]}
  Flattened Diaphragm: {}
  Fracture: {synonyms: [bone fracture, "fractures, bone"]}
  Granuloma: {}
  Hemidiaphragm Elevation: {synonyms: [hemidiaphragm elevated, elevated hemidiaphragm]}
  Hernia: {synonyms: [hiatal hernia, hiatus hernia, "hernia, hiatal"]}
  Hilar Enlargement: {synonyms: [enlarged hilum]}
  ILD: {synonyms: [interstitial lung disease, "lung diseases, interstitial"]}
  Infiltration: {synonyms: [infiltrate]}
  Lung Lesion: {}
  Lung Opacity: {synonyms: [opacity, opacities, airspace opacity, pulmonary opacity]}
  Mass: {synonyms: [masses, pulmonary mass, lung mass]}
  Nodule: {synonyms: [pulmonary nodule, lung nodule]}
  Nodule/Mass: {synonyms: [nodule or mass, mass/nodule]}
  Pleural Other: {}
  Pleural Thickening: {}
  Pneumonia: {}
  Pneumothorax: {}
  Scoliosis: {}
  Support Devices: {synonyms: [support device]}
  Tube: {}
  Tuberculosis: {synonyms: [pulmonary tuberculosis, TB]}

  No Finding: {synonyms: [normal, no abnormality]}
  Clavicle Fracture: {parents: [Fracture]}
  COPD: {synonyms: [COPD signs, "pulmonary disease, chronic obstructive"]}
  COVID-19 Pneumonia: {synonyms: [COVID-19, COVID]}
  Hydropneumothorax: {parents: [Effusion, Pneumothorax]}
  Loculated Pleural Effusion: {synonyms: [loculated effusion], parents: [Effusion]}
  Lung Cavity: {synonyms: [cavity, cavitation]}
  Mediastinal Shift: {synonyms: [mediastinum displaced]}
  Multiple Nodules: {parents: [Nodule]}
  Other Disease: {}
  Other Lesion: {}
  Pericardial Effusion: {}
  Pneumomediastinum: {}
  Pneumoperitoneum: {synonyms: [pneumoperitoneo]}
  Rib Fracture: {parents: [Fracture]}
  Subcutaneous Emphysema: {}
  Vertebral Fracture: {parents: [Fracture]}

merges:
  nodule-mass:
    - {finding: Nodule/Mass, any_of: [Nodule, Mass]}
  lung-lesion:
    - {finding: Lung Lesion, any_of: [Nodule/Mass]}
    - {finding: Lung Lesion, any_of: [Nodule, Mass]}
    - {finding: Nodule/Mass, any_of: [Lung Lesion]}
  infiltration-opacity:
    - {finding: Lung Opacity, any_of: [Infiltration]}
    - {finding: Infiltration, any_of: [Lung Opacity]}
  fracture:
    - {finding: Fracture, any_of: [Rib Fracture, Clavicle Fracture]}
  # MedKLIP and MAVL name their outputs by word stems. These are their authors' readings of them.
  medklip:
    - {finding: Pleural Thickening, any_of: [thicken]}
    - {finding: Enlarged Cardiomediastinum, any_of: [enlarge]}
    - {finding: Support Devices, any_of: [device]}
    - {finding: Lung Lesion, any_of: [lesion]}
    - {finding: Pleural Other, any_of: [abnormality]}
    - {finding: Fibrosis, any_of: [tail_abnorm_obs]}

datasets:
  chexpert: {synonyms: [chex, stanford]}
  mimic: {synonyms: [mimic-cxr, mimic-cxr-jpg, mimic-ch, mimic-nb]}
  nih: {synonyms: [chestx-ray14, chestx-ray8, nih-cxr14, cxr14, nih-chestx-ray14]}
  nih-google: {synonyms: [google], drawn_from: nih}
  openi: {synonyms: [iu-xray, iu, indiana, nlmcxr, openi-automatic]}
  padchest: {synonyms: [pc]}
  ricord: {synonyms: [midrc, midrc-ricord, midrc-ricord-1c]}
  rsna: {synonyms: [rsna-pneumonia], drawn_from: nih}
  siim: {synonyms: [siim-acr, siim-pneumothorax], drawn_from: nih}
  vindr: {synonyms: [vindr-cxr, vinbigdata, vin]}
