# RBF support vector machine on standardised features.
model:
  _target_: glaucolab.classifiers.RbfSvm
  C: 1.0
  gamma: scale  # one over the number of features
  balanced: true
  centres: null  # null: the exact kernel up to 20,000 images, and 1,000 centres beyond
space:
  C: {low: 0.01, high: 1000.0, log: true, grid: [0.1, 1.0, 10.0, 100.0]}
  gamma: {low: 1.0e-5, high: 1.0, log: true, grid: [1.0e-4, 1.0e-3, 1.0e-2, 1.0e-1]}
