import ctypes
from functools import cache

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from support.video import PERIOD, START, STREAMS, bar_at, packets, scene, video_message

from augpod_ros.errors import InputError
from augpod_ros.formats.codecs.ffmpeg import _library
from augpod_ros.formats.codecs.stream import VideoStream


def played(format, numbered):
    stream, frames = VideoStream(), []
    for number, packet in numbered:
        message = video_message("ffmpeg", format, number, packet)
        frames += stream.accept(message, START + number * PERIOD, "eye")
    return frames + stream.finish()


def pictures(format, numbered):
    frames = (frame for frame in played(format, numbered) if frame.has_picture)
    return {(frame.stamp_ns - START) // PERIOD: frame.read() for frame in frames}


@cache
def whole(name):
    return pictures(name[:4], packets(name))


def test_the_decoder_is_not_under_the_gpl():
    licence = ctypes.CFUNCTYPE(ctypes.c_char_p)(("avcodec_license", _library()))
    assert licence().startswith(b"LGPL")


@pytest.mark.parametrize("name", STREAMS)
def test_each_stamp_gets_its_own_picture_in_the_order_of_showing(name):
    assert [bar_at(rgb) for rgb in whole(name).values()] == list(whole(name)) == list(range(48))


@pytest.mark.parametrize("name", STREAMS)
def test_stamps_that_follow_the_order_of_decoding(name):
    found = pictures(name[:4], enumerate(packet for _, packet in packets(name)))
    assert [bar_at(rgb) for rgb in found.values()] == list(found) == list(range(48))


@pytest.mark.parametrize(
    ("name", "format"),
    [
        ("h264", "libx264"),
        ("h265", "hevc_nvenc"),
        ("h264-709", "h264;yuv420p;bgr8;bgr8"),
        ("h264-709-full", "H264"),
        ("h264-444", "h264_vaapi"),
        ("h265-10-bit", "h265"),
        ("h264-bayer", "h264;nv12;bayer_rggb8;bayer_rggb8"),
    ],
)
def test_colours(name, format, capfd):
    spots = [10, 36, 14], [40, 40, 3]
    assert np.abs(pictures(format, packets(name))[0][spots] - scene(0)[spots].astype(int)).max() < 6
    assert not capfd.readouterr().err


def test_a_picture_needs_no_later_packet():
    stream = VideoStream()
    for number, packet in packets("h264"):
        message = video_message("foxglove", "h264", number, packet)
        assert [bar_at(frame.read()) for frame in stream.accept(message, number, "")] == [number]


@pytest.mark.parametrize("name", ["h264", "h265"])
@pytest.mark.parametrize(("lost", "blank"), [(0, 11), (5, 6), (12, 11), (23, 0)])
def test_a_lost_packet_costs_the_frames_up_to_the_next_key_frame(name, lost, blank):
    frames = played(name, [item for item in packets(name) if item[0] != lost])
    shown = [True] * lost + [False] * blank + [True] * (47 - lost - blank)
    assert [frame.has_picture for frame in frames] == shown
    if blank:
        with pytest.raises(InputError, match="key frame"):
            frames[lost].read()


@given(
    name=st.sampled_from([*STREAMS, "h264-long-groups"]),
    losses=st.lists(st.tuples(st.integers(4, 47), st.integers(1, 17)), max_size=2),
)
# The picture numbers after these losses are just those that were due.
@example("h264", [(15, 12)])
@example("h265", [(15, 12)])
@example("h264-long-groups", [(36, 2)])
@example("h264-long-groups", [(19, 16)])
def test_no_loss_gives_a_wrong_picture_or_turns_time_back(name, losses):
    lost = {start + step for start, length in losses for step in range(length)}
    frames = played(name[:4], [item for at, item in enumerate(packets(name)) if at not in lost])
    numbers = [(frame.stamp_ns - START) // PERIOD for frame in frames]
    assert numbers == sorted(numbers)
    for number, frame in zip(numbers, frames, strict=True):
        assert not frame.has_picture or np.array_equal(frame.read(), whole(name)[number])


@pytest.mark.parametrize("name", ["h264", "h265"])
def test_frames_that_the_camera_dropped_before_encoding_cost_nothing(name):
    stretched = [(number + 3 * (number > 16), packet) for number, packet in packets(name)]
    assert len(pictures(name, stretched)) == 48


def test_settings_in_a_message_of_their_own_and_a_change_of_codec():
    (_, first), *others = packets("h264")
    at = first.index(b"\0\0\0\1\x65")
    stream, frames = VideoStream(), []
    content = [("h264", (0, first[:at])), ("h264", (0, first[at:])), ("h264", others[0])]
    for format, (number, packet) in [*content, ("h265", packets("h265")[12])]:
        frames += stream.accept(video_message("isaac", format, number, packet), number, "")
    assert [bar_at(frame.read()) for frame in frames] == [0, 1, 12]


def test_another_codec_is_named():
    (frame,) = played("av1", packets("h264")[:1])
    with pytest.raises(InputError, match=r"'av1' cannot be read; set the camera to H\.264"):
        frame.read()
