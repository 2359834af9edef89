"""The Tracker: one for each camera, in the node, the commands and Python."""

import math
import threading

import numpy as np
from numpy.typing import NDArray

from augpod_ros.detections import NO_TRACK, Detections, box_iou
from augpod_ros.errors import InputError
from augpod_ros.tracking import averages, kalman, presence
from augpod_ros.tracking.belief import Belief
from augpod_ros.tracking.crowding import widen_the_crowded
from augpod_ros.tracking.motion import Motion
from augpod_ros.tracking.pairing import pair
from augpod_ros.tracking.panning import Panning
from augpod_ros.tracking.records import TRACK, UNPAIRED, Floats, Integers, Table
from augpod_ros.tracking.sightings import MOST_SIGHTINGS, sightings_of
from augpod_ros.tracking.tracks import Tracks
from augpod_ros.tracking.voting import common_shift

_SHORTEST_STEP = 1e-3  # seconds; some cameras repeat a stamp
_LONGEST_STEP = 60.0  # seconds, after which nothing is worth remembering
_HINDSIGHT = 0.5  # seconds; a stamp further back than this is from another run of the clock
_NOISE_STEP = 0.02
_NOISE_GAINS = 0.02, 50.0
_DUPLICATE = 5.0  # log odds against a new object whose box equals a tracked one's


