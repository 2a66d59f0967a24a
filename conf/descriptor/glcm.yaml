# Properties of grey-level co-occurrence matrices.
model:
  _target_: glaucolab.descriptors.Glcm
  distances: [1]
  angles: [0, 45, 90, 135]  # degrees
  properties: classic  # or haralick, or a list of names
  levels: 256
space: {}
