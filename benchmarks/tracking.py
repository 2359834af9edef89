"""The Tracker on labelled MOTChallenge sequences that have a det/det.txt.

quality: HOTA at several frame rates, beside the trackers of `pip install trackers` if it is there.
coverage: true corners inside the 90% ellipses, with a calibration fitted on the other sequences.
speed: the time of a step among walking boxes, beside ByteTrack, and the memory of a long run.
"""

import time
import tracemalloc
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from itertools import groupby
from pathlib import Path

import numpy as np
from common import hundredths, new_parser, print_head, print_row

from augpod_ros.detections import Detections
from augpod_ros.evaluation.identities import IdentityTotals
from augpod_ros.evaluation.matching import without_distractors
from augpod_ros.formats.results import pair_detections
from augpod_ros.formats.sources import open_frames
from augpod_ros.frames import Frame
from augpod_ros.settings import Settings
from augpod_ros.tracking.checking import HORIZONS, Misses, labelled_runs, misses_of
from augpod_ros.tracking.fitting import fit_motion
from augpod_ros.tracking.streams import STORED_THRESHOLD, track_frames, used_every
from augpod_ros.tracking.tracker import Tracker
from augpod_ros.uncertainty.fitting.fit import fit_calibration
from augpod_ros.uncertainty.fitting.observing import observe_stored
from augpod_ros.uncertainty.stored import StoredCalibrator

Run = list[tuple[Frame, Detections]]
Follow = Callable[[Run], Iterator[Detections]]

RATES = (30, 5, 2)
PEERS = ("ByteTrack", "OCSORT", "BoTSORT", "CBIoU")
SIZE = 3840, 2160


def read_runs(path: Path) -> dict[str, Run]:
    pairs = pair_detections(open_frames(path), path)
    return {name: list(run) for name, run in groupby(pairs, lambda pair: pair[0].sequence)}


def rate_of(run: Run) -> float:
    return 1e9 / (run[1][0].stamp_ns - run[0][0].stamp_ns)


def thinned(run: Run, rate: float, start: float = 0) -> Run:
    """Every kth frame, from the share `start` of the first gap."""
    step = max(round(rate_of(run) / rate), 1)
    return run[int(start * step) :: step]


def ours(run: Run, every: int = 1) -> Iterator[Detections]:
    pairs = ((replace(f, read_image=None), found.split_at(STORED_THRESHOLD)) for f, found in run)
    tracked = track_frames(used_every(pairs, every), Tracker())
    return (step.tracks.as_detections() for step in tracked)


def new_peer(name: str, rate: float):
    import trackers

    without_pictures = {"enable_cmc": False} if name == "BoTSORT" else {}
    return getattr(trackers, f"{name}Tracker")(frame_rate=rate, **without_pictures)


def for_peer(found: Detections):
    import supervision

    return supervision.Detections(found.boxes, confidence=found.scores, class_id=found.class_ids)


def peer(name: str, run: Run) -> Iterator[Detections]:
    tracker = new_peer(name, rate_of(run))
    for _, found in run:
        result = tracker.update(for_peer(found))
        ones = np.ones((len(result), 1))
        plain = np.zeros((len(result), 2, 2, 2))
        yield Detections(result.xyxy, plain, ones, found.class_names, track_ids=result.tracker_id)


def hota(follow: Follow, runs: list[Run]) -> float:
    totals = IdentityTotals()
    for number, run in enumerate(runs):
        for (frame, _), found in zip(run, follow(run), strict=True):
            totals.add(
                str(number), frame.name, frame.truth, without_distractors(frame.truth, found)
            )
    return totals.scores().values["hota"]


def quality(path: Path) -> None:
    runs = read_runs(path)
    print_head("HOTA", *(f"{rate} Hz" for rate in RATES))
    rows = {name: partial(peer, name) for name in PEERS if find_spec("trackers")} | {"ours": ours}
    for name, follow in rows.items():
        scores = (hota(follow, [thinned(run, rate) for run in runs.values()]) for rate in RATES)
        print_row([name, *map(hundredths, scores)])
    every_third = hota(partial(ours, every=3), list(runs.values()))
    print_row(["ours, --detect-every 3", hundredths(every_third), "-", "-"])