class Tracker:
    """Follows the objects of one camera. Stamps are in seconds, at any and uneven rates.

    `predict` never waits for `update`, and either may be called from any thread.
    """

    def __init__(self, motion: Motion | None = None) -> None:
        self.motion = motion or Motion()
        self._next_id = 1
        self._lock = threading.Lock()
        self.reset()

    @property
    def living_ids(self) -> Integers:
        """The ids that may be reported again, those of hidden objects included."""
        return self._belief.table.records["id"].copy()

    def reset(self) -> None:
        """Forget every track. Their ids are not used again."""
        with self._lock:
            self._belief = Belief.blank(-math.inf, (1, 1), ())
            self._panning: Panning | None = None

    def warm_up(self) -> None:
        """Pay for compiling now, and not on the first frame."""
        spare = Tracker(self.motion)
        for stamp in (0.0, 0.1):
            one = Detections([(0, 0, 9, 9)], [[np.eye(2)] * 2], [[1]], ["any"])
            spare.update(one, stamp, (9, 9))
            spare.predict(stamp)

    def see(self, picture: NDArray[np.uint8], stamp: float) -> None:
        """Take the camera's own motion from a picture: (H, W), or (H, W, 3) in any colour order.

        It pays where many frames go by between two detections. Give every frame, in order and from
        one thread, before its `update` or `predict`.
        """
        if picture.shape[2:] not in ((), (3,), (4,)) or picture.ndim < 2 or not picture.size:
            raise InputError(f"a picture has the shape (H, W) or (H, W, 3), not {picture.shape}")
        if picture.dtype != np.uint8:
            raise InputError(f"a picture must be of uint8, not {picture.dtype}")
        stamp, old = _seconds(stamp), self._panning
        self._panning = old.after(picture, stamp) if old else Panning.first(picture, stamp)

    def update(
        self, detections: Detections, stamp: float, size: tuple[int, int], clear_view: bool = True
    ) -> Detections:
        """Take in a frame whose width and height are `size`. Returns its detections with ids.

        Without a `clear_view`, the frame's silence is no proof that an object has gone. The tracker
        starts afresh when time goes back, or when the size changes.
        """
        stamp, size, clear_view = _seconds(stamp), (size[0], size[1]), bool(clear_view)
        if min(size) < 1:
            raise InputError(f"a frame's width and height must be at least 1, not {size}")
        with self._lock:
            old = self._belief
            if size != old.size or not 0 <= stamp - old.stamp < _LONGEST_STEP:
                old = Belief.blank(stamp, size, detections.class_names)
            seen = sightings_of(detections, self.motion, old.noise_gain)
            if detections.class_names != old.class_names:
                old, seen = _on_common_classes(old, seen, detections.class_names)
            new, ids_seen = self._step(old, seen, stamp, clear_view)
            self._belief = new._replace(calibrated=detections.calibrated, clear_view=clear_view)
        ids = np.full(len(detections) + len(detections.weak or ()), NO_TRACK)
        ids[seen.records["row"]] = ids_seen
        return detections.with_track_ids(ids[: len(detections)])

    def predict(self, stamp: float, size: tuple[int, int] | None = None) -> Tracks:
        """The tracks at `stamp`. There are none for a `size` other than the last frame's."""
        stamp, belief = _seconds(stamp), self._belief
        same_size = size is None or tuple(size) == belief.size
        if not same_size or not -_HINDSIGHT <= stamp - belief.stamp < _LONGEST_STEP:
            belief = belief._replace(stamp=stamp, table=belief.table.pick(np.arange(0)))
        return belief.tracks_at(stamp, self.motion, self._panning)

    def _step(
        self, old: Belief, seen: Table, stamp: float, clear_view: bool
    ) -> tuple[Belief, Integers]:
        """The next belief, and each sighting's id. `old` stays as it is, for other threads."""
        dt, area = max(stamp - old.stamp, _SHORTEST_STEP), float(old.size[0] * old.size[1])
        table, fading_time = old.table.copy(), float(self.motion.fading_time)
        tracks = table.records
        kalman.advance(tracks, dt, math.exp(-dt / fading_time))
        presence.advance(tracks, dt, presence.survival(dt))

        expected, variance, _ = old.camera_motion(stamp, dt, self._panning)
        kalman.shift(tracks, expected, (0.0, 0.0))
        shift, left = common_shift(table, seen, area, variance)
        kalman.shift(tracks, shift, left)

        partners = pair(table, seen, dt, area)
        surplus = kalman.correct(tracks, seen.records, partners)
        averages.blend(*table, *seen, partners, stamp, fading_time)
        living = presence.observe(tracks, seen.records, partners, stamp, clear_view)
        ids, paired = np.full(len(seen.records), NO_TRACK), partners != UNPAIRED
        ids[partners[paired]] = tracks["id"][paired]

        if len(living) > MOST_SIGHTINGS:
            newest = np.argsort(-tracks["seen_at"][living], kind="stable")[:MOST_SIGHTINGS]
            living = np.sort(living[newest])
        if len(living) < len(tracks):
            table = table.pick(living)
        (new,) = (seen.records["strong"] & (ids == NO_TRACK)).nonzero()
        if len(new):
            boxes = seen.records["sides"].transpose(0, 2, 1).reshape(-1, 4)
            overlaps = box_iou(boxes[new], boxes[partners[paired]]).max(axis=1, initial=0)
            born = self._born(seen.pick(new), _DUPLICATE * overlaps, stamp)
            ids[new], table = born.records["id"], table.joined(born)
        widen_the_crowded(*table)

        gain = old.noise_gain * math.exp(_NOISE_STEP * surplus)
        gain = min(max(gain, _NOISE_GAINS[0]), _NOISE_GAINS[1])
        camera = old.camera.after(dt, variance, shift, left)
        return Belief(stamp, old.size, old.class_names, table, camera, gain), ids

    def _born(self, seen: Table, doubts: Floats, stamp: float) -> Table:
        tracks = np.zeros(len(doubts), TRACK)
        tracks["id"] = self._next_id + np.arange(len(tracks))
        self._next_id += len(tracks)
        for name in ("chance", "whole_error"):
            tracks[name] = seen.records[name]
        kalman.start(tracks, seen.records)
        presence.start(tracks, seen.records, doubts, stamp)
        return Table(tracks, seen.labels)


def _on_common_classes(old: Belief, seen: Table, names: tuple[str, ...]) -> tuple[Belief, Table]:
    """Other people's detections may name only the classes that they have come across."""
    common = (*old.class_names, *(n for n in dict.fromkeys(names) if n not in old.class_names))
    known = np.pad(old.table.labels, ((0, 0), (0, len(common) - len(old.class_names))))
    labels = np.zeros((len(seen.labels), len(common)))
    np.add.at(labels.T, np.array([common.index(name) for name in names], np.int64), seen.labels.T)
    table = old.table._replace(labels=known)
    return old._replace(class_names=common, table=table), seen._replace(labels=labels)


def _seconds(stamp: float) -> float:
    if not math.isfinite(stamp):
        raise InputError(f"a stamp must be a finite number of seconds, not {stamp}")
    return float(stamp)
