# Energies of the detail sub-bands of five wavelets (Dua et al. 2012).
model:
  _target_: glaucolab.descriptors.Dwt
  wavelets: [db3, sym3, bior3.3, bior3.5, bior3.7]
space: {}
