# One object followed over time, predicted to the array's stamp.
string id  # as in `detections`; one camera's ids are not used again until the node is cleaned up
uint16 class_id  # index into the array's class_names
string class_name
float32 existence  # the chance that the object is still there
float32[] label_probs  # one per class
GaussianCorner top_left
GaussianCorner bottom_right
float64[4] pixel_velocity  # of x1, y1, x2, y2, in pixels a second
float32 unseen_for  # seconds since the last frame in which it was detected

bool has_position  # false without depth; the rest is then zero
geometry_msgs/Point position  # metres, in the array's position_frame
float64[9] position_covariance  # row-major
geometry_msgs/Vector3 velocity  # metres a second, relative to that frame
float64[9] velocity_covariance
geometry_msgs/Vector3 size  # metres along that frame's axes
