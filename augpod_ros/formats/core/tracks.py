"""Track ids in files."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from augpod_ros.detections import NO_TRACK, Detections
from augpod_ros.formats.core.documents import id_key


class TrackNumbers:
    """Turns a file's track ids into numbers. Some tools use names, and -1 for no track."""

    def __init__(self) -> None:
        self._named: dict[str, int] = {}

    def __call__(self, value: object) -> int | None:
        key = id_key(value)
        if value is None or key in ("", "-1"):
            return None
        if key.isdecimal() and len(key) < 15:
            return int(key)
        return self._named.setdefault(key, 10**15 + len(self._named))

    def given_to(self, detections: Detections, entries: list[dict[str, Any]]) -> Detections:
        """The detections with the `track_id` of each one's entry."""
        numbers = (self(entry.get("track_id")) for entry in entries)
        ids = [NO_TRACK if number is None else number for number in numbers]
        return detections.with_track_ids(np.array(ids, np.int64))


def with_track_keys(
    entries: Iterable[dict[str, Any]], detections: Detections
) -> Iterator[dict[str, Any]]:
    ids = detections.track_ids
    for row, entry in enumerate(entries):
        yield entry if ids is None else entry | {"track_id": int(ids[row])}
