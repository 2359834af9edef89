import cv2
import numpy as np
import pytest
from support.recordings import header, picture, record

from augpod_ros.formats.bags.types import make
from augpod_ros.formats.core import messages
from augpod_ros.formats.core.bit_depth import BitDepth
from augpod_ros.formats.core.encodings import decode_image
from augpod_ros.formats.core.images import ImageFile
from augpod_ros.formats.sources import open_frames

BRIGHT = picture(0)
DARK = BRIGHT // 20


def sensed(rgb, bits):
    """As a sensor gives it, with noise in the low bits."""
    noise = np.random.default_rng(0).integers(0, 2 ** (bits - 8), rgb.shape)
    return (rgb.astype(np.uint16) << (bits - 8) | noise).astype(np.uint16)


def raw(pixels, stamp=1):
    return messages.image_message(make, header(stamp), pixels, "rgb16")


def png(pixels, stamp=1):
    data, format = cv2.imencode(".png", pixels[..., ::-1])[1], "rgb16; png compressed bgr16"
    return make(messages.COMPRESSED_IMAGE, header=header(stamp), format=format, data=data.ravel())


@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
@pytest.mark.parametrize("message", [raw, png])
def test_a_live_camera_gives_its_8_bit_picture_and_does_not_flicker(bits, message):
    depth = BitDepth()
    for rgb in (BRIGHT, DARK, 0 * DARK, BRIGHT):
        assert np.array_equal(decode_image(message(sensed(rgb, bits)), depth), rgb)


@pytest.mark.parametrize("message", [raw, png])
def test_a_recording_that_starts_in_the_dark(tmp_path, message):
    scenes = [DARK, BRIGHT, DARK]
    content = [("/image", message(sensed(rgb, 12), n + 1)) for n, rgb in enumerate(scenes)]
    frames = open_frames(record(tmp_path / "bag", content))
    assert np.array_equal([frame.read_image() for frame in frames], scenes)


@pytest.mark.parametrize("suffix", [".png", ".tif", ".ppm"])
def test_a_series_of_files_shares_its_depth_and_other_files_have_their_own(tmp_path, suffix):
    files = {"a1": (DARK, 12), "a2": (BRIGHT, 12), "b": (BRIGHT, 10), "c": (BRIGHT, 16)}
    for name, (rgb, bits) in files.items():
        cv2.imwrite(str(tmp_path / f"{name}{suffix}"), sensed(rgb, bits)[..., ::-1])
    for frame, (rgb, _) in zip(open_frames(tmp_path), files.values(), strict=True):
        assert np.array_equal(frame.read_image(), rgb)
        assert frame.read_image.portable_format() is None


def test_a_grey_file(tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), sensed(BRIGHT[..., 0], 10))
    assert np.array_equal(ImageFile(tmp_path / "a.png")(), BRIGHT[..., [0, 0, 0]])


@pytest.mark.parametrize("factor", [4, 16, 256, 257])
def test_a_dark_picture_that_was_widened_stays_dark(factor):
    assert np.array_equal(decode_image(raw(DARK.astype(np.uint16) * factor)), DARK)


def test_a_stuck_pixel_and_opaque_alpha_do_not_count():
    rgb = picture(0, 100, 100)
    pixels = np.dstack([sensed(rgb, 12), np.full((100, 100), 65535, np.uint16)])
    pixels[0, 0, 0], rgb[0, 0, 0] = 65535, 255
    message = messages.image_message(make, header(1), pixels, "rgba16")
    assert np.array_equal(decode_image(message), rgb)
