extends: resnet18.yaml
options: {architecture: resnet50}
weights: resnet50.safetensors
