claims:
  - id: measures-quality
    says: The network judges image quality with high accuracy.
    test: {metric: accuracy, model: quality-net, beats: pixels-forest, by: 0.02}
    otherwise: Describe the figure only as accuracy at spotting our own edits.
  - id: guides-operators
    says: The tool tells operators when not to save an image.
    rests_on: [measures-quality]
  - id: spots-our-edits
    says: The network tells our three kinds of edit apart in at least 90% of held-out crops.
    test: {metric: accuracy, model: quality-net, at_least: 0.9}
    otherwise: Do not publish the network.
