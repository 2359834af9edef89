"""An animated GIF of detections."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from augpod_ros.common.atomic import atomic_path
from augpod_ros.formats.core.frame_source import Pair
from augpod_ros.imaging.drawing import draw_detections

MARK = b"augpod"  # the GIF's comment, by which we know our own
_WIDTH = 640
_MILLISECONDS_A_FRAME = 200


class Animation:
    """Holds every frame in memory, so it suits short clips."""

    def __init__(self) -> None:
        self._pictures: list[Image.Image] = []

    def record(self, pairs: Iterable[Pair]) -> Iterator[Pair]:
        """Pass the pairs on, and keep a picture of each."""
        for frame, found in pairs:
            if frame.read_image and found is not None:
                image = frame.read_image()
                # Enlarged before drawing, so that lines and labels stay sharp.
                zoom = _WIDTH / image.shape[1]
                enlarged = np.asarray(cv2.resize(image, None, fx=zoom, fy=zoom), np.uint8)
                shown = replace(
                    found,
                    boxes=zoom * found.boxes,
                    covariances=zoom**2 * found.covariances,
                    masks=None,
                )
                picture = Image.fromarray(draw_detections(enlarged, shown))
                self._pictures.append(picture.quantize(method=Image.Quantize.FASTOCTREE))
            yield frame, found

    def save(self, path: Path) -> None:
        first, *rest = self._pictures
        with atomic_path(path) as staged:
            first.save(
                staged,
                save_all=True,
                append_images=rest,
                duration=_MILLISECONDS_A_FRAME,
                loop=0,
                comment=MARK,
            )
