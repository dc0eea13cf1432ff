# Each PadChest term and those directly under it, from the term tree in
# github.com/auriml/Rx-thorax-automatic-captioning. The last two entries are Overread's own.
alveolar pattern: [consolidation, air bronchogram]
aortic elongation: [descendent aortic elongation, ascendent aortic elongation, supra aortic elongation, aortic button enlargement]
atelectasis: [total atelectasis, lobar atelectasis, segmental atelectasis, laminar atelectasis, round atelectasis, atelectasis basal]
consolidation: [air bronchogram]
electrical device: [dual chamber device, single chamber device, pacemaker, dai]
fracture: [clavicle fracture, humeral fracture, vertebral fracture, rib fracture, callus rib fracture]
granuloma: [calcified granuloma]
hilar enlargement: [adenopathy, vascular hilar enlargement]
infiltrates: [interstitial pattern, alveolar pattern]
interstitial pattern: [ground glass pattern, reticular interstitial pattern, reticulonodular interstitial pattern, miliary opacities]
mass of any site: [mediastinal mass, breast mass, pleural mass, pulmonary mass, soft tissue mass]
mediastinal enlargement: [superior mediastinal enlargement, descendent aortic elongation, ascendent aortic elongation, aortic aneurysm, mediastinal mass, hiatal hernia]
nodule: [multiple nodules]
pleural effusion: [loculated pleural effusion, loculated fissural effusion, hydropneumothorax, empyema, hemothorax]
pleural thickening: [apical pleural thickening, calcified pleural thickening]
pneumonia: [atypical pneumonia]
pneumothorax: [hydropneumothorax]
pulmonary fibrosis: [post radiotherapy changes, asbestosis signs]
superior mediastinal enlargement: [goiter, supra aortic elongation]
tuberculosis: [tuberculosis sequelae]
vascular hilar enlargement: [pulmonary artery enlargement]

tube: [NSG tube, endotracheal tube, tracheostomy tube, chest drain tube, ventriculoperitoneal drain tube, gastrostomy tube, nephrostomy tube]
support devices:
  - electrical device
  - tube
  - catheter
  - central venous catheter
  - central venous catheter via jugular vein
  - central venous catheter via subclavian vein
  - central venous catheter via umbilical vein
  - reservoir central venous catheter
