# Shape and colour by ring and sector about the optic disc. Looks at all three colours.
model:
  _target_: glaucolab.descriptors.Zones
space: {}
