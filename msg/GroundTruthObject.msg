# One labelled object.
string class_name
float64[4] box  # x1, y1, x2, y2 in continuous pixels: a full-image box is 0, 0, width, height
uint32[] mask_runs  # COCO run lengths (down the columns, background first); empty for a box alone
bool is_crowd
