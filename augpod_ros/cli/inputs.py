"""Flags shared by the commands that read frames or stored detections."""

import argparse
import logging
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from augpod_ros.classes import listed_classes
from augpod_ros.cli.flags import detector_settings, given_flags
from augpod_ros.errors import InputError
from augpod_ros.settings import Settings

if TYPE_CHECKING:
    from augpod_ros.formats.core.frame_source import FrameSource, Pair
    from augpod_ros.frames import Frame

logger = logging.getLogger(__name__)

_WITHOUT_LABELS = ("detect", "bench", "export")


def add_input_flags(
    parser: argparse.ArgumentParser, metavar: str = "INPUT", required: bool = False
) -> None:
    parser.add_argument(
        "input",
        type=Path,
        metavar=metavar,
        nargs=None if required else "?",
        help="An image, a folder of images, a video, a labelled dataset or a bag.",
    )
    group = parser.add_argument_group("input")
    group.add_argument(
        "--truth",
        type=Path,
        metavar="PATH",
        help="Labels to use instead of the input's own: COCO, YOLO, Pascal VOC, CVAT, labelme, "
        "MOTChallenge, RVC1 or a bag.",
    )
    group.add_argument(
        "--split", metavar="NAME", help="Such as train, val or test, if the labels have several."
    )
    group.add_argument(
        "--label-format",
        choices=("coco", "yolo", "voc", "cvat", "labelme"),
        help="Which labels to read, if a folder holds them in several formats.",
    )
    group.add_argument("--image-topic", metavar="TOPIC", help="The camera, if a bag has several.")
    group.add_argument("--truth-topic", metavar="TOPIC", help="The truth, if a bag has several.")


def open_input(arguments: argparse.Namespace, with_geometry: bool = False) -> "FrameSource":
    from augpod_ros.formats.sources import open_frames

    truth, truth_topic = arguments.truth, arguments.truth_topic
    if _is_topic(truth, arguments):
        truth, truth_topic = None, str(truth)
    return open_frames(
        arguments.input,
        truth=truth,
        image_topic=arguments.image_topic,
        truth_topic=truth_topic,
        with_geometry=with_geometry,
        split=arguments.split,
        label_format=arguments.label_format,
        needs_labels=arguments.command not in _WITHOUT_LABELS,
    )


def add_detections_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("stored detections")
    group.add_argument(
        "--detections",
        type=Path,
        action="append",
        default=[],
        metavar="PATH",
        help="An RVC1 submission, COCO results, a folder of YOLO predictions, a MOTChallenge .txt "
        "file, a bag, or a topic of the input bag. By default those recorded in the input are "
        "used, unless there are none or a detector flag is given.",
    )
    group.add_argument(
        "--detections-topic", metavar="TOPIC", help="The detections, if a bag has several."
    )
    group.add_argument(
        "--detections-classes",
        metavar="NAMES",
        help="What the detections' class ids 0, 1, ... mean: A,B,C, a file with a name on "
        "each line, a YOLO data.yaml, coco (80 classes) or coco91 (COCO's category ids).",
    )
    group.add_argument(
        "--coco-box-plus-one",
        action="store_true",
        help="Read COCO result boxes one pixel too large, as the official PDQ evaluator does.",
    )


def asks_for_detector(arguments: argparse.Namespace) -> bool:
    return bool(getattr(arguments, "config", None) or given_flags(arguments, Settings))


def stored_detections(
    frames: "FrameSource", arguments: argparse.Namespace
) -> "Iterator[Pair] | None":
    """The frames with their stored detections, or None if the detector has to run."""
    if len(arguments.detections) > 1:
        given = ", ".join(map(str, arguments.detections))
        raise InputError(f"this command takes one --detections, not several: {given}")
    if not (arguments.detections or arguments.detections_topic):
        if asks_for_detector(arguments) or not _has_recorded_detections(arguments.input):
            return None
        logger.info("using the detections recorded in %s", arguments.input)
    return _paired(frames, next(iter(arguments.detections), None), arguments)


def compared_detections(
    frames: "FrameSource", arguments: argparse.Namespace
) -> "dict[str, Iterator[Pair]]":
    """The frames paired with each --detections in turn, under the name that was given."""
    if len(set(arguments.detections)) < len(arguments.detections):
        raise InputError("the same --detections is given twice")
    return {str(path): _paired(frames, path, arguments) for path in arguments.detections}


def _paired(
    frames: "FrameSource", path: Path | None, arguments: argparse.Namespace
) -> "Iterator[Pair]":
    from augpod_ros.formats.results import pair_detections

    topic = arguments.detections_topic
    if _is_topic(path, arguments):
        if topic:
            raise InputError(f"--detections {path} is a topic, so leave out --detections-topic")
        path, topic = None, str(path)
    return pair_detections(
        frames,
        path or arguments.input or frames.path,
        topic=topic,
        coco_box_plus_one=arguments.coco_box_plus_one,
        class_names=_class_names(arguments.detections_classes),
    )


def fresh_detections(frames: "Iterable[Frame]", arguments: argparse.Namespace) -> "Iterator[Pair]":
    """The frames with what the detector finds. It loads when the first pair is asked for."""
    settings = detector_settings(arguments)

    from augpod_ros.detector import Detector
    from augpod_ros.offline import detect_frames

    yield from detect_frames(Detector(settings), frames)


def _is_topic(given: Path | None, arguments: argparse.Namespace) -> bool:
    """A file name with a suffix is never a topic's, since those hold no dots."""
    from augpod_ros.formats.bags.layout import is_bag

    if given is None or arguments.input is None or "." in str(given) or given.exists():
        return False
    return given.is_absolute() and is_bag(arguments.input)


def _has_recorded_detections(path: Path | None) -> bool:
    from augpod_ros.formats.mot import sequences
    from augpod_ros.formats.sources import reads_as_bag

    if path is None or not reads_as_bag(path):
        return path is not None and sequences.has_detections(path)
    from augpod_ros.formats.bags.recorded import has_detections

    return has_detections(path)


def _class_names(given: str | None) -> dict[int, str] | None:
    if given is None:
        return None
    return {number: name for number, name in enumerate(listed_classes(given)) if name}
