"""Which files make up a bag. This needs no bag library, so that any input can be tested."""

from pathlib import Path, PurePosixPath

from augpod_ros.common.yaml_files import read_yaml_mapping
from augpod_ros.errors import InputError
from augpod_ros.formats.core.names import natural_key

METADATA_FILE = "metadata.yaml"
STORAGE_SUFFIXES = (".db3", ".mcap", ".bag", ".bag.active", ".db3.zstd", ".mcap.zstd")


def is_bag(path: Path) -> bool:
    if path.is_dir():
        return any(map(_is_storage, path.iterdir()))
    return path.name == METADATA_FILE or _is_storage(path)


def holds_only_a_bag(path: Path) -> bool:
    """Whether deleting `path` would delete one bag and nothing else."""
    if not path.is_dir():
        return _is_storage(path)
    return (path / METADATA_FILE).is_file() and all(
        part.name == METADATA_FILE or _is_storage(part) for part in path.iterdir()
    )


def storage_files(path: Path) -> tuple[list[Path], int | None]:
    """A bag's files in order, and how many messages its metadata.yaml promises, if it has one."""
    if path.name == METADATA_FILE:
        path = path.parent
    if not path.is_dir():
        return [path], None
    try:
        metadata = read_yaml_mapping(path / METADATA_FILE)["rosbag2_bagfile_information"]
        listed = [path / PurePosixPath(name).name for name in metadata["relative_file_paths"]]
        promised = int(metadata["message_count"])
    except (OSError, KeyError, TypeError, ValueError):
        listed, promised = [], None  # a crash leaves none, and the files say all that we need
    if listed and all(file.is_file() for file in listed):
        return listed, promised
    found = set(filter(_is_storage, path.iterdir()))
    # `ros2 bag play` leaves each file unpacked beside its compressed original.
    files = [file for file in found if file.suffix != ".zstd" or file.with_suffix("") not in found]
    if not files:
        raise InputError(f"{path}: holds no .mcap, .db3 or .bag file")
    return sorted(files, key=natural_key), promised


def _is_storage(path: Path) -> bool:
    return (
        path.name.lower().endswith(STORAGE_SUFFIXES)
        and not path.name.startswith(".")
        and path.is_file()
    )
