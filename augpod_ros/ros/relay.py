"""`model: topic`: another node's Detection2DArray, calibrated. This needs no network."""

from typing import Any

from augpod_ros.classes import find_classes, listed_classes
from augpod_ros.detections import Detections
from augpod_ros.errors import InputError
from augpod_ros.formats.core.messages import detections_from_2d_message
from augpod_ros.settings import Settings
from augpod_ros.uncertainty.applying import lowest_threshold
from augpod_ros.uncertainty.stored import StoredCalibrator

_MOST_LEARNED_NAMES = 2000


class Relay:
    """Stands where a Detector would, for all cameras."""

    device = "cpu"

    def __init__(self, settings: Settings, keep_weak: bool = False) -> None:
        if settings.weights:
            raise InputError("model topic runs no network, so it takes no weights")
        listed = listed_classes(settings.class_names) if settings.class_names else ()
        self._numbered = {number: name for number, name in enumerate(listed) if name}
        self._name_columns(tuple(dict.fromkeys(self._numbered.values())))
        self._calibrator = StoredCalibrator(self._checked(settings), keep_weak)
        self.calibration = self._calibrator.calibration

    @property
    def settings(self) -> Settings:
        return self._calibrator.settings

    @property
    def calibrated(self) -> bool:
        return self._calibrator.calibrated

    @property
    def score_threshold(self) -> float:
        return lowest_threshold(self.calibration, self.class_names, self.settings)

    def update(self, **changes: Any) -> None:
        self._calibrator.settings = self._checked(self.settings.updated(changes))

    def warm_up(self) -> None:
        self._calibrator(Detections([(0, 0, 9, 9)], [[[[0, 0]] * 2] * 2], [[1]], ["any"]), (9, 9))

    def close(self) -> None:
        """There is no model to free."""

    def __call__(self, message: Any, size: tuple[int, int]) -> Detections:
        """`size` is the width and the height of the picture that the boxes were found in."""
        try:
            plain = detections_from_2d_message(message, self._names)
        except InputError as error:
            raise InputError(str(error).replace("--detections-classes", "class_names")) from error
        if plain.class_names != self.class_names:
            if len(plain.class_names) > len(self._numbered) + _MOST_LEARNED_NAMES:
                raise InputError(f"more than {_MOST_LEARNED_NAMES} different class names have come")
            self._name_columns(plain.class_names)
        return self._calibrator(plain, size)

    def _name_columns(self, class_names: tuple[str, ...]) -> None:
        """A name keeps its column once it has come. No message can give the numbers below 0."""
        self.class_names = class_names
        self._names = self._numbered | {
            -1 - column: name
            for column, name in enumerate(class_names)
            if name not in self._numbered.values()
        }

    def _checked(self, settings: Settings) -> Settings:
        if settings.masks:
            raise InputError("a topic has no instance masks")
        if self._numbered:
            find_classes(settings.classes, self.class_names)
        return settings
