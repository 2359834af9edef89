"""Cameras whose frames can be read only in the light of earlier ones."""

import numpy as np
from sensor_msgs.msg import CompressedImage
from std_msgs.msg import String
from support.ros_graph import FakeCamera, raw_image
from support.video import PERIOD, START, bar_at, packets, video_message

from augpod_ros.formats.core.encodings import decode_image
from augpod_ros.formats.core.messages import detections_from_message, stamp_ns
from augpod_ros.ros.messages.conversions import make
from augpod_ros.ros.messages.decoders import CameraDecoder


def test_video_is_answered_from_a_key_frame_on_though_frames_are_skipped(peer):
    camera = FakeCamera(peer, "front", message_type=CompressedImage)
    video = [video_message("isaac", "h264", *item, make=make) for item in packets("h264")]
    peer.complaint("/robot/front/image", "no key frame", lambda: camera.send(video[1]))
    assert not camera.results
    for message in video[:11]:
        camera.send(message)
    last = camera.ask(video[11])
    assert (last.image_width, last.image_height) == (64, 48)


def test_a_transport_of_a_type_that_cannot_be_read_is_named(peer):
    FakeCamera(peer, "front", "front/image/ffmpeg", String)
    peer.complaint("/robot/front/image", "/robot/front/image/ffmpeg carries std_msgs/msg/String")


def test_a_frame_is_right_however_many_before_it_were_never_read():
    decoder = CameraDecoder(decode_image)
    video = (video_message("isaac", "h265", *item, make=make) for item in packets("h265-reordered"))
    frames = [frame for message in video for frame in decoder.accept(message)]
    for header, read in frames[::-7]:
        assert bar_at(read()) == (stamp_ns(header) - START) // PERIOD
    assert len(frames) >= 46


def test_12_bits_in_16_are_answered_as_the_8_bit_picture(peer, detector, scene):
    camera = FakeCamera(peer, "rear", "/driver/image_raw").connect()
    found = detections_from_message(
        camera.ask(raw_image(scene.astype(np.uint16) * 16 + 5, "rgb16"))
    )
    assert len(found) > 0
    np.testing.assert_allclose(found.boxes, detector(scene).boxes, atol=0.05)
