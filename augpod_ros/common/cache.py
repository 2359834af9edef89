"""Files that are slow to make, kept in the user's cache folder."""

import fcntl
import hashlib
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from augpod_ros.common.atomic import atomic_path

MAX_CACHE_BYTES = 3_000_000_000


def user_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser()


def cache_folder() -> Path | None:
    """None on a robot whose home is missing or read-only, and has no cache yet."""
    folder = user_cache() / "augpod_ros"
    with suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return folder
    return None


def cached(path: Path, make: Callable[[Path], object]) -> Path:
    """`path`, which `make` writes unless it is there. Processes that want it wait for the first."""
    if path.exists():
        with suppress(OSError):
            path.touch()  # so that it is the last to be cleared away
        return path
    with (path.parent / f".{path.suffix[1:]}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.exists():
            with atomic_path(path) as staged:
                make(staged)
                with staged.open("rb") as file:
                    os.fsync(file)  # robots lose power
            _clear_oldest(path)
    return path


def fingerprint(parts: Iterable[Path | str]) -> str:
    """Of files' contents and of texts."""
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, str):
            digest.update(part.encode())
        else:
            with part.open("rb") as file:
                while block := file.read(2**20):
                    digest.update(block)
        digest.update(b"\0")
    return digest.hexdigest()[:16]


def _clear_oldest(newest: Path) -> None:
    with suppress(FileNotFoundError):  # another process may be clearing too
        ours = newest.parent.glob("[0-9a-f]" * 16 + ".*")
        total = 0
        for path in sorted(ours, key=lambda path: -path.stat().st_mtime):
            total += path.stat().st_size
            if total > MAX_CACHE_BYTES and path != newest:
                path.unlink()
