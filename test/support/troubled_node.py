"""The real node and model, but frames of certain flat greys make the inference misbehave."""

import sys
import time

from augpod_ros.detections import Detections
from augpod_ros.detector import Detector
from augpod_ros.ros.main import main
from augpod_ros.ros.replay.process import end_with_parent

COMMAND = (sys.executable, __file__)
FAILS, BREAKS, SLOW, VERY_SLOW, EMPTY = 201, 202, 203, 204, 205


class TroubledDetector(Detector):
    broken = False

    def __call__(self, image):
        grey = image[0, 0, 0] if (image[:8, :8] == image[0, 0, 0]).all() else None
        self.broken |= grey == BREAKS
        if self.broken or grey == FAILS:
            raise RuntimeError("the device fell off the bus")
        if grey in (SLOW, VERY_SLOW, EMPTY):
            time.sleep({SLOW: 0.2, VERY_SLOW: 4.5, EMPTY: 0}[grey])
            return Detections.empty(self.class_names)
        return super().__call__(image)


if __name__ == "__main__":
    end_with_parent()
    sys.exit(main(make_detector=TroubledDetector))
