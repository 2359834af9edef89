"""Submissions in the format of the first Robotic Vision Challenge (RVC1).

Its boxes have inclusive corners: the last pixel inside, where ours end after it.
"""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from augpod_ros.detections import Detections
from augpod_ros.errors import InputError
from augpod_ros.formats.core.documents import (
    FORMAT_VERSION,
    VERSION_KEY,
    check_version,
    located,
    to_json,
)
from augpod_ros.formats.core.frame_source import Pair
from augpod_ros.formats.core.sizes import check_stated_size, picture_size
from augpod_ros.formats.core.tracks import TrackNumbers, with_track_keys
from augpod_ros.frames import Frame

TO_CONTINUOUS = np.array([0.0, 0.0, 1.0, 1.0])
NO_COVARIANCES = np.zeros((2, 2, 2)).tolist()


class Submission:
    """A parsed submission: a sequence of each frame's Detections, as the file gives them."""

    def __init__(self, document: Any, path: Path = Path("detections.json")) -> None:
        self.path = path
        with located(path):
            if not isinstance(document, dict) or "detections" not in document:
                raise InputError(
                    "neither an RVC1 submission ('classes' and 'detections') nor a list of "
                    "COCO results"
                )
            check_version(document)
            self.class_names = tuple(map(str, document["classes"]))
            self._frames = list(document["detections"])
            # Our additions. Without names, only their order says which frames these are.
            self.frame_names = [str(name) for name in self._column(document, "frame_names")]
            self._stamps = self._column(document, "frame_stamps_ns")
            self._sizes = self._column(document, "frame_sizes")
            self._unanswered = set(document.get("unanswered", ()))
            is_tracked = any("track_id" in entry for frame in self._frames for entry in frame)
            self._tracks = TrackNumbers() if is_tracked else None

    def _column(self, document: dict[str, Any], key: str) -> list[Any]:
        values = list(document.get(key, ()))
        if len(values) not in (0, len(self._frames)):
            raise InputError(f"'{key}' and 'detections' differ in length")
        return values

    def pair(self, frame: Frame, index: int) -> Pair:
        """The frame, with the file's stamp if it has none, and the detections at `index`."""
        with located(f"{self.path}: frame '{frame.name}'"):
            check_stated_size(frame, self._sizes[index] if self._sizes else None)
            if frame.stamp_ns is None and self._stamps and self._stamps[index] is not None:
                frame = replace(frame, stamp_ns=int(self._stamps[index]))
        return frame, None if index in self._unanswered else self[index]

    def __len__(self) -> int:
        return len(self._frames)

    def __getitem__(self, index: int) -> Detections:
        entries = self._frames[index]
        with located(f"{self.path}: frame {index}"):
            boxes = np.array([entry.get("exact_bbox") or entry["bbox"] for entry in entries])
            detections = Detections(
                boxes + TO_CONTINUOUS if boxes.shape[1:] == (4,) else boxes,
                [entry.get("covars") or NO_COVARIANCES for entry in entries],
                [entry["label_probs"] for entry in entries],
                self.class_names,
            )
            return self._tracks.given_to(detections, entries) if self._tracks else detections


def write_submission(pairs: Iterable[Pair], path: Path) -> None:
    """Stream one sequence to `path`. An unanswered frame keeps its place, with no detections."""
    frame_names: list[str] = []
    class_names: tuple[str, ...] = ()
    stamps, sizes = [], []
    unanswered: list[int] = []
    with path.open("w") as stream:
        stream.write(f'{{"{VERSION_KEY}":{FORMAT_VERSION},"detections":[')
        for frame, detections in pairs:
            if detections is None:
                unanswered.append(len(frame_names))
            else:
                if class_names and len(detections) and detections.class_names != class_names:
                    raise InputError("an RVC1 file has one class list, but the frames' differ")
                class_names = class_names or detections.class_names
            stream.write(",\n" if frame_names else "\n")
            entries = with_track_keys(_entries(detections), detections) if detections else ()
            stream.write(to_json(list(entries)))
            frame_names.append(frame.name)
            stamps.append(frame.stamp_ns)
            sizes.append(picture_size(frame) if detections else None)
        rest = {"classes": class_names, "frame_names": frame_names}
        known: dict[str, Any] = {
            "frame_stamps_ns": stamps,
            "frame_sizes": sizes,
            "unanswered": unanswered,
        }
        rest |= {key: column for key, column in known.items() if set(column) - {None}}
        stream.write(f"],\n{to_json(rest)[1:]}\n")


def _entries(detections: Detections) -> list[dict[str, Any]]:
    entries = []
    for box, covariances, label_probs in zip(
        (detections.boxes - TO_CONTINUOUS).tolist(),
        detections.covariances.tolist(),
        detections.label_probs.tolist(),
        strict=True,
    ):
        # The official readers reject a box under a pixel wide or high, so they get one pixel.
        x1, y1, x2, y2 = box
        entry = {"bbox": [x1, y1, max(x1, x2), max(y1, y2)], "label_probs": label_probs}
        if entry["bbox"] != box:
            entry["exact_bbox"] = box
        if covariances != NO_COVARIANCES:
            entry["covars"] = covariances
        entries.append(entry)
    return entries
