"""Odd entries in an export, which cost their own frame and no other."""

import logging
from pathlib import Path

from augpod_ros.errors import InputError

logger = logging.getLogger(__name__)

_EARLY_PICTURES = 10  # odd ones that may lie together at the start of a large folder


class Faults:
    """Counts frames whose labels cannot be read. Such a frame is unlabelled, never partly so."""

    def __init__(self, path: Path, frames: int) -> None:
        self._path, self._frames = path, frames
        self._count, self._first = 0, ""

    def add(self, error: InputError) -> None:
        """Past one frame in ten, the fault is with the export or with how we read it."""
        self._count, self._first = self._count + 1, self._first or str(error)
        if self._count == self._frames or self._count > max(1, self._frames // 10):
            raise InputError(self._first) from error

    def report(self) -> None:
        if self._count:
            logger.warning(
                "%s: %d of %d frames count as unlabelled, because their labels cannot be read; "
                "first: %s",
                *(self._path, self._count, self._frames, self._first),
            )


class OddPictures:
    """Counts picture files that are missing, damaged or of another size than their labels."""

    def __init__(self) -> None:
        self._count = 0
        self._first: Exception | None = None

    def add(self, error: InputError | OSError, frames_so_far: int) -> None:
        self._count, self._first = self._count + 1, self._first or error
        if self._count > _EARLY_PICTURES + frames_so_far // 10:
            raise self._first

    def report(self, frames: int) -> None:
        """Past one frame in ten, the fault is with the dataset."""
        if self._first is None:
            return
        if self._count > frames // 10:
            raise self._first
        logger.warning(
            "%d of %d pictures cannot be used and are left out; first: %s",
            *(self._count, frames, self._first),
        )
