model:
  _target_: tallying.Tallying
