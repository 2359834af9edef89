"""The `detector_node` executable."""

import signal
import sys
from collections.abc import Sequence
from types import FrameType
from typing import TYPE_CHECKING

from augpod_ros.errors import InputError

if TYPE_CHECKING:
    from augpod_ros.ros.node import DetectorFactory

FAULT = 1  # starting again may help
MISCONFIGURED = 2  # it will not


def main(argv: Sequence[str] | None = None, make_detector: "DetectorFactory | None" = None) -> int:
    signal.signal(signal.SIGINT, _interrupt)
    signal.signal(signal.SIGTERM, _interrupt)
    try:
        # Imported here, so that a missing package gets advice instead of a traceback.
        from augpod_ros.detector import Detector
        from augpod_ros.ros.node import run_node
        from augpod_ros.ros.worker import DetectorBroken
    except ModuleNotFoundError as error:
        return _fail(
            f"{sys.executable} has no module named '{error.name}'. Activate the venv that has "
            "torch and source your ROS workspace, then start again; see docs/install.md",
            MISCONFIGURED,
        )
    except KeyboardInterrupt:
        return 0
    try:
        run_node(list(sys.argv if argv is None else argv), make_detector or Detector)
    except InputError as error:
        return _fail(str(error), MISCONFIGURED)
    except DetectorBroken as error:
        return _fail(str(error), FAULT)
    except KeyboardInterrupt:
        pass
    return 0


def _interrupt(number: int, frame: FrameType | None) -> None:
    # Ctrl-C under launch arrives twice, and the second must not break into the clean-up.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    raise KeyboardInterrupt


def _fail(message: str, status: int) -> int:
    print(f"detector_node: error: {' '.join(message.splitlines())}", file=sys.stderr)
    return status
