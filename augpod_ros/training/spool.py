"""Pictures from a stream, kept on disk so that they can be read again in any order."""

import os
import weakref
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np

from augpod_ros.frames import RgbImage


class Spool:
    """Its file has no name, so the space is freed however the process ends."""

    def __init__(self, folder: Path) -> None:
        self._file = TemporaryFile(dir=folder)  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def keep(self, image: RgbImage) -> Callable[[], RgbImage]:
        """Returns a function that reads the picture again. Several threads may call it at once."""
        offset, shape = self._file.tell(), image.shape
        self._file.write(image.tobytes())
        self._file.flush()

        def read() -> RgbImage:
            pixels = np.empty(shape, np.uint8)
            os.preadv(self._file.fileno(), [pixels.data], offset)
            return pixels

        return read
