"""Which outputs may be replaced, and replacing them so that a failure loses nothing."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from augpod_ros.common.atomic import atomic_path, errors_naming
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


def _is_vacant(path: Path) -> bool:
    return not path.exists() or (path.is_dir() and not any(path.iterdir()))


def check_new_folder(folder: Path) -> None:
    if not _is_vacant(folder):
        raise InputError(f"{folder}: already exists; choose a new or empty folder")


def check_bag_path(path: Path, overwrite: bool) -> None:
    if _is_vacant(path):
        return
    if not holds_only_a_bag(path):
        raise InputError(f"{path}: already exists and is not just a bag; choose another name")
    if not overwrite:
        raise InputError(f"{path}: already exists; add --overwrite to replace it")


def check_results_path(path: Path, overwrite: bool) -> None:
    """Our own earlier results are replaced freely. Another file might be someone's labels."""
    if _is_vacant(path) or _are_our_results(path):
        return
    if path.is_dir() and not all(map(_are_our_results, path.iterdir())):
        raise InputError(f"{path}: already exists and holds other files; choose another name")
    if not overwrite:
        raise InputError(f"{path}: already exists; add --overwrite to replace it")


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Like `atomic_path`, but it replaces a folder too."""
    if target.is_dir() and _is_vacant(target):
        with errors_naming(target), _filling(target.resolve()) as staged:
            yield staged
        return
    with atomic_path(target) as staged:
        yield staged
        if target.is_dir() or (target.exists() and staged.is_dir()):
            target.resolve().rename(staged.with_name(f"{staged.name}.replaced"))


@contextmanager
def _filling(folder: Path) -> Iterator[Path]:
    """An empty folder stays in place, since it may be the current one or a mounted volume."""
    with tempfile.TemporaryDirectory(dir=folder, prefix=".partial-") as scratch:
        staged = Path(scratch) / folder.name
        yield staged
        # The file that lists the others, instances.json or metadata.yaml, goes last.
        parts = sorted(staged.iterdir(), key=_is_listing) if staged.is_dir() else [staged]
        for part in parts:
            part.rename(folder / part.name)


def _is_listing(path: Path) -> bool:
    return path.suffix in (".json", ".yaml")


def _are_our_results(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = b"".join(file.read(64).split())
    marker = f'{{"{VERSION_KEY}":'.encode()
    return start in (b"", b"[]") or start.removeprefix(b"[").startswith(marker)
