import itertools
import os
import signal
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from sensor_msgs.msg import Image
from support.troubled_node import EMPTY, FAILS, SLOW, VERY_SLOW

from augpod_ros.common.paths import DEMO_DRIVE
from augpod_ros.errors import InputError
from augpod_ros.formats.core.frame_source import DamagedFrame
from augpod_ros.formats.datasets import write_bag
from augpod_ros.formats.sources import open_frames
from augpod_ros.frames import Frame
from augpod_ros.ros.replay.running import through_own_node, through_running_node
from augpod_ros.settings import Settings


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    path = tmp_path_factory.mktemp("replay") / "short drive"
    write_bag(itertools.islice(open_frames(DEMO_DRIVE), 0, 40, 8), path)
    return path


@pytest.fixture
def flags(settings):
    return [f"--{name.replace('_', '-')}={value}" for name, value in settings.items()]


def flat(value, width=64):
    return Frame(f"grey {value}", lambda: np.full((48, width, 3), value, np.uint8), stamp_ns=0)


def play(frames):
    return list(through_running_node(frames, "/robot/front", "image", 120, paced=False))


def test_a_replay_scores_as_eval_does(augpod, robot, bag, flags):
    expected = augpod("eval", bag, "--json", *flags).json
    assert expected["tp"] > 0
    for words in (flags, ["--running", "robot/front", "--wait", 120]):
        scores = augpod("replay", bag, "--json", *words).json
        for name in ("pdq", "map", "coverage_90", "tp", "fp", "fn"):
            assert scores[name] == pytest.approx(expected[name], abs=1e-4)


def test_no_frame_is_lost_to_a_slow_detector(front):
    def damaged():
        raise DamagedFrame("cut short")

    frames = [flat(VERY_SLOW), flat(EMPTY), replace(flat(0), read_image=damaged), flat(20)]
    before = int(front.peer.status("/robot/front/image")["frames_received"])
    front.close()
    pairs = play(frames)
    assert [frame.name for frame, _ in pairs] == [frame.name for frame in frames]
    dark = [None if found is None else found.gamma_corrected for _, found in pairs]
    assert dark == [False, False, None, True]
    front.peer.status("/robot/front/image", lambda s: int(s["frames_received"]) == before + 3)


def test_reports_that_piled_up_behind_a_busy_caller_do_not_make_a_frame_look_lost(peer):
    before = int(peer.status("/robot/front/image")["frames_received"])
    pairs = through_running_node([flat(SLOW)] * 3, "/robot/front", "image", 120, paced=False)
    next(pairs)
    time.sleep(6)
    assert len(list(pairs)) == 2
    peer.status("/robot/front/image", lambda s: int(s["frames_received"]) == before + 3)


def test_a_frame_that_the_node_cannot_answer_is_named(robot):
    with pytest.raises(InputError, match=rf"grey {FAILS}: no result .* fell off the bus"):
        play([flat(EMPTY), flat(FAILS)])


def test_a_live_camera_is_not_disturbed(peer):
    peer.node.create_publisher(Image, "front/image", 1)
    with pytest.raises(InputError, match="something else publishes /robot/front/image"):
        play([flat(EMPTY)])


def test_its_own_node_is_private_and_its_death_is_reported(robot, settings):
    def children():
        listings = Path("/proc/self/task").glob("*/children")
        return {int(pid) for listing in listings for pid in listing.read_text().split()}

    others, domain = children(), os.environ["ROS_DOMAIN_ID"]
    pairs = through_own_node(itertools.repeat(flat(EMPTY)), Settings(**settings))
    next(pairs)
    (node,) = children() - others
    environment = Path(f"/proc/{node}/environ").read_text().split("\0")
    assert "ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST" in environment
    assert f"ROS_DOMAIN_ID={domain}" not in environment
    os.kill(node, signal.SIGKILL)
    with pytest.raises(InputError, match="the node was killed by SIGKILL"):
        list(pairs)
    assert os.environ["ROS_DOMAIN_ID"] == domain


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--weights", "it's: [gone].pth"], "the node stopped: it's: [gone].pth: no such weights"),
        (["--running", "nobody", "--wait", 0.2], "no active detector reads /nobody/image"),
        (["--running", "no body"], "Invalid namespace"),
        (["--running", "--model", "detr"], "keeps its own settings"),
    ],
)
def test_refusals(augpod, network, bag, words, message):
    outcome = augpod("replay", bag, *words)
    assert outcome.status == 1 and message in outcome.err
    assert len(outcome.err.splitlines()) == 1
