"""Each architecture, in a small size, learns a few photos by heart: a check of its training path.

python benchmarks/overfit.py PHOTOS [--models fcos htc]
"""

import sys
import tempfile
from pathlib import Path

from common import labelled_frames, new_parser, print_head, print_row, score

from augpod_ros.detector import Detector
from augpod_ros.formats.datasets import write_coco_dataset
from augpod_ros.frames import Frame
from augpod_ros.models.architecture import DENSE_FAMILIES, RCNN_FAMILIES
from augpod_ros.training.recipe import read_recipe
from augpod_ros.training.run import train

PHOTOS, GOAL = 4, 0.9
SMALL = {"input_size": 128, "flip": False, "brightness": 0, "warmup_steps": 10, "half": False}


def is_legible(frame: Frame) -> bool:
    """Wide, with several objects, all of which can still be seen at the small input size."""
    truth = frame.truth
    sides = truth.boxes[:, 2:] - truth.boxes[:, :2]
    return truth.width > truth.height and len(sides) >= 3 and sides.min() > truth.height / 12


def main() -> None:
    families = [*RCNN_FAMILIES, *DENSE_FAMILIES]
    parser = new_parser(__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--models", nargs="+", choices=families, default=families)
    parser.add_argument("--steps", type=int, default=120)
    arguments = parser.parse_args()
    frames = list(filter(is_legible, labelled_frames(arguments.data)))[:PHOTOS]
    objects = [item.class_name for frame in frames for item in frame.truth.objects]

    print_head(f"{len(frames)} photos, {len(objects)} objects", "AP50", "AP")
    lowest = 1.0
    with tempfile.TemporaryDirectory() as scratch:
        data = Path(scratch, "photos")
        write_coco_dataset(frames, data)
        values = SMALL | {"data": [str(data)], "classes": sorted(set(objects)), "holdout": 0}
        values |= {"steps": arguments.steps, "batch_size": len(frames)}
        for family in arguments.models:
            recipe = read_recipe("uadet-tiny" if family in DENSE_FAMILIES else "maskrcnn-tiny")
            weights = train(recipe.with_values(values | {"model": family}), Path(scratch, family))
            boxes = score(Detector(weights=weights, score_threshold=0), frames).box_metrics
            print_row([family, f"{boxes.ap50:.2f}", f"{boxes.map:.2f}"])
            lowest = min(lowest, boxes.ap50)
    sys.exit(lowest < GOAL)


if __name__ == "__main__":
    main()
