"""What the default number format costs, against float32.

python benchmarks/precision.py DATA --model detr
python benchmarks/precision.py ROOMS --model maskrcnn-tiny --screening
"""

from common import data_parser, hundredths, labelled_frames, print_head, print_row

from augpod_ros.cli.flags import detector_settings
from augpod_ros.detector import Detector
from augpod_ros.uncertainty.fitting.observing import observe
from augpod_ros.uncertainty.fitting.quality import measure


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--screening", action="store_true", help="Sample every candidate too.")
    arguments = parser.parse_args()
    settings = detector_settings(arguments)
    frames = labelled_frames(arguments.data, arguments.every)
    cases = {"": {"precision": "float32"}, ", the default": {}}
    if arguments.screening:
        cases[", unscreened"] = {"precision": "float32", "candidates": 0, "proposals": 1000}

    print_head(f"on {len(frames)} frames", "PDQ", "mAP", "recall", "in 90%")
    for note, changes in cases.items():
        detector = Detector(settings, **changes)
        found = measure(observe(detector, frames), detector.calibration)
        name = f"{detector.facts.runtime}, {detector.facts.precision}{note}"
        print_row([name, *map(hundredths, (found.pdq, found.map, found.recall, found.coverage))])


if __name__ == "__main__":
    main()
