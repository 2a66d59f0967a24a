# Every combination of the `grid` lists in the search space.
sampler:
  _target_: optuna.samplers.BruteForceSampler
  seed: ${seed}
grid: true
