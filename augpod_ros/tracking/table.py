"""All that is remembered about the living tracks, one row each."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from augpod_ros.tracking import kalman, presence
from augpod_ros.tracking.kalman import Floats, Integers
from augpod_ros.tracking.sightings import Sightings

_LABEL_TIME = 1.0  # seconds over which labels are averaged


class Table(NamedTuple):
    ids: Integers
    means: Floats  # (N, axis, kalman.STATES)
    covariances: Floats  # (N, axis, kalman.STATES, kalman.STATES)
    whole_error: Floats  # (N, 2, 2, 2): the corner covariances of its recent detections
    labels: Floats  # (N, C); each row sums to 1
    chances: Floats  # of its recent detections
    evidence: Floats  # log odds that it ever was a real object
    exists: Floats  # the chance that it is real and still there
    in_view: Floats  # the chance that it is also not hidden
    bar: Floats  # it is reported while `exists` reaches this
    seen_at: Floats  # seconds

    @classmethod
    def born(cls, seen: Sightings, first_id: int, stamp: float, doubt: Floats) -> "Table":
        """A new track for each sighting. `doubt` is log odds against its being a new object."""
        evidence = presence.first_evidence(seen.chances) - doubt
        exists = expit(evidence)
        means, covariances = kalman.start(seen.sides, seen.jitter, seen.fading, kalman.FIRST_SPEEDS)
        return cls(
            ids=np.arange(first_id, first_id + len(exists)),
            means=means,
            covariances=covariances,
            whole_error=seen.covariances,
            labels=seen.labels,
            chances=seen.chances,
            evidence=evidence,
            exists=exists,
            in_view=exists.copy(),
            bar=exists * presence.REPORTED,
            seen_at=np.full(len(exists), stamp),
        )

    def copy(self) -> "Table":
        return Table(*(values.copy() for values in self))

    def pick(self, rows: Integers) -> "Table":
        return Table(*(values[rows] for values in self))

    def joined(self, other: "Table") -> "Table":
        return Table(*map(np.concatenate, zip(self, other, strict=True)))

    def note(self, rows: Integers, seen: Sightings, stamp: float, fading_time: float) -> None:
        """Take in, in place, all but the boxes of one sighting for each of `rows`."""
        unseen = stamp - self.seen_at[rows]
        evidence = presence.more_evidence(self.evidence[rows], seen.chances, unseen)
        exists = expit(evidence)
        self.evidence[rows], self.exists[rows], self.in_view[rows] = evidence, exists, exists
        # The user's threshold has the last word on what is worth reporting.
        self.bar[rows] = presence.REPORTED * np.where(seen.strong, exists, 1)
        self.seen_at[rows] = stamp
        self.chances[rows] = (self.chances[rows] + seen.chances) / 2
        share = np.minimum(unseen / _LABEL_TIME, 0.3) * seen.chances
        self.labels[rows] += share[:, None] * (seen.labels - self.labels[rows])
        share = -np.expm1(-unseen / fading_time)[:, None, None, None]
        self.whole_error[rows] += share * (seen.covariances - self.whole_error[rows])
