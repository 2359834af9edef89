"""Frame names: their order, how two spellings of one are matched, and safe output names."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from pathlib import PurePosixPath

from augpod_ros.errors import InputError
from augpod_ros.frames import Frame

IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".avif", ".ppm", ".pgm"),
)
# Label Studio puts a hash before an uploaded file's name, and Roboflow puts one after it.
_TOOL_MARKS = re.compile(r"^[0-9a-f]{8}(-|__)|_[a-z]{3,4}\.rf\.\w+$")
_STAMP = re.compile(r"(?:^|[/_-])((?:[01][0-9]|20)[0-9]{17})(?:[._-][^/]*)?$")


def natural_key(name: object) -> list[str | int]:
    """Sorts 'frame2' before 'frame10'."""
    pieces = re.split(r"([0-9]+)", str(name))
    return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)]


def path_parts(name: str) -> tuple[str, ...]:
    return tuple(part for part in name.replace("\\", "/").split("/") if part not in ("", "."))


def without_suffix(name: str) -> str:
    stem, dot, suffix = name.rpartition(".")
    return stem if (dot + suffix).lower() in IMAGE_SUFFIXES else name


def stamp_name(stamp_ns: int, repeat: int = 0) -> str:
    """The name of a frame that has only a stamp, which `repeat` earlier frames also had."""
    return f"{stamp_ns:019d}{f'-{repeat}' if repeat else ''}.png"


def stamp_in_name(name: str) -> int | None:
    found = _STAMP.search(name)
    return int(found[1]) if found else None


class OutputNames:
    """Turns frame names into distinct relative paths that cannot leave their folder."""

    def __init__(self) -> None:
        self._taken: set[str] = set()

    def claim(self, name: str, suffix: str) -> PurePosixPath:
        parts = [re.sub(r"[\x00-\x1f:]", "_", part) for part in path_parts(name) if part != ".."]
        stem = without_suffix("/".join(parts)) or "frame"
        candidate, repeat = stem + suffix, 0
        while candidate.casefold() in self._taken:
            repeat += 1
            candidate = f"{stem}-{repeat}{suffix}"
        self._taken.add(candidate.casefold())
        return PurePosixPath(candidate)


class NameIndex:
    """Finds the entry of a file that belongs to a frame. Each entry is given out once.

    An equal name wins. Otherwise one path must end the other, leaving aside letter case, the
    image suffix and what a labelling tool has added to one of the two.
    """

    def __init__(self, names: Iterable[str]) -> None:
        self._names = list(names)
        self._by_name: dict[str, list[int]] = defaultdict(list)
        for index, name in enumerate(self._names):
            self._by_name[name].append(index)
        self._owners: dict[int, str] = {}

    def take(self, frame: Frame) -> int | None:
        found = self._by_name.get(frame.name) or self._similar(frame.name)
        if not found and frame.stamp_ns is not None and stamp_in_name(frame.name) is None:
            # A packed frame keeps its file name, yet is unpacked under its stamp.
            found = self._similar(stamp_name(frame.stamp_ns))
        if not found:
            return None
        first, *others = dict.fromkeys(self._names[index] for index in found)
        if others:
            raise InputError(f"both '{first}' and '{others[0]}' could be frame '{frame.name}'")
        index = next((index for index in found if index not in self._owners), None)
        if index is None:
            raise InputError(
                f"'{first}' could be frame '{self._owners[found[0]]}' or '{frame.name}'"
            )
        self._owners[index] = frame.name
        return index

    def left_over(self) -> list[str]:
        return [name for index, name in enumerate(self._names) if index not in self._owners]

    @cached_property
    def _by_ending(self) -> dict[tuple[str, ...], list[int]]:
        """Each entry under every ending of its path, with and without the marks of tools."""
        endings = defaultdict(list)
        for index, name in enumerate(self._names):
            for parts in _spellings(name):
                for start in range(len(parts)):
                    endings[parts[start:]].append(index)
        return endings

    def _similar(self, name: str) -> list[int]:
        # Two names that both lose a mark are different pictures: 20250101-a and 20250102-a.
        for attempt, parts in enumerate(_spellings(name)):
            for start in range(len(parts)):
                found = [
                    index
                    for index in self._by_ending.get(parts[start:], ())
                    if self._fits(index, parts[start:], whole=start > 0, unaltered=attempt > 0)
                ]
                if found:
                    return found
        return []

    def _fits(self, index: int, ending: tuple[str, ...], whole: bool, unaltered: bool) -> bool:
        parts = _spellings(self._names[index])[0]
        return (len(parts) == len(ending) or not whole) and (
            parts[-1] == ending[-1] or not unaltered
        )


def _spellings(name: str) -> list[tuple[str, ...]]:
    """The parts of a path in one letter case; then, if a tool has marked it, without the mark."""
    *folders, last = path_parts(unicodedata.normalize("NFC", name).casefold()) or ("",)
    stem = without_suffix(last)
    return [(*folders, last) for last in dict.fromkeys((stem, _TOOL_MARKS.sub("", stem)))]
