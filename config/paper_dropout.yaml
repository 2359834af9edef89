# AugPOD's MC dropout (Algorithm 1). Its covariances are far too confident: use it to compare.
/**:
  ros__parameters:
    covariance: dropout
    samples: 20
    dropout: 0.5
    min_support: 0.75
    max_variance: 0.005
    proposals: 1000  # as in the code that the paper built on
    candidates: 0  # no screening
    sample_threshold: 0.3
    score_threshold: 0.3
    certain_labels: true
    gamma: 0.4
    dark_threshold: 60.0
