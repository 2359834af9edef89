"""An animated GIF of tracks: the camera's picture, beside a map of the room from above."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from augpod_ros.common.atomic import atomic_path
from augpod_ros.frames import RgbImage
from augpod_ros.imaging.drawing import draw_detections, track_colour
from augpod_ros.imaging.geometry import Array
from augpod_ros.tracking.tracks import Tracks
from augpod_ros.world.obstacles import footprints
from augpod_ros.world.streams import Placed
from augpod_ros.world.tracker import Body
from augpod_ros.world.transform_buffer import TransformBuffer
from augpod_ros.world.transforms import Rigid

MARK = b"augpod"  # the GIF's comment, by which we know our own
_WIDTH = 640
_MILLISECONDS_A_FRAME = 250
_MAP_METRES, _METRES_AHEAD = 7, 2  # across the map, and from the camera to its middle
_FLOOR, _GRID, _WHITE = (40, 40, 40), (70, 70, 70), (255, 255, 255)
_CAMERA = np.array([(0, 0, 0), (-0.25, 0, 0.5), (0.25, 0, 0.5)])  # in its optical frame


def save_animation(path: Path, placed: Iterable[Placed]) -> None:
    """Holds every picture in memory, so it suits short clips. Up is z in the bodies' frame."""
    pictures = []
    for step in placed:
        frame, tracks = step.tracked.frame, step.tracked.tracks
        if frame.read_image:
            buffer = TransformBuffer.holding(frame.transforms)
            camera = buffer.lookup(step.frame_id, frame.frame_id, frame.stamp_ns or 0)
            view = _view(frame.read_image(), tracks)
            both = np.hstack([view, _map(step.bodies, camera, len(view))])
            pictures.append(Image.fromarray(both).quantize(method=Image.Quantize.FASTOCTREE))
    with atomic_path(path) as staged:
        pictures[0].save(
            staged,
            save_all=True,
            append_images=pictures[1:],
            duration=_MILLISECONDS_A_FRAME,
            loop=0,
            comment=MARK,
        )


def _view(image: RgbImage, tracks: Tracks) -> RgbImage:
    """Enlarged before drawing, so that lines and labels stay sharp."""
    zoom, found = _WIDTH / image.shape[1], tracks.as_detections()
    enlarged = np.asarray(cv2.resize(image, None, fx=zoom, fy=zoom), np.uint8)
    shown = replace(found, boxes=zoom * found.boxes, covariances=zoom**2 * found.covariances)
    return draw_detections(enlarged, shown, velocities=zoom * tracks.centre_velocities)


def _map(bodies: Mapping[int, Body], camera: Rigid, side: int) -> RgbImage:
    """A grid of metres, each body's obstacle, and its way in the next second."""
    canvas = np.full((side, side, 3), _FLOOR, np.uint8)
    middle = camera.apply(np.array([0.0, 0, _METRES_AHEAD]))

    def pixels(points: Array) -> Array:
        offsets = (points - middle)[..., :2] * (1, -1) / _MAP_METRES
        return np.rint(side * (offsets + 0.5)).astype(np.int32)

    metres = np.arange(-_MAP_METRES, _MAP_METRES, dtype=np.float64)[:, None] + np.rint(middle)
    for x, y in pixels(metres).tolist():
        cv2.line(canvas, (x, 0), (x, side), _GRID)
        cv2.line(canvas, (0, y), (side, y), _GRID)
    for track_id, body in bodies.items():
        outline = cv2.convexHull(pixels(footprints([body]).astype(np.float64)))
        colour = track_colour(track_id)
        cv2.polylines(canvas, [outline], True, colour, 2, cv2.LINE_AA)
        here, soon = pixels(np.array([body.centre, body.centre + body.velocity])).tolist()
        cv2.arrowedLine(canvas, here, soon, colour, 2, cv2.LINE_AA, tipLength=0.25)
        corner = here[0] + 4, here[1] - 4
        cv2.putText(canvas, f"#{track_id}", corner, cv2.FONT_HERSHEY_SIMPLEX, 0.45, _WHITE)
    cv2.fillConvexPoly(canvas, pixels(np.array([camera.apply(p) for p in _CAMERA])), _WHITE)
    return canvas
