"""Gaps in each person's track, when a labelled video is played to the live node over DDS.

A gap is a run of frames without a box on a person (IoU 0.5), between two frames with one. At each
camera frame a subscriber has that frame's `tracks`, or else the newest `detections` so far.
"""

import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from augpod_ros.msg import ProbabilisticDetectionArray, TrackArray
from common import data_parser, hundredths, labelled_frames, print_head, print_row
from live import Bench
from sensor_msgs.msg import Image

from augpod_ros.cli.flags import given_flags
from augpod_ros.detections import Detections
from augpod_ros.evaluation.matching import match_boxes, without_distractors
from augpod_ros.formats.core import messages
from augpod_ros.formats.drawn import DrawnFolder
from augpod_ros.frames import Frame
from augpod_ros.imaging.drawing import draw_detections
from augpod_ros.ros.environment import private_network
from augpod_ros.ros.messages.conversions import make
from augpod_ros.ros.replay.process import NodeProcess
from augpod_ros.ros.replay.running import client_node
from augpod_ros.settings import Settings

HEIGHT = 480
WARM_UP_NS = 10**15  # later than any video, so that the tracker then starts afresh


def as_a_camera_sees(frame: Frame) -> Frame:
    """HEIGHT pixels high, with labels that end at the border as the detectors' boxes do."""
    truth, scale = frame.truth, HEIGHT / frame.truth.height
    size = round(truth.width * scale), HEIGHT

    def scaled(box):
        return tuple(np.clip(np.multiply(box, scale), 0, size * 2))

    objects = tuple(replace(item, box=scaled(item.box)) for item in truth.objects)
    truth = replace(truth, width=size[0], height=HEIGHT, objects=objects)
    truth = replace(truth, distractors=tuple(map(scaled, truth.distractors)))
    picture = cv2.resize(frame.read_image(), size, interpolation=cv2.INTER_AREA)
    return replace(frame, truth=truth, read_image=picture.view)


def play(bench: Bench, frames: list[Frame], slow: float) -> dict[str, dict[int, Detections]]:
    """What a subscriber had for each stamp."""
    answers, tracks, newest = {}, {}, {}

    def hear_tracks(message: TrackArray) -> None:
        stamp = messages.stamp_ns(message.header)
        tracks[stamp] = messages.detections_from_tracks_message(message)
        newest[stamp] = next(reversed(answers.values()), Detections.empty())

    def hear_detections(message: ProbabilisticDetectionArray) -> None:
        answers[messages.stamp_ns(message.header)] = messages.detections_from_message(message)

    def send(frame: Frame, stamp: int) -> None:
        header = messages.header_message(make, stamp, "camera")
        camera.publish(messages.image_message(make, header, frame.read_image(), "rgb8"))

    camera = bench.node.create_publisher(Image, "image", 5)
    bench.node.create_subscription(TrackArray, "tracks", hear_tracks, 100)
    bench.node.create_subscription(ProbabilisticDetectionArray, "detections", hear_detections, 100)
    while not (answers and tracks):
        send(frames[0], WARM_UP_NS)
        bench.spin(1)
    bench.spin(3)
    answers.clear()
    start = time.monotonic()
    for frame in frames:
        bench.spin(max(start + slow * frame.stamp_ns / 1e9 - time.monotonic(), 0.001))
        send(frame, frame.stamp_ns + 10**9)  # a stamp of 0 would mean none
    bench.spin(3)
    return {"detections, own frames": answers, "newest detections": newest, "tracks": tracks}


def gaps(pairs: list[tuple[Frame, Detections]]) -> list[object]:
    hits, boxes = defaultdict(list), 0
    for frame, found in pairs:
        counted = without_distractors(frame.truth, found)
        boxes += len(counted)
        matched = set(match_boxes(frame.truth, counted)[1].tolist())
        for index, item in enumerate(frame.truth.objects):
            hits[item.track_id].append(index in matched)
    count = sum(int((np.diff(np.flatnonzero(each)) > 1).sum()) for each in hits.values())
    right, labelled = sum(map(sum, hits.values())), sum(map(len, hits.values()))
    return [len(pairs), count, hundredths(right / labelled), hundredths(right / max(boxes, 1))]


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--slow", type=float, default=1, help="Play this many times slower.")
    parser.add_argument("--draw", type=Path, help="A new folder for every tenth frame's tracks.")
    arguments = parser.parse_args()
    drawn = DrawnFolder(arguments.draw, None) if arguments.draw else None
    frames = list(map(as_a_camera_sees, labelled_frames(arguments.data, arguments.every)))
    parameters = {"classes": ["person"]} | given_flags(arguments, Settings)
    with private_network(), NodeProcess(parameters) as process, client_node("/") as node:
        heard = play(Bench(process, node), frames, arguments.slow)

    print_head("", "frames", "gaps", "recall", "precision")
    for name, by_stamp in heard.items():
        pairs = [(f, by_stamp[key]) for f in frames if (key := f.stamp_ns + 10**9) in by_stamp]
        print_row([name, *gaps(pairs)])
    for frame, tracks in pairs[::10] if drawn else ():
        drawn.save(frame.name, draw_detections(frame.read_image(), tracks))


if __name__ == "__main__":
    main()
