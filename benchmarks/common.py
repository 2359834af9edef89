"""What the benchmark scripts share."""

import argparse
from collections.abc import Iterable, Sequence
from pathlib import Path

import cv2

from augpod_ros.cli.flags import add_detector_flags
from augpod_ros.common.paths import DEMO_DRIVE
from augpod_ros.detector import Detector
from augpod_ros.evaluation.evaluate import evaluate
from augpod_ros.evaluation.scores import Scores
from augpod_ros.formats.sources import open_frames
from augpod_ros.frames import Frame, RgbImage
from augpod_ros.offline import detect_frames

QUALITY_COLUMNS = ("PDQ", "in 90%", "small", "medium", "large")


def new_parser(description: str | None) -> argparse.ArgumentParser:
    return argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )


def data_parser(description: str | None) -> argparse.ArgumentParser:
    """For a script that runs one detector on labelled frames."""
    parser = new_parser(description)
    parser.add_argument("data", type=Path, help="A labelled dataset or bag.")
    parser.add_argument("--every", type=int, default=1, help="Use every Nth frame.")
    add_detector_flags(parser)
    return parser


def labelled_frames(path: Path, every: int = 1) -> list[Frame]:
    return list(open_frames(path).labelled())[::every]


def camera_pictures() -> list[RgbImage]:
    """Frames of the demo's drive, at a usual camera's size."""
    return [cv2.resize(frame.read_image(), (640, 480)) for frame in labelled_frames(DEMO_DRIVE, 5)]


def score(detector: Detector, frames: Iterable[Frame]) -> Scores:
    return evaluate(detect_frames(detector, frames), brightness=True)


def quality(scores: Scores) -> list[str]:
    groups = [scores.corners, *scores.corners_by_size.values()]
    return [hundredths(scores.pdq), *(hundredths(group.coverage(0.9)) for group in groups)]


def hundredths(share: float | None) -> str:
    return "-" if share is None else f"{100 * share:.1f}"


def print_head(*columns: str) -> None:
    """Tables are Markdown, as the docs show them."""
    print()
    print_row(columns)
    print(f"|{'---|' * len(columns)}")


def print_row(cells: Sequence[object]) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
