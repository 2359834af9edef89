"""Calibrating detections that were made elsewhere: in a results file, or by another node."""

from collections.abc import Iterable, Iterator

from augpod_ros.detections import Detections
from augpod_ros.errors import InputError
from augpod_ros.frames import Frame
from augpod_ros.settings import Settings
from augpod_ros.uncertainty.applying import to_detections
from augpod_ros.uncertainty.calibration import STORED, Binding
from augpod_ros.uncertainty.calibration_files import find_calibration
from augpod_ros.uncertainty.single_boxes import USUAL_INPUT_SIZE, clusters_from_detections
from augpod_ros.uncertainty.tuning import EVERYTHING

Pair = tuple[Frame, Detections | None]


class StoredCalibrator:
    """Applies `settings.calibration`, or the generic one. Assign to `settings` to change them."""

    binding = Binding(STORED, input_size=USUAL_INPUT_SIZE, samples=1)

    def __init__(self, settings: Settings, keep_weak: bool = False) -> None:
        self.settings, self.keep_weak = settings, keep_weak
        # Their detector has already chosen what to report.
        self.calibration = find_calibration(self.binding, EVERYTHING, settings.calibration)

    @property
    def calibrated(self) -> bool:
        """Whether a fit is in use. Each result's own flag also minds its classes."""
        return self.settings.covariance == "calibrated" and bool(self.calibration.fits)

    def __call__(self, detections: Detections, image_size: tuple[int, int]) -> Detections:
        """`image_size` is the width and the height of the picture that they were found in."""
        clusters = clusters_from_detections(detections, image_size)
        names = detections.class_names
        return to_detections(clusters, names, self.settings, self.calibration, None, self.keep_weak)

    def pairs(self, pairs: Iterable[Pair]) -> Iterator[Pair]:
        for frame, detections in pairs:
            yield frame, None if detections is None else self(detections, frame_size(frame))


def frame_size(frame: Frame) -> tuple[int, int]:
    """Width and height, without decoding the picture where something else states them."""
    if frame.size:
        return frame.size
    for source in (frame.truth, frame.camera):
        if source and source.width:
            return source.width, source.height
    if frame.read_image is None:
        raise InputError(
            f"the size of frame '{frame.name}' is unknown; "
            "give the pictures or their labels as the input"
        )
    height, width = frame.read_image().shape[:2]
    return width, height
