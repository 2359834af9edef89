"""The sets of labels in an export, and the splits that they stand for."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from augpod_ros.errors import InputError
from augpod_ros.formats.core.frame_source import FrameSource

_SPLIT = re.compile(r"(?<![a-z])(trainval|train|val|test)(?:ing|id|idation)?(?![a-z])")
_MOST_LISTED = 12


@dataclass(frozen=True)
class LabelSet:
    path: Path
    format: str
    split: str  # empty if nothing says which
    open: Callable[[], FrameSource]

    def __str__(self) -> str:
        return f"{self.path} ({', '.join(filter(None, (self.format, self.split)))})"


@dataclass(frozen=True)
class Choice:
    """What the user has said about which of an export's sets to read."""

    split: str | None = None
    format: str | None = None

    def __bool__(self) -> bool:
        return bool(self.split or self.format)

    def among(self, sets: Sequence[LabelSet], path: Path) -> LabelSet:
        wanted = self.split and split_name(self.split)
        left = [one for one in sets if wanted in (None, one.split)]
        left = [one for one in left if self.format in (None, one.format)]
        if len(left) == 1:
            return left[0]
        if not left:
            asked = " ".join(filter(None, (self.format, self.split)))
            raise InputError(f"{path}: has no '{asked}' labels; it has {listing(sets) or 'none'}")
        ways = ["its path"] if len({one.path for one in left}) > 1 else []
        ways += ["--split"] if len({one.split for one in left}) > 1 else []
        ways += ["--label-format"] if len({one.format for one in left}) > 1 else []
        raise InputError(
            f"{path}: holds {listing(left)}; name one by {' or '.join(ways) or 'its own file'}"
        )


def listing(sets: Sequence[LabelSet]) -> str:
    more = f" and {len(sets) - _MOST_LISTED} more" if len(sets) > _MOST_LISTED else ""
    return ", ".join(map(str, sets[:_MOST_LISTED])) + more


def split_in(name: str) -> str:
    """The last of 'train', 'val', 'test' and 'trainval' that a name spells in any usual way."""
    return str(["", *_SPLIT.findall(name.lower())][-1])


def split_name(name: str) -> str:
    """'val' for 'Validation', but 'val-night' stays apart from it."""
    return split_in(name) if _SPLIT.fullmatch(name.lower()) else name.lower()


def by_split(paths: Iterable[str], root: Path) -> dict[str, list[str]]:
    splits: dict[str, list[str]] = {}
    for path in paths:
        splits.setdefault(split_in(os.path.relpath(path, root)), []).append(path)
    return splits
