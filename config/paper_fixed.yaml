# AugPOD's winning entry: one plain pass, and the covariance 3I on every corner.
/**:
  ros__parameters:
    covariance: fixed
    fixed_variance: 3.0
    samples: 1
    dropout: 0.0
    proposals: 1000  # as in the code that the paper built on
    candidates: 0  # no screening
    score_threshold: 0.3
    certain_labels: true
    gamma: 0.4
    dark_threshold: 60.0
