# A frozen DINOv2 vision transformer. Looks at all three colours. Needs the extra `dinov2`.
model:
  _target_: glaucolab.descriptors.Dinov2
  weights: facebook/dinov2-small  # a name on Hugging Face, such as facebook/dinov2-base, or a folder
  revision: null  # unset: the copy on disk, else the newest. The logged model pins it.
  size: 168  # pixels; a multiple of 14
  layers: [4, 6, 8]  # of 12 in the small and the base model
space: {}
