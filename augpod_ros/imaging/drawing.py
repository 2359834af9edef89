"""Pictures of detections: boxes, 90% corner ellipses, labels, masks, ids and velocities."""

import colorsys
import math
import unicodedata
import zlib

import cv2
import numpy as np
from numpy.typing import NDArray

from augpod_ros.classes import class_key
from augpod_ros.detections import NO_TRACK, Detections
from augpod_ros.frames import RgbImage
from augpod_ros.truth import Truth

Colour = tuple[int, int, int]

ARROW_SECONDS = 0.5  # a velocity's arrow ends where the object will be by then
_ELLIPSE_RADIUS = math.sqrt(-2 * math.log(1 - 0.9))  # Mahalanobis distance
_CIRCLE = np.array([(math.cos(a), math.sin(a)) for a in np.linspace(0, math.tau, 48, False)])
_WHITE, _BLACK = (255, 255, 255), (0, 0, 0)
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_LONGEST_NAME = 24
_MOST_LABELS = 100
_SUBPIXEL_BITS = 4
_FAR_AWAY = 30_000  # pixels; OpenCV's fixed point overflows not far past this


def draw_detections(
    rgb: RgbImage,
    detections: Detections,
    truth: Truth | None = None,
    velocities: NDArray[np.float64] | None = None,
) -> RgbImage:
    """A copy of the picture with the detections in colour and truth in white.

    `velocities` are those of the boxes' centres: (N, 2), in pixels a second.
    """
    canvas = rgb.copy()
    scale = math.sqrt(canvas.shape[0] * canvas.shape[1] / (640 * 480))
    thin, thick = max(round(1.3 * scale), 1), max(round(1.8 * scale), 1)
    colours = object_colours(detections)
    order = np.argsort(detections.scores, kind="stable")  # the surest ends on top

    if detections.masks is not None:
        for index in order:
            _tint(canvas, detections.masks[index], colours[index])
    if truth is not None:
        for box in truth.boxes:
            _outline(canvas, _box_points(box), _WHITE, thin)
    for index in order:
        _outline(canvas, _box_points(detections.boxes[index]), colours[index], thick)
    if velocities is not None:
        for box, velocity, colour in zip(detections.boxes, velocities, colours, strict=True):
            _arrow(canvas, (box[:2] + box[2:]) / 2, velocity * ARROW_SECONDS, colour, thick)
    ids = _track_ids(detections)
    labelled = order[::-1][:_MOST_LABELS]
    taken = np.zeros((len(labelled), 4), np.int64)
    for rank, index in enumerate(labelled):
        text = f"{_printable(detections, index)} {detections.scores[index]:.2f}"
        if ids[index] != NO_TRACK:
            text = f"#{ids[index]} {text}"
        taken[rank] = _label(canvas, text, detections.boxes[index], colours[index], scale, taken)
    ellipses = ellipse_points(detections)
    for index in order:
        for corner in np.flatnonzero(detections.covariances[index].any(axis=(1, 2))):
            _outline(canvas, ellipses[index, corner], colours[index], thin)
    return canvas


def object_colours(detections: Detections) -> list[Colour]:
    """Each detection's colour: its track's if it has one, and else its class's."""
    return [
        class_colour(detections.class_names[class_id]) if track == NO_TRACK else track_colour(track)
        for class_id, track in zip(detections.class_ids, _track_ids(detections), strict=True)
    ]


def _track_ids(detections: Detections) -> list[int]:
    ids = detections.track_ids
    return [NO_TRACK] * len(detections) if ids is None else ids.tolist()


def track_colour(track_id: int) -> Colour:
    """Steps of the golden ratio keep the hues of tracks that begin together far apart."""
    return _bright(track_id * (math.sqrt(5) - 1) / 2 % 1, track_id)


