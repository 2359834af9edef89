"""Small frames whose scores can be worked out by hand."""

import numpy as np

from augpod_ros.detections import Detections
from augpod_ros.truth import Truth, object_from_mask

WIDTH, HEIGHT = 200, 150
CLASSES = ("cup", "chair")
LEFT, RIGHT = (10, 20, 50, 60), (100, 30, 160, 100)


def rectangle(box, class_name="cup"):
    mask = np.zeros((HEIGHT, WIDTH), bool)
    mask[box[1] : box[3], box[0] : box[2]] = True
    return object_from_mask(class_name, mask)


def truth_of(*objects, class_names=CLASSES):
    return Truth(WIDTH, HEIGHT, class_names, objects)


def detected(*boxes, probs=None, variance=0.0, class_names=CLASSES):
    """By default each is a plain box that is sure of the first class."""
    probs = np.eye(len(class_names))[[0] * len(boxes)] if probs is None else probs
    return Detections(
        boxes, np.tile(variance * np.eye(2), (len(boxes), 2, 1, 1)), probs, class_names
    )
