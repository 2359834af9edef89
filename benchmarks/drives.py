"""Tracks in a fixed frame while the robot drives and turns, against rendered truth.

python benchmarks/drives.py --model uadet-tiny
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np
from common import hundredths, new_parser, print_head, print_row
from rooms import DEPTH_NOISE, Place, sensed_frames

from augpod_ros.cli.flags import add_detector_flags, detector_settings
from augpod_ros.detector import Detector
from augpod_ros.evaluation.matching import match_boxes
from augpod_ros.imaging.geometry import CHI_SQUARED_90_3D
from augpod_ros.tracking.streams import Tracked, track_frames
from augpod_ros.tracking.tracker import Tracker
from augpod_ros.virtual.odometry import FIXED_FRAME, object_frame
from augpod_ros.world.streams import place_tracks
from augpod_ros.world.transform_buffer import TransformBuffer

WALKING_SPEED = 0.3  # metres a second


def inside(error: np.ndarray, covariance: np.ndarray) -> bool:
    return error @ np.linalg.solve(covariance, error) < CHI_SQUARED_90_3D


def compared(tracked: list[Tracked], places: Iterable[list[Place]]) -> Iterator[tuple[str, tuple]]:
    """Each track that matches an object, in each frame but the first and the last."""
    history = TransformBuffer(history_seconds=1e6)
    for step in tracked:
        for transform in step.frame.transforms:
            history.add(transform)
    placed = list(zip(place_tracks(tracked, FIXED_FRAME, DEPTH_NOISE), places, strict=True))
    for ((frame, tracks, *_), _, bodies, _), true_places in placed[1:-1]:
        to_fixed = history.lookup(FIXED_FRAME, frame.frame_id, frame.stamp_ns)
        for row, partner in zip(*match_boxes(frame.truth, tracks.as_detections()), strict=True):
            if body := bodies.get(tracks.ids[row]):
                name = object_frame(frame.truth.objects[partner].track_id)
                before, after = (
                    history.lookup(FIXED_FRAME, name, frame.stamp_ns + step).translation
                    for step in (-(10**6), 10**6)
                )
                velocity = (after - before) / 0.002
                speed = np.linalg.norm(velocity)
                if 0 < speed < WALKING_SPEED:
                    continue
                off = body.centre - to_fixed.apply(true_places[partner].centre)
                yield (
                    "walking" if speed else "standing still",
                    (
                        np.linalg.norm(body.velocity - velocity),
                        inside(off, body.covariance),
                        inside(body.velocity - velocity, body.velocity_covariance),
                        inside(body.velocity, body.velocity_covariance),
                    ),
                )


def print_table(rows: dict[str, list[tuple]]) -> None:
    print_head(
        *("objects", "count", "median error of velocity, m/s", "position inside, %"),
        *("velocity inside, %", "zero inside, %"),
    )
    for kind, values in sorted(rows.items()):
        errors, *shares = np.array(values).T
        cells = (hundredths(share.mean()) for share in shares)
        print_row([kind, len(errors), f"{np.median(errors):.2f}", *cells])


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--rooms", type=int, default=8)
    parser.add_argument("--seconds", type=int, default=20)
    parser.add_argument("--rate", type=int, default=5, help="Frames a second.")
    add_detector_flags(parser)
    arguments = parser.parse_args()
    detector = Detector(detector_settings(arguments), keep_weak=True)
    detector.update(masks=detector.has_masks)
    drive = {"drive": True, "night": 0, "split": "test", "rate": arguments.rate}
    rows = defaultdict(list)
    for room in range(arguments.rooms):
        count = arguments.seconds * arguments.rate
        frames, places = zip(*sensed_frames(False, frames=count, room=room, **drive), strict=True)
        pairs = ((frame, detector(frame.read_image())) for frame in frames)
        tracked = list(track_frames(pairs, Tracker(detector.calibration.motion)))
        for kind, values in compared(tracked, places):
            rows[kind].append(values)
    print_table(rows)


if __name__ == "__main__":
    main()
