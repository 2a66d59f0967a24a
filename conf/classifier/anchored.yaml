# The ready model's score, corrected by a ridge logistic regression as far as your images warrant.
model:
  _target_: glaucolab.classifiers.Anchored
  freedom: 2.0 # how far the correction is expected to move a score, in log odds
  balanced: true
space:
  freedom: {low: 0.1, high: 30.0, log: true, grid: [0.5, 2.0, 8.0]}
