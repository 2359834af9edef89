# A box corner as a 2D normal distribution, in continuous pixels of the source image.
# (0, 0) is the top-left corner of the top-left pixel; x runs right and y down.
float64 x
float64 y
float64[4] covariance  # row-major (xx, xy, yx, yy), pixels squared
