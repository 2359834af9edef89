"""sensor_msgs Image and CompressedImage as pixels, for bags and the node alike."""

import struct
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from augpod_ros.errors import InputError, suggestion
from augpod_ros.formats.core.bit_depth import BitDepth
from augpod_ros.formats.core.images import decode_picture, decode_values, encode_picture
from augpod_ros.frames import RgbImage
from augpod_ros.limits import check_image_size

# Channels, and the conversion to RGB. OpenCV names a Bayer pattern after its second row.
_LAYOUTS = {
    "rgb": (3, None),
    "bgr": (3, cv2.COLOR_BGR2RGB),
    "rgba": (4, cv2.COLOR_RGBA2RGB),
    "bgra": (4, cv2.COLOR_BGRA2RGB),
    "mono": (1, cv2.COLOR_GRAY2RGB),
    "bayer_rggb": (1, cv2.COLOR_BayerBG2RGB),
    "bayer_bggr": (1, cv2.COLOR_BayerRG2RGB),
    "bayer_gbrg": (1, cv2.COLOR_BayerGR2RGB),
    "bayer_grbg": (1, cv2.COLOR_BayerGB2RGB),
}
# Channels, bytes a channel, and the conversion.
_INTERLEAVED = {
    f"{name}{8 * size}": (channels, size, conversion)
    for name, (channels, conversion) in _LAYOUTS.items()
    for size in (1, 2)
} | {"yuyv": (2, 1, cv2.COLOR_YUV2RGB_YUYV), "uyvy": (2, 1, cv2.COLOR_YUV2RGB_UYVY)}
_TWO_PLANES = {"nv12": cv2.COLOR_YUV2RGB_NV12, "nv21": cv2.COLOR_YUV2RGB_NV21}
_OTHER_NAMES = {
    "8uc1": "mono8",
    "8uc3": "bgr8",
    "8uc4": "bgra8",
    "16uc3": "bgr16",
    "16uc4": "bgra16",
    "yuv422": "uyvy",
    "yuv422_yuy2": "yuyv",
}
_DEPTH_TYPES = {"16uc1": "u2", "32fc1": "f4", "64fc1": "f8"}
_DEPTH_HEADER = struct.Struct("<iff")  # compressedDepth: a format, and two inverse-depth terms


def decode_image(message: Any, bit_depth: BitDepth | None = None) -> RgbImage:
    """Contiguous, writable (H, W, 3) RGB. It may share memory with an rgb8 message.

    Give all frames of a camera the same `bit_depth`.
    """
    if is_depth(message):
        kind = message.format if _is_compressed(message) else message.encoding
        raise InputError(f"'{kind}' is a depth image; use the camera's colour or mono topic")
    if _is_compressed(message):
        return _decompressed(message, bit_depth)
    name = _encoding(message)
    name = _OTHER_NAMES.get(name, name)
    if name == "nv24":
        return _nv24(message)
    if name in _TWO_PLANES:
        return _converted(_two_planes(message), _TWO_PLANES[name], name)
    if name not in _INTERLEAVED:
        known = [*_INTERLEAVED, *_TWO_PLANES, "nv24", *_OTHER_NAMES]
        raise InputError(f"unknown image encoding '{message.encoding}'; {suggestion(name, known)}")
    channels, size, conversion = _INTERLEAVED[name]
    rows = _rows(message, message.height, message.width * channels * size, message.step)
    shape = (message.height, message.width, channels)
    if size == 1:
        return _converted(rows.reshape(shape), conversion, name)
    words = rows.view(">u2" if message.is_bigendian else "<u2").reshape(shape)
    if channels == 4:  # alpha may use more bits than the colours do
        words, conversion = words[..., :3], _LAYOUTS[name[:3]][1]
    return _converted((bit_depth or BitDepth()).narrowed(words), conversion, name)


def decode_depth(message: Any) -> NDArray[np.float32]:
    """(H, W) metres, 0 where invalid. Whole numbers are millimetres."""
    if _is_compressed(message):
        values = _decompressed_depth(message)
    else:
        name = _encoding(message).replace("mono16", "16uc1")
        if name not in _DEPTH_TYPES:
            raise InputError(f"'{message.encoding}' is not a depth encoding (16UC1 or 32FC1)")
        kind = np.dtype((">" if message.is_bigendian else "<") + _DEPTH_TYPES[name])
        values = _rows(message, message.height, message.width * kind.itemsize, message.step)
        values = values.view(kind)
    with np.errstate(over="ignore", invalid="ignore"):
        metres = values.astype(np.float32)
    if values.dtype.kind != "f":
        metres /= 1000
    metres[~(np.isfinite(metres) & (metres > 0))] = 0
    return metres


def compressed_depth(metres: NDArray[np.float32]) -> dict[str, Any]:
    """The fields of a CompressedImage in millimetres. What lies past 65 m becomes unknown."""
    millimetres = np.where((metres > 0) & (metres < 65.535), metres * 1000, 0).round()
    content = bytes(_DEPTH_HEADER.size) + encode_picture(millimetres.astype(np.uint16))
    return {"format": "16UC1; compressedDepth png", "data": np.frombuffer(content, np.uint8)}


