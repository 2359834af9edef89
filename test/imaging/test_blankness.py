import cv2
import numpy as np
import pytest
from support.blank_frames import BLANK_FRAMES, captured
from support.drive import drive_frames
from support.shapes import shape_frames

from augpod_ros.formats.sources import open_frames
from augpod_ros.imaging.blankness import is_blank


@pytest.mark.parametrize("size", [(64, 96), (240, 320), (480, 640)])
@pytest.mark.parametrize("kind", BLANK_FRAMES)
def test_a_frame_without_a_picture_is_blank(kind, size):
    assert is_blank(BLANK_FRAMES[kind]((*size, 3)))


def test_plain_shapes_that_fill_a_small_frame_are_a_picture():
    assert not any(is_blank(frame.read_image()) for frame in shape_frames(100))


def test_one_small_faint_object_is_a_picture():
    wall = np.full((480, 640, 3), 90.0)
    wall[200:230, 300:320] += 12
    assert not is_blank(captured(wall, 2))


def test_the_drive_is_never_blank():
    assert not any(is_blank(frame.read_image()) for frame in drive_frames())


def test_a_photo_stays_a_picture_when_it_is_dark_noisy_blurred_or_small(shared):
    for frame in list(open_frames(shared / "data/coco-val"))[::4]:
        photo = frame.read_image()
        small = cv2.resize(photo, (96, 64), interpolation=cv2.INTER_AREA)
        for spoilt in (
            captured(photo / 20, 1),
            captured(photo, 40),
            cv2.blur(photo, (31, 31)),
            small,
        ):
            assert not is_blank(spoilt), frame.name
