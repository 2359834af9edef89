"""The real node and its cameras, over DDS on loopback. Run as a script, this is that node."""

import argparse
import itertools
import os
import struct
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
from augpod_ros.msg import ProbabilisticDetectionArray
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import Image

from augpod_ros.cli.flags import detector_settings
from augpod_ros.detector import Detector
from augpod_ros.formats.core.messages import camera_message, header_message, image_message
from augpod_ros.frames import Camera, RgbImage
from augpod_ros.ros.main import main as node_main
from augpod_ros.ros.messages.conversions import make
from augpod_ros.ros.parameter_values import parameter_values
from augpod_ros.ros.replay.process import NodeProcess, end_with_parent
from augpod_ros.ros.replay.running import client_node

_INFERENCE = "inference took "


class TimedDetector(Detector):
    """Logs each frame's own time, so that the node's share is known frame by frame."""

    def __call__(self, image):
        start = time.perf_counter()
        detections = super().__call__(image)
        print(f"{_INFERENCE}{time.perf_counter() - start}", flush=True)
        return detections


def listen(node, kind: type, topic: str) -> list[float]:
    """A list that grows by each message's age in seconds. Only the stamp is decoded."""
    ages = []

    def hear(data: bytes) -> None:
        seconds, nanoseconds = struct.unpack_from("<iI", data, 4)
        ages.append(time.time() - seconds - nanoseconds / 1e9)

    node.create_subscription(kind, topic, hear, 30, raw=True)
    return ages


class LiveCamera:
    def __init__(
        self, node, pictures: Sequence[RgbImage], size: tuple[int, int], prefix: str = ""
    ) -> None:
        self.node, self.prefix, (width, height) = node, prefix, size
        self.frame_id = f"{prefix}optical"
        self.messages = itertools.cycle(
            [image_message(make, self.header(), cv2.resize(p, size), "rgb8") for p in pictures]
        )
        matrix = np.array([[width, 0, width / 2], [0, width, height / 2], [0, 0, 1]])
        self.info = camera_message(make, self.header(), Camera(width, height, matrix))
        self.publisher = node.create_publisher(Image, f"{prefix}image", 5)
        self.ages = listen(node, ProbabilisticDetectionArray, f"{prefix}detections")

    def header(self):
        return header_message(make, time.time_ns(), self.frame_id)

    def send(self, message: Image | None = None) -> Image:
        message = message or next(self.messages)
        message.header = self.header()
        self.publisher.publish(message)
        return message

    def restart(self, reliability: ReliabilityPolicy) -> None:
        self.node.destroy_publisher(self.publisher)
        qos = QoSProfile(depth=5, reliability=reliability)
        self.publisher = self.node.create_publisher(Image, f"{self.prefix}image", qos)


class Bench:
    def __init__(self, process: NodeProcess, node) -> None:
        self.process, self.node = process, node
        self.executor = SingleThreadedExecutor(context=node.context)
        self.executor.add_node(node)
        self.status: dict[str, str] = {}  # the last camera's newest diagnostic values
        node.create_subscription(DiagnosticArray, "/diagnostics", self._on_report, 10)

    def spin(self, seconds: float, until: Callable[[], object] = lambda: False) -> None:
        deadline = time.monotonic() + seconds
        while not until() and (left := deadline - time.monotonic()) > 0:
            self.executor.spin_once(timeout_sec=min(left, 0.05))
            self.process.check_alive()

    def ticks(self, seconds: float, rate: float) -> Iterator[int]:
        """Counts at a camera's pace. Like a camera, it sends no burst to make up for a delay."""
        due = time.monotonic()
        for number in range(round(seconds * rate)):
            yield number
            due = max(due + 1 / rate, time.monotonic() + 0.5 / rate)
            self.spin(due - time.monotonic())

    def connect(self, send: Callable[[], object], *answers: list[float]) -> None:
        """Send until each list has had an answer, and then forget those."""
        while not all(answers):
            send()
            self.spin(0.5)
        self.spin(1)
        for ages in answers:
            ages.clear()
        self.process.log.clear()

    def inference_seconds(self) -> list[float]:
        lines = [line for line in list(self.process.log) if line.startswith(_INFERENCE)]
        return [float(line.removeprefix(_INFERENCE)) for line in lines]

    def megabytes(self) -> float:
        return int(self._accounts("statm")[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6

    def cpu_seconds(self) -> float:
        return sum(map(int, self._accounts("stat")[13:15])) / os.sysconf("SC_CLK_TCK")

    def _accounts(self, name: str) -> list[str]:
        return Path(f"/proc/{self.process.process.pid}/{name}").read_text().split()

    def _on_report(self, report: DiagnosticArray) -> None:
        self.status = {item.key: item.value for item in report.status[-1].values}


def node_parameters(arguments: argparse.Namespace, default_model: str) -> dict[str, object]:
    settings = detector_settings(arguments)
    return parameter_values(settings) | (
        {} if settings.model or settings.weights else {"model": default_model}
    )


@contextmanager
def running(parameters: Mapping[str, object], one_core: bool = False) -> Iterator[Bench]:
    pinning = ("taskset", "--cpu-list", str(max(os.sched_getaffinity(0))))
    command = (*pinning * one_core, sys.executable, __file__)
    with NodeProcess(parameters, command=command) as process, client_node("/") as node:
        yield Bench(process, node)


if __name__ == "__main__":
    end_with_parent()
    sys.exit(node_main(make_detector=TimedDetector))
