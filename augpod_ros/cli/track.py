"""`augpod track`: follow objects through stored frames."""

import argparse
import logging
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from augpod_ros.cli.flags import (
    add_declared_flags,
    add_detector_flags,
    detector_settings,
    given_flags,
)
from augpod_ros.cli.inputs import (
    add_detections_flags,
    add_input_flags,
    open_input,
    stored_detections,
)
from augpod_ros.cli.stored import stored_calibrator
from augpod_ros.common.declared import Declared, given_or, setting
from augpod_ros.errors import InputError
from augpod_ros.node_settings import NodeSettings

if TYPE_CHECKING:
    from augpod_ros.formats.core.frame_source import FrameSource, Pair
    from augpod_ros.formats.drawn import DrawnFolder
    from augpod_ros.tracking.motion import Motion
    from augpod_ros.tracking.streams import Tracked

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Pace(Declared):
    detect_every: int = setting(
        1, int, "Detect in every Nth frame; the others get predictions.", bounds=(1, 10_000)
    )
    frame_rate: float | None = setting(
        None, float, "Frames a second. auto: use the frames' own stamps.", bounds=(0.001, 10_000)
    )


@dataclass(frozen=True)
class _Placing(Declared):
    target_frame: str = setting("", str, "The TF frame of --positions. Empty: the optical frame.")
    depth_noise: float = field(
        default=NodeSettings().depth_noise, metadata={"rule": NodeSettings.rules()["depth_noise"]}
    )


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input_flags(parser, required=True)
    parser.add_argument("--out", type=Path, metavar="PATH", help="Where the tracks go.")
    parser.add_argument(
        "--format",
        choices=("mot", "rvc1", "coco", "bag"),
        help="Default: mot for a .txt file, rvc1 for a .json file, else a bag. Without their "
        "suffix, mot and rvc1 are a folder with a file for each sequence.",
    )
    parser.add_argument(
        "--draw", type=Path, metavar="DIR", help="Also save each frame with its tracks drawn."
    )
    parser.add_argument(
        "--positions",
        type=Path,
        metavar="FILE",
        help="Also save each track's position and velocity in metres, as JSON. It needs depth.",
    )
    parser.add_argument("--overwrite", action="store_true", help="Replace what is at the outputs.")
    add_declared_flags(parser, _Pace)
    add_declared_flags(parser, _Placing)
    add_detections_flags(parser)
    add_detector_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    from augpod_ros.common.progress import with_progress
    from augpod_ros.formats.drawn import DrawnFolder
    from augpod_ros.formats.outputs import check_not_an_input
    from augpod_ros.formats.results import write_detections

    outputs = [path for path in (arguments.out, arguments.draw, arguments.positions) if path]
    if not outputs:
        raise InputError("give --out, --draw or --positions")
    if given_flags(arguments, _Placing) and not arguments.positions:
        raise InputError("--target-frame and --depth-noise need --positions")
    pace = _Pace(**given_flags(arguments, _Pace))
    frames = open_input(arguments, with_geometry=bool(arguments.positions))
    drawn = DrawnFolder(arguments.draw, arguments.out) if arguments.draw else None
    tracked = with_progress(_tracked(frames, arguments, pace), "Tracking", frames.count)
    inputs = arguments.input, arguments.truth, arguments.config, *arguments.detections
    if arguments.positions:
        check_not_an_input(arguments.positions, *inputs)
        tracked = _with_positions(tracked, arguments)
    pairs = _reported(tracked, drawn)
    if arguments.out:
        check_not_an_input(arguments.out, *inputs)
        write_detections(
            pairs, arguments.out, arguments.format, arguments.overwrite, frames.categories
        )
    else:
        deque(pairs, maxlen=0)
    logger.info("wrote %s", " and ".join(map(str, outputs)))


def _tracked(
    frames: "FrameSource", arguments: argparse.Namespace, pace: _Pace
) -> "Iterator[Tracked]":
    """Nothing loads before the first frame is asked for, so the output is checked first."""
    from augpod_ros.tracking.streams import detected_every, track_frames, used_every
    from augpod_ros.tracking.tracker import Tracker

    # The threshold acts on stored detections too, so it is no request to run the detector.
    others = argparse.Namespace(**vars(arguments))
    vars(others).pop("score_threshold", None)
    if (stored := stored_detections(frames, others)) is not None:
        threshold = detector_settings(arguments).score_threshold
        pairs, motion = _prepared(used_every(stored, pace.detect_every), others, threshold)
    else:
        from augpod_ros.detector import Detector

        detector = Detector(detector_settings(arguments), keep_weak=True)
        if arguments.positions:
            detector.update(masks=detector.has_masks)
        pairs = detected_every(detector, frames, pace.detect_every)
        motion = detector.calibration.motion
    yield from track_frames(pairs, Tracker(motion), pace.frame_rate)


def _with_positions(
    tracked: "Iterable[Tracked]", arguments: argparse.Namespace
) -> "Iterator[Tracked]":
    from augpod_ros.formats.positions import writing_positions
    from augpod_ros.world.streams import place_tracks

    if arguments.out and arguments.positions.resolve().is_relative_to(arguments.out.resolve()):
        raise InputError("--positions must lie outside --out")
    if "frame_rate" in given_flags(arguments, _Pace):
        raise InputError("--positions uses the frames' own stamps, so leave out --frame-rate")
    placing = _Placing(**given_flags(arguments, _Placing))
    placed = place_tracks(tracked, placing.target_frame, placing.depth_noise)
    return writing_positions(placed, arguments.positions, arguments.overwrite)


def _prepared(
    pairs: "Iterator[Pair]", arguments: argparse.Namespace, threshold: float | None
) -> "tuple[Iterator[Pair], Motion | None]":
    """Stored detections, calibrated if that is asked for, and parted into strong and weak."""
    from augpod_ros.tracking.streams import STORED_THRESHOLD

    calibrator = stored_calibrator(arguments, keep_weak=True)
    if calibrator is None:
        least = given_or(threshold, STORED_THRESHOLD)
        return ((f, None if d is None else d.split_at(least)) for f, d in pairs), None
    if not calibrator.calibrated:
        threshold = given_or(threshold, STORED_THRESHOLD)
    calibrator.settings = calibrator.settings.updated({"score_threshold": threshold})
    return calibrator.pairs(pairs), calibrator.calibration.motion


def _reported(tracked: "Iterable[Tracked]", drawn: "DrawnFolder | None") -> "Iterator[Pair]":
    from augpod_ros.evaluation.measures import picture_of
    from augpod_ros.imaging.drawing import draw_detections

    frames, pictures, ids = 0, 0, set()
    problems: Counter[str] = Counter()
    for frame, tracks, _, view in tracked:
        found = tracks.as_detections()
        frames += 1
        problems[view.reason] += not view.clear
        ids.update(tracks.ids.tolist())
        if drawn and (rgb := picture_of(frame)) is not None:
            drawn.save(frame.name, draw_detections(rgb, found, velocities=tracks.centre_velocities))
            pictures += 1
        yield frame, found
    if drawn and not pictures:
        raise InputError("the input has no pictures for --draw")
    for reason, count in (+problems).items():
        logger.warning("in %d of %d frames %s", count, frames, reason)
    logger.info("followed %d tracks through %d frames", len(ids), frames)
