# The ready model's score, corrected by a ridge logistic regression as far as your images warrant.
model:
  _target_: glaucolab.classifiers.Anchored
  freedom: 5.0 # how far the correction is expected to move a score, in log odds
  balanced: true
space:
  freedom: {low: 0.1, high: 30.0, log: true, grid: [1.0, 5.0, 15.0]}
