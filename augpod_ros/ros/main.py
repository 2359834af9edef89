"""The `detector_node` executable."""

import signal
import sys
from collections.abc import Sequence
from types import FrameType
from typing import TYPE_CHECKING

from augpod_ros.common.importing import MISCONFIGURED, explained_imports
from augpod_ros.common.terminal import printable
from augpod_ros.errors import InputError
from augpod_ros.ros.environment import check_middleware, log_arguments

if TYPE_CHECKING:
    from augpod_ros.ros.node import DetectorFactory

FAULT = 1  # starting again may help


def main(argv: Sequence[str] | None = None, make_detector: "DetectorFactory | None" = None) -> int:
    signal.signal(signal.SIGINT, _interrupt)
    signal.signal(signal.SIGTERM, _interrupt)
    try:
        with explained_imports():
            check_middleware()
            # Imported here, so that a missing package gets advice instead of a traceback.
            from augpod_ros.detector import Detector
            from augpod_ros.ros.node import run_node
            from augpod_ros.ros.worker import DetectorBroken

            words = [*(sys.argv if argv is None else argv), *log_arguments()]
            try:
                run_node(words, make_detector or Detector)
            except DetectorBroken as error:
                return _fail(str(error), FAULT)
    except InputError as error:
        return _fail(str(error), MISCONFIGURED)
    except KeyboardInterrupt:
        pass
    return 0


def _interrupt(number: int, frame: FrameType | None) -> None:
    # Ctrl-C under launch arrives twice, and the second must not break into the clean-up.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    raise KeyboardInterrupt


def _fail(message: str, status: int) -> int:
    print(f"detector_node: error: {printable(' '.join(message.splitlines()))}", file=sys.stderr)
    return status
