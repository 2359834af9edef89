import pytest
from support.recordings import record
from support.video import PERIOD, START, STREAMS, bar_at, video_topic

from augpod_ros.errors import InputError
from augpod_ros.formats.decoding import decoded
from augpod_ros.formats.sources import open_frames


def shown(path):
    frames = [frame for frame in decoded(open_frames(path)) if frame.read_image]
    numbers = [(frame.stamp_ns - START) // PERIOD for frame in frames]
    assert [bar_at(frame.read_image()) for frame in frames] == numbers
    return numbers


@pytest.mark.parametrize("kind", ["ffmpeg", "foxglove", "isaac"])
@pytest.mark.parametrize("name", STREAMS[1:3])
def test_every_type_gives_every_frame(tmp_path, kind, name, caplog):
    bag = record(tmp_path / "bag", video_topic(name, kind), "mcap")
    assert shown(bag) == list(range(48))
    assert {frame.frame_id for frame in open_frames(bag)} == {"eye"}
    assert not caplog.messages


def test_every_fifth_frame_from_the_first_key_frame_on(augpod, tmp_path, caplog):
    bag = record(tmp_path / "bag", video_topic("h264")[5:])
    assert augpod("unpack", bag, "--out", tmp_path / "o", "--every", 5, "--no-prefill").status == 0
    assert shown(tmp_path / "o") == list(range(12, 48, 5))
    assert "7 frames on /cam/video precede its first key frame" in caplog.text


def test_frames_after_a_dropped_message_are_counted(tmp_path, caplog):
    content = video_topic("h265")
    del content[20]
    assert shown(record(tmp_path / "bag", content)) == [*range(20), *range(24, 48)]
    assert "3 of 47 frames cannot be decoded" in caplog.text and "was lost" in caplog.text


def test_a_recording_without_a_key_frame(tmp_path):
    with pytest.raises(InputError, match=r"/cam/video.*no key frame"):
        shown(record(tmp_path / "bag", video_topic("h264")[1:10]))
