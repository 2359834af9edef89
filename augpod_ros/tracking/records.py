"""The rows that the tracker's compiled loops work on.

A step touches every field of a few dozen rows, so the number of calls decides its time. One array
of records is copied, picked from or handed to a loop in one call.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Records = NDArray[np.void]
Record = Any  # one row of them
PerAxis = tuple[float, float]  # along x, along y

STATES = 6  # on each axis; see kalman.py
UNPAIRED = -1

SIGHTING = np.dtype(
    [
        ("row", "i8"),  # in the Detections, followed by their weak ones
        ("strong", "?"),  # whether it reached the threshold
        ("chance", "f8"),  # that there is such an object
        ("sides", "f8", (2, 2)),  # by axis, then side
        ("jitter", "f8", (2, 2)),  # each side's variance that is new in this frame
        ("fading", "f8", (2, 2)),  # each side's sigma that fades with time
        ("whole_error", "f8", (2, 2, 2)),  # the corners' covariances
    ],
    align=True,
)
TRACK = np.dtype(
    [
        ("id", "i8"),
        ("mean", "f8", (2, STATES)),
        ("covariance", "f8", (2, STATES, STATES)),
        ("whole_error", "f8", (2, 2, 2)),  # of its recent detections
        ("widening", "f8"),  # of its reported covariances, among neighbours
        ("chance", "f8"),  # of its recent detections
        ("evidence", "f8"),  # log odds that it ever was a real object
        ("steadiness", "f8"),  # log odds that the detector will go on finding it
        ("exists", "f8"),  # the chance of that, and that it is still there
        ("in_view", "f8"),  # the chance that it is also not hidden
        ("bar", "f8"),  # it is reported while `exists` reaches this
        ("seen_at", "f8"),  # seconds
    ]
)


class Table(NamedTuple):
    """Tracks or sightings. Labels stand apart, since their width depends on the detector."""

    records: Records
    labels: Floats  # (N, C); each row sums to 1

    def copy(self) -> "Table":
        return Table(_opaque(self.records).copy().view(self.records.dtype), self.labels.copy())

    def pick(self, rows: Integers) -> "Table":
        return Table(self.records.take(rows), self.labels.take(rows, axis=0))

    def joined(self, other: "Table") -> "Table":
        records = np.concatenate([_opaque(self.records), _opaque(other.records)])
        return Table(records.view(self.records.dtype), np.concatenate([self.labels, other.labels]))


def _opaque(records: Records) -> NDArray[np.uint8]:
    """NumPy copies records field by field, which takes many times as long as copying bytes."""
    return records.view(np.uint8)
