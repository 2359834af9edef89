"""The node over real DDS on loopback: what it adds, how old its results are, and its pace.

python benchmarks/node.py overhead age relay
python benchmarks/node.py pace --model yolox --weights yolox_nano.onnx --data PHOTOS
"""

import argparse
import statistics
import time
from pathlib import Path

import numpy as np
from augpod_ros.msg import TrackArray
from common import new_parser, print_head, print_row
from live import LiveCamera, listen, node_parameters, running
from rclpy.serialization import serialize_message
from sensor_msgs.msg import CameraInfo
from vision_msgs.msg import Detection2DArray

from augpod_ros.cli.flags import add_detector_flags
from augpod_ros.common.paths import DEMO_DRIVE
from augpod_ros.detections import Detections
from augpod_ros.formats.core.messages import detections_2d_message
from augpod_ros.formats.sources import open_frames
from augpod_ros.frames import RgbImage
from augpod_ros.ros.environment import private_network
from augpod_ros.ros.messages.conversions import make

Parameters, Pictures = dict[str, object], list[RgbImage]

DIAGNOSTICS_WINDOW = 6  # seconds after which the node's means have forgotten a frame
RATE, SECONDS, PICTURES = 30, 20, 40


def overhead(parameters: Parameters, pictures: Pictures) -> None:
    start = time.monotonic()
    with running(parameters) as bench:
        bench.spin(120, lambda: bench.node.count_subscribers("image"))
        print(f"Ready after {time.monotonic() - start:.1f} s.")
        print_head("mean ms", "Detector", "added in the node", "added with both DDS hops")
        for size in ((640, 480), (1920, 1080)):
            camera = LiveCamera(bench.node, pictures, size)
            bench.connect(camera.send, camera.ages)
            bench.spin(DIAGNOSTICS_WINDOW)
            for count in range(40):
                camera.send()
                bench.spin(10, lambda camera=camera, count=count: len(camera.ages) > count)
            bench.spin(1.1)
            inference = 1000 * np.mean(bench.inference_seconds())
            totals = np.array([float(bench.status["latency_ms"]), 1000 * np.mean(camera.ages)])
            cells = (f"{ms:.1f}" for ms in (inference, *(totals - inference)))
            print_row(["{}x{}".format(*size), *cells])
            bench.node.destroy_publisher(camera.publisher)


def age(parameters: Parameters, pictures: Pictures) -> None:
    """A camera that is faster than the model."""
    with running(parameters | {"input_size": 480}) as bench:
        camera = LiveCamera(bench.node, pictures, (1920, 1080))
        bench.connect(camera.send, camera.ages)
        start = time.monotonic()
        for _ in bench.ticks(SECONDS, RATE):
            camera.send()
        sent = SECONDS * RATE / (time.monotonic() - start)
        inference = statistics.median(bench.inference_seconds())
    first, last = np.array_split(camera.ages, 2)
    print(f"\n1080p at {sent:.0f} Hz against an inference of {1000 * inference:.0f} ms:")
    print_head("age, ms", "first half", "second half", "largest", "two inferences and a frame")
    figures = np.median(first), np.median(last), max(camera.ages), 2 * inference + 1 / RATE
    print_row(["", *(f"{1000 * figure:.0f}" for figure in figures)])


def pace(parameters: Parameters, pictures: Pictures) -> None:
    """Whether the whole node, held to one core, keeps up with a VGA camera."""
    with running(parameters, one_core=True) as bench:
        camera = LiveCamera(bench.node, pictures, (640, 480))
        tracks = listen(bench.node, TrackArray, "tracks")
        bench.connect(camera.send, camera.ages, tracks)
        start, spent = time.monotonic(), bench.cpu_seconds()
        for _ in bench.ticks(SECONDS, RATE):
            camera.send()
        seconds, spent = time.monotonic() - start, bench.cpu_seconds() - spent
        bench.spin(1)
    print_head("640x480 on one core", "Hz", "answered", "median age, ms", "99th percentile")
    for name, ages in {"detections": camera.ages, "tracks": tracks}.items():
        shares = f"{len(ages) / seconds:.1f}", f"{len(ages) / (SECONDS * RATE):.1%}"
        print_row([name, *shares, *(f"{1000 * a:.1f}" for a in np.percentile(ages, (50, 99)))])
    print(f"The node used {spent / seconds:.0%} of its core.")


def relay(_parameters: Parameters, pictures: Pictures) -> None:
    """From a message's arrival to its answer's publication, for 50 boxes that drift."""
    random = np.random.default_rng(0)
    corners = random.uniform(0, 400, (50, 2))
    boxes = np.hstack([corners, corners + random.uniform(20, 80, (50, 2))])
    labels = np.eye(3)[random.integers(3, size=50)] * random.uniform(0.5, 1, (50, 1))
    print_head("50 boxes", "added in the node, mean ms", "with both DDS hops, median ms")
    for tracking in (False, True):
        with running({"model": "topic", "class_names": "coco", "tracking": tracking}) as bench:
            camera = LiveCamera(bench.node, pictures[:1], (640, 480))
            infos = bench.node.create_publisher(CameraInfo, "camera_info", 1)
            inputs = bench.node.create_publisher(Detection2DArray, "input_detections", 5)

            def send(camera: LiveCamera = camera, inputs=inputs) -> None:
                seen = boxes + 20 * np.sin(time.monotonic()) + random.normal(0, 1, boxes.shape)
                found = Detections(seen, np.zeros((50, 2, 2, 2)), labels, ("0", "2", "56"))
                data = serialize_message(detections_2d_message(make, camera.header(), found))
                # Stamped once it is built, since building takes longer than the relay does.
                inputs.publish(serialize_message(camera.header().stamp)[:12] + data[12:])

            bench.connect(lambda c=camera, i=infos: (i.publish(c.info), send()), camera.ages)
            for _ in bench.ticks(2 * DIAGNOSTICS_WINDOW, RATE):
                send()
            cells = bench.status["latency_ms"], f"{1000 * np.median(camera.ages):.1f}"
        print_row([f"tracking {str(tracking).lower()}", *cells])


PARTS = {part.__name__: part for part in (overhead, age, pace, relay)}


def parse() -> argparse.Namespace:
    parser = new_parser(__doc__)
    parser.add_argument("what", nargs="+", choices=PARTS)
    parser.add_argument("--data", type=Path, default=DEMO_DRIVE, help="The camera's pictures.")
    add_detector_flags(parser)
    return parser.parse_args()


def main() -> None:
    arguments = parse()
    frames = zip(open_frames(arguments.data), range(PICTURES), strict=False)
    pictures = [frame.read_image() for frame, _ in frames]
    with private_network():
        for name in arguments.what:
            PARTS[name](node_parameters(arguments, "maskrcnn-tiny"), pictures)


if __name__ == "__main__":
    main()
