"""YOLO datasets: which pictures and label files belong together, and to which split."""

import logging
import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

from augpod_ros.common.name_lists import YAML_SUFFIXES, read_names
from augpod_ros.common.yaml_files import read_yaml_mapping
from augpod_ros.errors import InputError
from augpod_ros.formats.core.documents import read_lines
from augpod_ros.formats.core.frame_source import FrameSource
from augpod_ros.formats.core.label_sets import LabelSet, by_split, split_in
from augpod_ros.formats.core.lookup import PictureLookup
from augpod_ros.formats.core.names import IMAGE_SUFFIXES, path_parts, without_suffix
from augpod_ros.formats.core.sheets import Sheet, sheet_frames
from augpod_ros.formats.core.sidecars import named_in_order, picture_folders
from augpod_ros.formats.core.tree import Tree
from augpod_ros.formats.yolo.classes import (
    NAME_LISTS,
    is_dataset_yaml,
    names_file,
)
from augpod_ros.formats.yolo.rows import first_row, label_shapes

logger = logging.getLogger(__name__)

# A picture's absolute path without its suffix, the picture, and its label file.
Item = tuple[str, Path | None, str | None]

_FILES_SAMPLED = 100
_LIST_NAME = re.compile(r"(train|val|valid|test)\w{0,8}\.txt$", re.IGNORECASE)
_PICTURE_FOLDER = re.compile(r"(.*/)(?:jpeg)?images(?=/|$)", re.IGNORECASE)
_LEVELS_UP = 3  # from labels/train/scene to data.yaml


def yolo_sets(tree: Tree) -> list[LabelSet]:
    """The splits that a data.yaml states, else those of the folders that hold label files."""
    yamls = [Path(path) for path in tree.files(*YAML_SUFFIXES) if is_dataset_yaml(path)]
    if stated := {(one.path, *read_names(path)): one for path in yamls for one in yaml_sets(path)}:
        return list(stated.values())
    folders = _label_folders(tree)
    lists = [
        Path(path) for path in tree.files(".txt") if _LIST_NAME.search(path) and _is_list(path)
    ]
    if len(folders) == 1 and len(lists) > 1:  # Darknet keeps all pictures together
        return list(map(_listed_set, lists))
    sets = []
    for split, group in by_split(folders, tree.root).items():
        path, names = Path(os.path.commonpath(group) or "."), names_file(Path(group[0]), _LEVELS_UP)
        sets.append(LabelSet(path, "yolo", split, partial(_frames_of_labels, path, group, names)))
    return sets


def sets_beside(pictures: Path) -> list[LabelSet]:
    """For a dataset's folder of pictures, whose labels lie in its twin."""
    labels = Path(_label_twin(os.path.abspath(pictures)))
    names = names_file(pictures, _LEVELS_UP) if labels.is_dir() else None
    if names is None or labels.samefile(pictures):
        return []
    sets = []
    for split, group in by_split(_label_folders(Tree(labels)), labels).items():
        place = pictures / os.path.relpath(os.path.commonpath(group), labels) if split else pictures
        sets.append(LabelSet(place, "yolo", split, partial(_frames, place, [str(place)], names)))
    return sets


def sets_of_file(path: Path) -> list[LabelSet]:
    """For a data.yaml, a list of classes or of pictures, or one picture's labels."""
    is_yaml = path.suffix.lower() in YAML_SUFFIXES
    if is_yaml or path.name.lower().endswith(NAME_LISTS):
        read_names(path)
        if sets := (is_yaml and yaml_sets(path)) or yolo_sets(Tree(path.parent)):
            return sets
        raise InputError(f"{path}: neither its pictures nor its label files were found")
    if _is_list(str(path)):
        return [_listed_set(path)]
    if first_row(str(path)) is None:
        return []
    picture = PictureLookup().find(path.stem, picture_folders(str(path.parent)))
    items: list[Item] = [(os.path.abspath(path)[:-4], picture, str(path))]
    return [
        LabelSet(
            path, "yolo", "", partial(_source, path, items, names_file(path.parent, _LEVELS_UP))
        )
    ]


def yaml_sets(path: Path) -> list[LabelSet]:
    """A split that is listed but absent is passed over, as Roboflow lists all three regardless."""
    document = read_yaml_mapping(path)
    sets: dict[tuple[str, ...], LabelSet] = {}
    for key, value in document.items():
        if key.lower() in ("train", "val", "valid", "validation", "test") and value:
            entries = value if isinstance(value, list) else [value]
            found = [_locate(path, document.get("path"), str(entry)) for entry in entries]
            places = [place for place in found if place]
            if places and len(places) < len(entries):
                raise InputError(f"{path}: '{entries[found.index(None)]}' of {key} was not found")
            if places:  # some use the same pictures for two splits
                shown = Path(
                    os.path.normpath(path.parent / os.path.relpath(places[0], path.parent))
                )
                one = LabelSet(shown, "yolo", split_in(key), partial(_frames, path, places, path))
                sets.setdefault(tuple(places), one)
    return list(sets.values())


def _listed_set(path: Path) -> LabelSet:
    frames = partial(_frames, path, [str(path)], names_file(path.parent, 1))
    return LabelSet(path, "yolo", split_in(path.stem), frames)


def _label_folders(tree: Tree) -> list[str]:
    return [
        folder for folder, files in tree.ending(".txt").items() if _hold_labels(files, tree.root)
    ]


def _hold_labels(files: list[str], root: Path) -> bool:
    """Ultralytics writes predictions under runs/; elsewhere their scores give them away."""
    if "runs" in path_parts(os.path.relpath(files[0], root)):
        return False
    rows = islice(filter(None, map(first_row, files)), _FILES_SAMPLED)
    return any(len(row) != 5 or row[-1].isdigit() for row in rows)


