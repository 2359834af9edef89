"""Finding the picture that a label file names, wherever the export has been put."""

import os
from collections.abc import Sequence
from pathlib import Path

from augpod_ros.formats.core.names import IMAGE_SUFFIXES, path_parts, unquoted, without_suffix


class PictureLookup:
    """Lists each folder once, which is far cheaper than asking for every file."""

    def __init__(self) -> None:
        self._listings: dict[str, dict[str, str]] = {}

    def find(self, name: str, folders: Sequence[str]) -> Path | None:
        """Tools store paths from their own machines, so ever shorter endings are tried."""
        if folders and "/" not in name and (found := self._in_folder(folders[0], name)):
            return Path(found)
        for spelling in dict.fromkeys((name, unquoted(name))):
            *above, last = path_parts(spelling) or ("",)
            for start in range(len(above) + 1):
                for folder in folders:
                    if found := self._in_folder("/".join((folder, *above[start:])), last):
                        return Path(found)
        return Path(name) if os.path.isabs(name) and os.path.isfile(name) else None

    def _in_folder(self, folder: str, name: str) -> str | None:
        if folder not in self._listings:
            self._listings[folder] = _listing(folder)
        listing = self._listings[folder]
        found = listing.get(name) or listing.get("/" + without_suffix(name).casefold())
        return found and f"{folder}/{found}"


def _listing(folder: str) -> dict[str, str]:
    """Each file under its name, and each picture under '/' and its stem: tools change suffixes."""
    try:
        names = sorted(entry.name for entry in os.scandir(folder) if not entry.is_dir())
    except (OSError, ValueError):
        return {}
    pictures = (name for name in names if name.lower().endswith(IMAGE_SUFFIXES))
    stems = {"/" + without_suffix(name).casefold(): name for name in pictures}
    return stems | {name: name for name in names}
