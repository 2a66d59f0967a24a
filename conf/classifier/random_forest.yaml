# A random forest.
model:
  _target_: glaucolab.classifiers.RandomForest
  n_estimators: 200
  min_samples_leaf: 2
  max_features: sqrt
  balanced: true
space:
  min_samples_leaf: {low: 1, high: 20, log: true, grid: [1, 3, 10]}
  max_features: {choices: [sqrt, log2], grid: [sqrt, log2]}
