from pathlib import Path

import cv2

from augpod_ros.formats.sources import open_frames

PHONE = Path(__file__).parent / "field_cases/phone-video/phone.mp4"


def test_a_phone_video_is_upright_whatever_opencvs_default(monkeypatch):
    def as_in_opencv_4_11(*arguments, real=cv2.VideoCapture):
        capture = real(*arguments)
        capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 0)
        return capture

    monkeypatch.setattr(cv2, "VideoCapture", as_in_opencv_4_11)
    assert {frame.read_image().shape for frame in open_frames(PHONE)} == {(64, 48, 3)}
