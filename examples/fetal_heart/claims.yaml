claims:
  - id: measures-quality
    says: The network judges image quality with high accuracy.
    test: {metric: accuracy, model: quality-net, beats: pixels-forest, by: 0.02}
    otherwise: Describe the figure only as accuracy at spotting our own edits.
  - id: guides-operators
    says: The tool tells operators when not to save an image.
    rests_on: [measures-quality]
  - id: stored-alike
    says: The size and format of a crop's file do not give its grade away.
    test: {check: shortcut-metadata}
    otherwise: Store all crops alike and train again.
