"""The chance that a track's object exists.

An object is in view, hidden or gone. Misses come in runs, as when someone walks behind a pillar, so
ten missed frames in a row are not ten proofs. The rates are per second, which makes a gap mean the
same at any frame rate.
"""

import math

import numpy as np

from augpod_ros.common.compiling import compiled
from augpod_ros.tracking.records import UNPAIRED, Floats, Integers, Record, Records

LIFETIME = 5.0  # seconds for which an object stays, on average
DETECTED = 0.9  # the chance of a detection, weak ones included, for an object in view
_REPORTED, _FORGOTTEN = 0.5, 0.02  # chances of existing
_HIDING_RATE, _RETURN_RATE = 0.5, 1.5
_EVIDENCE_TIME = 0.2  # seconds; scores closer together than this repeat each other
_MOST_EVIDENCE = 5.0


def survival(dt: float) -> float:
    return math.exp(-abs(dt) / LIFETIME)


@compiled(cache=True)
def start(tracks: Records, seen: Records, doubts: Floats, stamp: float) -> None:
    """For a new track of each sighting. `doubts` are log odds against its being a new object."""
    for n in range(len(tracks)):
        _seen(tracks[n], _evidence(seen[n]["chance"]) - doubts[n], True, stamp)


@compiled(cache=True)
def advance(tracks: Records, dt: float, survival: float) -> None:
    rate = _HIDING_RATE + _RETURN_RATE
    kept = np.exp(-rate * dt)
    for n in range(len(tracks)):
        track = tracks[n]
        settled = track["exists"] * _RETURN_RATE / rate
        track["in_view"] = (settled + (track["in_view"] - settled) * kept) * survival
        track["exists"] *= survival


@compiled(cache=True)
def observe(
    tracks: Records, seen: Records, partners: Integers, stamp: float, clear_view: bool
) -> Integers:
    """Take in which tracks were found. Returns the rows of those that are worth remembering.

    Without a `clear_view`, neither a miss nor a low score counts against a track.
    """
    living, count = np.empty(len(tracks), np.int64), 0
    for n in range(len(tracks)):
        track = tracks[n]
        if partners[n] != UNPAIRED:
            sighting, unseen_for = seen[partners[n]], stamp - track["seen_at"]
            news = min(unseen_for / _EVIDENCE_TIME, 1.0) * _evidence(sighting["chance"])
            evidence = track["evidence"] + (news if clear_view else max(news, 0.0))
            _seen(track, min(evidence, _MOST_EVIDENCE), sighting["strong"], stamp)
        elif clear_view:
            refuted = DETECTED * track["in_view"]
            track["exists"] = (track["exists"] - refuted) / (1 - refuted)
            track["in_view"] = (track["in_view"] - refuted) / (1 - refuted)
            track["bar"] = _REPORTED
        if track["exists"] > min(_FORGOTTEN, track["bar"]):
            living[count] = n
            count += 1
    return living[:count]


@compiled(cache=True)
def _seen(track: Record, evidence: float, strong: bool, stamp: float) -> None:
    exists = 1 / (1 + np.exp(-evidence))
    track["evidence"], track["exists"], track["in_view"] = evidence, exists, exists
    # The user's threshold has the last word on what is worth reporting.
    track["bar"] = _REPORTED * (exists if strong else 1.0)
    track["seen_at"] = stamp


@compiled(cache=True)
def _evidence(chance: float) -> float:
    """The log odds that an object is real, from one detection's probability."""
    odds = np.log(chance / max(1 - chance, 1e-9))
    return min(max(odds, -_MOST_EVIDENCE), _MOST_EVIDENCE)
