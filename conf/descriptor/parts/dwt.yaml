# @package descriptor.model.parts
defaults:
  - /descriptor@dwt: dwt
