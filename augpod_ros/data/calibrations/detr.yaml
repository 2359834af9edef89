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
  floor: 11.04                        # one pixel of the network's input, squared
  along: 0.0007552                    # the box's size along the side's axis, squared
  across: 0.0005447                   # its other size, squared
  dropout: 50.34                      # the variance between dropout samples
  learned: 1.0e-06                    # the network's own variance
log_sigma_gain:
  constant: 1.146                     # 1
  size: 0.1816                        # log of the box's size over 100 input pixels
  score: -0.1883                      # logit of the merged score
  at_border: -1.225                   # 1 on the image's border, fading within a few pixels
  near_border: -0.9473                # the same, fading more slowly
  top: 0.05639                        # 1 for the top side
  bottom: 0.2469                      # 1 for the bottom side
outward_bias:
  constant: -0.2409                   # 1
  size: -0.01761                      # log of the box's size over 100 input pixels
  score: -0.01726                     # logit of the merged score
  at_border: -0.5042                  # 1 on the image's border, fading within a few pixels
  near_border: -0.5345                # the same, fading more slowly
  top: 0.07092                        # 1 for the top side
  bottom: 0.001951                    # 1 for the bottom side
scaling:
  conformal: 0.8911                   # on every covariance, so that 90% ellipses hold 90%
  typical_spread: 1.409e-05           # dropout variance over size squared; steadies few samples
labels:
  constant: -0.1456                   # 1
  probability: 0.7614                 # logit of the network's probability
  score: -0.2395                      # logit of the merged score
  size: 0.4757                        # log of the box's size over 100 input pixels
  support: -0.05028                   # share of the samples that missed the object
