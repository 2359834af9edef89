"""The embedded drive, for tests that need real detections."""

from functools import cache

from augpod_ros.common.paths import DEMO_DRIVE
from augpod_ros.formats.sources import open_frames


@cache
def drive_frames():
    return list(open_frames(DEMO_DRIVE))


def day_picture():
    return drive_frames()[5].read_image()


def night_picture():
    return drive_frames()[-5].read_image()
