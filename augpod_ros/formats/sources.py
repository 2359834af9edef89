"""Opening any input as frames."""

import logging
import os
import re
from pathlib import Path

from augpod_ros.errors import InputError
from augpod_ros.formats import exports
from augpod_ros.formats.bags.layout import METADATA_FILE, is_bag
from augpod_ros.formats.core.frame_source import FrameSource
from augpod_ros.formats.core.images import ImageFile
from augpod_ros.formats.core.label_sets import Choice, LabelSet, listing
from augpod_ros.formats.core.names import IMAGE_SUFFIXES, stamp_in_name
from augpod_ros.formats.core.sheets import without_pending
from augpod_ros.formats.core.tree import Tree
from augpod_ros.formats.core.video_names import VIDEO_SUFFIXES
from augpod_ros.formats.labelling import attach_truth, with_checked_labels
from augpod_ros.formats.mot.sequences import mot_frames, sequence_folders
from augpod_ros.formats.rvc1 import truth as rvc1_truth
from augpod_ros.frames import Frame

__all__ = ["FrameSource", "label_sets", "open_frames", "reads_as_bag"]

logger = logging.getLogger(__name__)

_EXPORT_FOLDER = re.compile(r"\.$|label|annot|image|train|val|test|obj", re.IGNORECASE)


