"""Reading COCO datasets, as COCO and the common labelling tools write them."""

import logging
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from augpod_ros.classes import settled_names
from augpod_ros.errors import InputError
from augpod_ros.formats.coco.identities import Entry, Videos
from augpod_ros.formats.core.documents import check_version, id_key, located
from augpod_ros.formats.core.faults import Faults
from augpod_ros.formats.core.frame_source import DamagedFrame, FrameSource
from augpod_ros.formats.core.images import ImageFile, decode_values
from augpod_ros.formats.core.lookup import PictureLookup
from augpod_ros.formats.core.masks import runs_from_segmentation
from augpod_ros.formats.core.names import natural_key, stamp_in_name
from augpod_ros.formats.core.shapes import box_between, turned_box
from augpod_ros.formats.core.sheets import stated_size
from augpod_ros.frames import Camera, Frame, RgbImage
from augpod_ros.truth import Truth, TruthObject, box_from_runs

logger = logging.getLogger(__name__)

DEPTH_UNITS_PER_METRE = 1000


def coco_frames(
    document: Any,
    path: Path = Path("instances.json"),
    with_geometry: bool = False,
) -> FrameSource:
    """The frames of a parsed COCO file, by ascending image id. Pictures are sought near `path`."""
    with located(path):
        if not isinstance(document, dict) or "images" not in document:
            raise InputError("not a COCO dataset, which has 'images' and 'annotations'")
        dataset = _Dataset(document, path, with_geometry)
    names = {key: _file_name(image) for key, image in dataset.images.items()}
    return FrameSource(
        path, dataset.frames, len(names), dataset.class_names, dataset.categories, names
    )


