"""MCAP files from the format's own library, with the options that other recorders use."""

import numpy as np
import pytest
from mcap import writer as mcap
from support.recordings import image_at, picture

from augpod_ros.errors import InputError
from augpod_ros.formats.bags.types import typestore
from augpod_ros.formats.core import messages
from augpod_ros.formats.sources import open_frames

OPTIONS = {
    "usual": {},
    "lz4": {"compression": mcap.CompressionType.LZ4},
    "no chunks": {"use_chunking": False},
    "no statistics": {"use_statistics": False},
    "no indexes": {"index_types": mcap.IndexType.NONE},
    "no message indexes": {"index_types": mcap.IndexType.CHUNK},
    "no channels in the summary": {"repeat_channels": False, "repeat_schemas": False},
    "no summary offsets": {"use_summary_offsets": False},
}


def written(path, profile, images=3, **options):
    with path.open("wb") as file:
        writer = mcap.Writer(file, chunk_size=1000, **options)
        writer.start(profile)
        schema = writer.register_schema("foxglove.RawImage", "protobuf", b"\x0a\xff\xfe")
        foreign = writer.register_channel("/lens", "protobuf", schema)
        notes = writer.register_channel("/notes", "json", 0)
        definition = typestore().generate_msgdef(messages.IMAGE, ros_version=2)[0]
        schema = writer.register_schema(messages.IMAGE, "ros2msg", definition.encode())
        camera = writer.register_channel("/image", "cdr", schema)
        writer.add_attachment(0, 0, "notes.txt", "text/plain", b"hello")
        for channel in (foreign, notes):
            writer.add_message(channel, 0, b"{}", 0)
        for n in range(images):
            raw = bytes(typestore().serialize_cdr(image_at(n + 1, n), messages.IMAGE))
            writer.add_message(camera, n, raw, n)
        writer.finish()
    return path


@pytest.mark.parametrize("profile", ["ros2", "", "x-mine"])
@pytest.mark.parametrize("options", OPTIONS)
def test_any_profile_and_layout_is_sound(tmp_path, profile, options, caplog):
    frames = open_frames(written(tmp_path / "a.mcap", profile, **OPTIONS[options]))
    assert np.array_equal([frame.read_image() for frame in frames], [*map(picture, range(3))])
    (warning,) = caplog.messages  # and so none of damage
    assert "/lens has the type" in warning


@pytest.mark.parametrize("profile", ["ros2", ""])
def test_a_chunk_that_fails_its_checksum_gives_no_wrong_picture(tmp_path, profile, caplog):
    path = written(tmp_path / "a.mcap", profile, compression=mcap.CompressionType.NONE)
    path.write_bytes(path.read_bytes().replace(picture(1).tobytes()[:9], bytes(9)))
    assert [frame.stamp_ns for frame in open_frames(path)] == [1, 3]
    assert "damaged" in caplog.text


@pytest.mark.parametrize("profile", ["ros2", ""])
def test_a_camera_in_another_encoding_is_named(tmp_path, profile):
    with pytest.raises(InputError, match=r"/lens has the type .*RawImage in protobuf.*record it"):
        open_frames(written(tmp_path / "a.mcap", profile, images=0))
