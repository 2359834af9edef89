"""Image files and compressed pictures. Sizes are checked before any pixel is decoded."""

import io
import re
import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps

from augpod_ros.errors import InputError
from augpod_ros.formats.core.bit_depth import BitDepth
from augpod_ros.formats.core.documents import located
from augpod_ros.frames import RgbImage
from augpod_ros.limits import MAX_IMAGE_PIXELS, check_image_size

JPEG_QUALITY = 95
DRAWN_SUFFIX = ".drawn.jpg"  # pictures with our detections on them, which are not input
_FORMATS: tuple[str, ...] = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "PPM")
_FORMATS += ("AVIF",) if find_spec("PIL._avif") else ()  # from Pillow 11.3
_SURVEYED_FILES = 64
_JPEG_END = b"\xff\xd9"
_QUARTER_TURNS = (5, 6, 7, 8)  # EXIF orientations that swap width and height


@dataclass(frozen=True)
class ImageFile:
    """A Frame's `read_image` for a picture on disk, which is turned upright as its EXIF says."""

    path: Path
    labelled_size: tuple[int, int] | None = None  # width, height
    pixels: RgbImage | None = field(default=None, compare=False, repr=False)  # if read ahead

    def __call__(self) -> RgbImage:
        if self.pixels is not None:
            return self.pixels
        with self._opened() as image:
            is_turned = self._is_turned(image)
            if _is_wide(image):
                image = _narrowed(image, BitDepth(_bits_of_series(self.path, image.size)))
            return _rgb(ImageOps.exif_transpose(image) if is_turned else image)

    def size(self) -> tuple[int, int]:
        with self._opened() as image:
            return _upright_size(image) if self._is_turned(image) else image.size

    def portable_format(self) -> str | None:
        """'jpeg' or 'png', if any decoder would get our pixels from the file as it is."""
        with self._opened() as image:
            self._is_turned(image)
            plain = _orientation(image) == 1 and image.mode in ("RGB", "L") and not _is_wide(image)
            return {"JPEG": "jpeg", "PNG": "png"}.get(image.format or "") if plain else None

    @contextmanager
    def _opened(self) -> Iterator[Image.Image]:
        with self.path.open("rb") as stream, located(self.path), _open(stream) as image:
            yield image

    def _is_turned(self, image: Image.Image) -> bool:
        """Some labelling tools ignore EXIF; the size that they wrote down gives them away."""
        if self.labelled_size in (None, _upright_size(image)):
            return _orientation(image) != 1
        if self.labelled_size == image.size:
            return False
        labelled = "x".join(map(str, self.labelled_size or ()))
        raise InputError(f"the image is {image.width}x{image.height}, its labels say {labelled}")


def decode_picture(data: bytes | memoryview, bit_depth: BitDepth | None = None) -> RgbImage:
    """A camera's compressed frame, as it is stored: EXIF is not applied."""
    import cv2

    with _open(io.BytesIO(data)) as image:
        # OpenCV gives the same pixels in half the time, but may fill a cut JPEG with grey.
        if image.format == "JPEG" and image.mode == "RGB" and bytes(data[-2:]) == _JPEG_END:
            flags = cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION
            if (bgr := cv2.imdecode(np.frombuffer(data, np.uint8), flags)) is not None:
                return np.asarray(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB, bgr), np.uint8)
        return _rgb(_narrowed(image, bit_depth or BitDepth()) if _is_wide(image) else image)


def decode_values(data: bytes | memoryview) -> NDArray[Any]:
    """The stored numbers of a picture that holds depths or instance ids."""
    with _open(io.BytesIO(data)) as image:
        return np.array(image)


def encode_picture(pixels: NDArray[Any], suffix: str = ".png") -> bytes:
    """(H, W, 3) RGB or (H, W) grey pixels as a JPEG if `suffix` asks for one, else as a PNG."""
    stream = io.BytesIO()
    if is_jpeg(suffix):
        Image.fromarray(pixels).save(stream, "JPEG", quality=JPEG_QUALITY)
    else:
        Image.fromarray(pixels).save(stream, "PNG", compress_level=2)
    return stream.getvalue()