def _is_list(path: str) -> bool:
    with open(path, "rb") as file:
        words = file.read(4096).decode(errors="replace").strip().splitlines()
    return bool(words) and words[0].strip().lower().endswith(IMAGE_SUFFIXES)


def _locate(yaml: Path, root: object, entry: str) -> str | None:
    """Its paths are those of the machine that it was made on, so shorter endings are tried too."""
    here, parts = os.path.dirname(os.path.abspath(yaml)), path_parts(entry)
    stated = os.path.join(here, str(root or ""), entry).replace("\\", "/")
    # An ending keeps what tells one split from another.
    last = max((i for i, part in enumerate(parts) if split_in(part)), default=len(parts) - 1)
    endings = [
        os.path.join(here, *parts[start:])
        for start in range(max(last, 0) + 1)
        if ".." not in parts[start:]
    ]
    for place in map(os.path.normpath, [stated, *endings] if root else [*endings, stated]):
        if os.path.exists(place) or os.path.isdir(_label_twin(place)):
            return str(place)
    return None


def _label_twin(path: str) -> str:
    """The last folder called images, or in Darknet JPEGImages, becomes labels."""
    found = _PICTURE_FOLDER.match(path)
    if not found:
        return path
    twins = [found[1] + name for name in ("labels", "Labels", "LABELS")]  # the same on Windows
    return next(filter(os.path.isdir, twins), twins[0]) + path[found.end() :]


def _frames(path: Path, places: Sequence[str], names: Path | None) -> FrameSource:
    items: list[Item] = []
    for place in map(os.path.abspath, places):
        twin = _label_twin(place)
        if not os.path.isfile(place):
            items += _paired(place, twin if os.path.isdir(twin) else place)
        else:
            is_picture = place.lower().endswith(IMAGE_SUFFIXES)
            items += _listed(place, [os.path.basename(place)] if is_picture else read_lines(place))
    return _source(path, items, names)


def _frames_of_labels(path: Path, folders: list[str], names: Path | None) -> FrameSource:
    items: list[Item] = []
    lookup = PictureLookup()
    for folder in map(os.path.abspath, folders):
        stems = [name[:-4] for name in sorted(os.listdir(folder)) if name.lower().endswith(".txt")]
        near = picture_folders(folder)
        pictures = (lookup.find(stem, near) for stem in stems[:_FILES_SAMPLED])
        place = next((str(found.parent) for found in pictures if found), folder)
        items += [item for item in _paired(place, folder) if os.path.dirname(item[0]) == place]
    return _source(path, items, names)


def _paired(pictures: str, labels: str) -> Iterator[Item]:
    files = {
        file[len(labels) : -4]: file
        for file in Tree(Path(labels)).files(".txt")
        if not file.lower().endswith(NAME_LISTS)
    }
    # Windows and macOS find a file under any case and form of its name, and some keep the suffix.
    similar = {_loosely(stem): file for stem, file in files.items()}
    found = Tree(pictures).pictures() if os.path.isdir(pictures) else []
    stems = [without_suffix(picture)[len(pictures) :] for picture in found]
    taken = {files[stem] for stem in stems if stem in files}
    used: set[str | None] = set(taken)
    for picture, stem in zip(found, stems, strict=True):
        file = files.get(stem)
        if file is None and (loose := _similar(picture[len(pictures) :], similar)) not in taken:
            used.add(file := loose)
        yield pictures + stem, Path(picture), file
    for stem, file in files.items():
        if file not in used and first_row(file) is not None:
            yield pictures + stem, None, file


def _loosely(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _similar(picture: str, files: dict[str, str]) -> str | None:
    return files.get(name := _loosely(picture)) or files.get(without_suffix(name))


def _listed(path: str, lines: list[str]) -> Iterator[Item]:
    here, lookup = os.path.dirname(path), PictureLookup()
    for line in dict.fromkeys(filter(None, map(str.strip, lines))):
        picture = lookup.find(line, [here])
        parts = path_parts(without_suffix(line))
        stems = (
            [without_suffix(str(picture))]
            if picture
            else [os.path.join(here, *parts[start:]) for start in range(len(parts))]
        )
        files = (f"{place}.txt" for stem in stems for place in (_label_twin(stem), stem))
        yield (stems or [here])[0], picture, next(filter(os.path.isfile, files), None)


def _source(path: Path, items: list[Item], names_path: Path | None) -> FrameSource:
    if names_path is None:
        raise InputError(f"{path}: holds YOLO labels, but no data.yaml or classes.txt names them")
    names = read_names(names_path)
    if not names:
        raise InputError(f"{names_path}: names no class")
    logger.info("%s names the classes", names_path)
    is_yaml = names_path.suffix.lower() in YAML_SUFFIXES
    has_keypoints = is_yaml and "kpt_shape" in read_yaml_mapping(names_path)
    empty = sum(file is None for _, _, file in items)
    if 0 < empty < len(items):
        level = logging.WARNING if 2 * empty > len(items) else logging.INFO
        logger.log(level, "%s: %d pictures have no label file, which means no objects", path, empty)
    sheets = []
    for stem, picture, file in items:
        sheet = Sheet(str(picture or f"{stem}.jpg"), file or stem, picture)
        if file:
            sheet.scaled_shapes = partial(label_shapes, file, names, has_keypoints)
        elif empty < len(items):  # a split without any label file has not been labelled
            sheet.shapes = []
        sheets.append(sheet)
    frames = sheet_frames(path, named_in_order(sheets), names, in_order=True)
    lacks_pictures = not any(picture for _, picture, _ in items)
    return replace(frames, omits_empty=lacks_pictures and path.suffix.lower() != ".txt")
