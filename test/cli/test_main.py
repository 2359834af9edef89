import signal
import subprocess
import sys

import pytest
from support.label_files import CUP, put, write_yolo, yolo_row
from support.recordings import frame

from augpod_ros.formats.datasets import write_coco_dataset
from augpod_ros.formats.sources import open_frames

# The real command, held up at its first picture until it is ended.
STALLED = """
import sys, time
from augpod_ros.cli.main import main
from augpod_ros.formats.core.images import ImageFile
ImageFile.__call__ = lambda self: (print(flush=True), time.sleep(5))
sys.exit(main(sys.argv[1:]))
"""


@pytest.mark.parametrize(
    ("number", "out"), [(signal.SIGTERM, "new"), (signal.SIGKILL, "new"), (signal.SIGKILL, "")]
)
def test_an_ended_command_leaves_nothing_in_the_way(augpod, tmp_path, number, out):
    write_coco_dataset([frame(0)], tmp_path / "set")
    (home := tmp_path / "home").mkdir()
    words = ["pack", tmp_path / "set", "--out", home / out]
    with subprocess.Popen([sys.executable, "-c", STALLED, *words], stdout=subprocess.PIPE) as first:
        first.stdout.readline()
        assert any(home.iterdir())
        first.send_signal(number)
    if number == signal.SIGTERM:
        assert first.returncode == 143 and not any(home.iterdir())
    assert augpod(*words).status == 0
    assert open_frames(home / out).count == 1
    assert not list(home.rglob(".*"))


def test_names_cannot_steer_the_terminal(tmp_path):
    (folder := tmp_path / "\x1b]0;title\x07\x9b2J").mkdir()
    (folder / "instances.json").write_text("{")
    words = [sys.executable, "-m", "augpod_ros.cli", "pack", folder, "--out", tmp_path / "out"]
    lines = subprocess.run(words, capture_output=True, text=True).stderr.splitlines()
    assert "error" in lines[-1]
    assert all(line.isprintable() and r"\x1b]0;title\x07\x9b2J" in line for line in lines)


def test_a_second_file_for_one_flag_is_refused(augpod):
    outcome = augpod("eval", "--truth", "a", "--truth", "b")
    assert outcome.status == 1 and "--truth is given twice ('a' and 'b')" in outcome.err


def test_a_warning_is_given_once_however_often_the_frames_are_read(tmp_path):
    write_yolo(tmp_path, dict.fromkeys("abc", CUP))
    (tmp_path / "images/val/c.png").unlink()
    found = put(tmp_path / "runs/a.txt", yolo_row(*CUP[0]) + " 0.9").parent
    words = [sys.executable, "-m", "augpod_ros.cli", "unpack", tmp_path, "--detections", found]
    outcome = subprocess.run([*words, "--out", tmp_path / "out"], capture_output=True, text=True)
    assert outcome.stderr.count("have no picture that can be read") == 1
