"""Scoring a stream of frames."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from augpod_ros.common.read_ahead import results_in_order
from augpod_ros.detections import Detections
from augpod_ros.errors import InputError
from augpod_ros.evaluation.measures import Extras, FrameMeasures, measure_frame
from augpod_ros.evaluation.options import PdqOptions
from augpod_ros.evaluation.scores import Scores
from augpod_ros.frames import Frame

Job = Callable[[], FrameMeasures]

_DEFAULTS = PdqOptions()
_JOBS_PER_WORKER = 4


def evaluate(
    pairs: Iterable[tuple[Frame, Detections | None]],
    options: PdqOptions = _DEFAULTS,
    *,
    brightness: bool = False,
    thresholds: bool = False,
    workers: int = 1,
) -> Scores:
    """Score each frame's detections; None stands for a frame that got no answer.

    `brightness` reads the pictures, to score dark and bright frames apart. `thresholds` adds PDQ
    against the score threshold. The result does not depend on the number of `workers`.
    """
    scores, extras = Scores(options), Extras(brightness, thresholds)

    def jobs() -> Iterator[Job]:
        for frame, detections in pairs:
            if frame.truth is None:
                scores.unlabelled_frames += 1
            else:
                yield partial(measure_frame, frame, frame.truth, detections, options, extras)

    for measures in _in_threads(jobs(), workers) if workers > 1 else (job() for job in jobs()):
        scores.add(measures)
    if not scores.frames:
        raise InputError("no frame is labelled, so there is nothing to score against")
    return scores


def _in_threads(jobs: Iterable[Job], workers: int) -> Iterator[FrameMeasures]:
    return results_in_order(ThreadPoolExecutor(workers), jobs, _JOBS_PER_WORKER * workers)
