# The tree-structured Parzen estimator.
sampler:
  _target_: optuna.samplers.TPESampler
  seed: ${seed}
