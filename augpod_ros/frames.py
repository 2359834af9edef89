"""One picture from a camera, a bag or a dataset, with what is known about it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from augpod_ros.truth import Truth

if TYPE_CHECKING:
    from augpod_ros.world.transforms import Transform

RgbImage = NDArray[np.uint8]  # (H, W, 3)


@dataclass(frozen=True, eq=False)
class Camera:
    """A pinhole camera in CameraInfo's convention: pixel centres lie on integers."""

    width: int
    height: int
    matrix: NDArray[np.float64]  # (3, 3)
    distortion: tuple[float, ...] = ()
    distortion_model: str = "plumb_bob"


@dataclass(frozen=True, eq=False)
class Frame:
    name: str  # the file name; for a bag or a video, made from the stamp
    # Decodes on each call, so that scoring a file never pays for pixels. None without pictures.
    read_image: Callable[[], RgbImage] | None = None
    truth: Truth | None = None
    stamp_ns: int | None = None  # the header stamp
    frame_id: str = ""
    image_id: int | str | None = None  # COCO's
    sequence: str = ""  # RVC1's
    depth: NDArray[np.float32] | None = None  # (H, W), metres along the optical axis; 0 is unknown
    camera: Camera | None = None
    # All that a lookup at this stamp needs: the static ones, and the samples around the stamp.
    transforms: "tuple[Transform, ...]" = ()
    size: tuple[int, int] | None = None  # width and height, where known without the picture
