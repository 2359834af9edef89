"""augpod bench"""

import argparse
import json
from dataclasses import asdict, dataclass
from itertools import islice
from typing import TYPE_CHECKING

from augpod_ros.cli.flags import (
    add_declared_flags,
    add_detector_flags,
    detector_settings,
    given_flags,
)
from augpod_ros.cli.inputs import add_input_flags, open_input
from augpod_ros.common.declared import Declared, setting
from augpod_ros.common.paths import DEMO_DRIVE
from augpod_ros.errors import InputError
from augpod_ros.limits import MAX_IMAGE_SIDE, check_image_size

if TYPE_CHECKING:
    from augpod_ros.timing.measuring import Benchmark

_MOST_IMAGES = 20
_TITLES = {
    "augpod": "augpod, whole job",
    "stock": "stock, one pass",
    "stock_without_masks": "stock, one pass, no masks",
    "k_passes": "stock, K passes",
}


@dataclass(frozen=True)
class BenchOptions(Declared):
    width: int = setting(640, int, "Frames are resized to this width.", bounds=(1, MAX_IMAGE_SIDE))
    height: int = setting(480, int, "And to this height.", bounds=(1, MAX_IMAGE_SIDE))
    runs: int = setting(20, int, "Timed frames.", bounds=(1, 100_000))
    baseline: bool = setting(True, bool, "Also time the stock implementation.")
    k_passes: bool = setting(True, bool, "Also time the paper's loop of K stock passes, once.")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input_flags(parser)
    parser.add_argument("--json", action="store_true", help="Print the figures as one JSON object.")
    add_declared_flags(parser, BenchOptions)
    add_detector_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    options = BenchOptions().updated(given_flags(arguments, BenchOptions))
    settings = detector_settings(arguments)
    check_image_size(options.width, options.height)

    import cv2
    import numpy as np

    from augpod_ros.detector import Detector
    from augpod_ros.formats.decoding import decoded
    from augpod_ros.timing.measuring import benchmark

    arguments.input = arguments.input or DEMO_DRIVE
    frames = islice(decoded(open_input(arguments)), min(options.runs, _MOST_IMAGES))
    size = options.width, options.height
    images = [
        np.asarray(cv2.resize(f.read_image(), size), np.uint8) for f in frames if f.read_image
    ]
    if not images:
        raise InputError(f"{arguments.input}: there is no picture to time")
    result = benchmark(Detector(settings), images, options.runs, options.baseline, options.k_passes)
    if arguments.json:
        print(json.dumps(asdict(result)))
    else:
        _print(result)


def _print(result: "Benchmark") -> None:
    from augpod_ros.evaluation.tables import Table, print_table

    gpu = f", {result.peak_gpu_mb:.0f} MB on the GPU" if result.peak_gpu_mb else ""
    print(
        f"{result.model} by {result.runtime} in {result.precision} on {result.hardware}\n"
        f"{result.frame_size[0]}x{result.frame_size[1]} frames, input size {result.input_size}, "
        f"{result.samples} samples, {result.detections_per_frame:.1f} detections a frame\n"
        f"Peak memory: {result.peak_host_mb:.0f} MB{gpu}\n"
    )
    stages = [(name.replace("_", " "), f"{ms:.2f}") for name, ms in result.stages_ms.items()]
    print_table(Table("Stages", ("Stage", "ms"), list(stages)))
    rows = [
        (_TITLES[name], *(f"{value:.2f}" for value in vars(latency).values()))
        for name, latency in result.latencies.items()
    ]
    print_table(Table("Latency", ("", "Median ms", "p99 ms", "Frames/s", "x augpod"), rows))
