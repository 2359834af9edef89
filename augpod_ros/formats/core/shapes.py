"""The shapes that people draw in labelling tools, as boxes."""

import math

from augpod_ros.errors import InputError

Box = tuple[float, float, float, float]


def box_between(x1: float, y1: float, x2: float, y2: float) -> Box:
    """Some tools store a box that was dragged up or left with its corners exchanged."""
    if not math.isfinite(x1 + y1 + x2 + y2):
        raise InputError("a box holds NaN or infinity")
    return min(x1, x2), min(y1, y2), max(x1, x2), max(y1, y2)


def turned_box(box: Box, degrees: float, width: int, height: int) -> Box:
    """The upright box, inside the image, around one that is turned about its centre."""
    if not degrees % 180:
        return box
    x1, y1, x2, y2 = box
    cos, sin = abs(math.cos(math.radians(degrees))), abs(math.sin(math.radians(degrees)))
    across, down = (x2 - x1) * cos + (y2 - y1) * sin, (x2 - x1) * sin + (y2 - y1) * cos
    turned = (x1 + x2 - across, y1 + y2 - down, x1 + x2 + across, y1 + y2 + down)
    # The cosine of 90 degrees is not quite 0, which must not add a row of pixels.
    return clipped(box_between(*(round(twice / 2, 6) for twice in turned)), width, height)


def clipped(box: Box, width: int, height: int) -> Box:
    x1, y1, x2, y2 = (
        min(max(value, 0.0), float(side))
        for value, side in zip(box, (width, height) * 2, strict=True)
    )
    return x1, y1, x2, y2
