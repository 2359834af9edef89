# One object, with the uncertainty of its class and of both corners.
uint16 class_id  # index into the array's class_names
string class_name
float32 score
float32[] label_probs  # one per class; what is missing from 1 is "no such object"
GaussianCorner top_left
GaussianCorner bottom_right
float32 support  # the share of dropout samples that saw the object
string id  # as in vision_msgs; empty without tracking
