format_version: 1
name: sample
description: A card as the first release reads it.
backend: onnx
options: {output: y}
weights: {file: net.onnx, source: the test that opens this card}
input: stored
steps:
  - grey: first
  - crop
  - resize: {size: 40, method: bicubic, library: opencv}
  - normalize: {mean: 0, std: 0.5}
outputs: [a, null, c]
scores: sigmoid
trained_on: [nothing]
licence: Apache-2.0
