"""Formats with one label file for each picture."""

import os
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path

from augpod_ros.errors import InputError
from augpod_ros.formats.core.documents import located
from augpod_ros.formats.core.frame_source import FrameSource
from augpod_ros.formats.core.label_sets import LabelSet, by_split
from augpod_ros.formats.core.lookup import PictureLookup
from augpod_ros.formats.core.names import natural_key, without_suffix
from augpod_ros.formats.core.sheets import Sheet
from augpod_ros.formats.core.tree import Tree

_PICTURE_FOLDERS = ("images", "JPEGImages", "Images", "imgs", "img")


def sidecar_sets(
    root: Path, format: str, folders: dict[str, list[str]], frames: Callable[..., FrameSource]
) -> list[LabelSet]:
    """The label files of several folders are one set, unless the folders name splits."""
    sets = []
    for split, group in by_split(folders, root).items():
        path = Path(os.path.commonpath(group))
        files = [file for folder in group for file in folders[folder]]
        sets.append(
            LabelSet(path, format, split, partial(frames, path, files, with_unlabelled=True))
        )
    return sets


def sidecar_sheets(
    files: Sequence[str], read: Callable[[str], Sheet | None], with_unlabelled: bool
) -> list[Sheet]:
    """`read` names each sheet as its file names the picture; None is a file of another kind."""
    sheets, lookup, near = [], PictureLookup(), cache(picture_folders)
    for file in files:
        folder, base = os.path.split(file)
        try:
            with located(file):
                sheet = read(file)
        except InputError as error:
            sheet = Sheet("", fault=error)
        if sheet:
            # Files are often renamed in pairs, which leaves the name inside them out of date.
            stem = base.rpartition(".")[0]
            names = (sheet.name,) if without_suffix(sheet.name) == stem else (stem, sheet.name)
            found = next(filter(None, (lookup.find(name, near(folder)) for name in names)), None)
            suffix = os.path.splitext(sheet.name)[1] or ".jpg"
            sheet.name = str(found or os.path.abspath(os.path.join(folder, stem + suffix)))
            sheet.picture, sheet.place = found or sheet.picture, file
            sheets.append(sheet)
    if with_unlabelled:
        sheets += _unlabelled({sheet.name for sheet in sheets if isinstance(sheet.picture, Path)})
    return named_in_order(sheets)


def picture_folders(labels: str) -> list[str]:
    """Where the pictures for a folder of label files may be, the likeliest first."""
    parts = Path(os.path.abspath(labels)).parts
    mirrors = [
        os.path.join(*parts[:depth], name, *parts[depth + 1 :])
        for depth in range(len(parts), max(len(parts) - 4, 0), -1)
        for name in _PICTURE_FOLDERS
        if depth >= len(parts) - 1 or parts[depth].lower().startswith(("label", "annot"))
    ]
    folders = (os.path.join(*parts), *mirrors, os.path.dirname(os.path.join(*parts)))
    return [folder for folder in dict.fromkeys(folders) if os.path.isdir(folder)]


def named_in_order(sheets: list[Sheet]) -> list[Sheet]:
    """Turns absolute names into those below the folder that all the pictures share."""
    pictured = [sheet for sheet in sheets if isinstance(sheet.picture, Path)]
    others = [sheet for sheet in sheets if not isinstance(sheet.picture, Path)]
    places: dict[str, str] = {}
    for sheet in pictured:
        if (first := places.setdefault(sheet.name, sheet.place)) != sheet.place:
            raise InputError(f"{first} and {sheet.place} label one picture; give one's folder")
    for group in filter(None, (pictured, others)):
        shared = os.path.commonpath(list({os.path.dirname(sheet.name) for sheet in group}))
        for sheet in group:
            sheet.name = sheet.name[len(shared) :].lstrip("/")
            sheet.sequence = sheet.name.rpartition("/")[0]
    return sorted(sheets, key=lambda sheet: natural_key(sheet.name))


def _unlabelled(labelled: set[str]) -> list[Sheet]:
    return [
        Sheet(name, picture=Path(name))
        for folder in {os.path.dirname(name) for name in labelled}
        for name in Tree(folder).pictures()
        if name not in labelled and os.path.dirname(name) == folder
    ]
