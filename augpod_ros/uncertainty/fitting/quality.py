"""How good a calibration is on labelled frames."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from augpod_ros.detections import Detections
from augpod_ros.evaluation.evaluate import evaluate
from augpod_ros.evaluation.scores import Scores
from augpod_ros.uncertainty.calibration import Calibration
from augpod_ros.uncertainty.fitting.classes import labelled_classes
from augpod_ros.uncertainty.fitting.corners import COVERAGE
from augpod_ros.uncertainty.fitting.observations import Observation, on_classes
from augpod_ros.uncertainty.fitting.scale import Errors, errors_of


@dataclass(frozen=True)
class Quality:
    """Every figure is from 0 to 1."""

    scores: Scores
    errors: Errors
    objects: int

    @classmethod
    def of(cls, observations: Sequence[Observation], answers: Iterable[Detections]) -> "Quality":
        answers = list(answers)
        frames = (item.frame for item in observations)
        return cls(
            evaluate(zip(frames, answers, strict=True)),
            errors_of(observations, answers),
            sum(not thing.is_crowd for item in observations for thing in item.truth.objects),
        )

    @property
    def pdq(self) -> float:
        return self.scores.pdq

    @property
    def map(self) -> float:
        return self.scores.box_metrics.map or 0.0

    @property
    def coverage(self) -> float:
        """The share of true corners inside their 90% ellipses."""
        return self.scores.corners.coverage(COVERAGE) or 0.0

    @property
    def recall(self) -> float:
        return len(self.errors.scores) / max(self.objects, 1)

    @property
    def side_bias(self) -> list[float]:
        """How far outside the left, top, right and bottom the truth lies on average, in sigmas."""
        return (self.errors.outward.sum(axis=0) / max(len(self.errors.scores), 1)).tolist()

    def overflow(self, sigmas: float) -> float:
        """The share of found objects that reach out of their box, once it is grown by `sigmas`."""
        return int((self.errors.outward > sigmas).any(axis=1).sum()) / max(
            len(self.errors.scores), 1
        )

    def as_dict(self) -> dict[str, Any]:
        return self.scores.as_dict() | {"recall": self.recall, "side_bias": self.side_bias}


def measure(
    observations: Sequence[Observation], calibration: Calibration, tuned_for: str = "robot"
) -> Quality:
    """On the classes that were labelled."""
    observations = on_classes(observations, labelled_classes(observations, Calibration()))
    return Quality.of(observations, (o.detections(calibration, tuned_for) for o in observations))
