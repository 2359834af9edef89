"""The chance that a track's object exists.

An object is in view, hidden or gone. Misses come in runs, as when someone walks behind a pillar, so
ten missed frames in a row are not ten proofs. The rates are per second, which makes a gap mean the
same at any frame rate.
"""

import numpy as np
from scipy.special import expit, logit

from augpod_ros.tracking.kalman import Floats

LIFETIME = 5.0  # seconds for which an object stays, on average
REPORTED, FORGOTTEN = 0.5, 0.02  # chances of existing
_HIDING_RATE, _RETURN_RATE = 0.5, 1.5
_DETECTED = 0.9  # the chance of a detection, weak ones included, for an object in view
_EVIDENCE_TIME = 0.2  # seconds; scores closer together than this repeat each other
_MOST_EVIDENCE = 5.0


def survival(dt: float) -> float:
    return float(np.exp(-abs(dt) / LIFETIME))


def advanced(exists: Floats, in_view: Floats, dt: float) -> tuple[Floats, Floats]:
    """The chances of existing, and of existing in view, `dt` seconds later."""
    rate = _HIDING_RATE + _RETURN_RATE
    settled = exists * (_RETURN_RATE / rate)
    return exists * survival(dt), (settled + (in_view - settled) * np.exp(-rate * dt)) * survival(
        dt
    )


def detection_odds(in_view: Floats) -> Floats:
    return in_view / (1 / _DETECTED - in_view)


def missed(exists: Floats, in_view: Floats) -> tuple[Floats, Floats]:
    """The same two chances after a frame that did not find the object."""
    refuted = _DETECTED * in_view
    return (exists - refuted) / (1 - refuted), (in_view - refuted) / (1 - refuted)


def first_evidence(chances: Floats) -> Floats:
    """The log odds that an object is real, from its first detection's probability."""
    return logit(np.minimum(np.maximum(chances, expit(-_MOST_EVIDENCE)), expit(_MOST_EVIDENCE)))


def more_evidence(evidence: Floats, chances: Floats, unseen_for: Floats) -> Floats:
    news = np.minimum(unseen_for / _EVIDENCE_TIME, 1) * first_evidence(chances)
    return np.minimum(evidence + news, _MOST_EVIDENCE)
