"""Nothing of ours contacts anyone.

In an empty network namespace no packet has a route, and the kernel counts each one that is tried,
from any thread, library or child process.
"""

import os
import subprocess
import sys
from importlib.util import find_spec

import pytest
from support.yolo_files import squares_file

EMPTY_NETWORK = ["unshare", "--user", "--map-root-user", "--net"]
COUNTING = """
import pathlib, subprocess, sys
subprocess.run([sys.executable, "-c", *sys.argv[1:]], check=True)
net = pathlib.Path("/proc/net")
names, values = (line.split() for line in (net / "snmp").read_text().splitlines()[:2])
six = (net / "snmp6").read_text().split() if (net / "snmp6").exists() else []
counts = dict(zip([*names, *six[::2]], [*values, *six[1::2]]))
print(int(counts["OutNoRoutes"]) + int(counts.get("Ip6OutNoRoutes", 0)))
"""
DETECTING = """
import sys, numpy
from augpod_ros.detector import Detector
for runtime in sys.argv[2:]:
    for settings in ({"model": "uadet-tiny"}, {"weights": sys.argv[1]}):
        Detector(runtime=runtime, **settings)(numpy.zeros((480, 640, 3), numpy.uint8))
"""
# Even the loopback interface is down there.
CONNECTING = "import socket; socket.socket().connect_ex(('127.0.0.1', 9))"


@pytest.fixture
def attempts(tmp_path):
    """As a new user, whose settings turn no telemetry off."""
    if sys.platform != "linux" or subprocess.run([*EMPTY_NETWORK, "true"]).returncode:
        pytest.skip("this system does not let a user make a network namespace")
    (home := tmp_path / "home").mkdir()
    kept = {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ}

    def count(*words):
        command = [*EMPTY_NETWORK, sys.executable, "-c", COUNTING, *words]
        return int(subprocess.check_output(command, env=kept | {"HOME": str(home)}).split()[-1])

    return count


def test_an_attempt_is_counted(attempts):
    assert attempts(CONNECTING) > 0


def test_converting_and_detecting_contact_nobody_and_change_no_setting(attempts, tmp_path):
    runtimes = list(filter(find_spec, ["openvino", "onnxruntime"]))
    assert runtimes and attempts(DETECTING, squares_file(tmp_path, "v8"), *runtimes) == 0
    home = tmp_path / "home"
    written = {path.relative_to(home).parts[:2] for path in home.rglob("*") if path.is_file()}
    assert written == {(".cache", "augpod_ros")}
