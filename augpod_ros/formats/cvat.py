"""CVAT's XML: "for images", and "for video" with its tracks."""

import os
from collections import defaultdict
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np
from numpy.typing import NDArray

from augpod_ros.errors import InputError
from augpod_ros.formats.core.documents import located
from augpod_ros.formats.core.frame_source import FrameSource
from augpod_ros.formats.core.label_sets import LabelSet, split_name
from augpod_ros.formats.core.lookup import PictureLookup
from augpod_ros.formats.core.masks import checked_runs
from augpod_ros.formats.core.shapes import Patch, Shape, as_outline, box_between, ellipse_outline
from augpod_ros.formats.core.sheets import Sheet, sheet_frames, stated_size
from augpod_ros.formats.core.tracks import TrackNumbers
from augpod_ros.formats.core.xml_files import closing_elements, text_of
from augpod_ros.limits import check_image_size
from augpod_ros.truth import mask_from_runs

# Of what a few lines can ask for: the frames of videos, and boxes between key frames.
MAX_IMPLIED = 1_000_000


def cvat_sets(path: Path, split: str = "") -> list[LabelSet]:
    """One for each subset of a project. `split` is what the file's place says."""
    with located(path):
        export = _Export(path)
    return [
        LabelSet(path, "cvat", split_name(subset) or split, partial(export.frames, subset))
        for subset in export.subsets or [""]
    ]


@dataclass
class _Video:
    name: str
    subset: str
    size: tuple[int, int] | None
    numbers: range | None  # of its frames, if the file says
    offset: int  # a project numbers the frames of one subset's videos through
    shapes: dict[int, list[Shape]] = field(default_factory=lambda: defaultdict(list))
    faults: dict[int, InputError] = field(default_factory=dict)  # by frame


