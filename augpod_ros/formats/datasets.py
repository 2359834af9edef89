"""Writing frames as a dataset: a COCO folder, or a bag."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from augpod_ros.formats.coco.writer import write_coco_dataset
from augpod_ros.formats.outputs import check_bag_path, replacing
from augpod_ros.frames import Frame

__all__ = ["write_bag", "write_coco_dataset"]


def write_bag(
    frames: Iterable[Frame],
    path: Path,
    *,
    compressed: bool = False,
    compact_depth: bool = False,
    overwrite: bool = False,
    categories: Mapping[int | str, str] | None = None,
) -> int:
    """Write pictures, truth, depth and cameras without loss; returns the number of frames.

    `categories` are the COCO ids to remember; a FrameSource brings its own. With `compact_depth`,
    depth is rounded to millimetres and stored as PNG.
    """
    from augpod_ros.formats.bags.writer import write_new_bag

    check_bag_path(path, overwrite)
    known = categories or getattr(frames, "categories", {})
    with replacing(path) as staged:
        pairs = ((frame, None) for frame in frames)
        return write_new_bag(
            pairs, staged, known, pictures=True, compressed=compressed, compact_depth=compact_depth
        )
