"""Opening any input as frames."""

from pathlib import Path

from augpod_ros.errors import InputError
from augpod_ros.formats.coco import coco_frames
from augpod_ros.formats.documents import read_json
from augpod_ros.formats.frame_source import FrameSource
from augpod_ros.formats.images import ImageFile, image_files
from augpod_ros.frames import Frame


def open_frames(
    path: Path | None,
    *,
    truth: Path | None = None,
    image_topic: str | None = None,
    truth_topic: str | None = None,
    with_geometry: bool = False,
) -> FrameSource:
    given = truth or path
    if given is None:
        raise InputError("give an input, or labels with --truth")
    if (given / "instances.json").is_file():
        given = given / "instances.json"
    if given.suffix.lower() == ".json":
        return coco_frames(read_json(given), given, path if truth else None, with_geometry)
    files = image_files(given) if given.is_dir() else [given]
    frames = [Frame(file.name, ImageFile(file)) for file in files]
    return FrameSource(given, frames.__iter__, len(frames))
