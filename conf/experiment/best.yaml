# @package _global_
# The configuration that we recommend: the ready model, corrected by your own images.
# Nothing is searched: a search within one camera's images favours what only that camera shows.
defaults:
  - override /descriptor: pretrained
  - override /framing: auto
  - override /classifier: anchored
  - override /optimizer: none
validation:
  folds: 10
