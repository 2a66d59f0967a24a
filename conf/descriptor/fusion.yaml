# Several descriptors, side by side.
#   choose:  descriptor/parts=[zones,lbp]
#   set:     descriptor.model.parts.lbp.model.radius=3
#   search:  +descriptor.space.lbp__radius={low:1,high:5}
defaults:
  - parts: [zones, dinov2]
  - _self_
model:
  _target_: glaucolab.descriptors.Fusion.from_options
space: {}