def class_colour(name: str) -> Colour:
    """A bright RGB colour that a class keeps from frame to frame and from model to model."""
    digest = zlib.crc32(class_key(name).encode(errors="replace"))
    return _bright(digest % 360 / 360, digest // 360)


def _bright(hue: float, shade: int) -> Colour:
    saturation = 0.55 + 0.1 * (shade % 3)
    red, green, blue = (round(255 * part) for part in colorsys.hsv_to_rgb(hue, saturation, 1))
    return red, green, blue


def _tint(canvas: RgbImage, mask: NDArray[np.bool_], colour: Colour) -> None:
    x, y, width, height = cv2.boundingRect(np.ascontiguousarray(mask).view(np.uint8))
    if width:
        window = np.s_[y : y + height, x : x + width]
        blend = np.column_stack([0.6 * np.eye(3), 0.4 * np.array(colour)])
        cv2.copyTo(
            cv2.transform(canvas[window], blend), mask[window].view(np.uint8), canvas[window]
        )


def _box_points(box: NDArray[np.float64]) -> NDArray[np.float64]:
    return box[[[0, 1], [2, 1], [2, 3], [0, 3]]]


def ellipse_points(detections: Detections) -> NDArray[np.float64]:
    """The outlines of the 90% ellipses: (N, 2 corners, points, 2)."""
    variances, axes = np.linalg.eigh(detections.covariances)
    radii = _ELLIPSE_RADIUS * np.sqrt(np.maximum(variances, 0))
    offsets = (_CIRCLE * radii[..., None, :]) @ axes.swapaxes(-1, -2)
    return detections.boxes.reshape(-1, 2, 1, 2) + offsets


def _outline(canvas: RgbImage, points: NDArray[np.float64], colour: Colour, width: int) -> None:
    """A closed line with a dark rim, which shows on any background."""
    # OpenCV puts pixel centres on integers.
    centred = np.clip(points - 0.5, -_FAR_AWAY, _FAR_AWAY)
    fixed = [np.rint(centred * 2**_SUBPIXEL_BITS).astype(np.int32)]
    cv2.polylines(canvas, fixed, True, _BLACK, width + 1, cv2.LINE_8, _SUBPIXEL_BITS)
    style = cv2.LINE_AA if width > 1 else cv2.LINE_8  # smoothing would dim a single pixel
    cv2.polylines(canvas, fixed, True, colour, width, style, _SUBPIXEL_BITS)


def _arrow(
    canvas: RgbImage,
    start: NDArray[np.float64],
    step: NDArray[np.float64],
    colour: Colour,
    width: int,
) -> None:
    length = math.hypot(*step)
    if length >= 2 * width:
        tip, along = start + step, step * min(0.4, 5 * width / length)
        back, across = tip - along, along[::-1] * [0.5, -0.5]
        _outline(
            canvas, np.array([start, tip, back + across, tip, back - across, tip]), colour, width
        )


def _printable(detections: Detections, index: int) -> str:
    """The class name in ASCII, which is all that OpenCV 4 can draw, or else the class number."""
    class_id = detections.class_ids[index]
    letters = unicodedata.normalize("NFKD", detections.class_names[class_id][:_LONGEST_NAME])
    name = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return name if name.isascii() and name.isprintable() else f"class {class_id}"


def _label(
    canvas: RgbImage,
    text: str,
    box: NDArray[np.float64],
    colour: Colour,
    scale: float,
    taken: NDArray[np.int64],
) -> NDArray[np.int64]:
    """Write by the box, clear of the `taken` rectangles if possible. Returns the rectangle used."""
    size, weight, margin = max(0.42 * scale, 0.36), max(round(0.9 * scale), 1), round(2 * scale)
    (text_width, ascent), descent = cv2.getTextSize(text, _FONT, size, weight)
    width, height = text_width + 2 * margin, ascent + descent + margin
    x1, y1, x2, y2 = box
    # The ellipses are at the top left and the bottom right, so the other corners come first.
    wishes = [(x2 - width, y1 - height), (x2 - width, y1), (x1, y2), (x1, y2 - height)]
    room = np.maximum([canvas.shape[1] - width, canvas.shape[0] - height], 0)
    starts = np.clip(wishes, 0, room).astype(np.int64)
    ends = starts + np.array([width, height])
    clashes = ((starts[:, None] < taken[:, 2:]) & (ends[:, None] > taken[:, :2])).all(axis=2)
    best = clashes.sum(axis=1).argmin()
    x, y = starts[best].tolist()
    cv2.rectangle(canvas, (x, y), (x + width - 1, y + height - 1), colour, cv2.FILLED)
    origin = x + margin, y + margin + ascent
    cv2.putText(canvas, text, origin, _FONT, size, _BLACK, weight, cv2.LINE_AA)
    return np.concatenate([starts[best], ends[best]])
