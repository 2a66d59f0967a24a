# Ridge logistic regression on standardised features. A smaller C is a stronger penalty.
model:
  _target_: glaucolab.classifiers.Logistic
  C: 0.1
  balanced: true
space:
  C: {low: 1.0e-4, high: 100.0, log: true, grid: [0.001, 0.01, 0.1, 1.0, 10.0]}