class _Dataset:
    def __init__(self, document: Entry, path: Path, with_geometry: bool) -> None:
        check_version(document.get("info"))
        self._path, self._with_geometry = path, with_geometry
        self._videos = Videos(document)
        self.images = self._videos.in_order(_by_id(document["images"], "images"))
        if not self.images:
            raise InputError("the dataset lists no images")
        annotations = document.get("annotations") or []
        self._read_categories(_by_id(document.get("categories") or [], "categories"), annotations)
        # COCO's lists of test images have no such key, and say nothing about what is in them.
        # Nor does a file without classes, in which nobody has begun to label.
        self._is_labelled = "annotations" in document and bool(annotations or self.class_names)
        self._annotations = self._grouped(annotations)
        self._folders = _image_folders(path)
        self._find = partial(PictureLookup().find, folders=self._folders)
        self._has_pictures = any(self._find(_file_name(image)) for image in self.images.values())

    def frames(self) -> Iterator[Frame]:
        faults = Faults(self._path, len(self.images))
        for key, image in self.images.items():
            place = f"{self._path}: image {key}"
            with located(place):
                frame = self._frame(image)
            try:
                with located(place):
                    frame = self._labelled(frame, image, self._annotations[key])
            except InputError as error:
                faults.add(error)
            yield frame
        faults.report()

    def _read_categories(self, categories: dict[str, Entry], annotations: list[Entry]) -> None:
        names = {key: str(entry["name"]) for key, entry in categories.items()}
        ids = map(id_key, {annotation.get("category_id") for annotation in annotations})
        used = {names[key] for key in ids if key in names}
        settled = settled_names(names.values(), used)
        self._class_of = {key: settled[name] for key, name in names.items()}
        self.categories = {entry["id"]: self._class_of[key] for key, entry in categories.items()}
        # Roboflow lists the project itself as category 0, the parent of all others.
        parents = {entry.get("supercategory") for key, entry in categories.items() if key != "0"}
        if parents == {names.get("0")} and names.get("0") not in used:
            names.pop("0", None)
        self.class_names = tuple(dict.fromkeys(settled[name] for name in names.values()))

    def _grouped(self, annotations: list[Entry]) -> dict[str, list[Entry]]:
        groups: dict[str, list[Entry]] = {key: [] for key in self.images}
        for annotation in annotations:
            groups.get(id_key(annotation.get("image_id")), []).append(annotation)
        if orphans := len(annotations) - sum(map(len, groups.values())):
            if orphans == len(annotations):
                raise InputError("no annotation's image_id is among the images")
            logger.warning("%s: %d annotations are of images that it lacks", self._path, orphans)
        return groups

    def _frame(self, image: Entry) -> Frame:
        name, picture = _file_name(image), None
        if self._has_pictures:
            path = self._find(name) or Path(self._folders[0], name)
            picture = ImageFile(path)
            with suppress(ValueError, OverflowError):  # which costs the frame its labels, later
                picture = ImageFile(path, _stated_size(image))
        # The name comes first: a tool written in JavaScript rounds so large a number.
        stamps = (stamp_in_name(name), image.get("stamp_ns"), self._videos.stamp_ns(image))
        return Frame(
            name,
            picture,
            stamp_ns=next((int(stamp) for stamp in stamps if stamp is not None), None),
            frame_id=str(image.get("camera_frame", "")),
            image_id=image["id"],
            sequence=self._videos.sequence(image),
            **self._geometry(image) if self._with_geometry else {},
        )

    def _labelled(self, frame: Frame, image: Entry, annotations: list[Entry]) -> Frame:
        if not self._is_labelled or (image.get("labelled") is False and not annotations):
            return frame
        size, picture = _stated_size(image), frame.read_image
        if size is None and isinstance(picture, ImageFile) and picture.path.is_file():
            size = picture.size()
        if size is None and annotations:
            raise InputError("it has no width and height, and its picture was not found")
        if size is None and picture:  # Label Studio exports neither of these for an empty task
            frame = replace(frame, read_image=partial(_not_exported, frame.name))
        width, height = size or (1, 1)
        objects = tuple([self._object(entry, width, height) for entry in annotations])
        return replace(frame, truth=Truth(width, height, self.class_names, objects))

    def _object(self, annotation: Entry, width: int, height: int) -> TruthObject:
        category = id_key(annotation["category_id"])
        if category not in self._class_of:
            raise InputError(f"an annotation has category_id {category}, which is not listed")
        name, segmentation = self._class_of[category], annotation.get("segmentation")
        runs = None
        if segmentation and segmentation != [[]]:
            runs = runs_from_segmentation(segmentation, width, height)
        attributes = annotation.get("attributes")
        attributes = attributes if isinstance(attributes, dict) else None
        if annotation.get("bbox"):
            x, y, w, h = map(float, annotation["bbox"])
            box = box_between(x, y, x + w, y + h)
            if attributes and runs is None:  # CVAT stores a turned box as it was before turning
                box = turned_box(box, float(attributes.get("rotation") or 0), width, height)
        elif runs is None:
            raise InputError("an annotation has neither a bbox nor a segmentation")
        else:
            box = box_from_runs(runs, height) or (0.0, 0.0, 0.0, 0.0)
        is_crowd = bool(int(annotation.get("iscrowd") or 0))
        if attributes is not None and isinstance(segmentation, dict):
            # To CVAT, which adds `attributes`, the flag only says that a mask is run lengths.
            is_crowd = is_crowd and str(attributes.get("is_crowd")).lower() in ("true", "1")
        return TruthObject(name, box, runs, is_crowd, self._videos.track_id(annotation, attributes))

    def _geometry(self, image: Entry) -> dict[str, Any]:
        found: dict[str, Any] = {}
        if "depth_file" in image:
            steps = decode_values((self._path.parent / image["depth_file"]).read_bytes())
            found["depth"] = steps.astype(np.float32) / DEPTH_UNITS_PER_METRE
        if "camera_info" in image:
            info = image["camera_info"]
            found["camera"] = Camera(
                int(info["width"]),
                int(info["height"]),
                np.array(info["k"], dtype=np.float64).reshape(3, 3),
                tuple(map(float, info["d"])),
                str(info["distortion_model"]),
            )
        return found


def _not_exported(name: str) -> RgbImage:
    raise DamagedFrame(f"the export lacks the picture '{name}'")


def _by_id(entries: list[Entry], kind: str) -> dict[str, Entry]:
    keyed = {id_key(entry["id"]): entry for entry in entries}
    if len(keyed) < len(entries):
        raise InputError(f"two {kind} have the same id")
    return dict(sorted(keyed.items(), key=lambda item: natural_key(item[0])))


def _file_name(image: Entry) -> str:
    return str(image.get("file_name") or image.get("coco_url") or image["id"]).replace("\\", "/")


def _stated_size(image: Entry) -> tuple[int, int] | None:
    return stated_size(image.get("width"), image.get("height"))


def _image_folders(path: Path) -> list[str]:
    """Where COCO itself, CVAT, Label Studio, Roboflow and FiftyOne put the pictures."""
    here = Path(os.path.abspath(path)).parent
    split = path.stem.rpartition("_")[2]  # instances_val2017
    folders = [here / "images" / split, here / "images", here / split, here, here / "data"]
    folders += [here.parent / split, here.parent / "images" / split, here.parent / "images"]
    return [str(folder) for folder in (*folders, here.parent) if os.path.isdir(folder)]
