"""Opening any input as frames."""

import logging
from pathlib import Path

from augpod_ros.errors import InputError
from augpod_ros.formats.bags.layout import is_bag
from augpod_ros.formats.coco.reader import coco_frames
from augpod_ros.formats.core.documents import read_json
from augpod_ros.formats.core.frame_source import FrameSource
from augpod_ros.formats.core.images import ImageFile, image_files
from augpod_ros.formats.core.names import IMAGE_SUFFIXES, stamp_in_name
from augpod_ros.formats.core.video_names import VIDEO_SUFFIXES
from augpod_ros.formats.labelling import attach_truth
from augpod_ros.formats.rvc1 import truth as rvc1_truth
from augpod_ros.frames import Frame

__all__ = ["FrameSource", "open_frames", "reads_as_bag"]

logger = logging.getLogger(__name__)

# Ours, Roboflow's, Label Studio's, FiftyOne's (and one RVC1 sequence's), then COCO's and CVAT's.
_DATASET_FILES = (
    "instances.json",
    "_annotations.coco.json",
    "result.json",
    "labels.json",
    "annotations/instances*.json",
)


def open_frames(
    path: Path | None,
    *,
    truth: Path | None = None,
    image_topic: str | None = None,
    truth_topic: str | None = None,
    with_geometry: bool = False,
) -> FrameSource:
    """The frames of an image, folder, video, COCO file, RVC1 folder or bag.

    `truth` replaces the labels that `path` has. Without `path`, it gives the frames as well.
    Depth and camera are read only `with_geometry`.
    """
    if path is None or path == truth:
        path, truth = truth, None
    if path is None:
        raise InputError("give an input, or labels with --truth")
    for given in filter(None, (path, truth)):
        if not given.exists():
            raise InputError(f"{given}: no such file or folder")
    if image_topic and not reads_as_bag(path):
        raise InputError(f"{path}: not a bag, so --image-topic does not apply")
    if truth_topic and not reads_as_bag(truth or path):
        raise InputError(f"{truth or path}: not a bag, so --truth-topic does not apply")
    if truth is None:
        return _required(_open(path, image_topic, truth_topic, with_geometry), path)
    labels = _required(_open(truth, truth_topic=truth_topic, pictures=False), truth)
    frames = _open(path, image_topic, None, with_geometry, own_truth=False)
    if frames is None:  # a bag of detections alone
        return labels
    return attach_truth(frames, labels, in_label_order=path.is_dir() and not reads_as_bag(path))


def reads_as_bag(path: Path) -> bool:
    """A folder with labels is that dataset, even if a bag of it has been put there too."""
    return is_bag(path) and not (path.is_dir() and _dataset_files(path))


def _required(frames: FrameSource | None, path: Path) -> FrameSource:
    if frames is None:
        raise InputError(
            f"{path}: has no camera images (depth and annotated ones do not count) and no "
            "ground truth"
        )
    return frames


def _open(
    path: Path,
    image_topic: str | None = None,
    truth_topic: str | None = None,
    with_geometry: bool = False,
    *,
    pictures: bool = True,
    own_truth: bool = True,
) -> FrameSource | None:
    if reads_as_bag(path):
        from augpod_ros.formats.bags.frames import bag_frames

        return bag_frames(
            path,
            image_topic,
            truth_topic,
            pictures=pictures,
            own_truth=own_truth,
            with_geometry=with_geometry,
        )
    if path.is_dir():
        return _open_folder(path, with_geometry)
    suffix = path.suffix.lower()
    if suffix == ".json":
        return _open_json(path, with_geometry)
    if suffix in IMAGE_SUFFIXES:
        return _pictures(path, path.parent, [path])
    if suffix in VIDEO_SUFFIXES:
        from augpod_ros.formats.video import video_frames

        return video_frames(path)
    known = " ".join((*IMAGE_SUFFIXES, *VIDEO_SUFFIXES, ".json .mcap .db3 .bag"))
    raise InputError(f"{path}: not an image, video, dataset or bag ({known})")


def _open_json(path: Path, with_geometry: bool) -> FrameSource:
    document = read_json(path)
    if path.name == rvc1_truth.LABELS_FILE and rvc1_truth.is_rvc1_labels(document):
        return rvc1_truth.rvc1_frames(path, [path.parent])
    return coco_frames(document, path, with_geometry)


def _open_folder(folder: Path, with_geometry: bool) -> FrameSource:
    if len(found := _dataset_files(folder)) > 1:
        raise InputError(f"{folder}: name one of its datasets: {', '.join(map(str, found))}")
    if found:
        logger.info("reading the frames that %s lists", found[0])
        return _open_json(found[0], with_geometry)
    if sequences := rvc1_truth.sequence_folders(folder):
        return rvc1_truth.rvc1_frames(folder, sequences)
    if files := image_files(folder):
        return _pictures(folder, folder, files)
    raise InputError(f"{folder}: holds no images, dataset or bag")


def _dataset_files(folder: Path) -> list[Path]:
    found = (path for pattern in _DATASET_FILES for path in sorted(folder.glob(pattern)))
    return list(filter(_lists_frames, found))


def _lists_frames(path: Path) -> bool:
    """People call their detections result.json too."""
    if path.name != "result.json":
        return True
    document = read_json(path)
    return isinstance(document, dict) and "images" in document


def _pictures(path: Path, root: Path, files: list[Path]) -> FrameSource:
    frames = []
    for file in files:
        name = file.relative_to(root).as_posix()
        sequence = name.rpartition("/")[0]
        frames.append(Frame(name, ImageFile(file), stamp_ns=stamp_in_name(name), sequence=sequence))
    return FrameSource(path, frames.__iter__, len(frames))
