"""Hidden folders for work in progress. What a killed process leaves, the next one clears away."""

import fcntl
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

SCRATCH_PREFIX = ".partial-"
# This file marks a folder as ours, and its maker holds a lock on it for as long as it lives.
_LOCK = ".augpod-scratch"


@contextmanager
def scratch_folder(parent: Path, sweep: bool = True) -> Iterator[Path]:
    """A new folder in `parent`. Sweeping lists `parent`, so do it once for many files."""
    if sweep:
        remove_abandoned(parent)
    folder = Path(tempfile.mkdtemp(dir=parent, prefix=SCRATCH_PREFIX))
    unnamed = folder / f"{_LOCK}.new"
    try:
        with unnamed.open("w") as lock:
            with suppress(OSError):  # without locks, nobody may take the folder for abandoned
                fcntl.flock(lock, fcntl.LOCK_EX)
                unnamed.rename(folder / _LOCK)
            yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def remove_abandoned(parent: Path) -> None:
    for folder in parent.glob(f"{SCRATCH_PREFIX}*"):
        with suppress(OSError), (folder / _LOCK).open("r+") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(folder)


def is_vacant(path: Path) -> bool:
    """Whether there is nothing at `path`, or a folder with nothing but scratch in it."""
    return not path.exists() or (
        path.is_dir() and all(part.name.startswith(SCRATCH_PREFIX) for part in path.iterdir())
    )
