# @package descriptor.model.parts
defaults:
  - /descriptor@hwt: hwt
