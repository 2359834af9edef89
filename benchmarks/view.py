"""What each kind of bad view costs a detector, and how often the view judge notices it.

python benchmarks/view.py coco-val --model yolox --weights yolox_nano.onnx
"""

import time
from collections.abc import Callable

import cv2
import numpy as np
import spoiling
from common import data_parser, hundredths, print_head, print_row

from augpod_ros.cli.flags import detector_settings
from augpod_ros.detector import Detector
from augpod_ros.evaluation.matching import match_boxes
from augpod_ros.formats.sources import open_frames
from augpod_ros.frames import Frame, RgbImage
from augpod_ros.imaging.view_quality import ViewJudge, picture_problem

CONDITIONS = {
    "motion blur, pixels": (spoiling.shaken, (12, 15, 20, 28, 40)),
    "defocus, sigma in pixels": (spoiling.defocused, (3, 4, 6, 8)),
    "noise, sigma in grey levels": (spoiling.noisy, (40, 48, 64, 80, 110)),
    "overexposure, times": (spoiling.overexposed, (4, 5, 9, 14, 24)),
    "darkness, times": (spoiling.darkened, (24, 28, 40, 56, 80)),
    "covered share of the lens": (spoiling.covered, (0.4, 0.5, 0.6, 0.75, 1)),
}
SIZES = ((320, 240), (640, 480), (1920, 1080), (3840, 2160))


def found_and_flagged(
    detector: Detector, frames: list[Frame], spoil: Callable | None = None, level: float = 0
) -> tuple[int, float]:
    found, flagged, random = 0, 0, np.random.default_rng(0)
    for frame in frames:
        picture = spoil(frame.read_image(), level, random) if spoil else frame.read_image()
        found += len(match_boxes(frame.truth, detector(picture))[0])
        flagged += bool(picture_problem(picture))
    return found, flagged / len(frames)


def print_times(picture: RgbImage) -> None:
    """Each picture is a new copy, as a camera's is. Copying it is the yardstick."""
    print_head("size", "judging, ms", "copying the picture, ms")
    for size in SIZES:
        judge, resized, times = ViewJudge(), cv2.resize(picture, size), []
        for index in range(100):
            start = time.perf_counter()
            fresh = resized.copy()
            copied = time.perf_counter()
            judge.judge(fresh, index / 30)
            times.append((time.perf_counter() - copied, copied - start))
        print_row(["{}x{}".format(*size), *(f"{1000 * t:.2f}" for t in np.median(times, axis=0))])


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--times", action="store_true", help="Only time the judge.")
    arguments = parser.parse_args()
    every_frame = list(open_frames(arguments.data).labelled())
    frames = every_frame[:: arguments.every]
    if arguments.times:
        print_times(frames[0].read_image())
        return
    detector = Detector(detector_settings(arguments))
    clean = found_and_flagged(detector, frames)[0]
    judge = ViewJudge()
    alarms = [not judge.judge(f.read_image(), n / 30).clear for n, f in enumerate(every_frame)]
    print(f"{clean} objects found in {len(frames)} frames")
    print_head("condition", "level", "objects still found, %", "frames flagged, %")
    print_row([f"clean, all {len(alarms)} frames", "", 100, hundredths(np.mean(alarms))])
    for name, (spoil, levels) in CONDITIONS.items():
        for level in levels:
            found, flagged = found_and_flagged(detector, frames, spoil, level)
            print_row([name, level, hundredths(found / clean), hundredths(flagged)])
            if found < clean / 2 and flagged >= 0.95:
                break


if __name__ == "__main__":
    main()
