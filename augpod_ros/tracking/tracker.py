"""The Tracker: one for each camera, in the node, the commands and Python."""

import math
import threading
from dataclasses import replace

import numpy as np

from augpod_ros.detections import NO_TRACK, Detections, box_iou
from augpod_ros.errors import InputError
from augpod_ros.tracking import kalman, presence
from augpod_ros.tracking.belief import Belief
from augpod_ros.tracking.camera import common_shift
from augpod_ros.tracking.kalman import Integers
from augpod_ros.tracking.motion import Motion
from augpod_ros.tracking.pairing import pair
from augpod_ros.tracking.sightings import MOST_SIGHTINGS, Sightings, sightings_of
from augpod_ros.tracking.table import Table
from augpod_ros.tracking.tracks import Tracks

_SHORTEST_STEP = 1e-3  # seconds; some cameras repeat a stamp
_LONGEST_STEP = 60.0  # seconds, after which nothing is worth remembering
_HINDSIGHT = 0.5  # seconds; a stamp further back than this is from another run of the clock
_NOISE_STEP = 0.02
_NOISE_GAINS = 0.02, 50.0
_VOTER = 0.3  # the chance of being in view from which a track has a say in the camera's motion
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
        return self._belief.table.ids

    def reset(self) -> None:
        """Forget every track. Their ids are not used again."""
        with self._lock:
            self._belief = Belief.blank(-math.inf, (1, 1), ())

    def warm_up(self) -> None:
        """Pay for compiling now, and not on the first frame."""
        spare = Tracker(self.motion)
        for stamp in (0.0, 0.1):
            one = Detections([(0, 0, 9, 9)], [[np.eye(2)] * 2], [[1]], ["any"])
            spare.update(one, stamp, (9, 9))
            spare.predict(stamp)

    def update(
        self, detections: Detections, stamp: float, size: tuple[int, int], clear_view: bool = True
    ) -> Detections:
        """Take in a frame whose width and height are `size`. Returns its detections with ids.

        Without a `clear_view`, the frame's silence is no proof that an object has gone. The tracker
        starts afresh when time goes back, or when the size changes.
        """
        stamp, size = _seconds(stamp), (size[0], size[1])
        with self._lock:
            old = self._belief
            if size != old.size or not 0 <= stamp - old.stamp < _LONGEST_STEP:
                old = Belief.blank(stamp, size, detections.class_names)
            seen = sightings_of(detections, self.motion, old.noise_gain)
            if detections.class_names != old.class_names:
                old, seen = _on_common_classes(old, seen, detections.class_names)
            new, ids_seen = self._step(old, seen, stamp, clear_view)
            self._belief = replace(new, calibrated=detections.calibrated, clear_view=clear_view)
        ids = np.full(len(detections) + len(detections.weak or ()), NO_TRACK)
        ids[seen.rows] = ids_seen
        return detections.with_track_ids(ids[: len(detections)])

    def predict(self, stamp: float, size: tuple[int, int] | None = None) -> Tracks:
        """The tracks at `stamp`. There are none for a `size` other than the last frame's."""
        stamp, belief = _seconds(stamp), self._belief
        same_size = size is None or tuple(size) == belief.size
        if not same_size or not -_HINDSIGHT <= stamp - belief.stamp < _LONGEST_STEP:
            belief = replace(belief, stamp=stamp, table=belief.table.pick(np.arange(0)))
        return belief.tracks_at(stamp, self.motion)

    def _step(
        self, old: Belief, seen: Sightings, stamp: float, clear_view: bool
    ) -> tuple[Belief, Integers]:
        """The next belief, and each sighting's id. `old` stays as it is, for other threads."""
        dt, area = max(stamp - old.stamp, _SHORTEST_STEP), float(old.size[0] * old.size[1])
        table = old.table.copy()
        kept = math.exp(-dt / self.motion.fading_time)
        kalman.advance(table.means, table.covariances, dt, kept, kalman.AGILITY)
        table.exists[:], table.in_view[:] = presence.advanced(table.exists, table.in_view, dt)

        expected, variance, _ = old.camera.expected(dt)
        kalman.shift(table.means, table.covariances, expected, np.zeros(2))
        voters = (-table.in_view).argsort(kind="stable")[: (table.in_view > _VOTER).sum()]
        surprise, left = common_shift(
            table.means,
            table.covariances,
            table.labels,
            voters,
            seen.sides,
            seen.jitter,
            seen.fading,
            seen.labels,
            area,
            variance,
        )
        kalman.shift(table.means, table.covariances, surprise, left)

        rows, columns = pair(table, seen, dt, area)
        paired = seen.pick(columns)
        surplus = kalman.correct(
            table.means, table.covariances, rows, paired.sides, paired.jitter, paired.fading
        )
        if clear_view:
            table.exists[:], table.in_view[:] = presence.missed(table.exists, table.in_view)
            table.bar[:] = presence.REPORTED
        table.note(rows, paired, stamp, self.motion.fading_time)
        ids = np.full(len(seen.rows), NO_TRACK)
        ids[columns] = table.ids[rows]

        table = _without_the_gone(table)
        new = np.flatnonzero(seen.strong & (ids == NO_TRACK))
        if len(new):
            overlap = box_iou(seen.boxes[new], paired.boxes).max(axis=1, initial=0)
            born = Table.born(seen.pick(new), self._next_id, stamp, _DUPLICATE * overlap)
            self._next_id += len(new)
            ids[new], table = born.ids, table.joined(born)

        gain = old.noise_gain * math.exp(_NOISE_STEP * surplus / math.sqrt(1 + len(rows)))
        return replace(
            old,
            stamp=stamp,
            table=table,
            camera=old.camera.after(dt, variance, surprise, left),
            noise_gain=min(max(gain, _NOISE_GAINS[0]), _NOISE_GAINS[1]),
        ), ids


def _on_common_classes(
    old: Belief, seen: Sightings, names: tuple[str, ...]
) -> tuple[Belief, Sightings]:
    """Other people's detections may name only the classes that they have come across."""
    common = (*old.class_names, *(n for n in dict.fromkeys(names) if n not in old.class_names))
    known = np.pad(old.table.labels, ((0, 0), (0, len(common) - len(old.class_names))))
    labels = np.zeros((len(seen.rows), len(common)))
    np.add.at(labels.T, np.array([common.index(name) for name in names], np.int64), seen.labels.T)
    table = old.table._replace(labels=known)
    return replace(old, class_names=common, table=table), seen._replace(labels=labels)


def _without_the_gone(table: Table) -> Table:
    living = np.flatnonzero(table.exists > np.minimum(presence.FORGOTTEN, table.bar))
    if len(living) > MOST_SIGHTINGS:
        living = np.sort(living[np.argsort(-table.seen_at[living], kind="stable")[:MOST_SIGHTINGS]])
    return table if len(living) == len(table.ids) else table.pick(living)


def _seconds(stamp: float) -> float:
    if not math.isfinite(stamp):
        raise InputError(f"a stamp must be a finite number of seconds, not {stamp}")
    return float(stamp)
