# @package descriptor.model.parts
defaults:
  - /descriptor@dinov2: dinov2
