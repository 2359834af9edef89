import struct
from array import array
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.recordings import picture

from augpod_ros.errors import InputError
from augpod_ros.formats.core.encodings import decode_depth, decode_image
from augpod_ros.formats.core.images import ImageFile

COLOUR = (200, 120, 40)
LUMA, BLUE_DIFFERENCE, RED_DIFFERENCE = 132, 81, 169  # of COLOUR, by BT.601


def message(pixels, encoding, padding=0, big=False, **fields):
    ordered = pixels.astype(pixels.dtype.newbyteorder(">" if big else "<"), order="C")
    rows = ordered.reshape(len(pixels), -1).view(np.uint8)
    rows = np.pad(rows, ((0, 0), (0, padding)), constant_values=77)
    defaults = {"height": len(pixels), "width": pixels.shape[1], "step": rows.shape[1]}
    defaults |= {"encoding": encoding, "is_bigendian": big, "data": array("B", rows.tobytes())}
    return SimpleNamespace(**defaults | fields)


def compressed(pixels, suffix, format, prefix=b""):
    return SimpleNamespace(format=format, data=prefix + cv2.imencode(suffix, pixels)[1].tobytes())


def widened(pixels):
    return pixels.astype(np.uint16) * 256 + 3


def mosaic(pattern):
    cell = np.array([COLOUR["rgb".index(letter)] for letter in pattern], np.uint8).reshape(2, 2)
    return np.tile(cell, (4, 6))


ORDERS = {"rgb8": "012", "bgr8": "210", "rgba8": "0121", "bgra8": "2101", "mono8": "1"}
ORDERS |= {name.replace("8", "16"): order for name, order in ORDERS.items()}
ORDERS |= {"8UC1": "1", "8UC3": "210", "8UC4": "2101", "16UC3": "210", "16UC4": "2101"}


@pytest.mark.parametrize("encoding", ORDERS)
@given(st.integers(1, 9), st.integers(1, 9), st.integers(0, 5), st.booleans())
def test_plain_encodings_honour_step_and_byte_order(encoding, width, height, padding, big):
    rgb = picture(0, width, height)
    stored = rgb[..., [int(digit) for digit in ORDERS[encoding]]]
    stored = widened(stored) if "16" in encoding else stored
    decoded = decode_image(message(stored, encoding, padding, big))
    assert np.array_equal(decoded, rgb[..., [1, 1, 1]] if ORDERS[encoding] == "1" else rgb)
    assert decoded.flags.c_contiguous and decoded.flags.writeable


@pytest.mark.parametrize("pattern", ["rggb", "bggr", "gbrg", "grbg"])
@pytest.mark.parametrize("bits", [8, 16])
def test_bayer_patterns_are_named_as_in_ros(pattern, bits):
    stored = mosaic(pattern) if bits == 8 else widened(mosaic(pattern))
    assert (decode_image(message(stored, f"bayer_{pattern}{bits}", 3, big=True)) == COLOUR).all()


@pytest.mark.parametrize(
    ("encoding", "order"),
    [("yuyv", "yuyv"), ("yuv422_yuy2", "yuyv"), ("uyvy", "uyvy"), ("yuv422", "uyvy")],
)
def test_packed_yuv_under_old_and_new_names(encoding, order):
    pair = [{"y": LUMA, "u": BLUE_DIFFERENCE, "v": RED_DIFFERENCE}[letter] for letter in order]
    stored = np.tile(np.uint8(pair).reshape(1, 2, 2), (4, 3, 1))
    decoded = decode_image(message(stored, encoding, padding=5))
    assert decoded.shape == (4, 6, 3)
    assert np.abs(decoded - np.array(COLOUR)).max() <= 2


@pytest.mark.parametrize("encoding", ["nv12", "nv21"])
@pytest.mark.parametrize("layout", [{"padding": 0}, {"padding": 10}, {"step": 9}])
def test_two_plane_yuv(encoding, layout):
    stored = np.full((6, 6), LUMA, np.uint8)
    stored[4:] = [BLUE_DIFFERENCE, RED_DIFFERENCE][:: 1 if encoding == "nv12" else -1] * 3
    decoded = decode_image(message(stored, encoding, height=4, **layout))
    assert decoded.shape == (4, 6, 3)
    assert np.abs(decoded - np.array(COLOUR)).max() <= 2


def test_an_unset_step_is_worked_out():
    assert np.array_equal(decode_image(message(picture(1), "rgb8", step=0)), picture(1))


def test_read_only_data_gives_a_writable_picture():
    assert decode_image(message(picture(1), "rgb8", data=picture(1).tobytes())).flags.writeable


@pytest.mark.parametrize("format", ["png", "", "rgb8; png compressed bgr8", "jpg"])
def test_compressed_pictures_go_by_their_content(format):
    stored = compressed(picture(2)[..., ::-1], ".png", format)
    assert np.array_equal(decode_image(stored), picture(2))


