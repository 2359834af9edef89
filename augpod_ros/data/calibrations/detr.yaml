augpod_calibration: 2
binding:
  weights: sha256:24eec047c1807a6e    # fingerprint of the tensors
  dropout: 0.1                        # rate
  input_size: 800                     # pixels
  samples: 20                         # 0: not recorded
  seed: 0                             # of the dropout masks
  proposals: 100                      # 0: no limit
  candidates: 0                       # 0: no limit
  min_support: 0.75                   # alpha
fits:
  - classes: []  # none: every class that no other fit names
    robot:
      selection:
        score_threshold: 0.882        # lowest merged score
        duplicate_iou: 0.7            # with a better box of the class
        rival_iou: 1.0                # with a better box of any class
      variance:
        floor: 6.61                   # one pixel of the network's input, squared
        along: 0.0005141              # the box's size along the side's axis, squared
        across: 0.0003684             # its other size, squared
        dropout: 38.63                # the variance between dropout samples
        learned: 1.0e-06              # the network's own variance
      log_sigma_gain:
        constant: 1.334               # 1
        size: 0.1433                  # log of the box's size over 100 input pixels
        score: -0.1831                # logit of the merged score
        at_border: -0.9152            # 1 on the image's border, fading within a few pixels
        near_border: -1.426           # the same, fading more slowly
        top: -0.1145                  # 1 for the top side
        bottom: 0.1696                # 1 for the bottom side
        right: -0.04382               # 1 for the right side
      outward_bias:
        constant: -0.04493            # 1
        size: 0.04449                 # log of the box's size over 100 input pixels
        score: 0.00589                # logit of the merged score
        at_border: -0.3916            # 1 on the image's border, fading within a few pixels
        near_border: -0.7727          # the same, fading more slowly
        top: 0.08955                  # 1 for the top side
        bottom: -0.03036              # 1 for the bottom side
        right: 0.1402                 # 1 for the right side
      scaling:
        conformal: 0.9483             # on every covariance, so that 90% ellipses hold 90%
        typical_spread: 1.408e-05     # dropout variance over size squared; steadies few samples
      labels:
        constant: -0.1456             # 1
        probability: 0.7614           # logit of the network's probability
        score: -0.2395                # logit of the merged score
        size: 0.4757                  # log of the box's size over 100 input pixels
        support: -0.05028             # share of the samples that missed the object
      scope:
        lowest_score: 0.1             # down to which ellipses held
        inside_image: true            # labels end at the image's border, so boxes do
    pdq:
      selection:
        score_threshold: 0.882        # lowest merged score
        duplicate_iou: 0.7            # with a better box of the class
        rival_iou: 1.0                # with a better box of any class
      variance:
        floor: 2.206                  # one pixel of the network's input, squared
        along: 0.00356                # the box's size along the side's axis, squared
        across: 0.0005282             # its other size, squared
        dropout: 7.956                # the variance between dropout samples
        learned: 1.0e-06              # the network's own variance
      log_sigma_gain:
        constant: 1.17                # 1
        size: -0.1253                 # log of the box's size over 100 input pixels
        score: -0.1831                # logit of the merged score
        at_border: -0.7841            # 1 on the image's border, fading within a few pixels
        near_border: -1.276           # the same, fading more slowly
        top: -0.1801                  # 1 for the top side
        bottom: 0.04735               # 1 for the bottom side
        right: -0.02779               # 1 for the right side
      outward_bias:
        constant: -0.2254             # 1
        size: 0.005376                # log of the box's size over 100 input pixels
        score: -0.03535               # logit of the merged score
        at_border: -0.711             # 1 on the image's border, fading within a few pixels
        near_border: -0.323           # the same, fading more slowly
        top: 0.1513                   # 1 for the top side
        bottom: 0.03307               # 1 for the bottom side
        right: 0.07213                # 1 for the right side
      scaling:
        conformal: 0.9129             # on every covariance, so that 90% ellipses hold 90%
        typical_spread: 1.408e-05     # dropout variance over size squared; steadies few samples
      labels:
        constant: -0.1456             # 1
        probability: 0.7614           # logit of the network's probability
        score: -0.2395                # logit of the merged score
        size: 0.4757                  # log of the box's size over 100 input pixels
        support: -0.05028             # share of the samples that missed the object
      scope:
        lowest_score: 0.1             # down to which ellipses held
        inside_image: true            # labels end at the image's border, so boxes do
