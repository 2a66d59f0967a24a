# @package descriptor.model.parts
defaults:
  - /descriptor@pretrained: pretrained
