"""The node over real DDS on loopback: its overhead, the age of its results, and a soak.

python benchmarks/node.py overhead age
python benchmarks/node.py soak --minutes 30
"""

import array
import itertools
import statistics
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
from augpod_ros.msg import ProbabilisticDetectionArray
from common import labelled_frames, new_parser, print_head, print_row
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, Image
from visualization_msgs.msg import MarkerArray

from augpod_ros.common.paths import DEMO_DRIVE
from augpod_ros.detector import Detector
from augpod_ros.formats.core.messages import camera_message, header_message, image_message, stamp_ns
from augpod_ros.frames import Camera
from augpod_ros.ros.environment import private_network
from augpod_ros.ros.main import main as node_main
from augpod_ros.ros.messages.conversions import make
from augpod_ros.ros.replay.process import NodeProcess, end_with_parent
from augpod_ros.ros.replay.running import client_node

MODEL = {"model": "maskrcnn-tiny"}
INFERENCE = "inference took "
DIAGNOSTICS_WINDOW = 6  # seconds after which the node's means have forgotten a frame


class TimedDetector(Detector):
    """Logs each frame's own time, so that the node's share is known frame by frame."""

    def __call__(self, image):
        start = time.perf_counter()
        detections = super().__call__(image)
        print(f"{INFERENCE}{time.perf_counter() - start}", flush=True)
        return detections


class FakeCamera:
    def __init__(self, node, size: tuple[int, int], prefix: str = "") -> None:
        self.node, self.prefix, self.ages = node, prefix, []
        pictures = (cv2.resize(f.read_image(), size) for f in labelled_frames(DEMO_DRIVE, 8))
        header = header_message(make, 0, "camera")
        self.messages = itertools.cycle([image_message(make, header, p, "rgb8") for p in pictures])
        self.publisher = node.create_publisher(Image, f"{prefix}image", 1)
        node.create_subscription(ProbabilisticDetectionArray, f"{prefix}detections", self.hear, 10)

    def send(self, message: Image | None = None) -> None:
        message = message or next(self.messages)
        message.header = header_message(make, time.time_ns(), "camera")
        self.publisher.publish(message)

    def hear(self, result: ProbabilisticDetectionArray) -> None:
        self.ages.append((time.time_ns() - stamp_ns(result.header)) / 1e9)

    def restart(self, reliability: ReliabilityPolicy) -> None:
        self.node.destroy_publisher(self.publisher)
        qos = QoSProfile(depth=1, reliability=reliability)
        self.publisher = self.node.create_publisher(Image, f"{self.prefix}image", qos)


class Bench:
    def __init__(self, process: NodeProcess, node) -> None:
        self.process, self.node = process, node
        self.executor = SingleThreadedExecutor(context=node.context)
        self.executor.add_node(node)

    def spin(self, seconds: float, until=lambda: False) -> None:
        deadline = time.monotonic() + seconds
        while not until() and (left := deadline - time.monotonic()) > 0:
            self.executor.spin_once(timeout_sec=min(left, 0.05))
            self.process.check_alive()

    def connect(self, camera: FakeCamera) -> None:
        while not camera.ages:
            camera.send()
            self.spin(0.5)
        self.spin(1)
        camera.ages.clear()
        self.process.log.clear()

    def inference_seconds(self) -> list[float]:
        lines = [line for line in list(self.process.log) if line.startswith(INFERENCE)]
        return [float(line.removeprefix(INFERENCE)) for line in lines]

    def megabytes(self) -> float:
        return int(Path(f"/proc/{self.process.process.pid}/statm").read_text().split()[1]) * 4096e-6


@contextmanager
def running(**parameters: object) -> Iterator[Bench]:
    command = (sys.executable, __file__)
    with NodeProcess(MODEL | parameters, command=command) as process, client_node("/") as node:
        yield Bench(process, node)