def is_jpeg(name: str) -> bool:
    return name.lower().endswith((".jpg", ".jpeg"))


@contextmanager
def _open(stream: IO[bytes]) -> Iterator[Image.Image]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # ours is lower
            image = Image.open(stream, formats=_FORMATS)
        check_image_size(*image.size)
        yield image
    except Image.DecompressionBombError as error:
        limit = MAX_IMAGE_PIXELS // 1_000_000
        raise InputError(f"the image is past the limit of {limit} megapixels") from error
    except Image.UnidentifiedImageError as error:
        raise InputError(f"not a picture in a known format ({', '.join(_FORMATS)})") from error
    except InputError:
        raise
    except (OSError, SyntaxError, ValueError, EOFError) as error:
        raise InputError(f"the picture is damaged: {error}") from error


def _orientation(image: Image.Image) -> int:
    # Pillow turns a TIFF by itself, and would decode a whole PNG to look for a late EXIF block.
    if "exif" not in image.info:
        return 1
    orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    return orientation if orientation in range(1, 9) else 1


def _upright_size(image: Image.Image) -> tuple[int, int]:
    return (image.height, image.width) if _orientation(image) in _QUARTER_TURNS else image.size


def _rgb(image: Image.Image) -> RgbImage:
    if image.mode == "F":
        raise InputError("the picture holds floating-point values, not brightness")
    return np.array(image if image.mode == "RGB" else image.convert("RGB"))


def _is_wide(image: Any) -> bool:
    """Whether it has 16 bits a channel. Pillow's mode says so only for grey."""
    if image.mode.startswith("I"):
        return True
    layout = str(image.tile[0][3]) if image.format in ("PNG", "TIFF", "PPM") else ""
    return ";16" in layout or "65535" in layout


def _narrowed(image: Any, bit_depth: BitDepth) -> Image.Image:
    if image.mode.startswith("I"):
        pixels = np.asarray(image).clip(0, 2**16 - 1)
    else:  # Pillow would keep only the high bytes
        import cv2

        image.fp.seek(0)
        flags = cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION
        bgr = cv2.imdecode(np.frombuffer(image.fp.read(), np.uint8), flags)
        if bgr is None:
            raise InputError("the picture is damaged")
        pixels = cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)
    narrow = Image.fromarray(bit_depth.narrowed(pixels))
    narrow.info = image.info
    return narrow


def _bits_of_series(path: Path, size: tuple[int, int]) -> int:
    """Files of one size and folder, whose names differ only in numbers, are one camera's."""
    series = _series_in(path.parent.absolute(), path.parent.stat().st_mtime_ns)
    files = series.get(_without_numbers(path), ())
    return _bits_by_size(files).get(size, 0) if len(files) > 1 else 0


def _without_numbers(path: Path) -> str:
    return re.sub(r"[0-9]+", "0", path.name)


@lru_cache(maxsize=64)
def _series_in(folder: Path, _changed: int) -> dict[str, tuple[tuple[Path, int], ...]]:
    """Evenly spread files of each series, with the times that tell a stale survey."""
    series = defaultdict(list)
    for path in sorted(filter(Path.is_file, folder.iterdir())):
        series[_without_numbers(path)].append(path)
    return {
        name: tuple((p, p.stat().st_mtime_ns) for p in paths[:: len(paths) // _SURVEYED_FILES + 1])
        for name, paths in series.items()
    }


@lru_cache(maxsize=1024)
def _bits_by_size(files: tuple[tuple[Path, int], ...]) -> dict[tuple[int, int], int]:
    depths: dict[tuple[int, int], BitDepth] = defaultdict(BitDepth)
    for path, _ in files:
        with suppress(InputError, OSError), path.open("rb") as stream, _open(stream) as image:
            if _is_wide(image) and depths[image.size].bits < 16:
                _narrowed(image, depths[image.size])
    return {size: depth.bits for size, depth in depths.items()}
