"""The files that name YOLO's class numbers."""

import os
import re
from pathlib import Path

from augpod_ros.common.name_lists import YAML_SUFFIXES, read_names
from augpod_ros.common.yaml_files import MAX_YAML_BYTES
from augpod_ros.errors import InputError

NAME_LISTS = ("classes.txt", "labels.txt", ".names", "_darknet.labels")

_NAMES_KEY = re.compile(rb"""(?:^|[{,\r])[ \t"']*names["']?\s*:""", re.MULTILINE)


def is_dataset_yaml(path: Path | str) -> bool:
    with open(path, "rb") as file:
        content = file.read(MAX_YAML_BYTES).removeprefix(b"\xef\xbb\xbf")
    return b"ros__parameters" not in content and bool(_NAMES_KEY.search(content))


def names_file(folder: Path, levels_up: int) -> Path | None:
    """The nearest file in or above a folder that names classes."""
    here = Path(os.path.abspath(folder))
    for place in (here, *here.parents)[: levels_up + 1]:
        names = sorted(os.listdir(place)) if os.access(place, os.R_OK) else []
        for suffixes in (YAML_SUFFIXES, *NAME_LISTS):
            paths = [place / name for name in names if name.lower().endswith(suffixes)]
            found = [
                path
                for path in paths
                if path.is_file() and (suffixes != YAML_SUFFIXES or is_dataset_yaml(path))
            ]
            if len({tuple(read_names(path)) for path in found}) > 1:
                both = " and ".join(map(str, found))
                raise InputError(f"{both} name different classes; give one as the labels")
            if found:
                return found[0]
    return None
