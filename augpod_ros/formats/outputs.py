"""Which outputs may be replaced."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

from augpod_ros.common.atomic import atomic_path
from augpod_ros.common.scratch import is_vacant
from augpod_ros.errors import InputError
from augpod_ros.formats.bags.layout import holds_only_a_bag, is_bag
from augpod_ros.formats.core.documents import VERSION_KEY


def check_not_an_input(output: Path, *inputs: Path | None) -> None:
    target = output.resolve()
    for given in filter(None, inputs):
        source = given.resolve()
        # An input folder may also hold our earlier outputs, unless it is a bag.
        is_part = source in target.parents and target.is_file() and not _are_our_results(target)
        if source.is_relative_to(target) or (is_part and (is_bag(source) or not is_bag(target))):
            raise InputError(f"{output}: writing there would replace the input {given}")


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


def check_results_path(path: Path, overwrite: bool) -> None:
    """Our own earlier results are replaced freely. Another file might be someone's labels."""
    if is_vacant(path) or _are_our_results(path):
        return
    if path.is_dir() and not all(map(_are_our_results, path.iterdir())):
        raise InputError(f"{path}: already exists and holds other files; choose another name")
    if not overwrite:
        raise InputError(f"{path}: already exists; add --overwrite to replace it")


def replacing(target: Path) -> AbstractContextManager[Path]:
    """For a path that one of the checks above has just passed. It may be a folder."""
    return atomic_path(target, replace_folder=True)


def output_file(
    path: Path, overwrite: bool, is_ours: Callable[[bytes], bool]
) -> AbstractContextManager[Path]:
    """`atomic_path` for a file that the user named. Enter it before the slow work.

    `is_ours` gets the start of a file that is already there, and says whether this command wrote
    it. Any other file needs `overwrite`.
    """
    if path.is_dir():
        raise InputError(f"{path}: is a folder; give a file name")
    if path.is_file() and not overwrite and (start := _start(path)) and not is_ours(start):
        raise InputError(f"{path}: already exists; add --overwrite to replace it")
    return atomic_path(path)


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4096)


def _are_our_results(path: Path) -> bool:
    if not path.is_file():
        return False
    start = b"".join(_start(path).split())
    marker = f'{{"{VERSION_KEY}":'.encode()
    return start in (b"", b"[]") or start.removeprefix(b"[").startswith(marker)
