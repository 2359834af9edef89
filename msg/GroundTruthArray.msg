# The labels of one image.
std_msgs/Header header  # copied from the image
uint32 image_width
uint32 image_height
string[] class_names  # every class that was labelled, in this image or not
GroundTruthObject[] objects
