"""The lines of a MOTChallenge text file: frame, id, x, y, width, height, score or flag, class."""

import math
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from augpod_ros.errors import InputError
from augpod_ros.formats.core.documents import read_lines

_LEAST_COLUMNS = 6
_LARGEST = 1e15  # whole numbers are exact up to here
# Labels since MOT16 have a class and a visibility. Ten columns end in a position in the world.
_WIDTHS_WITH_CLASS = (8, 9)


class Row(NamedTuple):
    track_id: int
    box: tuple[float, float, float, float]  # x1, y1, x2, y2
    score: float  # in labels, 0 for a box that does not count
    class_number: int  # from 1; less where none is given


def read_rows(path: Path) -> dict[int, list[Row]]:
    """The rows of each frame that has any. Frames are numbered from 1."""
    frames = defaultdict(list)
    for number, line in enumerate(read_lines(path), start=1):
        if line := line.strip().rstrip(", "):
            try:
                frame, row = _parse(line)
            except ValueError as error:
                raise InputError(f"{path}, line {number}: {error}: '{line[:80]}'") from error
            frames[frame].append(row)
    return dict(frames)


def _parse(line: str) -> tuple[int, Row]:
    try:
        values = [float(cell) for cell in line.split("," if "," in line else None)]
    except ValueError:
        values = []
    if len(values) < _LEAST_COLUMNS or not all(abs(value) < _LARGEST for value in values[:8]):
        raise ValueError("expected the numbers frame,id,x,y,width,height,score, and no heading")
    frame, track_id, x, y, width, height = values[:_LEAST_COLUMNS]
    if frame < 1 or not (frame.is_integer() and track_id.is_integer()):
        raise ValueError("the frame and the id must be whole numbers, and frames start at 1")
    if width < 0 or height < 0:
        raise ValueError("the width or height is negative")
    score = values[6] if len(values) > _LEAST_COLUMNS else 1.0
    class_number = math.floor(values[7]) if len(values) in _WIDTHS_WITH_CLASS else -1
    return int(frame), Row(int(track_id), (x, y, x + width, y + height), score, class_number)
