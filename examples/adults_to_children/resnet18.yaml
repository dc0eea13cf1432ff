description: An ImageNet backbone, frozen, under a pneumonia head that was fitted on adults
backend: timm
options: {architecture: resnet18}
weights: resnet18.safetensors
steps:
  - eight_bit
  - resize: {short: 224}
  - crop: 224
  - normalize: {mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225]}
outputs: [Pneumonia]
scores: sigmoid
trained_on: [imagenet, nih]