class _Export:
    def __init__(self, path: Path) -> None:
        self._path, self._tracks, self._implied = path, TrackNumbers(), 0
        self._videos: dict[str, _Video] = {}
        self.subsets: dict[str, list[tuple[str, Sheet]]] = defaultdict(list)  # with picture names
        self._tagged: set[str] = set()  # subsets
        meta = Element("meta")
        for element in closing_elements(path):
            if element.tag == "meta":
                meta = element
            elif element.tag == "image" and element.get("name"):
                self._read_image(element)
                element.clear()
            elif element.tag == "track":
                self._read_track(element, meta)
                element.clear()
        if element.tag != "annotations":
            raise InputError(f"neither CVAT's nor Pascal VOC's XML: it starts with <{element.tag}>")
        if self.subsets and self._videos:
            raise InputError("it mixes <image> with <track>, as no export of CVAT does")
        lists = meta.findall("*/labels/label")
        self._labels = [
            text_of(label, "name")
            for label in lists
            if not text_of(label, "parent") and text_of(label, "type") != "tag"
        ]
        if not self.subsets:
            for video in (self._videos or _videos(meta)).values():
                self._add_frames(video)

    def frames(self, subset: str) -> FrameSource:
        here, lookup = Path(os.path.abspath(self._path)).parent, PictureLookup()
        near = (here / "images" / subset, here / "images", here, here.parent / "images")
        folders = [str(folder) for folder in dict.fromkeys(near) if os.path.isdir(folder)]
        for name, sheet in self.subsets[subset]:
            sheet.picture = lookup.find(name, folders)
        sheets = [sheet for _, sheet in self.subsets[subset]]
        if subset in self._tagged and not any(sheet.shapes or sheet.fault for sheet in sheets):
            raise InputError(f"{self._path}: only tags whole pictures, and marks no object in them")
        return sheet_frames(self._path, sheets, self._labels, in_order=True)

    def _read_image(self, image: Element) -> None:
        name = image.attrib["name"].replace("\\", "/")
        sheet = Sheet(name, f"{self._path}: image '{name}'")
        try:
            with located(sheet.place):
                sheet.size = stated_size(image.get("width"), image.get("height"))
                sheet.shapes = [
                    _shape(item, item.attrib["label"], self._stated_track(item))
                    for item in image
                    if item.tag != "tag"
                ]
        except InputError as error:
            sheet.fault = error
        self.subsets[image.get("subset", "")].append((name, sheet))
        if image.find("tag") is not None:
            self._tagged.add(image.get("subset", ""))

    def _stated_track(self, item: Element) -> int | None:
        stated = (one.text for one in item if one.get("name") == "track_id")
        return self._tracks(next(stated, None)) if len(item) else None

    def _read_track(self, track: Element, meta: Element) -> None:
        self._videos = self._videos or _videos(meta)
        video = self._videos[
            track.get("task_id", "") if len(self._videos) > 1 else next(iter(self._videos))
        ]
        with located(f"track {track.attrib['id']}"):
            label, track_id = track.attrib["label"], self._tracks(track.attrib["id"])
            keys = []
            for item in track:
                if item.tag in ("attribute", "track"):  # a skeleton holds a track for each joint
                    continue
                number = int(item.attrib["frame"])
                try:
                    with located(f"{self._path}: track {track.attrib['id']}, frame {number}"):
                        shape = _shape(item, label, track_id)
                except InputError as error:
                    video.faults[number - video.offset] = error
                else:
                    keys.append((number, shape, item.get("outside") != "1"))
        keys.sort(key=lambda key: key[0])
        step = video.numbers.step if video.numbers else 1
        for number, shape, is_visible in keys:
            if is_visible:
                video.shapes[number - video.offset].append(shape)
        # CVAT writes every frame of a track. Other programs write only its key frames.
        for (start, first, is_visible), (end, last, _) in pairwise(keys):
            if is_visible and end - start > step:
                self._imply((end - start) // step)
                for number in range(start + step, end, step):
                    if number - video.offset not in video.faults:
                        between = _between(first, last, (number - start) / (end - start))
                        video.shapes[number - video.offset].append(between)

    def _add_frames(self, video: _Video) -> None:
        numbers = video.numbers or range(max([*video.shapes, *video.faults], default=-1) + 1)
        self._imply(len(numbers))
        if stray := [number for number in video.shapes if number not in numbers]:
            raise InputError(f"a track is in frame {stray[0] + video.offset}, which its task lacks")
        folder = f"{video.name}/" if len(self._videos) > 1 else ""
        for number in numbers:
            name, shapes = f"{folder}frame_{number:06d}", video.shapes.get(number, [])
            sheet = Sheet(name, f"{self._path}: {name}", None, video.size, shapes)
            sheet.sequence, sheet.fault = video.name if folder else "", video.faults.get(number)
            self.subsets[video.subset].append((f"frame_{number + video.offset:06d}", sheet))

    def _imply(self, count: int) -> None:
        self._implied += count
        if self._implied > MAX_IMPLIED:
            raise InputError(f"past the limit of {MAX_IMPLIED:,} frames and interpolated boxes")


def _videos(meta: Element) -> dict[str, _Video]:
    in_project = meta.findall("project/tasks/task")
    tasks = in_project or meta.findall("task") or meta.findall("job") or [meta]
    videos: dict[str, _Video] = {}
    offsets: dict[str, int] = defaultdict(int)
    for task in tasks:
        subset = (text_of(task, "subset") or "default") if in_project else ""
        start, count = int(text_of(task, "start_frame") or 0), int(text_of(task, "size") or 0)
        step = int(text_of(task, "frame_filter").rpartition("=")[2] or 1)
        holder = meta if task.find("original_size") is None else task
        size = stated_size(
            *(text_of(holder, f"original_size/{side}") for side in ("width", "height"))
        )
        name, key = text_of(task, "name").replace("/", "_"), text_of(task, "id")
        if not name or any(video.name == name for video in videos.values()):
            name += f"task {key}"
        numbers = range(start, start + step * count, step)
        videos[key] = _Video(name, subset, size, numbers or None, offsets[subset])
        offsets[subset] += start + step * count
    return videos


def _shape(item: Element, label: str, track_id: int | None) -> Shape:
    values, box, outline, patch = item.attrib, None, None, None
    degrees = float(values.get("rotation", 0))
    if item.tag == "box":
        corners = values["xtl"], values["ytl"], values["xbr"], values["ybr"]
        box = box_between(*map(float, corners))
    elif item.tag == "polygon":
        outline = as_outline(
            list(map(float, values["points"].replace(";", " ").replace(",", " ").split()))
        )
    elif item.tag == "ellipse":
        x, y, rx, ry = (float(values[key]) for key in ("cx", "cy", "rx", "ry"))
        outline = ellipse_outline(x, y, rx, ry, degrees)
    elif item.tag == "mask":
        left, top, width, height = (int(values[key]) for key in ("left", "top", "width", "height"))
        patch = Patch(left, top, partial(_mask, values["rle"], width, height))
    is_crowd = len(item) > 0 and any(
        one.get("name") == "is_crowd" and one.text in ("true", "1") for one in item
    )
    group = values.get("group_id", "")
    return Shape(
        label, box, outline, patch, degrees, "" if group == "0" else group, is_crowd, track_id
    )


def _mask(text: str, width: int, height: int) -> NDArray[np.bool_]:
    """CVAT's run lengths go along the rows."""
    check_image_size(width, height)
    runs = checked_runs([int(float(run)) for run in text.split(",")], width, height)
    return mask_from_runs(runs, height, width).T


def _between(first: Shape, last: Shape, share: float) -> Shape:
    if not first.has_area:
        return first
    if not (first.box and last.box):
        raise InputError("a track of polygons or masks skips frames; export it from CVAT again")
    x1, y1, x2, y2 = (a + (b - a) * share for a, b in zip(first.box, last.box, strict=True))
    turn = (last.degrees - first.degrees + 180) % 360 - 180  # the short way round
    return first._replace(box=(x1, y1, x2, y2), degrees=first.degrees + turn * share)