def is_depth(message: Any) -> bool:
    return _encoding(message) in _DEPTH_TYPES or (
        _is_compressed(message) and "compresseddepth" in message.format.lower()
    )


def _is_compressed(message: Any) -> bool:
    return hasattr(message, "format")


def _encoding(message: Any) -> str:
    """For a CompressedImage, what image_transport says that it was: 'bgr8; jpeg compressed'."""
    text: str = message.format.partition(";")[0] if _is_compressed(message) else message.encoding
    return text.strip().lower()


def _rows(message: Any, count: int, row_bytes: int, step: int) -> NDArray[np.uint8]:
    """A (count, row_bytes) view of the data, without the padding."""
    check_image_size(message.width, message.height)
    data = np.frombuffer(message.data, np.uint8)
    if step < row_bytes and len(data) == count * row_bytes:
        step = row_bytes  # left unset, or counted in pixels; only one reading fits
    needed = (count - 1) * max(step, row_bytes) + row_bytes
    if step < row_bytes or len(data) < needed:
        raise InputError(
            f"a {message.width}x{message.height} {message.encoding} image needs {needed} bytes in "
            f"rows of {row_bytes} or more, but has {len(data)} bytes and step {message.step}"
        )
    return np.ndarray((count, row_bytes), np.uint8, data, strides=(step, 1))


def _two_planes(message: Any) -> NDArray[np.uint8]:
    step = message.step
    if len(message.data) == step * message.height and 2 * step >= 3 * message.width:
        step = 2 * step // 3  # some drivers count the colour plane into the step
    if message.height % 2:
        raise InputError(f"an {message.encoding} image must have an even height")
    return _rows(message, message.height * 3 // 2, message.width, step)


def _nv24(message: Any) -> RgbImage:
    """A plane of brightness, then one twice as wide with U and V for every pixel."""
    width, height, step = message.width, message.height, message.step
    if step >= 3 * width and len(message.data) == step * height:
        step //= 3  # as in _two_planes
    step = max(step, width)
    rows = _rows(message, 3 * height, step, step)
    colour = rows[height:].reshape(height, 2 * step)[:, : 2 * width].reshape(height, width, 2)
    # OpenCV has video's range only for pairs of pixels that share a colour, so send each twice.
    brightness, (u, v) = rows[:height, :width], cv2.split(colour)
    pairs = np.asarray(cv2.merge([brightness, u, brightness, v]), np.uint8)
    doubled = _converted(pairs.reshape(height, 2 * width, 2), cv2.COLOR_YUV2RGB_YUYV, "nv24")
    halved = cv2.resize(doubled, (width, height), interpolation=cv2.INTER_NEAREST)
    return np.asarray(halved, np.uint8)


def rgb_from_plane(plane: NDArray[np.uint8], encoding: str) -> RgbImage:
    """A grey picture, or a Bayer mosaic that was stored as one."""
    return _converted(plane, _INTERLEAVED.get(encoding, _INTERLEAVED["mono8"])[2], encoding)


def _converted(pixels: NDArray[np.uint8], conversion: int | None, name: str) -> RgbImage:
    if conversion is None:
        return np.require(pixels, requirements=("C", "W"))
    try:
        return np.asarray(cv2.cvtColor(pixels, conversion), np.uint8)
    except cv2.error as error:
        raise InputError(f"a {name} image cannot be {pixels.shape[1]} pixels wide") from error


def _decompressed(message: Any, bit_depth: BitDepth | None) -> RgbImage:
    try:
        rgb = decode_picture(memoryview(message.data), bit_depth)
    except InputError as error:
        raise InputError(f"compressed image in format '{message.format}': {error}") from error
    # image_transport ends the format with what it handed to OpenCV, which takes that for BGR.
    # It says nothing where it handed over the camera's pixels as they were.
    name = _encoding(message)
    codec, _, handed = message.format.lower().partition(";")[2].partition("compressed")
    handed = handed.strip() or (name if "tiff" in codec or name.startswith("bayer") else "")
    if handed.startswith("rgb"):
        return _converted(rgb, cv2.COLOR_BGR2RGB, name)
    if handed.startswith("bayer"):
        return rgb_from_plane(rgb[..., 0], handed)
    return rgb


def _decompressed_depth(message: Any) -> NDArray[Any]:
    data = memoryview(message.data)
    has_header = "compresseddepth" in message.format.lower()
    content = data[_DEPTH_HEADER.size :] if has_header else data
    if "rvl" in message.format.lower():
        from augpod_ros.formats.core.rvl import decode_rvl  # numba is slow to load

        values = decode_rvl(content)
    else:
        values = decode_values(content)
    if values.ndim != 2 or values.itemsize == 1:
        raise InputError(
            f"'{message.format}' has lost its depths; use the raw or the compressedDepth topic"
        )
    if not has_header or _encoding(message) != "32fc1":
        return values
    _, scale, offset = _DEPTH_HEADER.unpack_from(data)
    with np.errstate(all="ignore"):
        return np.where(values > 0, scale / (values.astype(np.float32) - offset), 0)
