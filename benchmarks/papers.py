"""The two papers' experiments, on rooms from `augpod render`.

python benchmarks/papers.py covariance gamma --test UNSEEN
python benchmarks/papers.py fcos-uadet --test UNSEEN --train ROOMS --out runs/papers --steps 600

The other experiments train too. Finished runs in --out are reused, and broken ones resumed.
"""

import argparse
import logging
from pathlib import Path

from common import hundredths, labelled_frames, new_parser, print_head, print_row, score

from augpod_ros.common.paths import project_path
from augpod_ros.detector import Detector
from augpod_ros.frames import Frame
from augpod_ros.parameter_files import read_config
from augpod_ros.training.folder import RunFolder
from augpod_ros.training.recipe import read_recipe
from augpod_ros.training.run import train

EMBEDDED = ("maskrcnn-tiny", "uadet-tiny")
FIXED, DROPOUT = (
    read_config(project_path(f"config/paper_{name}.yaml")) for name in ("fixed", "dropout")
)
COVARIANCES = {
    "none": FIXED.updated({"covariance": "none"}),
    "fixed, 1I": FIXED.updated({"fixed_variance": 1}),
    "fixed, 3I": FIXED,
    "MC dropout at 0.5": DROPOUT,
    "MC dropout at 0.1, as trained": DROPOUT.updated({"dropout": None}),
    "our defaults": None,
}
_SIGMA_ALONE = {"class_refinement": False, "box_refinement": False}
# Each experiment's recipe, and each of its runs' changes to it.
TRAININGS = {
    "fcos-uadet": ("uadet-tiny", {"fcos": {"model": "fcos"}, "uadet": {}}),
    "uadet-table-2": (
        "uadet-tiny",
        {
            "fcos": {"model": "fcos"},
            "with-uncertainty": _SIGMA_ALONE,
            "with-class-refinement": {"box_refinement": False},
            "uadet": {},
        },
    ),
    "uadet-table-3": ("uadet-tiny", {"without-attention": {"attention": False}, "uadet": {}}),
    "augpod-table-1": (
        "maskrcnn-tiny",
        {family: {"model": family} for family in ("fasterrcnn", "maskrcnn", "cascade", "htc")},
    ),
}


def covariance(frames: list[Frame]) -> None:
    """AugPOD's Table 3."""
    print_head("PDQ (spatial quality, in 90%)", *EMBEDDED)
    for name, settings in COVARIANCES.items():
        cells = []
        for model in EMBEDDED:
            scores = score(Detector(settings, model=model), frames)
            shares = scores.pdq, scores.totals.averages["spatial"], scores.corners.coverage(0.9)
            cells.append("{} ({}, {})".format(*map(hundredths, shares)))
        print_row([name, *cells])


def gamma(frames: list[Frame]) -> None:
    """AugPOD's Table 2, with our calibration."""
    print_head("PDQ by day / night", *EMBEDDED)
    for name, exponent in {"no correction": 1, "gamma 0.4": 0.4, "our default": None}.items():
        cells = []
        for model in EMBEDDED:
            groups = score(Detector(model=model, gamma=exponent), frames).by_brightness
            cells.append(" / ".join(hundredths(groups[g].totals.pdq) for g in ("bright", "dark")))
        print_row([name, *cells])


def trainings(experiment: str, frames: list[Frame], arguments: argparse.Namespace) -> None:
    recipe_name, runs = TRAININGS[experiment]
    recipe = read_recipe(recipe_name).with_values({"data": [str(arguments.train)]})
    steps = arguments.steps or recipe.steps
    recipe = recipe.with_values({"steps": steps, "validation_images": 100})
    print_head(f"{experiment}, {steps} steps", "AP", "AP50", "AP75", "PDQ without covariance")
    for name, changes in runs.items():
        out = arguments.out / f"{name}-{steps}"
        weights = train(recipe.with_values(changes), out, resume=RunFolder(out).state.exists())
        detector = Detector(COVARIANCES["none"], weights=weights, gamma=None)
        pdq = score(detector, frames).pdq
        detector.update(score_threshold=0, certain_labels=False)
        boxes = score(detector, frames).box_metrics
        print_row([name, *map(hundredths, (boxes.map, boxes.ap50, boxes.ap75, pdq))])


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("experiments", nargs="+", choices=["covariance", "gamma", *TRAININGS])
    parser.add_argument("--test", type=Path, required=True, help="Unseen rooms.")
    parser.add_argument("--train", type=Path, help="Rooms to train on.")
    parser.add_argument("--out", type=Path, default=Path("runs/papers"))
    parser.add_argument("--steps", type=int, help="Of each training. Default: the recipe's.")
    arguments = parser.parse_args()
    if TRAININGS.keys() & arguments.experiments and not arguments.train:
        parser.error("these experiments need --train")
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    frames = labelled_frames(arguments.test)
    for experiment in arguments.experiments:
        if experiment in TRAININGS:
            trainings(experiment, frames, arguments)
        else:
            {"covariance": covariance, "gamma": gamma}[experiment](frames)


if __name__ == "__main__":
    main()
