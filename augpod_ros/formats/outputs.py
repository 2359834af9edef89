"""Which outputs may be replaced, and replacing them so that a failure loses nothing."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from augpod_ros.errors import InputError
from augpod_ros.files import atomic_path
from augpod_ros.formats.bags.layout import holds_only_a_bag, is_bag


def check_not_an_input(output: Path, *inputs: Path | None) -> None:
    target = output.resolve()
    for given in filter(None, inputs):
        source = given.resolve()
        in_bag = target.parent == source and is_bag(source) and is_bag(target)
        if in_bag or source.is_relative_to(target):
            raise InputError(f"{output}: writing there would replace the input {given}")


def is_vacant(path: Path) -> bool:
    return not path.exists() or (path.is_dir() and not any(path.iterdir()))


def check_new_folder(folder: Path) -> None:
    if not is_vacant(folder):
        raise InputError(f"{folder}: already exists; choose a new or empty folder")


def check_bag_path(path: Path, overwrite: bool) -> None:
    if is_vacant(path):
        return
    if not holds_only_a_bag(path):
        raise InputError(f"{path}: already exists and is not just a bag; choose another name")
    if not overwrite:
        raise InputError(f"{path}: already exists; add --overwrite to replace it")


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Like `atomic_path`, but it replaces a folder too, and its errors name the target."""
    try:
        with atomic_path(target) as staged:
            yield staged
            if target.is_dir() or (target.exists() and staged.is_dir()):
                target.resolve().rename(staged.with_name(f"{staged.name}.replaced"))
    except OSError as error:
        if error.filename and error.errno != errno.ENOSPC:
            raise
        raise OSError(error.errno, error.strerror or str(error), str(target)) from error
