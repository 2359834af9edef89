import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image
from support.recordings import picture

from augpod_ros.errors import InputError
from augpod_ros.formats.core.images import ImageFile, encode_picture
from augpod_ros.formats.sources import open_frames

RGB = picture(0)
GREY = RGB[..., [0, 0, 0]]


def save_turned(path):
    exif = Image.Exif()
    exif[0x0112] = 6  # to be shown a quarter turn clockwise
    Image.fromarray(RGB).save(path, exif=exif)
    return path


@pytest.mark.parametrize(
    ("stored", "expected"),
    [
        (RGB[..., [2, 1, 0, 0]], RGB),
        (RGB[..., 0], GREY),
        (RGB[..., 0].astype(np.uint16) * 257, GREY),
        (RGB[..., ::-1].astype(np.uint16) * 257, RGB),
    ],
    ids=["alpha", "grey", "grey16", "colour16"],
)
@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_every_pixel_format_becomes_rgb(tmp_path, stored, expected, suffix):
    path = tmp_path / f"a{suffix}"
    cv2.imwrite(str(path), stored)
    if suffix == ".tif" and stored.shape[2:] == (4,):
        Image.fromarray(RGB[..., [0, 1, 2, 2]]).save(path)
    assert np.array_equal(ImageFile(path)(), expected)


@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_exif_rotation_is_applied(tmp_path, suffix):
    file = ImageFile(save_turned(tmp_path / f"a{suffix}"))
    assert file.size() == (24, 32)
    assert np.array_equal(file(), np.rot90(RGB, -1))
    assert file.portable_format() is None


def test_the_labelled_size_says_whether_the_labeller_saw_the_rotation(tmp_path):
    path = save_turned(tmp_path / "a.jpg")
    assert np.array_equal(ImageFile(path, (24, 32))(), np.rot90(ImageFile(path, (32, 24))(), -1))
    with pytest.raises(InputError, match="32x24, its labels say 64x48"):
        ImageFile(path, (64, 48))()


@pytest.mark.parametrize("side", [9_000, 12_000, 100_000])
@pytest.mark.filterwarnings("error")
def test_a_huge_picture_is_refused_from_its_header(tmp_path, side):
    content = bytearray(encode_picture(RGB))
    content[16:24] = struct.pack(">II", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    (tmp_path / "a.png").write_bytes(content)
    with pytest.raises(InputError, match=r"a\.png.*limit"):
        ImageFile(tmp_path / "a.png")()


@pytest.mark.parametrize("suffix", [".jpg", ".png"])
@pytest.mark.parametrize("length", [0, 30, 900])
def test_a_cut_picture_is_an_error_and_not_half_grey(tmp_path, suffix, length):
    path = tmp_path / f"cut{suffix}"
    path.write_bytes(encode_picture(RGB, suffix)[:length])
    with pytest.raises(InputError, match="cut"):
        ImageFile(path)()


def test_a_folder_is_read_in_natural_order_without_its_clutter(tmp_path):
    folder = tmp_path / "été 2025"
    (folder / "more").mkdir(parents=True)
    for name in ["f10.PNG", "f2.JPG", "._f2.JPG", "f2.drawn.jpg", "notes.txt", "more/ü 1.png"]:
        (folder / name).write_bytes(encode_picture(RGB))
    frames = list(open_frames(folder))
    assert [frame.name for frame in frames] == ["f2.JPG", "f10.PNG", "more/ü 1.png"]
    assert all(np.array_equal(frame.read_image(), RGB) for frame in frames)