def calibrated_on(runs: list[Run]) -> StoredCalibrator:
    calibrator = StoredCalibrator(Settings(), keep_weak=True)
    # Neighbouring frames would add time, and nothing else.
    sparse = ((f, without_distractors(f.truth, d)) for run in runs for f, d in thinned(run, 3))
    observations = observe_stored(sparse, Settings())
    calibrator.calibration = fit_calibration(
        observations, calibrator.binding, calibrator.calibration
    )
    motion = fit_motion(calibrator.pairs(pair for run in runs for pair in run))
    calibrator.calibration = replace(calibrator.calibration, motion=motion)
    return calibrator


def coverage(path: Path) -> None:
    runs = read_runs(path)
    print_head("held out", "filtered", *(f"{horizon:g} s ahead" for horizon in HORIZONS[1:]))
    pooled = {f"all, detecting at {rate} Hz": [] for rate in RATES[:2]} | {"all, uncalibrated": []}
    for name, run in runs.items():
        calibrator = calibrated_on([other for other in runs.values() if other is not run])
        for rate, parts in zip(RATES[:2], pooled.values(), strict=False):
            steps = labelled_runs(calibrator.pairs(thinned(run, rate)))
            parts.append(misses_of(steps, calibrator.calibration.motion))
        plain = labelled_runs((frame, found.split_at(STORED_THRESHOLD)) for frame, found in run)
        pooled["all, uncalibrated"].append(misses_of(plain, None))
        print_coverage(name, next(iter(pooled.values()))[-1:])
    for name, parts in pooled.items():
        print_coverage(name, parts)


def print_coverage(name: str, parts: list[dict[float, Misses]]) -> None:
    misses = (Misses.joined(part[horizon] for part in parts) for horizon in HORIZONS)
    print_row([name, *(hundredths(each.coverage()) for each in misses)])


def walkers(count: int, frames: int, lifetime: int = 10**9) -> Iterator[Detections]:
    """Noisy boxes at 30 Hz, of which one in twenty is missed. All are replaced after `lifetime`."""
    random = np.random.default_rng(0)
    for frame in range(frames):
        if not frame % lifetime:
            places, speeds = random.uniform(0, SIZE, (count, 2)), random.normal(0, 1, (count, 2))
        places += speeds
        boxes = np.hstack([places, places + np.array([40, 100])]) + random.normal(0, 1, (count, 4))
        boxes = boxes[random.random(count) > 0.05]
        scores = random.uniform(0.75, 0.95, (len(boxes), 1))
        yield Detections(boxes, np.zeros((len(boxes), 2, 2, 2)), scores, ["person"])


def speed() -> None:
    print_head("objects", "ours, ms", "ByteTrack, ms", "ratio")
    for count in (5, 50, 500):
        tracker, times = Tracker(), []
        rival = new_peer("ByteTrack", 30) if find_spec("trackers") else None
        for frame, found in enumerate(walkers(count, 100)):
            theirs = for_peer(found) if rival else None
            start = time.perf_counter()
            tracker.update(found, frame / 30, SIZE)
            tracker.predict(frame / 30)
            middle = time.perf_counter()
            if rival:
                rival.update(theirs)
            times.append((middle - start, time.perf_counter() - middle))
        own, other = 1000 * np.median(times, axis=0)
        beside = (f"{other:.2f}", f"{own / other:.2f}") if rival else ("-", "-")
        print_row([count, f"{own:.2f}", *beside])

    print_head("frames", "ids so far", "kB held")
    tracker = Tracker()
    tracemalloc.start()
    for frame, found in enumerate(walkers(20, 5000, lifetime=50), start=1):
        tracker.update(found, frame / 30, SIZE)
        if frame in (500, 5000):
            print_row([frame, tracker.living_ids.max(), tracemalloc.get_traced_memory()[0] // 1000])


if __name__ == "__main__":
    parser = new_parser(__doc__)
    jobs = parser.add_subparsers(dest="job", required=True)
    for job in ("quality", "coverage"):
        jobs.add_parser(job).add_argument("data", type=Path, help="A folder of sequences.")
    jobs.add_parser("speed")
    arguments = parser.parse_args()
    if arguments.job == "speed":
        speed()
    else:
        {"quality": quality, "coverage": coverage}[arguments.job](arguments.data)
