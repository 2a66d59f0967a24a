# Late fusion: a kernel ridge regression for each block of features, and the mean of their scores.
# A run finds the blocks: a fusion's parts, and those that zones and dinov2 declare.
model:
  _target_: glaucolab.classifiers.Committee
  ridge: 0.02
  gamma: 0.35  # times the mean squared difference of the standardised features
  balanced: true
  centres: null  # null: the exact kernel up to 10,000 images, and 1,000 centres beyond
space:
  ridge: {low: 0.001, high: 10.0, log: true, grid: [0.02, 0.3]}
  gamma: {low: 0.03, high: 3.0, log: true, grid: [0.15, 0.35, 0.8]}
