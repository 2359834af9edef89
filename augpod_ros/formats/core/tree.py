"""One walk through a folder, for everything that looks for files in it."""

import logging
import os
from pathlib import Path

from augpod_ros.formats.core.images import DRAWN_SUFFIX
from augpod_ros.formats.core.names import IMAGE_SUFFIXES, natural_key

logger = logging.getLogger(__name__)

_UNREAD_PICTURES = (
    *(".heic", ".heif", ".jxl", ".jp2", ".gif", ".exr", ".hdr", ".tga", ".dcm", ".mpo", ".psd"),
    *(".dng", ".cr2", ".cr3", ".nef", ".arw", ".raf", ".orf", ".rw2", ".raw", ".pfm", ".pbm"),
)


class Tree:
    """The files in a folder and below it, hidden ones aside. Links to folders are followed."""

    def __init__(self, root: Path | str) -> None:
        self.root = Path(root)
        self.folders: dict[str, list[str]] = {}
        top = os.path.realpath(root)
        seen = set()
        for folder, below, names in os.walk(self.root, onerror=_warn, followlinks=True):
            real = os.path.realpath(folder)
            if real in seen or (real != top and Path(top).is_relative_to(real)):  # a link back up
                below.clear()
                continue
            seen.add(real)
            visible = (name for name in below if not name.startswith((".", "__MACOSX")))
            below[:] = sorted(visible, key=lambda name: (os.path.islink(f"{folder}/{name}"), name))
            self.folders[folder] = sorted(name for name in names if not name.startswith("."))

    def ending(self, *suffixes: str) -> dict[str, list[str]]:
        """The paths with one of these suffixes, for each folder that has any."""
        found = {
            folder: [f"{folder}/{name}" for name in names if name.lower().endswith(suffixes)]
            for folder, names in self.folders.items()
        }
        return {folder: paths for folder, paths in found.items() if paths}

    def files(self, *suffixes: str) -> list[str]:
        return [path for paths in self.ending(*suffixes).values() for path in paths]

    def pictures(self) -> list[str]:
        return [path for path in self.files(*IMAGE_SUFFIXES) if not path.endswith(DRAWN_SUFFIX)]

    def pictures_in_order(self) -> list[Path]:
        return list(map(Path, sorted(self.pictures(), key=lambda path: (natural_key(path), path))))

    def report_unread_pictures(self) -> None:
        if unread := self.files(*_UNREAD_PICTURES):
            logger.warning(
                "%s: %d pictures, such as %s, are in a format that cannot be read and are left "
                "out; convert them to JPEG or PNG",
                *(self.root, len(unread), os.path.relpath(unread[0], self.root)),
            )


def _warn(error: OSError) -> None:
    logger.warning("%s: %s, so what it holds is left out", error.filename, error.strerror)
