model:
  _target_: puppet.Puppet
  patience: null
  fails: false
space:
  alpha: {low: 1.0e-4, high: 1.0, log: true}
