# Histogram of local binary patterns.
model:
  _target_: glaucolab.descriptors.Lbp
  points: 10
  radius: 5
  method: default  # or ror, uniform, nri_uniform
space: {}
