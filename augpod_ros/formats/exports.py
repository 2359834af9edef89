"""Finding the labels in whatever a labelling tool has exported."""

import logging
import mmap
import os
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

from augpod_ros.common.name_lists import YAML_SUFFIXES
from augpod_ros.formats.coco.reader import coco_frames
from augpod_ros.formats.core.documents import VERSION_KEY, read_json
from augpod_ros.formats.core.frame_source import FrameSource
from augpod_ros.formats.core.label_sets import LabelSet, listing, split_in
from augpod_ros.formats.core.names import without_suffix
from augpod_ros.formats.core.sidecars import sidecar_sets
from augpod_ros.formats.core.tree import Tree
from augpod_ros.formats.cvat import cvat_sets
from augpod_ros.formats.labelme import is_labelme, labelme_frames
from augpod_ros.formats.rvc1 import truth as rvc1_truth
from augpod_ros.formats.voc import LISTS_FOLDER, listed_voc_set, voc_frames, voc_sets
from augpod_ros.formats.yolo.dataset import sets_beside, sets_of_file, yolo_sets

logger = logging.getLogger(__name__)

LABEL_SUFFIXES = (".json", ".xml", ".txt", ".names", *YAML_SUFFIXES)
# Ours, Roboflow's, Label Studio's, FiftyOne's (and one RVC1 sequence's), then COCO's and CVAT's.
_DATASET_FILES = ("instances.json", "_annotations.coco.json", "result.json", "labels.json")
_FILES_SAMPLED = 50
_HEAD_BYTES = 65_536
_XML_ROOT = re.compile(rb"<([A-Za-z_][\w.-]*)")
_MASK_FOLDER = re.compile(r"masks?|labels|segmentation(class|object)|gtfine", re.IGNORECASE)
_LABEL_WORD = re.compile(r"label|annot|truth|(?<![a-z])(gt|via|bbox)(?![a-z])")


def file_sets(path: Path, with_geometry: bool = False) -> list[LabelSet]:
    """The sets in a file with one of LABEL_SUFFIXES; none if it holds no labels."""
    suffix = path.suffix.lower()
    if suffix == ".json":
        return [_json_set(path, split_in(path.stem), with_geometry)]
    if suffix == ".xml":
        if _xml_root(str(path)) == "annotation":
            return [LabelSet(path, "voc", "", partial(voc_frames, path, [str(path)]))]
        return cvat_sets(path)
    if os.path.abspath(path.parent).endswith(LISTS_FOLDER):
        return [listed_voc_set(path)]
    return sets_of_file(path)


def folder_sets(tree: Tree, with_geometry: bool = False) -> list[LabelSet]:
    """Every set of labels in a folder and below it, whatever its format."""
    jsons, xmls = tree.ending(".json"), tree.ending(".xml")
    labelme = _folders_of(jsons, _is_labelme)
    voc = _folders_of(xmls, lambda file: _xml_root(file) == "annotation")
    sets = [
        _json_set(path, split_in(os.path.relpath(path, tree.root)), with_geometry)
        for path in _coco_files(tree.root, jsons)
    ]
    for file in _singles(xmls):
        if _xml_root(file) == "annotations":
            sets += cvat_sets(Path(file), split_in(os.path.relpath(file, tree.root)))
    sets += voc_sets(tree, voc) + sidecar_sets(tree.root, "labelme", labelme, labelme_frames)
    sets += yolo_sets(tree)
    return [one for one in sets if not _awaits_labels(one.path)] or sets or sets_beside(tree.root)


def dataset_files(folder: Path) -> list[Path]:
    """The COCO files whose names say that they stand for the whole folder."""
    found = [folder / name for name in _DATASET_FILES if (folder / name).is_file()]
    # People call their detections result.json too.
    found = [path for path in found if path.name != "result.json" or is_coco(path)]
    return found + sorted(folder.glob("annotations/instances*.json"))


def is_coco(path: Path | str) -> bool:
    return _has_keys(path, b'"images"', b'"categories"')


