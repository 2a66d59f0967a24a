# The ready model's score, the disc's measurements, and what the model's network sees.
# Unless you name a classifier, it gets the one that starts from that score.
defaults:
  - _self_
  - override /classifier@_global_.classifier: anchored
model:
  _target_: glaucolab.descriptors.Pretrained
space: {}
