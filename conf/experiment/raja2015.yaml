# @package _global_
# Raja and Gangatharan 2015: a wavelet searched by GSO and by its hybrid, against a fixed wavelet
# and DWT energies. Add validation=paper to compare with print.
defaults:
  - override /framing: crop
  - override /channel: gray
  - override /preprocess: equalize
framing:
  size: 128
classifier:
  space: null # Only the wavelet is searched, so DWT runs once for each classifier.
optimizer:
  metric: accuracy
  trials: 60
hydra:
  sweeper:
    params:
      descriptor: dwt,hwt
      optimizer: none,gso,gso_cuckoo
      classifier: ann,svm
