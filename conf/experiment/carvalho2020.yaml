# @package _global_
# Carvalho et al. 2020, tables 3 and 4. Add validation=paper to compare with print.
defaults:
  - override /framing: crop
  - override /preprocess: log
  - override /classifier: xgboost
framing:
  size: 500
optimizer:
  metric: accuracy
hydra:
  sweeper:
    params:
      descriptor: lbp,glcm
      channel: red,green,blue
      optimizer: none,grid
