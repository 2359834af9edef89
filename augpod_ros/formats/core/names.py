"""Frame names: their order, how two spellings of one are matched, and safe output names."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from pathlib import PurePosixPath
from urllib.parse import unquote

from augpod_ros.errors import InputError
from augpod_ros.frames import Frame

IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".avif", ".ppm", ".pgm"),
    *(".jfif", ".jpe", ".pnm"),
)
Parts = tuple[str, ...]
_LABEL_STUDIO_MARK = re.compile(r"^[0-9a-f]{8}(-|__)")
_ROBOFLOW_MARK = re.compile(r"_[a-z]{3,4}\.rf\.\w+$")
_SPECIAL = re.compile(r"[^a-z0-9_-]")
_STAMP = re.compile(r"(?:^|[/_-])((?:[01][0-9]|20)[0-9]{17})(?:[._-][^/]*)?$")


def natural_key(name: object) -> list[str | int]:
    """Sorts 'frame2' before 'frame10'."""
    pieces = re.split(r"([0-9]{1,100})", str(name))  # int() refuses thousands of digits
    return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)]


def path_parts(name: str) -> tuple[str, ...]:
    return tuple(part for part in name.replace("\\", "/").split("/") if part not in ("", "."))


def unquoted(name: str) -> str:
    """The path in an address, such as Label Studio's '/data/local-files/?d=photos/a%20b.png'."""
    if "://" in name and "?d=" not in name:
        name = name.partition("?")[0]
    return unquote(name.rpartition("?d=")[2])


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

    An equal name wins. Otherwise one path must end the other, leaving aside letter case and the
    image suffix. Failing that, one must be what a labelling tool makes of the other.
    """

    def __init__(self, names: Iterable[str]) -> None:
        self._names = list(names)
        self._by_name: dict[str, list[int]] = defaultdict(list)
        for index, name in enumerate(self._names):
            self._by_name[name].append(index)
        self._owners: dict[int, str] = {}

    def take(self, frame: Frame) -> int | None:
        found = self._candidates(frame) if self._names else []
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

    def _candidates(self, frame: Frame) -> list[int]:
        found = self._by_name.get(frame.name) or self._similar(frame.name)
        if not found and frame.stamp_ns is not None and stamp_in_name(frame.name) is None:
            # A packed frame keeps its file name, yet is unpacked under its stamp.
            found = self._similar(stamp_name(frame.stamp_ns))
        return found

    @cached_property
    def _parts(self) -> list[Parts]:
        return [_parts(name) for name in self._names]

    @cached_property
    def _by_ending(self) -> dict[Parts, list[int]]:
        """Each entry under every ending of its path; under the whole path also with '/' before."""
        endings = defaultdict(list)
        for index, parts in enumerate(self._parts):
            endings[("/", *parts)].append(index)
            for start in range(len(parts)):
                endings[parts[start:]].append(index)
        return endings

    @cached_property
    def _by_stem(self) -> dict[tuple[str, str], list[int]]:
        """Each entry under what it was before a tool marked it, and what a tool would make it."""
        stems = defaultdict(list)
        for index, parts in enumerate(self._parts):
            for stem in _unmarked(parts[-1]):
                stems["unmarked", stem].append(index)
            for stem in _rewritten(parts[-1]):
                stems["rewritten", stem].append(index)
        return stems

    def _similar(self, name: str) -> list[int]:
        *folders, last = parts = _parts(name)
        # Two names that both lose a mark are different pictures: 20250101-a and 20250102-a.
        return (
            self._ending(parts)
            or self._marked("unmarked", _rewritten(last), folders)
            or self._marked("rewritten", _unmarked(last), folders)
            or [index for stem in _rewritten(last)[1:] for index in self._ending((*folders, stem))]
        )

    def _ending(self, parts: Parts) -> list[int]:
        keys = (parts, *(("/", *parts[start:]) for start in range(1, len(parts))))
        return next(filter(None, map(self._by_ending.get, keys)), [])

    def _marked(self, kind: str, stems: list[str], folders: list[str]) -> list[int]:
        """Tools that mark a file drop its folders. If they are there, they settle a tie."""
        found = next(filter(None, (self._by_stem.get((kind, stem)) for stem in stems)), [])
        return [i for i in found if list(self._parts[i][-2:-1]) == folders[-1:]] or found


def _parts(name: str) -> Parts:
    *folders, last = path_parts(unicodedata.normalize("NFC", unquoted(name)).casefold()) or ("",)
    return (*folders, without_suffix(last))


def _unmarked(stem: str) -> list[str]:
    """The stem without the hash that Roboflow puts after it, Label Studio's before it, or both."""
    shorter = _ROBOFLOW_MARK.sub("", stem)
    return list(dict.fromkeys((stem, shorter, _LABEL_STUDIO_MARK.sub("", shorter))))[1:]


def _rewritten(stem: str) -> list[str]:
    """The stem, then as Label Studio, Roboflow and people's scripts replace its odd characters."""
    if not _SPECIAL.search(stem):
        return [stem]
    label_studio = re.sub(r"[^-\w.]", "", stem.strip().replace(" ", "_"))
    roboflow = re.sub(r"[^a-z0-9_]+", "-", stem)
    replaced = (re.sub(r"[^-\w]", mark, stem) for mark in "_-")
    return list(dict.fromkeys((stem, label_studio, roboflow, *replaced)))
