"""H.264 and H.265 packets of `scene`, as x264 and x265 encoded them, in messages."""

import base64
import json
from pathlib import Path

import numpy as np

from augpod_ros.formats.bags import types
from augpod_ros.formats.codecs.stream import VIDEO_TYPES
from augpod_ros.formats.core import messages

# Each stream lists a frame number and a packet, in the order of decoding. These four have 48
# frames, with a key frame every 12.
STREAMS = ("h264", "h264-reordered", "h265", "h265-reordered")
START, PERIOD = 10**12, 40_000_000
_PACKETS = json.loads((Path(__file__).parents[1] / "formats/video_packets.json").read_text())


def scene(number):
    """A green bar whose left edge is at the frame's number."""
    rgb = np.full((48, 64, 3), (200, 100, 50), np.uint8)
    rgb[24:] = (20, 60, 180)
    rgb[8:40, number : number + 8] = (40, 220, 40)
    return rgb


def bar_at(rgb):
    return int(np.argmax(rgb[32, :, 1] > 140))


def packets(name):
    return [(number, base64.b64decode(text)) for number, text in _PACKETS[name]]


def video_message(kind, format, number, packet, make=types.make):
    header = messages.header_message(make, START + number * PERIOD, "eye")
    data = np.frombuffer(packet, np.uint8)
    if kind == "isaac":
        return make(messages.COMPRESSED_IMAGE, header=header, format=format, data=data)
    if kind == "foxglove":
        fields = {"timestamp": header.stamp, "frame_id": "eye", "format": format}
        return make(VIDEO_TYPES[1], data=data, **fields)
    fields = {"width": 64, "height": 48, "pts": number, "flags": 0, "is_bigendian": False}
    return make(VIDEO_TYPES[0], header=header, encoding=format, data=data, **fields)


def video_topic(name, kind="ffmpeg"):
    return [("/cam/video", video_message(kind, name[:4], *item)) for item in packets(name)]
