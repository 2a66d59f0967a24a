# One hidden layer of tanh units, trained by conjugate gradients and stopped early.
model:
  _target_: glaucolab.classifiers.Network
  hidden_units: 10
  max_epochs: 200
  patience: 6
  validation_fraction: 0.15
  balanced: true
space:
  hidden_units: {low: 2, high: 40, log: true, grid: [5, 10, 20]}