def open_frames(
    path: Path | None,
    *,
    truth: Path | None = None,
    image_topic: str | None = None,
    truth_topic: str | None = None,
    with_geometry: bool = False,
    split: str | None = None,
    label_format: str | None = None,
    needs_labels: bool = True,
) -> FrameSource:
    """The frames of an image, folder, video, labelled dataset or bag.

    `truth` replaces the labels that `path` has. Without `path`, it gives the frames as well.
    `split` and `label_format` choose among several sets of labels; unless it `needs_labels`, a
    folder that leaves the choice open gives all its pictures. Depth and camera are read only
    `with_geometry`.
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
    choice = Choice(split, label_format)
    if truth is None:
        own = _open(
            path, choice, image_topic, truth_topic, with_geometry, needs_labels=needs_labels
        )
        frames = without_pending(_required(own, path))
    else:
        labels = _required(_open(truth, choice, truth_topic=truth_topic, pictures=False), truth)
        shown = _open(path, Choice(), image_topic, None, with_geometry, own_truth=False)
        if shown is None:  # a bag of detections alone
            frames = without_pending(labels)
        else:
            frames = attach_truth(shown, labels, path.is_dir() and not reads_as_bag(path))
    is_export = needs_labels and not reads_as_bag(truth or path)
    return with_checked_labels(frames, truth or path) if is_export else frames


def label_sets(path: Path) -> list[LabelSet]:
    """What `split` and `label_format` choose from."""
    if _mot_sequences(path):
        return []
    if path.is_dir():
        return [] if reads_as_bag(path) else exports.folder_sets(Tree(path))
    is_labels = path.is_file() and path.suffix.lower() in exports.LABEL_SUFFIXES
    return exports.file_sets(path) if is_labels and not is_bag(path) else []


def reads_as_bag(path: Path) -> bool:
    """A folder with labels is that dataset, even if a bag of it has been put there too."""
    return is_bag(path) and not (path.is_dir() and _is_export(path))


def _is_export(folder: Path) -> bool:
    """Unlike a folder of recordings that also holds some frames which were unpacked to label."""
    if exports.dataset_files(folder):
        return True
    if (folder / METADATA_FILE).exists():
        return False
    if sequence_folders(folder) or rvc1_truth.sequence_folders(folder):
        return True
    tree = Tree(folder)
    sets = exports.folder_sets(tree) if tree.pictures() else []
    places = (one.path if one.path.is_dir() else one.path.parent for one in sets)
    return any(_EXPORT_FOLDER.match(os.path.relpath(place, folder)) for place in places)


def _mot_sequences(path: Path) -> list[Path]:
    return [] if path.is_dir() and exports.dataset_files(path) else sequence_folders(path)


def _required(frames: FrameSource | None, path: Path) -> FrameSource:
    if frames is None:
        raise InputError(
            f"{path}: has no camera images (depth and annotated ones do not count) and no "
            "ground truth"
        )
    return frames


def _open(
    path: Path,
    choice: Choice,
    image_topic: str | None = None,
    truth_topic: str | None = None,
    with_geometry: bool = False,
    *,
    pictures: bool = True,
    own_truth: bool = True,
    needs_labels: bool = True,
) -> FrameSource | None:
    suffix, is_recording = path.suffix.lower(), reads_as_bag(path)
    if not is_recording:
        if not choice and (sequences := _mot_sequences(path)):
            return mot_frames(path, sequences)
        if path.is_dir():
            return _open_folder(path, choice, with_geometry, own_truth, needs_labels)
        if suffix in exports.LABEL_SUFFIXES and (sets := exports.file_sets(path, with_geometry)):
            return choice.among(sets, path).open()
    if choice:
        raise InputError(f"{path}: not a dataset, so --split and --label-format do not apply")
    if is_recording:
        from augpod_ros.formats.bags.frames import bag_frames

        if pictures and path.is_dir():
            _report_pictures_beside_a_bag(path)
        return bag_frames(
            path,
            image_topic,
            truth_topic,
            pictures=pictures,
            own_truth=own_truth,
            with_geometry=with_geometry,
        )
    if suffix in IMAGE_SUFFIXES:
        return _pictures(path, path.parent, [path])
    if suffix in VIDEO_SUFFIXES:
        from augpod_ros.formats.video import video_frames

        return video_frames(path)
    if suffix == ".zip":
        raise InputError(f"{path}: unzip it, and give the folder")
    known = " ".join((*IMAGE_SUFFIXES, *VIDEO_SUFFIXES, ".json .xml .yaml .mcap .db3 .bag"))
    raise InputError(f"{path}: not an image, video, dataset or bag ({known})")


def _report_pictures_beside_a_bag(folder: Path) -> None:
    if not (folder / METADATA_FILE).exists() and (pictures := Tree(folder).pictures()):
        logger.warning(
            "%s: read as a bag, so %d pictures, such as %s, are left out; move the bag away",
            *(folder, len(pictures), os.path.relpath(pictures[0], folder)),
        )


def _open_folder(
    folder: Path, choice: Choice, with_geometry: bool, own_truth: bool, needs_labels: bool
) -> FrameSource:
    named = exports.dataset_files(folder)
    sequences = [] if named else rvc1_truth.sequence_folders(folder)
    if sequences and not choice and not exports.is_coco(sequences[0] / rvc1_truth.LABELS_FILE):
        return rvc1_truth.rvc1_frames(folder, sequences)
    if len(named) == 1 and not choice and not (own_truth and needs_labels):
        return exports.file_sets(named[0], with_geometry)[0].open()
    tree = Tree(folder)
    tree.report_unread_pictures()
    if own_truth or not tree.pictures():
        if not (needs_labels or choice) and tree.pictures():
            if frames := _covering(tree, with_geometry):
                return frames
        elif (sets := exports.folder_sets(tree, with_geometry)) or choice:
            return _open_set(choice.among(sets, folder), tree, len(sets) == 1 and not named)
        else:
            exports.report_unread_labels(tree)
    videos = [os.path.relpath(video, folder) for video in tree.files(*VIDEO_SUFFIXES)]
    if videos:
        logger.warning(
            "%s: %d videos, such as %s, are left out; give one as the input",
            *(folder, len(videos), videos[0]),
        )
    if files := tree.pictures_in_order():
        return _pictures(folder, folder, files)
    raise InputError(f"{folder}: holds no images, dataset or bag")


def _open_set(chosen: LabelSet, tree: Tree, counts_pictures: bool) -> FrameSource:
    logger.info("reading the labels of %s", chosen)
    frames = chosen.open()
    if counts_pictures and (more := len(tree.pictures()) - (frames.count or 0)) > 0:
        logger.warning("%s: %d other pictures are no part of these labels", tree.root, more)
    return frames


def _covering(tree: Tree, with_geometry: bool) -> FrameSource | None:
    """The folder's one set of labels, if reading it costs no picture."""
    try:
        sets = exports.folder_sets(tree, with_geometry)
        frames = sets[0].open() if len(sets) == 1 else None
        if frames and frames.count == len(tree.pictures()):
            return frames
        unused = listing(sets)
    except InputError as error:
        unused = str(error)
    if unused:
        logger.warning("%s: taking all its pictures, without labels: %s", tree.root, unused)
    else:
        exports.report_unread_labels(tree)
    return None


def _pictures(path: Path, root: Path, files: list[Path]) -> FrameSource:
    frames = []
    for file in files:
        name = file.relative_to(root).as_posix()
        sequence = name.rpartition("/")[0]
        frames.append(Frame(name, ImageFile(file), stamp_ns=stamp_in_name(name), sequence=sequence))
    return FrameSource(path, frames.__iter__, len(frames))
