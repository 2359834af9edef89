"""The frames of a video under the numbered names that tools give them."""

import re
from collections import defaultdict
from collections.abc import Iterable

from augpod_ros.formats.core.names import NameIndex
from augpod_ros.frames import Frame

VIDEO_SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".wmv"),
    *(".ts", ".mts", ".flv", ".3gp"),
)
CVAT_FRAME = re.compile(r"frame_([0-9]{6})")
_LAST_NUMBER = re.compile(r"[0-9]{1,9}$")


class VideoNameIndex(NameIndex):
    """Also knows the frames of a video by number. Every frame must be offered, in order."""

    def __init__(
        self, names: Iterable[str], frame_count: int | None, stamped_only: bool = False
    ) -> None:
        super().__init__(names)
        self._stamped_only = stamped_only  # since tools sort other file names in different ways
        self._position = -1
        self._by_position: dict[int, list[int]] = defaultdict(list)
        for index, position in _positions([parts[-1] for parts in self._parts], frame_count):
            self._by_position[position].append(index)

    def _candidates(self, frame: Frame) -> list[int]:
        self._position += 1
        found = super()._candidates(frame)
        if found or (self._stamped_only and frame.stamp_ns is None):
            return found
        return self._by_position.get(self._position, [])


def are_all_cvat_frames(names: list[str], frame_count: int | None) -> bool:
    """CVAT's export for video has these names even if it was given the pictures of a bag."""
    return len(names) == frame_count and all(
        name == f"frame_{number:06d}" for number, name in enumerate(names)
    )


def _positions(stems: list[str], frame_count: int | None) -> list[tuple[int, int]]:
    """Numbers may start at 0 or 1, or count only every tenth frame. CVAT's are the video's own."""
    numbers = [int(found[0]) for found in map(_LAST_NUMBER.search, stems) if found]
    if len(numbers) == len(stems) == frame_count:
        for first in (0, 1):
            if sorted(numbers) == list(range(first, first + len(numbers))):
                return [(index, number - first) for index, number in enumerate(numbers)]
    matches = enumerate(map(CVAT_FRAME.fullmatch, stems))
    return [(index, int(found[1])) for index, found in matches if found]
