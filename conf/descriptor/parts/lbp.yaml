# @package descriptor.model.parts
defaults:
  - /descriptor@lbp: lbp
