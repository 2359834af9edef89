"""Every kind of covariance beside the calibrated one, from a single run of the network.

python benchmarks/calibration.py ROOMS --model uadet-tiny       # data that no fit has seen
python benchmarks/calibration.py PHOTOS --model detr --refit MORE_PHOTOS

With --refit, DATA is scored by cross-validation: the shipped calibration may have seen it.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
from common import QUALITY_COLUMNS, data_parser, labelled_frames, print_head, print_row, quality

from augpod_ros.cli.flags import detector_settings
from augpod_ros.detections import Detections
from augpod_ros.detector import Detector
from augpod_ros.evaluation.evaluate import evaluate
from augpod_ros.evaluation.pdq.pairing import PdqTotals, pair_frame
from augpod_ros.frames import Frame
from augpod_ros.settings import Settings
from augpod_ros.uncertainty.applying import to_detections
from augpod_ros.uncertainty.calibration import Calibration, Selection
from augpod_ros.uncertainty.fitting.fit import held_out_detections
from augpod_ros.uncertainty.fitting.observations import Observation, observe

VARIANCES = (0.5, 1, 2, 3, 5, 10, 20, 40)
THRESHOLDS = (*np.arange(0.3, 0.91, 0.05).round(2), 0.93, 0.95, 0.97)


def plain(item: Observation, threshold: float, **settings: object) -> Detections:
    return to_detections(
        item.clusters, item.class_names, Settings().updated(settings), Calibration(), threshold
    )


def fixed(item: Observation, threshold: float, variance: float, certain: bool) -> Detections:
    return plain(
        item, threshold, covariance="fixed", fixed_variance=variance, certain_labels=certain
    )


def best_fixed(observations: Sequence[Observation], certain: bool) -> tuple[float, float]:
    """The threshold and the variance, tuned on the very frames that they are scored on."""
    totals = {choice: PdqTotals() for choice in product(THRESHOLDS, VARIANCES)}
    for item, variance in product(observations, VARIANCES):
        found = fixed(item, THRESHOLDS[0], variance, certain)
        pairs = pair_frame(item.truth, found)
        for threshold in THRESHOLDS:
            totals[threshold, variance].add(pairs.match(found.scores >= threshold))
    return max(totals, key=lambda choice: totals[choice].pdq)


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--refit", type=Path, nargs="*", help="Further data for the fit alone.")
    arguments = parser.parse_args()
    detector = Detector(detector_settings(arguments))
    seen = observe(detector, labelled_frames(arguments.data, arguments.every))
    frames = [Frame(item.name, truth=item.truth) for item in seen]

    def show(name: str, detections: Iterable[Detections]) -> None:
        print_row([name, *quality(evaluate(zip(frames, detections, strict=False)))])

    print_head(f"covariance, on {len(seen)} frames", *QUALITY_COLUMNS)
    usual = detector.facts.default_score_threshold
    show("3I, threshold 0.3, labels set to 1", (fixed(item, 0.3, 3, True) for item in seen))
    show("raw dropout", (plain(item, usual, covariance="dropout") for item in seen))
    for certain in (True, False):
        threshold, variance = best_fixed(seen, certain)
        show(
            f"best fixed: {variance}I, threshold {threshold}{', labels set to 1' * certain}",
            (fixed(item, threshold, variance, certain) for item in seen),
        )
    generic = replace(Calibration(), selection=Selection(usual))
    show("generic calibration", (item.detections(generic) for item in seen))
    if arguments.refit is None:
        show("its own calibration", (item.detections(detector.calibration) for item in seen))
    else:
        more = [
            item for path in arguments.refit for item in observe(detector, labelled_frames(path))
        ]
        show("fitted, cross-validated", held_out_detections(seen + more, detector.binding))


if __name__ == "__main__":
    main()
