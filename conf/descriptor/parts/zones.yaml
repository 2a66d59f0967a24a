# @package descriptor.model.parts
defaults:
  - /descriptor@zones: zones
