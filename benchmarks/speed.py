"""How the Detector's time depends on frame sizes, samples, masks, pictures and bags.

python benchmarks/speed.py --model maskrcnn-tiny
"""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial

import cv2
import numpy as np
from common import camera_pictures, new_parser, print_head, print_row, score

from augpod_ros.common.paths import DEMO_DRIVE
from augpod_ros.detector import Detector
from augpod_ros.formats.sources import open_frames
from augpod_ros.frames import RgbImage
from augpod_ros.imaging.drawing import draw_detections

AUGPOD = (sys.executable, "-m", "augpod_ros.cli")


def median_seconds(work: Callable[[], object], runs: int) -> float:
    times = []
    for _ in range(runs + 1):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def sweep(model: str, image: RgbImage, runs: int) -> None:
    def case(size=(640, 480), draw=False, picture=image, **settings) -> Callable[[], object]:
        detector, frame = Detector(model=model, **settings), cv2.resize(picture, size)
        return (
            (lambda: draw_detections(frame, detector(frame))) if draw else partial(detector, frame)
        )

    cases = {
        "320x240": case((320, 240)),
        "1920x1080": case((1920, 1080)),
        "3840x2160": case((3840, 2160)),
        "3840x2160, dark": case((3840, 2160), picture=image // 8),
        "an empty scene": case(picture=np.full_like(image, 128)),
        "crowded: threshold 0": case(score_threshold=0, min_support=0),
        "1 sample": case(samples=1),
        "50 samples": case(samples=50),
        "with the picture drawn": case(draw=True),
    }
    if model.startswith("maskrcnn"):
        cases["with masks"] = case(masks=True)
        cases["3840x2160, with masks, drawn"] = case((3840, 2160), draw=True, masks=True)
    # In turns, so that a change of load falls on all alike.
    works = [case(), *cases.values()]
    usual, *others = np.median([[median_seconds(w, 1) for w in works] for _ in range(runs)], axis=0)
    print_head(model, f"time over 640x480 at 20 samples ({1000 * usual:.0f} ms)")
    for name, seconds in zip(cases, others, strict=True):
        print_row([name, f"{seconds / usual:.2f}"])

    detector = Detector(model=model)
    pictures = [frame.read_image() for frame in open_frames(DEMO_DRIVE)]
    alone = median_seconds(lambda: list(map(detector, pictures)), 3)
    whole = median_seconds(lambda: score(detector, open_frames(DEMO_DRIVE)), 3)
    print(
        f"\nA bag is read, detected and scored at {alone / whole:.0%} of the detector's own rate."
    )


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--model", default="maskrcnn-tiny")
    parser.add_argument("--runs", type=int, default=10)
    arguments = parser.parse_args()
    sweep(arguments.model, camera_pictures()[1], arguments.runs)
    show_help = partial(subprocess.check_output, [*AUGPOD, "--help"])
    print(f"`augpod --help` takes {median_seconds(show_help, 5):.2f} s.")


if __name__ == "__main__":
    main()
