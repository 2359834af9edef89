"""Tracks in 3D. The 2D Tracker says which detection is which object; this says where it goes."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from augpod_ros.detections import NO_TRACK, Detections
from augpod_ros.errors import InputError
from augpod_ros.imaging.geometry import Position
from augpod_ros.world import filtering
from augpod_ros.world.filtering import Flags, States
from augpod_ros.world.transforms import Array

MEMORY_SECONDS = 5.0  # without depth for longer, a track has no position
_REORDERED_SECONDS = 0.5  # a stamp that goes back by more is a jump in time
_JITTER, _SLIDE, _LASTING = 0.08, 0.22, 0.5  # shares of a position's covariance
_SLIDE_OF_SIZE = 0.03
_SLIDE_OF_CUT = 0.2  # more, since the middle of what is seen moves as an object enters the picture
_LEAST_JITTER = 0.005  # metres
# These are expected to move. Anything else is followed too, once it is seen to.
_LIVELY = {
    *("person", "pedestrian", "bicycle", "car", "motorcycle", "bus", "truck", "train", "forklift"),
    *("robot", "bird", "cat", "dog", "horse", "sheep", "cow"),
}


@dataclass(frozen=True, eq=False)
class Body:
    """One track in the frame of its positions. The first four fields are as in Position."""

    centre: Array
    covariance: Array
    size: Array
    axes: Array
    velocity: Array  # (3,), metres a second
    velocity_covariance: Array  # (3, 3)

    @property
    def aligned_size(self) -> Array:
        """Its extent along the frame's own axes."""
        return np.abs(self.axes) @ self.size


class _Track(NamedTuple):
    stamp: float
    position: Position  # the last that was measured
    lively: bool
    state: tuple[Array, ...]  # its row of States


class WorldTracker:
    """One for each camera. Any thread may `predict` while another updates."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._stamp = -math.inf
        self._tracks: dict[int, _Track] = {}

    def update(self, detections: Detections, positions: Sequence[Position], stamp: float) -> None:
        """Take one frame's tracked detections, and their positions in the target frame."""
        if detections.track_ids is None:
            raise InputError("tracks in 3D need detections that have been through a Tracker")
        if stamp < self._stamp - _REORDERED_SECONDS:
            self.reset()
        if stamp <= self._stamp:
            return
        tracks = {id_: t for id_, t in self._tracks.items() if stamp - t.stamp <= MEMORY_SECONDS}
        seen = {int(detections.track_ids[position.index]): position for position in positions}
        seen.pop(NO_TRACK, None)
        new = {id_: position for id_, position in seen.items() if id_ not in tracks}
        known = {id_: position for id_, position in seen.items() if id_ in tracks}
        lively = np.array(
            [detections.class_names[n].lower() in _LIVELY for n in detections.class_ids]
        )
        if new:
            kinds = lively[[position.index for position in new.values()]]
            states = filtering.started(*_measured(new.values()), kinds)
            tracks |= _kept(new, states, stamp, lively)
        if known:
            centres, jitter, slide = _measured(known.values())
            states = _advanced([tracks[id_] for id_ in known], stamp, slide)
            tracks |= _kept(known, filtering.corrected(states, centres, jitter), stamp, lively)
        self._stamp, self._tracks = stamp, tracks

    def predict(self, ids: Iterable[int], stamp: float) -> dict[int, Body]:
        """Those of the tracks that have a position, as they should be at `stamp`."""
        known = self._tracks
        tracks = {
            id_: known[id_]
            for id_ in map(int, ids)
            if id_ in known and -_REORDERED_SECONDS <= stamp - known[id_].stamp <= MEMORY_SECONDS
        }
        if not tracks:
            return {}
        last = [track.position for track in tracks.values()]
        states = _advanced(list(tracks.values()), stamp, _measured(last)[2])
        return {
            id_: Body(
                mean[:3],
                covariance[:3, :3] + _LASTING * position.covariance,
                position.size,
                position.axes,
                mean[3:],
                covariance[3:, 3:],
            )
            for id_, position, mean, covariance in zip(
                tracks, last, *filtering.summary(states), strict=True
            )
        }


def _measured(positions: Iterable[Position]) -> tuple[Array, Array, Array]:
    """The centres, and the covariances of their jitter and their slide."""
    rows = [
        (p.centre, p.covariance, p.axes * p.size * (_SLIDE_OF_SIZE + _SLIDE_OF_CUT * p.cut))
        for p in positions
    ]
    centres, covariances, edges = map(np.array, zip(*rows, strict=True))
    jitter = _JITTER * covariances + _LEAST_JITTER**2 * np.eye(3)
    slide = _SLIDE * covariances + edges @ edges.swapaxes(1, 2)
    return centres, jitter, slide


def _advanced(tracks: list[_Track], stamp: float, slide: Array) -> States:
    states = States(*map(np.array, zip(*(track.state for track in tracks), strict=True)))
    seconds = np.array([max(stamp - track.stamp, 0.0) for track in tracks])
    return filtering.advanced(states, seconds, slide, np.array([track.lively for track in tracks]))


def _kept(
    positions: dict[int, Position], states: States, stamp: float, lively: Flags
) -> dict[int, _Track]:
    rows = zip(positions.items(), zip(*states, strict=True), strict=True)
    return {id_: _Track(stamp, p, lively[p.index], state) for (id_, p), state in rows}
