"""The rows of YOLO's text files: a class number, then coordinates as shares of the picture."""

import os
import re
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from augpod_ros.errors import InputError
from augpod_ros.formats.core.documents import located, read_lines
from augpod_ros.formats.core.shapes import Box, Shape, box_between

Row = list[str]

_LABEL_ROW = re.compile(rb"[^\w.]*[0-9]+(?:\.0*)?((?:[ \t]+[-+.,0-9e]+){4,})\s*")
_FAR_OUTSIDE = 1.5


def read_rows(path: Path | str) -> list[tuple[int, Row]]:
    """Each row with its line number. A decimal comma is what some locales make of a point."""
    lines = enumerate(read_lines(path), start=1)
    return [
        (number, row)
        for number, line in lines
        if (row := line.replace(",", ".").split()) and not row[0].startswith("#")
    ]


def first_row(path: str) -> list[bytes] | None:
    """The numbers after the class; empty for an empty file, and None for other text."""
    if not os.path.isfile(path):  # a broken link
        return None
    with open(path, "rb") as file:
        lines = file.read(4096).removeprefix(b"\xef\xbb\xbf").strip().splitlines()
    found = _LABEL_ROW.match(lines[0]) if lines else None
    return found[1].split() if found else (None if lines else [])


def class_number(text: str) -> int:
    if text.isdecimal():
        return int(text)
    if not float(text).is_integer():
        raise InputError(f"'{text}' is not a class number")
    return int(float(text))


def label_shapes(
    path: str, names: list[str], has_keypoints: bool, width: int, height: int
) -> list[Shape]:
    shapes = []
    # Ultralytics drops a repeated row too.
    for row, line in {tuple(row): line for line, row in read_rows(path)}.items():
        try:
            shapes.append(_shape(list(row[:5] if has_keypoints else row), names, width, height))
        except (ValueError, OverflowError):
            with located(f"line {line}"):  # which costs too much to enter for every row
                raise
    return shapes


def _shape(row: Row, names: list[str], width: int, height: int) -> Shape:
    number, values, track_id = class_number(row[0]), row[1:], None
    if not (0 <= number < len(names) and names[number]):
        raise InputError(f"class {number} is not among the {len(names)} names")
    if len(values) % 2 and len(values) > 4:  # CVAT adds the track
        if not values[-1].isdecimal():
            raise InputError("it ends in a score; give predictions with --detections")
        track_id = int(values.pop())
    if len(values) < 4:
        raise InputError("expected a class and a box (centre, width, height) or a polygon")
    if len(values) == 4:
        return Shape(names[number], scaled_box(values, width, height), track_id=track_id)
    return Shape(names[number], outline=scaled_outline(values, width, height), track_id=track_id)


def scaled_outline(values: Row, width: int, height: int) -> NDArray[np.float64]:
    shares = np.array(list(map(float, values))).reshape(-1, 2)
    _check_share(np.abs(shares).max())
    return (shares * (width, height)).round(2)


def scaled_box(values: Row, width: int, height: int) -> Box:
    x, y, w, h = map(float, values)
    _check_share(max(x, y, w, h))
    # An edge that was on a whole pixel must come back to it, or it would claim the next one.
    precision = 10.0 ** -max(4, max(map(len, values)) - 2)
    across, down = width * precision, height * precision
    return box_between(
        _snapped((x - w / 2) * width, across),
        _snapped((y - h / 2) * height, down),
        _snapped((x + w / 2) * width, across),
        _snapped((y + h / 2) * height, down),
    )


def _snapped(pixels: float, tolerance: float) -> float:
    whole = float(round(pixels))
    return whole if abs(pixels - whole) <= tolerance else round(pixels * 100) / 100


def _check_share(largest: float) -> None:
    if not largest <= _FAR_OUTSIDE:
        raise InputError(f"{largest:g} is not a share of the picture, between 0 and 1")
