# The group search optimizer (He, Wu and Saunders 2009).
sampler:
  _target_: glaucolab.optimizers.GsoSampler
  seed: ${seed}
  trials: ${optimizer.trials}
  members: null  # null scales the group to the budget; the paper has 48
trials: 40
metric: auc
