# Independent draws from the search space.
sampler:
  _target_: optuna.samplers.RandomSampler
  seed: ${seed}
