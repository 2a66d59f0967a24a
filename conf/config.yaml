defaults:
  - schema
  - classifier: svm # before the descriptor, which may name one that suits it better
  - descriptor: lbp
  - channel: green
  - preprocess: none
  - framing: auto
  - optimizer: none
  - validation: nested
  - _self_
  - experiment: null
  # What an experiment fixes for one descriptor or classifier, such as its grid.
  - optional pinned@descriptor: ${experiment}_${descriptor}
  - optional pinned@classifier: ${experiment}_${classifier}
  - override hydra/help: glaucolab
  - override hydra/hydra_logging: none
  - override hydra/job_logging: none

hydra:
  mode: MULTIRUN # A single run is a sweep of one, so -m is never needed.
  sweeper:
    _target_: hydra_plugins.glaucolab_sweeper.GlaucolabSweeper
  # MLflow keeps the results. This folder holds only a cluster's job logs.
  sweep:
    dir: ${work_folder:sweeps}
    subdir: .
  output_subdir: null
  job:
    name: glaucolab
