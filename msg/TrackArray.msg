# The tracks at one camera frame. Empty means a clear path only if the view is clear and
# result_age is small.
std_msgs/Header header  # copied from the image
uint32 image_width
uint32 image_height
string[] class_names
bool calibrated  # the covariances come from a fitted calibration
float32 result_age  # seconds since the last frame that was detected in; infinite before the first
bool clear_view  # that frame was fit to detect in
string view_problem  # if not, why not
string position_frame  # the TF frame of positions and velocities
geometry_msgs/Point camera_position  # in that frame; NaN while TF does not say
Track[] tracks
