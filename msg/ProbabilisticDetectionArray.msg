# Everything found in one image. Empty when nothing was.
std_msgs/Header header  # copied from the image
uint32 image_width
uint32 image_height
string[] class_names
bool gamma_corrected  # the image was dark, and was brightened before detection
bool calibrated  # the covariances come from a fitted calibration
ProbabilisticDetection[] detections
