# @package _global_
# The configuration that we recommend. Needs the extra: pip install ".[dinov2]"
# Nothing is searched: a search within one camera's images favours what only that camera shows.
defaults:
  - override /descriptor: fusion
  - override /framing: auto
  - override /classifier: committee
  - override /optimizer: none
validation:
  folds: 10
