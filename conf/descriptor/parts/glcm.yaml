# @package descriptor.model.parts
defaults:
  - /descriptor@glcm: glcm