def report_unread_labels(tree: Tree) -> None:
    """For a folder that is about to be read as unlabelled pictures."""
    for folder, names in tree.folders.items():
        if (
            names
            and _MASK_FOLDER.fullmatch(os.path.basename(folder))
            and Path(folder) != tree.root
            and names[0].lower().endswith(".png")
        ):
            logger.warning(
                "%s looks like masks, which are read as photos and not as labels", folder
            )
    stems = {without_suffix(os.path.basename(path)) for path in tree.pictures()}
    suffixes = (*LABEL_SUFFIXES, ".csv", ".jsonl", ".ndjson", ".tfrecord", ".mat", ".zip")
    for files in tree.ending(*suffixes).values():
        for file in _sample(files):
            if _may_hold_labels(file, stems):
                logger.warning(
                    "%s looks like labels, but not like COCO, YOLO, Pascal VOC, CVAT or labelme, "
                    "so the pictures count as unlabelled",
                    file,
                )
                return


def _may_hold_labels(file: str, stems: set[str]) -> bool:
    name = os.path.basename(file).rpartition(".")[0]
    head = _head(file).decode(errors="replace")
    if VERSION_KEY in head:  # our detections
        return False
    if _LABEL_WORD.search(name.lower()) or without_suffix(name) in stems:
        return True
    pictures = (word for word in re.findall(r"[\w.-]+", head) if without_suffix(word) != word)
    # Label Studio puts a hash and a dash before each name.
    return any({stem, stem.partition("-")[2]} & stems for stem in map(without_suffix, pictures))


def _coco_files(root: Path, jsons: dict[str, list[str]]) -> list[Path]:
    found = [Path(file) for file in _singles(jsons) if is_coco(file)]
    named = dataset_files(root)
    if all(map(_awaits_labels, named)):
        return sorted({*found, *named}) if named else found
    others = [path for path in found if path not in named and "keypoints" not in path.name]
    if others:
        sets = [_json_set(path, "", False) for path in others]
        logger.warning("%s: also holds %s; give its path to read it", root, listing(sets))
    return named


def _json_set(path: Path, split: str, with_geometry: bool) -> LabelSet:
    def frames() -> FrameSource:
        document = read_json(path)
        if path.name == rvc1_truth.LABELS_FILE and rvc1_truth.is_rvc1_labels(document):
            return rvc1_truth.rvc1_frames(path, [path.parent])
        if is_labelme(document):
            return labelme_frames(path, [str(path)])
        return coco_frames(document, path, with_geometry)

    return LabelSet(path, "coco", split, frames)


def _folders_of(folders: dict[str, list[str]], test: Callable[[str], bool]) -> dict[str, list[str]]:
    return {folder: files for folder, files in folders.items() if any(map(test, _sample(files)))}


def _sample(files: list[str]) -> list[str]:
    return files[:: len(files) // _FILES_SAMPLED + 1]


def _singles(folders: dict[str, list[str]]) -> list[str]:
    """The files that may each hold a whole dataset. Among thousands, only their names tell."""
    return [
        file
        for files in folders.values()
        for file in files
        if len(files) <= _FILES_SAMPLED
        or re.search("annotations|instances|coco", file[file.rfind("/") :])
    ]


def _awaits_labels(path: Path) -> bool:
    """`unpack --no-prefill` leaves such a file, and the user's tool may save its own beside it."""
    return f'"{VERSION_KEY}":'.encode() in (head := _head(path)) and b'"categories":[]' in head


def _is_labelme(file: str) -> bool:
    return _has_keys(file, b'"shapes"', b'"image')


def _has_keys(path: Path | str, *keys: bytes) -> bool:
    """Whether a JSON object spells these anywhere, which is far cheaper than parsing it."""
    head = _head(path)
    if not head.lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n").startswith(b"{"):
        return False
    if all(key in head for key in keys):
        return True
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return all(content.find(key) >= 0 for key in keys)


def _xml_root(file: str) -> str:
    found = _XML_ROOT.search(re.sub(rb"(?s)<!--.*?(-->|$)", b"", _head(file)))
    return found[1].decode() if found else ""


def _head(path: Path | str) -> bytes:
    """Without its zeros, UTF-16 spells a key as ASCII does. A broken link holds nothing."""
    if not os.path.isfile(path):
        return b""
    with open(path, "rb") as file:
        return file.read(_HEAD_BYTES).replace(b"\0", b"")
