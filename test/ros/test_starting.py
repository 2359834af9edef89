"""How the node and a private replay start on a machine that is not set up as ours is."""

import os
import subprocess
import sys

import pytest

from augpod_ros.errors import InputError
from augpod_ros.ros.replay import running
from augpod_ros.ros.replay.process import NodeProcess
from augpod_ros.settings import Settings

NODE = "import sys, augpod_ros.ros.main as node; sys.exit(node.main())"
REPLAY = """
import numpy
from augpod_ros.frames import Frame
from augpod_ros.ros.replay.running import through_own_node
from augpod_ros.settings import Settings

frame = Frame("grey", lambda: numpy.full((48, 64, 3), 128, numpy.uint8))
settings = Settings(model="uadet-tiny", samples=2, input_size=64)
[(_, detections)] = through_own_node([frame], settings)
print("answered" if detections is not None else "lost")
"""


def run(code, *words, **variables):
    return subprocess.run(
        [sys.executable, "-c", code, *words],
        env=os.environ | variables,
        capture_output=True,
        text=True,
        timeout=180,
    )


def refusal(ended):
    assert ended.returncode == 2, ended.stderr
    [line] = ended.stderr.splitlines()
    return line


@pytest.mark.parametrize(
    ("package", "fault", "message"),
    [
        ("torch", "raise ModuleNotFoundError(name='torch')", "'torch'. Activate the venv"),
        ("torch", "raise OSError('libcudnn.so.9:\\nno such file')", "libcudnn.so.9: no such file"),
        ("numba", "len.types", "cannot import 'numba' (AttributeError"),
    ],
)
def test_a_failed_import_is_one_line_and_status_2(network, tmp_path, package, fault, message):
    (tmp_path / f"{package}.py").write_text(fault)
    code = f"import sys; sys.path.insert(0, {str(tmp_path)!r}); {NODE}"
    # The model loads last, so this also shows that ROS starts where it can write no log.
    words = "--ros-args", "-p", "model:=uadet-tiny", "-p", "runtime:=torch"
    assert message in refusal(run(code, *words, HOME=os.devnull, ROS_LOG_DIR=""))


def test_a_broken_torch_also_ends_with_status_2_after_a_conversion_was_tried(network, tmp_path):
    (tmp_path / "torch.py").write_text("raise OSError('no libcudnn')")
    code = f"import sys; sys.path.insert(0, {str(tmp_path)!r}); {NODE}"
    # With a conversion in its cache, the node would rightly run without torch.
    ended = run(code, "--ros-args", "-p", "model:=uadet-tiny", XDG_CACHE_HOME=str(tmp_path))
    *logged, last = ended.stderr.splitlines()
    assert ended.returncode == 2 and last.startswith("detector_node: error:")
    assert "no libcudnn" in last and all(line.startswith("[WARN]") for line in logged)


def test_a_middleware_that_is_not_installed_is_named(network):
    line = refusal(run(NODE, RMW_IMPLEMENTATION="rmw_absent_cpp"))
    assert "rmw_absent_cpp, which is not installed" in line and "rmw_fastrtps_cpp" in line


def test_a_private_replay_runs_under_zenoh_without_a_router():
    ended = run(REPLAY, RMW_IMPLEMENTATION="rmw_zenoh_cpp")
    assert ended.stdout == "answered\n", ended.stderr


def test_a_process_that_has_loaded_zenoh_cannot_replay_privately(monkeypatch):
    monkeypatch.setattr(
        "rclpy.utilities.get_rmw_implementation_identifier", lambda: "rmw_zenoh_cpp"
    )
    with pytest.raises(InputError, match="already loaded rmw_zenoh_cpp"):
        next(running.through_own_node([], Settings()))


def test_a_node_that_never_appears_is_heard_but_not_awaited(monkeypatch, caplog):
    class Unreachable(NodeProcess):
        def __init__(self, *arguments, **options):
            command = ["sh", "-c", "echo 'WARN: downloading 100%'; exec sleep 100"]
            super().__init__(*arguments, command=command, **options)

    monkeypatch.setattr(running, "NodeProcess", Unreachable)
    monkeypatch.setattr(running, "_DISCOVERY_SECONDS", 0.5)
    with pytest.raises(InputError, match="did not appear on loopback"):
        next(running.through_own_node([], Settings()))
    assert caplog.messages == ["downloading 100%"]
