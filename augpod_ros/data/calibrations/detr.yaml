augpod_calibration: 1
binding:
  weights: sha256:24eec047c1807a6e    # fingerprint of the tensors
  dropout: 0.1                        # rate
  input_size: 800                     # pixels
selection:
  score_threshold: 0.882              # lowest merged score
  duplicate_iou: 0.7                  # with a better box of the class
  rival_iou: 1.0                      # with a better box of any class
variance:
  floor: 1.49                         # one pixel of the network's input, squared
  along: 0.004417                     # the box's size along the side's axis, squared
  across: 0.0007655                   # its other size, squared
  dropout: 7.079                      # the variance between dropout samples
  learned: 1.0e-06                    # the network's own variance
log_sigma_gain:
  constant: 1.13                      # 1
  size: -0.1608                       # log of the box's size over 100 input pixels
  score: -0.1991                      # logit of the merged score
  at_border: -0.8732                  # 1 on the image's border, fading within a few pixels
  near_border: -1.193                 # the same, fading more slowly
  top: -0.1693                        # 1 for the top side
  bottom: 0.06867                     # 1 for the bottom side
outward_bias:
  constant: -0.2821                   # 1
  size: 0.01259                       # log of the box's size over 100 input pixels
  score: -0.01562                     # logit of the merged score
  at_border: -0.5466                  # 1 on the image's border, fading within a few pixels
  near_border: -0.4607                # the same, fading more slowly
  top: 0.1231                         # 1 for the top side
  bottom: 0.01839                     # 1 for the bottom side
scaling:
  conformal: 0.9024                   # on every covariance, so that 90% ellipses hold 90%
  typical_spread: 1.409e-05           # dropout variance over size squared; steadies few samples
labels:
  constant: -0.1456                   # 1
  probability: 0.7614                 # logit of the network's probability
  score: -0.2395                      # logit of the merged score
  size: 0.4757                        # log of the box's size over 100 input pixels
  support: -0.05028                   # share of the samples that missed the object
