"""Writing frames as a COCO dataset."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from augpod_ros.errors import InputError
from augpod_ros.formats.coco.identities import Entry
from augpod_ros.formats.coco.reader import DEPTH_UNITS_PER_METRE
from augpod_ros.formats.core.documents import FORMAT_VERSION, VERSION_KEY, to_json
from augpod_ros.formats.core.images import encode_picture, is_jpeg
from augpod_ros.formats.core.masks import string_from_runs
from augpod_ros.formats.core.names import OutputNames
from augpod_ros.formats.outputs import check_new_folder, replacing
from augpod_ros.frames import Frame
from augpod_ros.truth import TruthObject

DATASET_FILE = "instances.json"


def write_coco_dataset(frames: Iterable[Frame], folder: Path, description: str = "") -> int:
    """Write images/, depth/ and instances.json into a new folder; returns the number of frames.

    A frame whose name ends in .jpg is stored as a JPEG, any other as a PNG.
    """
    check_new_folder(folder)
    names = OutputNames()
    images: list[Entry] = []
    annotations: list[Entry] = []
    category_ids: dict[str, int] = {}
    videos: dict[str, Entry] = {}
    with replacing(folder) as staged:
        for image_id, frame in enumerate(frames, start=1):
            images.append({"id": image_id, **_write_frame(frame, staged, names)})
            if frame.sequence:
                new = {"id": len(videos) + 1, "name": frame.sequence, "length": 0}
                video = videos.setdefault(frame.sequence, new)
                images[-1] |= {"video_id": video["id"], "frame_id": video["length"]}
                video["length"] += 1
            for name in frame.truth.class_names if frame.truth else ():
                category_ids.setdefault(name, len(category_ids) + 1)
            for item in frame.truth.objects if frame.truth else ():
                category_id = category_ids.setdefault(item.class_name, len(category_ids) + 1)
                ids = {"id": len(annotations) + 1, "image_id": image_id, "category_id": category_id}
                annotations.append(ids | _annotation(item, images[-1]))
        if not images:
            raise InputError(f"{folder}: there are no frames to write")
        document = {
            "info": {"description": description, VERSION_KEY: FORMAT_VERSION},
            "licenses": [],
            "categories": [{"id": number, "name": name} for name, number in category_ids.items()],
            "images": images,
            "annotations": annotations,
        }
        if videos:
            document["videos"] = list(videos.values())
        (staged / DATASET_FILE).write_text(to_json(document))
    return len(images)


def _write_file(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def _write_frame(frame: Frame, folder: Path, names: OutputNames) -> Entry:
    if frame.read_image is None:
        raise InputError(f"frame '{frame.name}' has no picture")
    rgb = frame.read_image()
    name = names.claim(frame.name, ".jpg" if is_jpeg(frame.name) else ".png")
    _write_file(folder / "images" / name, encode_picture(rgb, name.suffix))
    entry: Entry = {"file_name": str(name), "width": rgb.shape[1], "height": rgb.shape[0]}
    if frame.truth is None:
        entry["labelled"] = False
    if frame.stamp_ns is not None:
        entry["stamp_ns"] = frame.stamp_ns
    if frame.frame_id:
        entry["camera_frame"] = frame.frame_id
    if frame.depth is not None:
        steps = np.rint(frame.depth * DEPTH_UNITS_PER_METRE)
        steps = np.where((steps > 0) & (steps < 2**16), steps, 0).astype(np.uint16)
        entry["depth_file"] = f"depth/{name}" + ("" if name.suffix == ".png" else ".png")
        _write_file(folder / entry["depth_file"], encode_picture(steps))
    if (camera := frame.camera) is not None:
        entry["camera_info"] = {
            "width": camera.width,
            "height": camera.height,
            "k": camera.matrix.ravel().tolist(),
            "d": list(camera.distortion),
            "distortion_model": camera.distortion_model,
        }
    return entry


def _annotation(item: TruthObject, image: Entry) -> dict[str, Any]:
    x1, y1, x2, y2 = map(float, item.box)
    entry: Entry = {"bbox": [x1, y1, x2 - x1, y2 - y1], "iscrowd": int(item.is_crowd)}
    if item.track_id is not None:
        entry["track_id"] = int(item.track_id)
    if item.mask_runs is None:
        return entry | {"area": (x2 - x1) * (y2 - y1), "segmentation": []}
    mask = {"size": [image["height"], image["width"]], "counts": string_from_runs(item.mask_runs)}
    return entry | {"area": int(item.mask_runs[1::2].sum()), "segmentation": mask}
