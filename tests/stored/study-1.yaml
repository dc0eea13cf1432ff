format_version: 1
datasets:
  north: {truth: north.csv, patient: mrn, same_as: ChestX-ray14}
  south: {truth: south.csv, uncertain: negative}
models:
  net:
    predictions: {north: net.csv, south: net.csv}
    trained_on: [nih-google]
    scale: logit
by: ["age:18,65", sex]
operating_points: [{sensitivity: 0.95, chosen_on: north}, youden]
prevalence: 0.02
contrasts: [[north, south]]
