"""Converting on first use, and the cache that keeps the result."""

import os
import signal
import subprocess
import sys

import pytest
from support.drive import day_picture

from augpod_ros.backends.onnx import converting
from augpod_ros.common import cache
from augpod_ros.detector import Detector
from augpod_ros.errors import InputError

KILLED_WHILE_WRITING = """
import os, sys, pathlib
from augpod_ros.common.cache import cached
def make(path):
    path.write_text("half")
    os.kill(os.getpid(), 9)
cached(pathlib.Path(sys.argv[1]), make)
"""


def test_a_kill_leaves_nothing_that_is_taken_for_whole(tmp_path):
    path = tmp_path / "0123456789abcdef.onnx"
    ended = subprocess.run([sys.executable, "-c", KILLED_WHILE_WRITING, path])
    assert ended.returncode == -signal.SIGKILL
    assert cache.cached(path, lambda staged: staged.write_text("whole")).read_text() == "whole"
    assert [file for file in tmp_path.rglob("*") if file.suffix != ".lock"] == [path]


def test_the_oldest_of_our_files_make_room_and_no_others(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "MAX_CACHE_BYTES", 25)
    (tmp_path / "mine.onnx").write_text("x" * 100)
    for age, letter in enumerate("abc"):
        path = cache.cached(tmp_path / f"{letter * 16}.onnx", lambda p: p.write_text("x" * 10))
        os.utime(path, (age, age))
    assert sorted(path.name[0] for path in tmp_path.glob("*.onnx")) == ["b", "c", "m"]


def test_it_converts_once_and_recovers_from_a_damaged_cache(tmp_path, monkeypatch, caplog):
    def answer():
        return Detector(model="uadet-tiny", runtime="openvino")(day_picture()).boxes.tolist()

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    first = answer()
    assert first and answer() == first and caplog.text.count("converting the model") == 1
    for path in tmp_path.glob("augpod_ros/[!.]*"):
        # Replaced, not cut in place, as a live detector still maps it.
        half = path.read_bytes()[: path.stat().st_size // 2]
        path.unlink()
        path.write_bytes(half)
    assert answer() == first and caplog.text.count("converting the model") == 2


def test_torch_takes_over_unless_the_runtime_was_asked_for(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(converting.sys, "executable", "false")
    assert Detector(model="uadet-tiny", device="cpu").facts.runtime == "torch"
    assert "using torch, which is slower" in caplog.text
    with pytest.raises(InputError, match="cannot convert"):
        Detector(model="uadet-tiny", runtime="openvino")
