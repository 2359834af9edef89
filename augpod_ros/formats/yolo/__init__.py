"""YOLO datasets and predictions, as Darknet, Ultralytics and labelling tools write them."""
