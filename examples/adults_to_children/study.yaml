datasets:
  adults: {truth: adults.csv, images: adults.csv}
  children: {truth: children.csv, images: children.csv}
models:
  resnet18: {model: resnet18.yaml}
  resnet50: {model: resnet50.yaml}
operating_points: [{sensitivity: 0.8, chosen_on: adults}]
