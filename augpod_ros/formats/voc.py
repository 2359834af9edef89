"""Pascal VOC: an XML file for each picture, as VOC itself, labelImg, CVAT and Roboflow write it."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element

from augpod_ros.errors import InputError
from augpod_ros.formats.core.documents import read_lines
from augpod_ros.formats.core.frame_source import FrameSource
from augpod_ros.formats.core.label_sets import LabelSet, split_name
from augpod_ros.formats.core.names import without_suffix
from augpod_ros.formats.core.shapes import Shape, as_outline, box_between
from augpod_ros.formats.core.sheets import Sheet, sheet_frames, stated_size
from augpod_ros.formats.core.sidecars import sidecar_sets, sidecar_sheets
from augpod_ros.formats.core.tracks import TrackNumbers
from augpod_ros.formats.core.tree import Tree
from augpod_ros.formats.core.xml_files import read_xml, text_of

logger = logging.getLogger(__name__)

LISTS_FOLDER = "ImageSets/Main"
_CORNERS = ("xmin", "ymin", "xmax", "ymax")


def voc_sets(tree: Tree, folders: dict[str, list[str]]) -> list[LabelSet]:
    """The splits of these folders of VOC files: by the lists of images, or else by folder."""
    lists = [
        Path(path)
        for folder, paths in tree.ending(".txt").items()
        if folder.endswith(LISTS_FOLDER)
        for path in paths
        if "_" not in os.path.basename(path)  # cat_train.txt says which images show a cat
    ]
    if {"train", "val"} <= {path.stem for path in lists}:
        lists = [path for path in lists if path.stem != "trainval"]
    listed = [listed_voc_set(path) for path in lists if folders and path.stat().st_size]
    return listed or sidecar_sets(tree.root, "voc", folders, voc_frames)


def listed_voc_set(path: Path) -> LabelSet:
    def frames() -> FrameSource:
        folder = os.path.abspath(path / "../../../Annotations")
        names = dict.fromkeys(line.strip().strip('"') for line in read_lines(path) if line.strip())
        return voc_frames(path, [f"{folder}/{without_suffix(name)}.xml" for name in names])

    return LabelSet(path, "voc", split_name(path.stem), frames)


def voc_frames(path: Path, files: Sequence[str], with_unlabelled: bool = False) -> FrameSource:
    reader = _Reader()
    sheets = sidecar_sheets(files, reader.sheet, with_unlabelled)
    reader.shift_to_edges(path)
    return sheet_frames(path, sheets)


class _Reader:
    """Tools count pixels in three ways. Files of one `<database>` are taken to agree."""

    def __init__(self) -> None:
        self._tracks = TrackNumbers()
        self._by_database: dict[str, list[Sheet]] = {}

    def sheet(self, file: str) -> Sheet | None:
        if not os.path.exists(file):  # a list names it, but nobody has labelled it
            return Sheet("")
        root = read_xml(file)
        if root.tag != "annotation":
            return None
        size, source = root.find("size"), root.find("source")
        sheet = Sheet(
            text_of(root, "filename"), shapes=list(map(self._shape, root.findall("object")))
        )
        if size is not None:
            sheet.size = stated_size(text_of(size, "width"), text_of(size, "height"))
        database = "" if source is None else text_of(source, "database").lower()
        self._by_database.setdefault(database, []).append(sheet)
        return sheet

    def shift_to_edges(self, path: Path) -> None:
        for database, sheets in self._by_database.items():
            near, far = _offsets(database, sheets)
            if near and not far:
                logger.info("%s: boxes are read as VOC defines them: from 1, with both ends", path)
            for sheet in sheets if near else ():
                sheet.shapes = [_shifted(shape, near, far) for shape in sheet.shapes or ()]

    def _shape(self, item: Element) -> Shape:
        name, box, polygon = text_of(item, "name"), item.find("bndbox"), item.find("polygon")
        if not name or box is None:
            raise InputError("an object lacks its <name> or its <bndbox>")
        corners = box_between(*[float(box.findtext(tag, "")) for tag in _CORNERS])
        outline = (
            as_outline([float(one.text or "") for one in polygon])
            if polygon is not None and len(polygon)
            else None
        )
        degrees, track = 0.0, item.findtext("trackid")
        if (attributes := item.find("attributes")) is not None:  # CVAT's
            extra = {text_of(one, "name"): text_of(one, "value") for one in attributes}
            degrees, track = float(extra.get("rotation") or 0), extra.get("track_id")
        is_crowd = text_of(item, "difficult").lower() in ("1", "true")  # VOC scores neither
        track_id = None if track is None else self._tracks(track)
        return Shape(name, corners, outline, None, degrees, "", is_crowd, track_id)


def _offsets(database: str, sheets: list[Sheet]) -> tuple[int, int]:
    """What to take from a box's near and far corner, so that both lie on pixels' edges.

    VOC itself counts from 1 and includes both ends, and Roboflow adds 1 to all four numbers. Most
    tools write where the pointer was, which labelImg never lets fall below 1.
    """
    boxes = [shape.box for sheet in sheets for shape in sheet.shapes or () if shape.box]
    least = min(map(min, boxes), default=0)
    if database.startswith("roboflow") and least >= 1:
        return 1, 1
    counts_from_one = least >= 1 if "voc" in database else least == 1 and not database
    return int(counts_from_one and all(v.is_integer() for box in boxes for v in box)), 0


def _shifted(shape: Shape, near: int, far: int) -> Shape:
    x1, y1, x2, y2 = shape.box or (0, 0, 0, 0)
    outline = None if shape.outline is None else shape.outline - near
    return Shape(shape.class_name, (x1 - near, y1 - near, x2 - far, y2 - far), outline, *shape[3:])
