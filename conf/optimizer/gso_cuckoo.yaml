# Group search, with a cuckoo search among its worst members (Raja and Gangatharan 2015).
sampler:
  _target_: glaucolab.optimizers.GsoCuckooSampler
  seed: ${seed}
  trials: ${optimizer.trials}
  members: null  # null scales the group to the budget
  nests: 0.25  # the share of the group that become nests
  abandoned: 0.25  # the share of the nests rebuilt at random after each flight
  flights: 1  # per round of group search
  step: 0.16  # a flight's scale, as a share of each range: one radian of a full turn
trials: 40
metric: auc