def overhead() -> None:
    start = time.monotonic()
    with running() as bench:
        bench.spin(120, lambda: bench.node.count_subscribers("image"))
        print(f"Ready after {time.monotonic() - start:.1f} s.")
        reports = []
        bench.node.create_subscription(DiagnosticArray, "/diagnostics", reports.append, 10)
        print_head("mean ms", "Detector", "added in the node", "added with both DDS hops")
        for size in ((640, 480), (1920, 1080)):
            camera = FakeCamera(bench.node, size)
            bench.connect(camera)
            bench.spin(DIAGNOSTICS_WINDOW)
            for count in range(40):
                camera.send()
                bench.spin(10, lambda camera=camera, count=count: len(camera.ages) > count)
            bench.spin(1.1)
            inference = 1000 * np.mean(bench.inference_seconds())
            values = {item.key: item.value for item in reports[-1].status[-1].values}
            added = np.array([float(values["latency_ms"]), 1000 * np.mean(camera.ages)]) - inference
            print_row(["{}x{}".format(*size), *(f"{ms:.1f}" for ms in (inference, *added))])
            bench.node.destroy_publisher(camera.publisher)


def age(seconds: float = 20, rate: float = 30) -> None:
    with running(input_size=480) as bench:
        camera = FakeCamera(bench.node, (1920, 1080))
        bench.connect(camera)
        start = time.monotonic()
        for number in range(round(seconds * rate)):
            camera.send()
            bench.spin(max(start + (number + 1) / rate - time.monotonic(), 0.001))
        sent = seconds * rate / (time.monotonic() - start)
        inference = statistics.median(bench.inference_seconds())
    first, last = np.array_split(camera.ages, 2)
    print(f"\n1080p at {sent:.0f} Hz against an inference of {1000 * inference:.0f} ms:")
    print_head("age, ms", "first half", "second half", "largest", "two inferences and a frame")
    figures = np.median(first), np.median(last), max(camera.ages), 2 * inference + 1 / rate
    print_row(["", *(f"{1000 * figure:.0f}" for figure in figures)])


def soak(minutes: float, rate: float) -> None:
    """Two cameras with pictures and markers on; bad frames and restarts all along."""
    with running(cameras=["a", "b"], masks=True) as bench:
        sizes = {"a/": (640, 480), "b/": (424, 240)}
        cameras = [FakeCamera(bench.node, size, prefix) for prefix, size in sizes.items()]
        infos = {}
        for prefix, (width, height) in sizes.items():
            bench.node.create_subscription(Image, f"{prefix}annotated_image", lambda _: None, 1)
            bench.node.create_subscription(MarkerArray, f"{prefix}markers", lambda _: None, 1)
            matrix = np.array([[400, 0, width / 2], [0, 400, height / 2], [0, 0, 1]])
            header = header_message(make, 0, "camera")
            publisher = bench.node.create_publisher(CameraInfo, f"{prefix}camera_info", 1)
            infos[publisher] = camera_message(make, header, Camera(width, height, matrix))
        bench.connect(cameras[0])
        bad = Image(width=640, height=480, step=1920, encoding="rgb8", data=array.array("B", [0]))
        kinds = itertools.cycle([ReliabilityPolicy.BEST_EFFORT] * 2 + [ReliabilityPolicy.RELIABLE])
        memory, rounds = [], round(60 * minutes * rate)
        for number in range(rounds):
            for camera in cameras:
                camera.send(bad if number % 11 == 5 else None)
            for publisher, info in infos.items():
                publisher.publish(info)
            if number % 25 == 24:
                cameras[number % 2].restart(next(kinds))
            bench.spin(1 / rate)
            memory.append(bench.megabytes())
    tenths = [np.median(part) for part in np.array_split(memory, 10)]
    growth = max(tenths[1:]) / tenths[1] - 1
    answered = " and ".join(str(len(camera.ages)) for camera in cameras)
    print(f"\n{rounds} frames a camera, {answered} answered, {rounds // 25} restarts.")
    print(f"MB in each tenth: {' '.join(f'{mb:.0f}' for mb in tenths)}; growth {growth:.1%}.")
    if growth > 0.05 or min(len(camera.ages) for camera in cameras) < rounds / 4:
        sys.exit("the soak failed")


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("what", nargs="+", choices=("overhead", "age", "soak"))
    parser.add_argument("--minutes", type=float, default=30, help="Of the soak.")
    parser.add_argument("--rate", type=float, default=1, help="Of each camera in the soak, in Hz.")
    arguments = parser.parse_args()
    parts = {"overhead": overhead, "age": age}
    with private_network():
        for name in arguments.what:
            parts.get(name, lambda: soak(arguments.minutes, arguments.rate))()


if __name__ == "__main__":
    if "--ros-args" in sys.argv:
        end_with_parent()
        sys.exit(node_main(make_detector=TimedDetector))
    main()
