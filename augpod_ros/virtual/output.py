"""Storing rendered frames."""

import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from augpod_ros.common.atomic import atomic_path
from augpod_ros.common.progress import with_progress
from augpod_ros.formats.core.images import ImageFile, encode_picture
from augpod_ros.formats.datasets import write_bag, write_coco_dataset
from augpod_ros.formats.outputs import check_new_folder
from augpod_ros.frames import Frame
from augpod_ros.virtual.options import RenderOptions

CREDITS_FILE = "CREDITS.txt"


def write_frames(frames: Iterable[Frame], options: RenderOptions, path: Path) -> None:
    check_new_folder(path)
    frames = with_progress(frames, "Rendering", options.frames)
    if not options.writes_bag:
        write_coco_dataset(frames, path, "Virtual rooms from augpod render")
        return
    if compressed := options.image_format == "jpg":
        frames = _as_jpeg_files(frames)
    if options.compact_depth:
        frames = map(_with_coarse_depth, frames)
    write_bag(frames, path, compressed=compressed, compact_depth=options.compact_depth)


def write_credits(text: str, path: Path) -> None:
    """Inside a folder, or beside a bare bag file."""
    target = path / CREDITS_FILE if path.is_dir() else path.with_name(f"{path.name}.{CREDITS_FILE}")
    with atomic_path(target) as staged:
        staged.write_text(text, encoding="utf-8")


def _with_coarse_depth(frame: Frame) -> Frame:
    return frame if frame.depth is None else replace(frame, depth=frame.depth[::2, ::2].round(2))


def _as_jpeg_files(frames: Iterable[Frame]) -> Iterator[Frame]:
    """The bag writer never loses detail itself, but it keeps a JPEG file as it is."""
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch) / "frame.jpg"
        for frame in frames:
            if frame.read_image:
                file.write_bytes(encode_picture(frame.read_image(), file.suffix))
                frame = replace(frame, read_image=ImageFile(file))
            yield frame
