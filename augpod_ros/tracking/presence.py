"""The chance that a track's object exists.

An object is in view, hidden or gone. Misses come in runs, as when someone walks behind a pillar, so
ten missed frames in a row are not ten proofs. The rates are per second, which makes a gap mean the
same at any frame rate.

An object that the detector keeps reporting with a low score is doubtful, but it should not blink.
So whether a track is reported follows from its steadiness, and its stated chance from its scores.
"""

import math

import numpy as np

from augpod_ros.common.compiling import compiled
from augpod_ros.tracking.records import UNPAIRED, Floats, Integers, Record, Records

LIFETIME = 5.0  # seconds for which an object stays, on average
DETECTED = 0.9  # the chance of a detection, weak ones included, for an object in view
_REPORTED, _FORGOTTEN = 0.45, 0.02  # values of `exists`
_HIDING_RATE, _RETURN_RATE = 0.5, 1.5
_EVIDENCE_TIME = 0.2  # seconds; scores closer together than this repeat each other
_MOST_EVIDENCE = 5.0
# What detections that reach the threshold add at least: in _EVIDENCE_TIME, and in one frame.
_STEADYING, _MOST_STEADYING = 3.0, 0.5


def survival(dt: float) -> float:
    return math.exp(-abs(dt) / LIFETIME)


@compiled(cache=True)
def start(tracks: Records, seen: Records, doubts: Floats, stamp: float) -> None:
    """For a new track of each sighting. `doubts` are log odds against its being a new object."""
    for n in range(len(tracks)):
        evidence = _evidence(seen[n]["chance"]) - doubts[n]
        _seen(tracks[n], evidence, evidence, True, stamp)


@compiled(cache=True)
def existence(tracks: Records, survival: float) -> Floats:
    """The chance that each track's object is real and still there."""
    chances = np.empty(len(tracks))
    for n in range(len(tracks)):
        real = (1 + np.exp(-tracks[n]["steadiness"])) / (1 + np.exp(-tracks[n]["evidence"]))
        chances[n] = min(tracks[n]["exists"] * real * survival, 1.0)
    return chances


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
            sighting = seen[partners[n]]
            weight = min((stamp - track["seen_at"]) / _EVIDENCE_TIME, 1.0)
            news = _evidence(sighting["chance"])
            news = news if clear_view else max(news, 0.0)
            # The same doubt, repeated in every frame, does not add up to a certainty.
            evidence = max(track["evidence"] + weight * news, _evidence(track["chance"]))
            gain = weight * news
            if sighting["strong"]:
                gain = max(gain, min(weight * _STEADYING, _MOST_STEADYING))
            _seen(track, evidence, track["steadiness"] + gain, sighting["strong"], stamp)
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
def _seen(track: Record, evidence: float, steadiness: float, strong: bool, stamp: float) -> None:
    track["evidence"] = min(evidence, _MOST_EVIDENCE)
    track["steadiness"] = min(steadiness, _MOST_EVIDENCE)
    track["exists"] = track["in_view"] = exists = 1 / (1 + np.exp(-track["steadiness"]))
    # The user's threshold has the last word on what is worth reporting.
    track["bar"] = _REPORTED * (exists if strong else 1.0)
    track["seen_at"] = stamp


@compiled(cache=True)
def _evidence(chance: float) -> float:
    """The log odds that an object is real, from one detection's probability."""
    odds = np.log(chance / max(1 - chance, 1e-9))
    return min(max(odds, -_MOST_EVIDENCE), _MOST_EVIDENCE)
