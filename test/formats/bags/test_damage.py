"""Recordings with random damage give frames or an InputError, and nothing else."""

import tempfile
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.recordings import detections, frame, image_at, record, record_ros1
from support.video import STREAMS, packets, video_message, video_topic

from augpod_ros.errors import InputError
from augpod_ros.formats.bags.writer import write_new_bag
from augpod_ros.formats.codecs.stream import VideoStream
from augpod_ros.formats.decoding import decoded
from augpod_ros.formats.results import pair_detections
from augpod_ros.formats.sources import open_frames

CASES = Path(__file__).parents[1] / "field_cases"
_WORDS = st.sampled_from([b"\0" * 4, b"\xff" * 4, b"\xff\xff\xff\x7f", b"\0\0\1", b"\0" * 64])
# Where, as a share of the length, and what is written there; then the share that is kept.
DAMAGE = st.tuples(
    st.lists(
        st.tuples(st.integers(0, 9999), _WORDS | st.binary(min_size=1, max_size=4)), max_size=6
    ),
    st.just(10_000) | st.integers(0, 10_000),
)


def damaged(content, damage):
    edits, kept = damage
    content = bytearray(content)
    for share, word in edits:
        at = len(content) * share // 10_000
        content[at : at + len(word)] = word
    return bytes(content[: len(content) * kept // 10_000])


def sound_files(folder):
    images = [("/image", image_at(n + 1, n)) for n in range(2)]
    for name in ("ours.db3", "ours.mcap"):
        pairs = [(frame(n), detections(n)) for n in range(2)]
        write_new_bag(pairs, folder / name, {1: "cup"}, pictures=True, compressed=True)
    return [
        *folder.glob("ours.*[3p]"),
        record(folder / "zstd", images, "mcap", "storage") / "zstd.mcap",
        record(folder / "video", video_topic("h264")[:14], "mcap") / "video.mcap",
        *(record_ros1(folder / f"{kind}.bag", images, kind) for kind in (None, "lz4", "bz2")),
        *sorted(CASES.glob("realsense/*")),
        CASES / "mcap/ros1.mcap",
    ]


def read_all(path):
    with suppress(InputError):
        for item in decoded(open_frames(path, with_geometry=True)):
            assert item.read_image is None or item.read_image().shape[2] == 3
    with suppress(InputError):
        list(pair_detections(open_frames(path), path))


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return sorted(sound_files(tmp_path_factory.mktemp("sound")), key=lambda path: path.name)


@settings(max_examples=100)
@given(data=st.data(), damage=DAMAGE)
def test_a_damaged_file(files, data, damage):
    sound = files[data.draw(st.integers(0, len(files) - 1))]
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / sound.name).write_bytes(damaged(sound.read_bytes(), damage))
        read_all(path)


@given(name=st.sampled_from(STREAMS), which=st.sampled_from([0, 1, 5, 12]), damage=DAMAGE)
def test_a_damaged_video_packet_is_over_by_a_later_key_frame(name, which, damage):
    stream, frames = VideoStream(), []
    for at, (number, packet) in enumerate(packets(name)):
        content = damaged(packet, damage) if at == which else packet
        frames += stream.accept(video_message("isaac", name[:4], number, content), number, "")
    shown = {item.stamp_ns: item.read() for item in frames + stream.finish() if item.has_picture}
    assert all(shown[number].shape == (48, 64, 3) for number in range(36, 48))
