"""The Robotic Vision Challenge's ground truth: a folder of labels and masks for each sequence."""

import logging
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from augpod_ros.classes import CHALLENGE_CLASSES, class_key
from augpod_ros.errors import InputError
from augpod_ros.formats.core.documents import located, read_json
from augpod_ros.formats.core.frame_source import FrameSource
from augpod_ros.formats.core.images import ImageFile, decode_values
from augpod_ros.formats.core.names import natural_key
from augpod_ros.frames import Frame
from augpod_ros.truth import Truth, TruthObject, object_from_mask, runs_from_mask

logger = logging.getLogger(__name__)

LABELS_FILE = "labels.json"
_CLASSES = {class_key(name): name for name in CHALLENGE_CLASSES} | {"stool": "chair"}


def is_rvc1_labels(document: Any) -> bool:
    return isinstance(document, dict) and any(key.isdecimal() for key in document)


def sequence_folders(folder: Path) -> list[Path]:
    """The sequences in a folder, or in its ground_truth/."""
    found = [*folder.glob(f"*/{LABELS_FILE}"), *folder.glob(f"ground_truth/*/{LABELS_FILE}")]
    return sorted((labels.parent for labels in found), key=natural_key)


def rvc1_frames(path: Path, sequences: list[Path]) -> FrameSource:
    count = sum(len(_read_labels(sequence)) for sequence in sequences)

    def stream() -> Iterator[Frame]:
        unknown: Counter[str] = Counter()
        for sequence in sequences:
            yield from _sequence_frames(sequence.resolve(), unknown)
        if unknown:
            logger.warning(
                "%s: %d objects are of no challenge class and are left out: %s",
                *(path, unknown.total(), ", ".join(sorted(unknown))),
            )

    return FrameSource(path, stream, count, CHALLENGE_CLASSES)


def _read_labels(sequence: Path) -> dict[str, Any]:
    path = sequence / LABELS_FILE
    document = read_json(path)
    if not is_rvc1_labels(document):
        raise InputError(f"{path}: not RVC1 labels, whose keys are frame numbers")
    return {key: document[key] for key in sorted(filter(str.isdecimal, document), key=int)}


def _sequence_frames(sequence: Path, unknown: Counter[str]) -> Iterator[Frame]:
    height, width = 1, 1  # a frame without a mask has no objects, and so needs no size
    for number, labels in _read_labels(sequence).items():
        with located(f"{sequence / LABELS_FILE}: frame {number}"):
            mask_file = None
            if "_metadata" in labels:
                mask_file = sequence / labels["_metadata"]["mask_name"]
            picture = _picture(sequence, f"{number}.png", mask_file)
            objects: tuple[TruthObject, ...] = ()
            if mask_file:
                ids = _instance_ids(mask_file)
                height, width = ids.shape
                objects = tuple(_objects(labels, ids, unknown))
            elif picture:
                width, height = ImageFile(picture).size()
        yield Frame(
            f"{sequence.name}/{number}.png",
            ImageFile(picture, (width, height)) if picture else None,
            Truth(width, height, CHALLENGE_CLASSES, objects),
            sequence=sequence.name,
        )


def _picture(sequence: Path, name: str, mask_file: Path | None) -> Path | None:
    roots = (sequence.parent.parent / "frames", sequence.parent / "frames", sequence.parent)
    candidates = (root / sequence.name / name for root in roots)
    return next((path for path in candidates if path != mask_file and path.is_file()), None)


def _instance_ids(mask_file: Path) -> NDArray[Any]:
    with located(mask_file.name):
        ids = decode_values(mask_file.read_bytes())
    if ids.ndim == 3:
        ids = ids[..., 2 if ids.shape[2] > 2 else 0]  # blue, as the official evaluator reads it
    return np.asfortranarray(ids)  # run lengths go down the columns


def _objects(
    labels: dict[str, Any], ids: NDArray[Any], unknown: Counter[str]
) -> Iterator[TruthObject]:
    for key in sorted((key for key in labels if not key.startswith("_")), key=natural_key):
        instance = labels[key]
        name = _CLASSES.get(class_key(instance["class"]))
        if name is None:
            unknown[instance["class"]] += 1
            continue
        mask = ids == int(instance["mask_id"])
        if instance.get("bounding_box"):
            x1, y1, x2, y2 = map(float, instance["bounding_box"])
            yield TruthObject(name, (x1, y1, x2 + 1, y2 + 1), runs_from_mask(mask))
        elif mask.any():
            yield object_from_mask(name, mask)
        else:
            raise InputError(f"instance {key} has no box, and its mask_id is not in the mask")
