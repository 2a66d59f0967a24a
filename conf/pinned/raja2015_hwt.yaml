# 11 lattice angles, of which 10 are free.
space:
  angles: {low: -3.141592653589793, high: 3.141592653589793, size: 10}
