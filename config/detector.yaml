# The defaults. Copy this file and give it as `config:=FILE` or `--config FILE`.
# "auto" leaves the choice to the model or its calibration.
/**:
  ros__parameters:
    model: auto
    weights: ""
    class_names: ""
    device: auto
    runtime: auto
    precision: auto
    input_size: auto
    samples: 20
    dropout: auto
    seed: 0
    score_threshold: auto
    min_support: 0.75
    max_variance: 0.0
    covariance: calibrated
    tuned_for: robot
    calibration: ""
    certain_labels: false
    gamma: auto
    dark_threshold: 60.0
