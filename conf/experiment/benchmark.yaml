# @package _global_
# The sweep by which speed is measured. Ungrouped, like its baseline, and so optimistic.
defaults:
  - override /framing: none
  - override /preprocess: none
framing:
  size: 256
validation:
  folds: 5
  inner_folds: 3
  grouped: false
optimizer:
  metric: auc
hydra:
  sweeper:
    params:
      descriptor: lbp,glcm
      channel: red,green
      classifier: xgboost,svm
      optimizer: none,grid
