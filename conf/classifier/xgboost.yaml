# Gradient-boosted trees. Where a value is not XGBoost's own default, the comment gives that.
model:
  _target_: glaucolab.classifiers.XgBoost
  n_estimators: 100
  max_depth: 4  # 6
  learning_rate: 0.3
  max_bin: 32  # 256
  subsample: 1.0
  colsample_bytree: 0.5  # 1.0
  min_child_weight: 1.0
  reg_lambda: 1.0
  max_features: 64  # null, which keeps every column
  balanced: true  # false
space:
  max_depth: {low: 2, high: 6, grid: [2, 4]}
  n_estimators: {low: 25, high: 300, log: true, grid: [50, 100, 200]}
  learning_rate: {low: 0.03, high: 0.5, log: true, grid: [0.1, 0.3]}
