"""Sizes past which input is refused."""

from augpod_ros.errors import InputError

MAX_IMAGE_SIDE = 16_384
MAX_IMAGE_PIXELS = 64_000_000
MAX_DETECTIONS_PER_FRAME = 10_000


def check_image_size(width: int, height: int) -> None:
    if width < 1 or height < 1:
        raise InputError(f"the image is empty ({width}x{height})")
    if max(width, height) > MAX_IMAGE_SIDE or width * height > MAX_IMAGE_PIXELS:
        raise InputError(
            f"the image is {width}x{height}; the limit is {MAX_IMAGE_SIDE} pixels a side "
            f"and {MAX_IMAGE_PIXELS // 1_000_000} megapixels"
        )
