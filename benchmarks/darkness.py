"""PDQ and coverage on darkened copies of labelled frames, with each correction.

python benchmarks/darkness.py PHOTOS --model detr --levels 0.12
"""

from dataclasses import replace
from functools import partial

import numpy as np
from common import data_parser, hundredths, labelled_frames, print_head, print_row, score

from augpod_ros.cli.flags import detector_settings
from augpod_ros.detector import Detector
from augpod_ros.frames import Frame, RgbImage
from augpod_ros.imaging.brightening import mean_value

CORRECTIONS = {"no correction": 1.0, "gamma 0.4": 0.4, "default": None}
NOISE = 1.0


def darkened(frame: Frame, level: float, seed: int) -> RgbImage:
    image = frame.read_image()
    noise = np.random.default_rng(seed).normal(0, NOISE, image.shape)
    return (image * level + noise).round().clip(0, 255).astype(np.uint8)


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--levels", type=float, nargs="+", default=[0.4, 0.25, 0.12, 0.05])
    parser.add_argument("--days", action="store_true", help="Leave out frames that are dark.")
    arguments = parser.parse_args()
    detector = Detector(detector_settings(arguments))
    frames = labelled_frames(arguments.data, arguments.every)
    if arguments.days:
        threshold = detector.settings.dark_threshold
        frames = [frame for frame in frames if mean_value(frame.read_image()) >= threshold]

    print_head(f"PDQ (in 90%), on {len(frames)} frames", *CORRECTIONS)
    for level in (1, *arguments.levels):
        dark = [replace(f, read_image=partial(darkened, f, level, n)) for n, f in enumerate(frames)]
        cells = []
        for gamma in CORRECTIONS.values():
            detector.update(gamma=gamma)
            scores = score(detector, frames if level == 1 else dark)
            cells.append(f"{hundredths(scores.pdq)} ({hundredths(scores.corners.coverage(0.9))})")
        print_row(["as they are" if level == 1 else f"x {level}", *cells])


if __name__ == "__main__":
    main()
