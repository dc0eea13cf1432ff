backend: timm
options: {architecture: tf_efficientnetv2_s}
weights: quality-net.safetensors
steps:
  - grey
  - resize: 224
  - normalize: {mean: [0.5, 0.5, 0.5], std: [0.5, 0.5, 0.5]}
outputs: [GREEN, YELLOW, RED]
scores: softmax
