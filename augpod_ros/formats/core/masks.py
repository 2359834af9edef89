"""COCO segmentations: polygons, and run lengths as a list or a string."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from augpod_ros.errors import InputError
from augpod_ros.limits import MAX_IMAGE_SIDE

# The string form spells a number in groups of five bits, lowest first, as characters from '0'.
# A sixth bit says that more groups follow; the last group is signed.
_FIRST_CHARACTER, _MORE = 48, 32
_CODES = np.arange(256) - _FIRST_CHARACTER
_GROUP_VALUES = np.where(_CODES < _MORE, (_CODES ^ 16) - 16, _CODES - _MORE)

# pycocotools takes about 100 bytes for each pixel along an outline.
MAX_OUTLINE_PIXELS = 1_000_000
_MERGED_AT_ONCE = 16


def runs_from_segmentation(segmentation: Any, width: int, height: int) -> NDArray[np.uint32]:
    if not isinstance(segmentation, dict):
        segmentation = _rasterise(segmentation, width, height)
    rows, columns = segmentation.get("size", (height, width))
    if (columns, rows) != (width, height):
        raise InputError(f"the mask is {columns}x{rows} but its image is {width}x{height}")
    counts = segmentation["counts"]
    if isinstance(counts, str):
        counts = counts.encode()
    runs = _runs_from_string(counts) if isinstance(counts, bytes) else counts
    return checked_runs(runs if len(runs) else [width * height], width, height)


def checked_runs(runs: ArrayLike, width: int, height: int) -> NDArray[np.uint32]:
    wide = np.asarray(runs, dtype=np.int64)
    narrow = wide.astype(np.uint32)
    # A negative or enormous run changes as it is narrowed, and so does the sum.
    if wide.ndim != 1 or not narrow.sum(dtype=np.int64) == wide.sum() == width * height:
        raise InputError(f"the mask's run lengths do not add up to a {width}x{height} image")
    return narrow


def string_from_runs(runs: NDArray[np.uint32]) -> str:
    numbers = runs.astype(np.int64)
    numbers[3:] -= runs[1:-2]
    shifted = numbers[:, None] >> np.arange(0, 35, 5)
    more = (shifted < -16) | (shifted > 15)
    used = np.ones_like(more)
    used[:, 1:] = more[:, :-1]
    codes = (shifted & 31) + _MORE * more + _FIRST_CHARACTER
    return codes[used].astype(np.uint8).tobytes().decode()


def _runs_from_string(text: bytes) -> NDArray[np.int64]:
    characters = np.frombuffer(text, np.uint8)
    is_first = np.ones(len(characters), bool)
    np.less(characters[:-1], _FIRST_CHARACTER + _MORE, out=is_first[1:])
    (starts,) = is_first.nonzero()
    places = np.arange(len(characters))
    places -= np.maximum.accumulate(places * is_first)
    runs = np.add.reduceat(_GROUP_VALUES.take(characters) << 5 * places, starts)
    # From the fourth on, each number is the difference from the run two before it.
    for alternate in (runs[1::2], runs[2::2]):
        np.add.accumulate(alternate, out=alternate)
    return runs


def _rasterise(polygons: list[Any], width: int, height: int) -> dict[str, Any]:
    from pycocotools import mask as coco_mask

    if np.isscalar(polygons[0]):  # one polygon, without the list around it
        polygons = [polygons]
    outlines = [np.asarray(polygon, dtype=np.float64).ravel() for polygon in polygons]
    outlines = [outline[: len(outline) // 2 * 2] for outline in outlines if len(outline) >= 6]
    if not outlines:
        return {"counts": []}
    _check_outlines(outlines)
    parts = coco_mask.frPyObjects([outline.tolist() for outline in outlines], height, width)
    while len(parts) > 1:  # one merge of them all would take quadratic time
        starts = range(0, len(parts), _MERGED_AT_ONCE)
        parts = [coco_mask.merge(parts[start : start + _MERGED_AT_ONCE]) for start in starts]
    return dict(parts[0])


def _check_outlines(outlines: list[NDArray[np.float64]]) -> None:
    """pycocotools walks each edge pixel by pixel, however far outside the image it goes."""
    values = np.concatenate(outlines)
    reach = np.abs(values).max()
    if not reach <= 2 * MAX_IMAGE_SIDE:
        raise InputError("a polygon has a point that is NaN or far outside the image")
    if reach * len(values) <= MAX_OUTLINE_PIXELS:  # no edge is longer than twice the reach
        return
    corners = [outline.reshape(-1, 2) for outline in outlines]
    length = sum(np.abs(np.diff(xy, axis=0, append=xy[:1])).max(axis=1).sum() for xy in corners)
    if length > MAX_OUTLINE_PIXELS:
        raise InputError(
            f"a polygon's outline is {length:,.0f} pixels long; the limit is {MAX_OUTLINE_PIXELS:,}"
        )
