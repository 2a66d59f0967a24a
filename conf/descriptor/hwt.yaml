# Hyper-analytic wavelet transform (Raja and Gangatharan 2015). An optimizer searches the wavelet.
model:
  _target_: glaucolab.descriptors.Hwt
  wavelet: db11
  angles: null  # free lattice angles, in radians; they take the place of `wavelet`
  levels: 1
  bins: 64
  pooled: false  # true: five features in all, not five for each sub-band
space:
  angles: {low: -3.141592653589793, high: 3.141592653589793, size: 10}