def test_a_jpeg_gives_the_same_pixels_as_its_file_and_a_cut_one_is_refused(tmp_path):
    stored = compressed(picture(2), ".jpg", "jpeg")
    (tmp_path / "a.jpg").write_bytes(stored.data)
    assert np.array_equal(decode_image(stored), ImageFile(tmp_path / "a.jpg")())
    stored.data = stored.data[:-200]
    with pytest.raises(InputError, match="damaged"):
        decode_image(stored)


def test_a_compressed_bayer_mosaic_is_given_its_colours():
    stored = compressed(mosaic("grbg"), ".png", "bayer_grbg8; png compressed ")
    assert (decode_image(stored) == COLOUR).all()


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (message(np.ones((2, 2), np.uint16), "16UC1"), "depth image"),
        (message(np.ones((2, 2), np.float32), "32FC1"), "depth image"),
        (SimpleNamespace(format="16UC1; compressedDepth png", data=b""), "depth image"),
        (message(picture(0), "rbg8"), "did you mean 'rgb8'"),
        (message(picture(0), "rgb8", height=25), "needs 2400 bytes"),
        (message(picture(0), "rgb8", step=0, data=b""), "has 0 bytes"),
        (message(picture(0), "rgb8", width=0), "empty"),
        (message(picture(0), "rgb8", width=20_000), "limit"),
        (message(np.ones((2, 3, 2), np.uint8), "yuyv"), "3 pixels wide"),
        (message(np.ones((6, 4), np.uint8), "nv12", height=3), "even height"),
        (SimpleNamespace(format="h264", data=b"\0\0\0\1"), "h264"),
    ],
)
def test_bad_images_name_the_cause(bad, cause):
    with pytest.raises(InputError, match=cause):
        decode_image(bad)


@pytest.mark.parametrize("big", [False, True])
def test_depth_is_in_metres_and_zero_where_invalid(big):
    millimetres = message(np.uint16([[0, 1500]]), "16UC1", 3, big)
    metres = message(np.float32([[np.nan, 1.5], [np.inf, -1]]), "32FC1", 1, big)
    assert decode_depth(millimetres).tolist() == [[0, 1.5]]
    assert decode_depth(metres).tolist() == [[0, 1.5], [0, 0]]


@pytest.mark.parametrize(("kind", "expected"), [("16UC1", 0.5), ("32FC1", 2)])
def test_compressed_depth(kind, expected):
    prefix = struct.pack("<iff", 0, 1200, -100)
    stored = compressed(np.uint16([[0, 500]]), ".png", f"{kind}; compressedDepth png", prefix)
    assert decode_depth(stored).tolist() == [[0, expected]]


def test_colour_is_not_depth():
    with pytest.raises(InputError, match="not a depth encoding"):
        decode_depth(message(picture(0), "rgb8"))


@pytest.mark.parametrize(
    ("format", "handed"),
    [
        ("rgb8; tiff compressed ", "012"),
        ("rgb8; tiff compressed", "012"),
        ("bgr8; tiff compressed ", "210"),
        ("rgb16; tiff compressed ", "012"),
        ("rgb8; jpeg compressed rgb8", "012"),
        ("bgr8; jpeg compressed rgb8", "012"),
        ("rgb8; jpeg compressed bgr8", "210"),
        ("rgb8; jpeg", "210"),
    ],
)
def test_the_format_says_in_which_order_the_transport_stored_the_channels(format, handed):
    stored = np.tile(np.uint8([COLOUR[int(digit)] for digit in handed]), (8, 8, 1))
    stored = widened(stored) if "16" in format else stored
    decoded = decode_image(compressed(stored, ".tif" if "tiff" in format else ".jpg", format))
    assert np.abs(decoded - np.array(COLOUR)).max() <= 2


def test_a_bayer_image_that_the_transport_made_grey_stays_as_it_is():
    grey = picture(0)[..., 0]
    stored = compressed(grey, ".png", "bayer_rggb8; jpeg compressed mono8")
    assert np.array_equal(decode_image(stored), np.dstack([grey] * 3))


@pytest.mark.parametrize("step", [4, 6, 12])
def test_nv24_has_a_colour_for_every_pixel(step):
    row = 4 if step == 12 else step  # some drivers count the colour plane into the step
    luma, colour = np.full((2, row), LUMA, np.uint8), np.full((2, row, 2), 128, np.uint8)
    colour[1, 2] = BLUE_DIFFERENCE, RED_DIFFERENCE
    fields = {"width": 4, "height": 2, "step": step, "encoding": "nv24"}
    rgb = decode_image(SimpleNamespace(data=luma.tobytes() + colour.tobytes(), **fields))
    expected = np.full((2, 4, 3), 135)
    expected[1, 2] = COLOUR
    np.testing.assert_allclose(rgb, expected, atol=2)
