"""Labelled pictures of coloured rectangles, which a small network learns in seconds."""

import numpy as np

from augpod_ros.frames import Frame
from augpod_ros.truth import Truth, object_from_mask

COLOURS = {"red": (230, 30, 30), "green": (30, 230, 30), "blue": (30, 30, 230)}


def shape_frames(count, names=("red", "green"), seed=0, width=96, height=64):
    """Each frame has one rectangle of each class, side by side in a random order."""
    generator = np.random.default_rng(seed)
    frames, lane = [], width // len(names)
    for index in range(count):
        image, objects = np.full((height, width, 3), 110, np.uint8), []
        for place, name in enumerate(generator.permutation(names).tolist()):
            left, top, right, bottom = generator.integers(2, 12, 4)
            mask = np.zeros((height, width), bool)
            mask[top:-bottom, place * lane + left : (place + 1) * lane - right] = True
            image[mask] = COLOURS[name.lower()]
            objects.append(object_from_mask(name, mask))
        truth = Truth(width, height, tuple(names), tuple(objects))
        frames.append(Frame(f"{index:03}.png", image.copy, truth))
    return frames
