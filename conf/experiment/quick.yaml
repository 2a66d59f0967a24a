# @package _global_
# A first look: two texture descriptors and the zones, with two classifiers.
hydra:
  sweeper:
    params:
      descriptor: lbp,glcm,zones
      classifier: svm,committee
