"""Every kind of covariance beside the calibrated one, from a single run of the network.

python benchmarks/calibration.py ROOMS --model uadet-tiny       # data that no fit has seen
python benchmarks/calibration.py PHOTOS --model detr --refit MORE_PHOTOS
python benchmarks/calibration.py PHOTOS --model yolox --weights yolox_nano.onnx --refit

With --refit, DATA is scored by cross-validation: the shipped calibration may have seen it.
"""

from collections.abc import Iterable, Sequence
from itertools import product
from pathlib import Path

import numpy as np
from common import (
    QUALITY_COLUMNS,
    data_parser,
    hundredths,
    labelled_frames,
    print_head,
    print_row,
    quality,
)

from augpod_ros.cli.flags import detector_settings
from augpod_ros.detections import Detections
from augpod_ros.detector import Detector
from augpod_ros.evaluation.pdq.pairing import PdqTotals, pair_frame
from augpod_ros.settings import Settings
from augpod_ros.uncertainty.applying import to_detections
from augpod_ros.uncertainty.calibration import Calibration
from augpod_ros.uncertainty.fitting.fit import Fitter
from augpod_ros.uncertainty.fitting.observations import Observation
from augpod_ros.uncertainty.fitting.observing import observe
from augpod_ros.uncertainty.fitting.quality import Quality

VARIANCES = (0.5, 1, 2, 3, 5, 10, 20, 40, 80)
THRESHOLDS = (*np.arange(0.3, 0.91, 0.05).round(2), 0.93, 0.95, 0.97)
# An observation has passed the test of support already.
FITTED = {
    "fitted, robot": Settings(min_support=0),
    "fitted, pdq": Settings(min_support=0, tuned_for="pdq"),
    "fitted, pdq, labels set to 1": Settings(min_support=0, tuned_for="pdq", certain_labels=True),
}


def fixed(item: Observation, threshold: float, variance: float, certain: bool) -> Detections:
    settings = Settings(covariance="fixed", fixed_variance=variance, certain_labels=certain)
    return to_detections(item.clusters, item.class_names, settings, Calibration(), threshold)


def best_fixed(observations: Sequence[Observation], certain: bool) -> tuple[float, float]:
    """The threshold and the variance, tuned on the very frames that they are scored on."""
    totals = {choice: PdqTotals() for choice in product(THRESHOLDS, VARIANCES)}
    for item, variance in product(observations, VARIANCES):
        found = fixed(item, THRESHOLDS[0], variance, certain)
        pairs = pair_frame(item.truth, found)
        for threshold in THRESHOLDS:
            totals[threshold, variance].add(pairs.match(found.scores >= threshold))
    return max(totals, key=lambda choice: totals[choice].pdq)


def print_comparison(
    seen: Sequence[Observation], in_use: Calibration, each: Sequence[Calibration], margin: float
) -> None:
    """`each` holds the calibration that each frame is scored with."""

    def show(name: str, detections: Iterable[Detections], has_sigmas: bool = True) -> None:
        found = Quality.of(seen, detections)
        pdq, *coverages = quality(found.scores)
        sides = [f"{max(found.side_bias, key=abs):+.2f}", hundredths(found.overflow(margin))]
        scores = map(hundredths, (found.map, found.recall))
        print_row([name, pdq, *scores, *coverages, *(sides if has_sigmas else "--")])

    pdq, *coverages = QUALITY_COLUMNS
    sides = "side bias", f"past {margin:g} sigmas"
    print_head(f"covariance, on {len(seen)} frames", pdq, "mAP", "recall", *coverages, *sides)
    usual = in_use.usual.score_threshold
    show(f"raw, threshold {usual}", (item.unmoved(usual) for item in seen), has_sigmas=False)
    lowest = min(fit.robot.selection.score_threshold for fit in each[0].fits) if each else usual
    if lowest != usual:
        show(f"raw, threshold {lowest}", (item.unmoved(lowest) for item in seen), has_sigmas=False)
    show("3I, threshold 0.3, labels set to 1", (fixed(item, 0.3, 3, True) for item in seen))
    for certain in (True, False):
        threshold, variance = best_fixed(seen, certain)
        show(
            f"best fixed: {variance}I, threshold {threshold}{', labels set to 1' * certain}",
            (fixed(item, threshold, variance, certain) for item in seen),
        )
    show("generic", (item.detections(Calibration(usual=in_use.usual)) for item in seen))
    for name, settings in FITTED.items() if each else ():
        pairs = zip(seen, each, strict=False)
        show(name, (to_detections(o.clusters, o.class_names, settings, own) for o, own in pairs))


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--refit", type=Path, nargs="*", help="Further data for the fit alone.")
    parser.add_argument("--margin", type=float, default=3.3, help="The safe box's, in sigmas.")
    arguments = parser.parse_args()
    detector = Detector(detector_settings(arguments))
    seen = observe(detector, labelled_frames(arguments.data, arguments.every))
    in_use = detector.calibration
    each = [in_use] * len(seen) if in_use.fits else []
    if arguments.refit is not None:
        more = [o for path in arguments.refit for o in observe(detector, labelled_frames(path))]
        fitter = Fitter(seen + more, detector.binding, Calibration(usual=in_use.usual))
        if len(fitter.observations) < len(seen + more):
            parser.error("a fit would leave some of so many frames out; give --every")
        each = list(fitter.held_out())
    print_comparison(seen, in_use, each, arguments.margin)
    if arguments.refit:
        answers = map(Observation.detections, seen + more, each)
        biases = np.round(Quality.of(seen + more, answers).side_bias, 2)
        print(f"\nSide biases for robots on all {len(each)} frames: {biases}")


if __name__ == "__main__":
    main()
