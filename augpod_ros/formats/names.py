"""Frame names: their order, how two spellings of one are matched, and safe output names."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import PurePosixPath

from augpod_ros.errors import InputError
from augpod_ros.frames import Frame

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm")
# Label Studio puts a hash before an uploaded file's name, and Roboflow puts one after it.
_TOOL_MARKS = re.compile(r"^[0-9a-f]{8}(-|__)(?=.{5})|_[a-z]{3,4}\.rf\.\w+$")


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
    image suffix and what labelling tools add to names.
    """

    def __init__(self, names: Iterable[str]) -> None:
        self._names = list(names)
        self._exact: dict[str, list[int]] = defaultdict(list)
        self._by_stem: dict[str, list[int]] = defaultdict(list)
        for index, name in enumerate(self._names):
            self._exact[name].append(index)
            self._by_stem[_plain_parts(name)[-1]].append(index)
        self._owners: dict[int, str] = {}

    def take(self, frame: Frame) -> int | None:
        found = self._exact.get(frame.name) or self._similar(frame.name)
        if (
            not found
            and frame.stamp_ns is not None
            and not frame.name.startswith(stamp_name(frame.stamp_ns).removesuffix(".png"))
        ):
            # A packed frame keeps its file name, yet is unpacked under its stamp.
            found = self._similar(stamp_name(frame.stamp_ns))
        if not found:
            return None
        if len(found) > 1:
            first, second = (self._names[index] for index in found[:2])
            raise InputError(f"both '{first}' and '{second}' could be frame '{frame.name}'")
        (index,) = found
        if index in self._owners:
            raise InputError(
                f"'{self._names[index]}' could be frame '{self._owners[index]}' or '{frame.name}'"
            )
        self._owners[index] = frame.name
        return index

    def left_over(self) -> list[str]:
        return [name for index, name in enumerate(self._names) if index not in self._owners]

    def _similar(self, name: str) -> list[int]:
        wanted = _plain_parts(name)
        return [
            index
            for index in self._by_stem.get(wanted[-1], ())
            if all(map(str.__eq__, reversed(wanted), reversed(_plain_parts(self._names[index]))))
        ]


def _plain_parts(name: str) -> tuple[str, ...]:
    *folders, last = path_parts(unicodedata.normalize("NFC", name).casefold()) or ("",)
    return (*folders, _TOOL_MARKS.sub("", without_suffix(last)))
