"""Two cameras with depth, moving TF and every 3D output, bad frames and restarts, for a long time.

python benchmarks/soak.py --minutes 60
"""

import array
import itertools
import sys
import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from augpod_ros.msg import TrackArray
from common import labelled_frames, new_parser, print_head, print_row
from live import Bench, LiveCamera, listen, node_parameters, running
from rclpy.qos import ReliabilityPolicy
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import CameraInfo, Image, PointCloud2
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection3DArray
from visualization_msgs.msg import MarkerArray

from augpod_ros.cli.flags import add_detector_flags
from augpod_ros.common.paths import DEMO_DRIVE
from augpod_ros.formats.core.messages import image_message, stamp_ns, transforms_message
from augpod_ros.frames import RgbImage
from augpod_ros.ros.environment import private_network
from augpod_ros.ros.messages.conversions import make
from augpod_ros.world.transforms import Rigid

SIZES = {"a/": (320, 240), "b/": (212, 120)}
BAD_EVERY, RESTART_EVERY = 50, 40  # frames; seconds, or a quarter of a shorter run
LEAST_ANSWERED, MOST_MEMORY_GROWTH = 0.9, 0.05
_AGE_SLACK = 0.05  # seconds
_LOOKING_AHEAD = np.array([[0.0, 0, 1], [-1, 0, 0], [0, -1, 0]])
_BAD = Image(width=640, height=480, step=1920, encoding="rgb8", data=array.array("B", [0]))
_QOS = (ReliabilityPolicy.BEST_EFFORT, ReliabilityPolicy.RELIABLE, ReliabilityPolicy.RELIABLE)


class Figures(NamedTuple):
    answered: dict[str, float]  # each topic's messages, as a share of the frames that are due one
    megabytes: Sequence[float]  # the median in each part of the run
    ages: dict[str, Sequence[float]]  # likewise, in seconds


def faults(figures: Figures, least_detected: float = LEAST_ANSWERED) -> list[str]:
    """The first part of a run is left out as warming up."""
    found = [
        f"{topic} answered {share:.0%} of the frames"
        for topic, share in figures.answered.items()
        if share < (least_detected if "detections" in topic else LEAST_ANSWERED)
    ]
    if (growth := max(figures.megabytes[1:]) / figures.megabytes[1] - 1) > MOST_MEMORY_GROWTH:
        found.append(f"memory grew by {growth:.0%}")
    for topic, ages in figures.ages.items():
        if not ages[-1] <= 1.5 * ages[1] + _AGE_SLACK:
            found.append(f"{topic} aged from {ages[1]:.3f} s to {ages[-1]:.3f} s")
    return found


class DepthCamera(LiveCamera):
    """It looks at a rough wall 3 m away, from a robot that drives in a circle."""

    def __init__(self, node, pictures: Sequence[RgbImage], prefix: str) -> None:
        super().__init__(node, pictures, SIZES[prefix], prefix)
        wall = np.random.default_rng(0).normal(3000, 20, SIZES[prefix][::-1]).astype(np.uint16)
        self._depth = image_message(make, self.header(), wall, "16UC1")
        self._depths = node.create_publisher(Image, f"{prefix}depth", 5)
        self._infos = node.create_publisher(CameraInfo, f"{prefix}camera_info", 5)
        self._tf = node.create_publisher(TFMessage, "/tf", 100)
        self.heard = {
            f"{prefix}detections": self.ages,
            f"{prefix}detections_3d": listen(node, Detection3DArray, f"{prefix}detections_3d"),
            f"{prefix}tracks": listen(node, TrackArray, f"{prefix}tracks"),
            f"{prefix}obstacles": listen(node, PointCloud2, f"{prefix}obstacles"),
        }
        drawn = {"annotated_image": Image, "markers_3d": MarkerArray}
        for topic, kind in drawn.items():
            node.create_subscription(kind, prefix + topic, lambda _: None, 1, raw=True)

    def send(self, message: Image | None = None) -> Image:
        sent = super().send(message)
        self._depth.header = self.info.header = sent.header
        self._depths.publish(self._depth)
        self._infos.publish(self.info)
        turn = Rotation.from_euler("z", 0.1 * time.monotonic()).as_matrix()
        pose = Rigid(turn @ _LOOKING_AHEAD, turn @ (0, -2, 0.5))
        link = pose.stamped("odom", self.frame_id, stamp_ns(sent.header) + 10**6)
        self._tf.publish(transforms_message(make, [link]))
        return sent


def soak(bench: Bench, seconds: float, rate: float, parts: int) -> Figures:
    pictures = [frame.read_image() for frame in labelled_frames(DEMO_DRIVE)]
    cameras = [DepthCamera(bench.node, pictures + pictures[::-1], prefix) for prefix in SIZES]
    for camera in cameras:
        bench.connect(camera.send, *camera.heard.values())
    heard = {topic: ages for camera in cameras for topic, ages in camera.heard.items()}
    restarts = zip(itertools.cycle(cameras), itertools.cycle(_QOS), strict=False)
    between_restarts = round(rate * min(RESTART_EVERY, seconds / 4))
    memory, sound, start = [], 0, time.monotonic()
    for number in bench.ticks(seconds, rate):
        is_bad = number % BAD_EVERY == 5
        sound += not is_bad
        for camera in cameras:
            camera.send(_BAD if is_bad else None)
        if number % between_restarts == between_restarts // 2:
            camera, reliability = next(restarts)
            camera.restart(reliability)
        memory.append(bench.megabytes())
        if time.monotonic() > start + seconds:  # a busy computer slows the cameras too
            break
    print(f"{len(memory)} frames a camera at {len(memory) / (time.monotonic() - start):.1f} Hz.")
    bench.spin(1)

    def medians(values: Sequence[float]) -> list[float]:
        return [float(np.median(part)) for part in np.array_split(values, parts)]

    return Figures(
        {t: len(ages) / (sound if "detections" in t else len(memory)) for t, ages in heard.items()},
        medians(memory),
        {topic: medians(ages) for topic, ages in heard.items()},
    )


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--rate", type=float, default=30, help="Of each camera, in Hz.")
    parser.add_argument(
        "--least-detected",
        type=float,
        default=LEAST_ANSWERED,
        metavar="SHARE",
        help="Of the frames (0.9). Lower it only for a model that is slower than the cameras.",
    )
    add_detector_flags(parser)
    arguments = parser.parse_args()
    rig = {"cameras": [prefix.strip("/") for prefix in SIZES], "target_frame": "odom"}
    parts = 10 if arguments.minutes >= 10 else 4
    with private_network(), running(node_parameters(arguments, "uadet-tiny") | rig) as bench:
        figures = soak(bench, 60 * arguments.minutes, arguments.rate, parts)
    print_head("median in each part", "answered", *map(str, range(1, parts + 1)))
    print_row(["memory, MB", "", *(f"{size:.0f}" for size in figures.megabytes)])
    for topic, ages in figures.ages.items():
        share = f"{figures.answered[topic]:.1%}"
        print_row([f"age of {topic}, ms", share, *(f"{1000 * age:.0f}" for age in ages)])
    if found := faults(figures, arguments.least_detected):
        sys.exit(f"the soak failed: {'; '.join(found)}")


if __name__ == "__main__":
    main()
