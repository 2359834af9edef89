"""Writing outputs so that a failure loses nothing, and nobody else's file is lost either."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from augpod_ros.common.scratch import is_vacant, scratch_folder
from augpod_ros.errors import InputError

_State = set[tuple[Path, int, int, int]]  # each file's path, inode, size and time of change


@contextmanager
def atomic_path(
    target: Path, *, replace_folder: bool = False, sweep: bool = True
) -> Iterator[Path]:
    """Yield a path at which to create a file or folder; it becomes `target` only on success.

    It replaces only what was at `target` on entry, so do all the slow work inside the block.
    Whatever has appeared or changed there by the end stays; the output then gets another name,
    which an InputError gives. The staged path has the target's name. For `sweep`, see
    `scratch_folder`.
    """
    with _errors_naming(target):
        place = target.resolve()
        # An empty folder stays in place, since it may be the current one or a mounted volume.
        fills = place.is_dir() and is_vacant(place)
        if place.is_dir() and not (fills or replace_folder):
            raise InputError(f"{target}: is a folder; choose another name")
        if place.exists() and not (place.is_dir() or place.is_file()):
            raise InputError(f"{target}: is not an ordinary file; choose another name")
        home, before = place if fills else place.parent, _state(place)
        home.mkdir(parents=True, exist_ok=True)
        with scratch_folder(home, sweep) as scratch:
            staged = scratch / place.name
            yield staged
            if not (_fill(staged, place) if fills else _replace(staged, place, before)):
                names = (home / f"{place.stem}-{number}{place.suffix}" for number in count(1))
                kept = next(name for name in names if _move_if_free(staged, name))
                raise InputError(
                    f"{target}: something else wrote there meanwhile, and that was left as it "
                    f"is; this command's output is in {kept}"
                )


@contextmanager
def _errors_naming(target: Path) -> Iterator[None]:
    """A full disk is otherwise reported without a file, or with a temporary one."""
    try:
        yield
    except OSError as error:
        if error.filename and error.errno != errno.ENOSPC:
            raise
        raise OSError(error.errno, error.strerror or str(error), str(target)) from error


def _state(place: Path) -> _State:
    paths = place.rglob("*") if place.is_dir() else filter(os.path.lexists, [place])
    found = ((path, path.lstat()) for path in paths)
    return {(path, about.st_ino, about.st_size, about.st_ctime_ns) for path, about in found}


def _replace(staged: Path, place: Path, before: _State) -> bool:
    if not _state(place) <= before:
        return False
    if not place.exists():
        return _move_if_free(staged, place)
    if place.is_file() and staged.is_file():
        staged.replace(place)
        return True
    old = staged.with_name(f"{staged.name}.replaced")
    try:
        place.rename(old)
        return _move_if_free(staged, place)
    finally:
        if not place.exists():  # interrupted between the two steps
            old.rename(place)


def _fill(staged: Path, folder: Path) -> bool:
    parts = list(staged.iterdir()) if staged.is_dir() else [staged]
    # The file that lists the others, instances.json or metadata.yaml, goes last.
    parts.sort(key=lambda part: part.suffix in (".json", ".yaml"))
    return not any(os.path.lexists(folder / part.name) for part in parts) and all(
        _move_if_free(part, folder / part.name) for part in parts
    )


def _move_if_free(source: Path, destination: Path) -> bool:
    try:
        os.link(source, destination)  # unlike a rename, it never replaces
    except OSError:  # also for a folder, or a disk without links
        if os.path.lexists(destination):
            return False
        source.rename(destination)
    else:
        source.unlink()
    return True
