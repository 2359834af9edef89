import re
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import cv2
import numpy as np
import pytest

from augpod_ros.errors import InputError
from augpod_ros.formats import sources
from augpod_ros.formats.sources import open_frames


def test_a_video_is_stamped_from_its_start(tmp_path, caplog):
    path = tmp_path / "é 100%d.AVI"
    writer = cv2.VideoWriter(str(tmp_path / "a.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 20, (32, 24))
    for red in range(0, 200, 10):
        writer.write(np.full((24, 32, 3), (0, 0, red), np.uint8))
    writer.release()
    (tmp_path / "a.avi").rename(path)
    frames = list(open_frames(path))
    assert [frame.stamp_ns for frame in frames] == list(range(0, 10**9, 5 * 10**7))
    np.testing.assert_allclose(frames[10].read_image()[5, 5], (100, 0, 0), atol=5)
    path.write_bytes(path.read_bytes()[:-2000])
    assert f"ends after {len(list(open_frames(path)))} of its 20 frames" in caplog.text


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.txt", b"hello", "not an image, video, dataset or bag"),
        ("a.json", b'{"images": [', "not valid JSON"),
        ("a.json", b"[" * 100_000, "not valid JSON"),
        ("a.mp4", b"hello", "video is damaged"),
        ("a.mcap", b"", "not an MCAP"),
        ("a.mcap", b"\x89MCAP0\r\n", "no camera images"),
        ("a.db3", b"SQLite format 3\0" + b"x" * 200, "too damaged"),
        ("a.bag", b"#ROSBAG V1.2\n", "not an MCAP"),
    ],
    ids=lambda value: value[:12],
)
def test_unusable_files_are_named(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        open_frames(tmp_path / name)


def test_missing_and_empty_inputs(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        open_frames(tmp_path, truth=tmp_path / "typo.json")
    with pytest.raises(InputError, match="holds no images"):
        open_frames(tmp_path)


def test_reading_files_needs_no_bag_library_and_no_torch():
    script = """
import sys, pathlib
from augpod_ros.formats import datasets
from augpod_ros.formats import results
from augpod_ros.formats import sources
folder = pathlib.Path(sys.argv[1])
pairs = list(results.pair_detections(sources.open_frames(folder / "dataset"), folder / "coco.json"))
print(len(pairs), *{"rosbags", "apsw", "pycocotools", "torch", "rclpy", "cv2"} & set(sys.modules))
"""
    command = [sys.executable, "-c", script, Path(__file__).parent / "version_1"]
    assert subprocess.check_output(command, text=True).split() == ["2"]


def test_the_formats_import_each_other_in_one_direction():
    root = Path(sources.__file__).parent
    pattern = re.compile(r"from augpod_ros\.formats(?:\.| import )(\w+)")
    uses = {}
    for path in root.rglob("*.py"):
        part = path.relative_to(root).parts[0].removesuffix(".py")
        uses.setdefault(part, set()).update(set(pattern.findall(path.read_text())) - {part})
    assert uses["bags"] == {"core", "codecs"} and not uses["core"]
    TopologicalSorter(uses).prepare()  # which refuses a cycle
