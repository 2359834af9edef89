"""A folder of frames with results drawn on them."""

from pathlib import Path

from augpod_ros.common.atomic import atomic_path
from augpod_ros.errors import InputError
from augpod_ros.formats.core.images import DRAWN_SUFFIX, encode_picture
from augpod_ros.formats.core.names import OutputNames
from augpod_ros.frames import RgbImage


class DrawnFolder:
    def __init__(self, folder: Path, out: Path | None) -> None:
        """`out` is the command's other output, which will be replaced as a whole."""
        if out and folder.resolve().is_relative_to(out.resolve()):
            raise InputError(f"{folder}: --draw cannot be inside --out")
        self._folder, self._names = folder, OutputNames()
        self._swept: set[Path] = set()

    def save(self, frame_name: str, picture: RgbImage) -> None:
        path = self._folder / self._names.claim(frame_name, DRAWN_SUFFIX)
        with atomic_path(path, sweep=path.parent not in self._swept) as staged:
            staged.write_bytes(encode_picture(picture, DRAWN_SUFFIX))
        self._swept.add(path.parent)
