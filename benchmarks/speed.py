"""The Detector beside stock models, and how its time depends on what is asked of it.

python benchmarks/speed.py stock --runs 5     # maskrcnn, uadet, detr and the embedded models
python benchmarks/speed.py sweep              # frame sizes, samples, masks, pictures, bags

torchvision's models get random weights unless --pretrained is given. With `stock`, other flags go
to `augpod bench`.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch
from common import labelled_frames, new_parser, print_head, print_row, score
from torchvision.models import detection

from augpod_ros.common.paths import DEMO_DRIVE
from augpod_ros.detector import Detector
from augpod_ros.formats.sources import open_frames
from augpod_ros.frames import RgbImage
from augpod_ros.imaging.drawing import draw_detections
from augpod_ros.timing.measuring import OURS

STOCK_BUILDERS = {
    "maskrcnn": detection.maskrcnn_resnet50_fpn_v2,
    "uadet": detection.fcos_resnet50_fpn,
}
MODELS = (*STOCK_BUILDERS, "detr", "maskrcnn-tiny", "uadet-tiny")
AUGPOD = (sys.executable, "-m", "augpod_ros.cli")
BENCH = (*AUGPOD, "bench", "--json", "--k-passes", "false")


@torch.no_grad()
def random_weights(model: str, image: RgbImage, path: Path) -> Path:
    """With norm statistics from a real picture, so that nothing overflows."""
    torch.manual_seed(0)
    stock = STOCK_BUILDERS[model](weights=None, weights_backbone=None, min_size=256)
    for norm in stock.modules():
        if isinstance(norm, torch.nn.BatchNorm2d):
            norm.momentum = 1.0
    stock.backbone.train()(
        stock.transform([torch.from_numpy(image).permute(2, 0, 1) / 255])[0].tensors
    )
    torch.save(stock.state_dict(), path)
    return path


def against_stock(
    models: list[str], image: RgbImage, runs: int, pretrained: bool, flags: list[str]
) -> None:
    print_head("640x480", "ms", "MB", "stock", "stock, no masks", "detections")
    for model in models:
        with tempfile.TemporaryDirectory() as scratch:
            weights = ""
            if model in STOCK_BUILDERS and not pretrained:
                weights = random_weights(model, image, Path(scratch, "random.pth"))
            count = 10 * runs if model.endswith("-tiny") else runs
            words = ["--model", model, "--weights", weights, "--runs", count, *flags]
            result = json.loads(subprocess.check_output([*BENCH, *map(str, words)]))
        times = result["latencies"]
        stock = [times.get(name) for name in ("stock", "stock_without_masks")]
        cells = [f"{times[OURS]['median_ms']:.0f}", f"{result['peak_host_mb']:.0f}"]
        cells += [f"{item['times_ours']:.2f}x" if item else "" for item in stock]
        cells += [f"{result['detections_per_frame']:.0f}"]
        print_row([model, *cells])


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
    parser.add_argument("what", choices=("stock", "sweep"))
    parser.add_argument("--models", nargs="+", choices=MODELS)
    parser.add_argument("--runs", type=int, default=10)
    parser.add_argument("--pretrained", action="store_true")
    arguments, flags = parser.parse_known_args()
    if flags and arguments.what != "stock":
        parser.error(f"unrecognized arguments: {' '.join(flags)}")
    images = [cv2.resize(f.read_image(), (640, 480)) for f in labelled_frames(DEMO_DRIVE, 5)]
    if arguments.what == "stock":
        against_stock(
            arguments.models or MODELS, images[0], arguments.runs, arguments.pretrained, flags
        )
        return
    for model in arguments.models or ["maskrcnn-tiny"]:
        sweep(model, images[1], arguments.runs)
    show_help = partial(subprocess.check_output, [*AUGPOD, "--help"])
    print(f"`augpod --help` takes {median_seconds(show_help, 5):.2f} s.")


if __name__ == "__main__":
    main()
