"""The two papers' experiments, with small networks on rooms from `augpod render`.

python benchmarks/papers.py covariance gamma --test UNSEEN
python benchmarks/papers.py uadet-table-2 augpod-table-1 --test UNSEEN --train ROOMS --steps 600

`covariance` and `gamma` score the embedded models. The others train each row once for each seed,
and print the mean with the lowest and the highest score. Finished runs in --out are reused and
interrupted ones are resumed, so the same command can be given again, also with more seeds.
"""

import argparse
import json
import logging
import os
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from common import hundredths, labelled_frames, new_parser, print_head, print_row, score

from augpod_ros.common.atomic import atomic_path
from augpod_ros.common.paths import project_path
from augpod_ros.detections import Detections
from augpod_ros.detector import Detector
from augpod_ros.evaluation.evaluate import evaluate
from augpod_ros.frames import Frame
from augpod_ros.models.catalog import weights_path
from augpod_ros.models.checkpoints import load_network, save_network
from augpod_ros.offline import cluster_frames, detect_frames
from augpod_ros.parameter_files import read_config
from augpod_ros.training.folder import RunFolder
from augpod_ros.training.recipe import Recipe, read_recipe
from augpod_ros.training.run import train
from augpod_ros.training.start import backbone_of, starting_network
from augpod_ros.uncertainty.applying import to_detections

EMBEDDED = ("maskrcnn-tiny", "uadet-tiny")
FIXED, DROPOUT = (
    read_config(project_path(f"config/paper_{name}.yaml")) for name in ("fixed", "dropout")
)
NO_COVARIANCE = FIXED.updated({"covariance": "none"})
# The rows of a group differ only after the network, so they share its pass.
COVARIANCES = (
    {"none": NO_COVARIANCE, "fixed, 1I": FIXED.updated({"fixed_variance": 1}), "fixed, 3I": FIXED},
    {"MC dropout at 0.5": DROPOUT},
    {"MC dropout at 0.1, as trained": DROPOUT.updated({"dropout": None})},
)

# What the embedded models' recipes add to the papers is taken out again.
PLAIN = {"dropout": 0, "gamma": 1, "brightness": 0, "max_gradient_norm": 0, "holdout": 0}
_PAPER = {"uadet_design": "paper"}
DENSE_ROWS = {
    "fcos": {"model": "fcos"},
    "with-uncertainty": _PAPER | {"class_refinement": False, "box_refinement": False},
    "with-class-refinement": _PAPER | {"box_refinement": False},
    "uadet": _PAPER,
    "without-attention": _PAPER | {"attention": False},
    "uadet-residual": {"uadet_design": "residual"},
}
RCNN_ROWS = {family: {"model": family} for family in ("fasterrcnn", "maskrcnn", "cascade", "htc")}
TABLES = {
    "uadet-table-2": ("fcos", "with-uncertainty", "with-class-refinement", "uadet"),
    "uadet-table-3": ("without-attention", "uadet"),
    "uadet-designs": ("fcos", "uadet", "uadet-residual"),
    "augpod-table-1": tuple(RCNN_ROWS),
}
COLUMNS = ("AP", "AP50", "AP75", "PDQ")


def covariance(frames: list[Frame], device: str | None) -> None:
    """AugPOD's Table 3."""
    print_head("PDQ (in 90%)", *EMBEDDED)
    for group in COVARIANCES:
        rows = {name: [name] for name in group}
        for model in EMBEDDED:
            detector = Detector(
                next(iter(group.values())), model=model, device=device, runtime="torch"
            )
            merged = list(cluster_frames(detector, frames))
            for name, settings in group.items():
                rules = detector.class_names, settings, detector.calibration
                scores = evaluate((frame, to_detections(found, *rules)) for frame, found in merged)
                shares = scores.pdq, scores.corners.coverage(0.9)
                rows[name].append("{} ({})".format(*map(hundredths, shares)))
        for row in rows.values():
            print_row(row)


def gamma(frames: list[Frame], device: str | None) -> None:
    """AugPOD's Table 2, with our calibration."""
    detectors = [Detector(model=model, device=device) for model in EMBEDDED]
    print_head("PDQ by day / night", *EMBEDDED)
    for name, exponent in {"no correction": 1, "gamma 0.4": 0.4, "our default": None}.items():
        cells = []
        for detector in detectors:
            detector.update(gamma=exponent)
            groups = score(detector, frames).by_brightness
            cells.append(" / ".join(hundredths(groups[g].totals.pdq) for g in ("bright", "dark")))
        print_row([name, *cells])


def trained_row(arguments: argparse.Namespace, row: str, seed: int) -> list[float]:
    """The COLUMNS of one run, which is trained and scored unless that has been done."""
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    out = arguments.out / f"{row}-seed{seed}"
    recipe = recipe_of(row, arguments).with_values({"seed": seed})
    asked = {**recipe.as_values(), "test": str(arguments.test), "borrowed": arguments.borrow}
    record = out / "scores.json"
    if record.exists():
        if (stored := json.loads(record.read_text()))["asked"] != asked:
            raise SystemExit(f"{out} was made with other options; give a new --out")
        return stored["scores"]
    if arguments.borrow:
        recipe = with_borrowed_backbone(recipe, row, out / "start.safetensors")
    weights = train(recipe, out, resume=RunFolder(out).state.exists(), overwrite=True)
    scores = papers_scores(weights, labelled_frames(arguments.test), arguments.device)
    with atomic_path(record) as staged:
        staged.write_text(json.dumps({"asked": asked, "scores": scores}))
    logging.info("%s: %s", out.name, ", ".join(map(hundredths, scores)))
    return scores


def recipe_of(row: str, arguments: argparse.Namespace) -> Recipe:
    recipe = read_recipe("uadet-tiny" if row in DENSE_ROWS else "maskrcnn-tiny")
    steps = arguments.steps or recipe.steps
    values = PLAIN | (DENSE_ROWS | RCNN_ROWS)[row] | {"data": [str(arguments.train)]}
    values |= {"steps": steps, "warmup_steps": min(recipe.warmup_steps, steps // 10)}
    values |= {"batch_size": arguments.batch_size or recipe.batch_size, "device": arguments.device}
    return recipe.with_values(values | {"freeze": arguments.freeze or recipe.freeze})


def with_borrowed_backbone(recipe: Recipe, row: str, path: Path) -> Recipe:
    """It comes from the embedded model of the other kind, so that it favours no row of a table."""
    lender = load_network(weights_path("maskrcnn-tiny" if row in DENSE_ROWS else "uadet-tiny", ""))
    fresh = recipe.with_values({"start": "random"})
    network = starting_network(fresh, lender.architecture.class_names)
    backbone_of(network).load_state_dict(backbone_of(lender).state_dict())
    save_network(network, path)
    return recipe.with_values({"weights": str(path)})


def papers_scores(weights: Path, frames: list[Frame], device: str | None) -> list[float]:
    """AP as UADET measures it, and PDQ as in AugPOD's Table 1: no covariance and no gamma."""
    plain = {"gamma": 1, "score_threshold": 0, "device": device, "runtime": "torch"}
    with closing(Detector(NO_COVARIANCE, weights=weights, **plain)) as detector:
        pairs = list(detect_frames(detector, frames))
    boxes = evaluate((frame, ranked_by_score(found)) for frame, found in pairs).box_metrics
    reported = ((frame, found[found.scores >= FIXED.score_threshold]) for frame, found in pairs)
    return [boxes.map, boxes.ap50, boxes.ap75, evaluate(reported).pdq]


def ranked_by_score(certain: Detections) -> Detections:
    """Our AP ranks by class probability, whereas FCOS's score also holds the centerness."""
    return certain.with_values(label_probs=certain.label_probs * certain.scores[:, None])


def trainings(tables: list[str], arguments: argparse.Namespace) -> None:
    rows = dict.fromkeys(row for table in tables for row in TABLES[table])
    runs = [(row, seed) for seed in range(arguments.seeds) for row in rows]
    work = partial(trained_row, arguments)
    if arguments.jobs == 1:
        scores = {run: work(*run) for run in runs}
    else:
        os.environ.setdefault("OMP_NUM_THREADS", "1")  # or each process would take every core
        with ProcessPoolExecutor(arguments.jobs, get_context("spawn")) as pool:
            scores = dict(zip(runs, pool.map(work, *zip(*runs, strict=True)), strict=True))
    for table in tables:
        print_head(f"{table}, {arguments.seeds} seeds", *COLUMNS)
        for row in TABLES[table]:
            by_column = np.transpose([scores[row, seed] for seed in range(arguments.seeds)])
            spreads = ((values.mean(), values.min(), values.max()) for values in by_column)
            print_row([row, *("{} ({} to {})".format(*map(hundredths, s)) for s in spreads)])


def main() -> None:
    untrained = {"covariance": covariance, "gamma": gamma}
    parser = new_parser(__doc__)
    parser.add_argument("experiments", nargs="+", choices=[*untrained, *TABLES])
    parser.add_argument("--test", type=Path, required=True, help="Unseen rooms.")
    parser.add_argument("--device", help="cpu or cuda. Default: CUDA where there is one.")
    group = parser.add_argument_group("training", "Defaults are the embedded models' recipes.")
    group.add_argument("--train", type=Path, help="Rooms to train on.")
    group.add_argument("--out", type=Path, default=Path("runs/papers"))
    group.add_argument("--seeds", type=int, default=2, help="Runs of each row (default 2).")
    group.add_argument("--jobs", type=int, default=1, help="Runs at a time (default 1).")
    group.add_argument("--steps", type=int)
    group.add_argument("--batch-size", type=int)
    group.add_argument("--freeze", help="The last fixed part; stage4 is the whole backbone.")
    group.add_argument(
        "--borrow",
        action="store_true",
        help="Start from an embedded model's backbone, not ImageNet's: it already knows the rooms.",
    )
    arguments = parser.parse_args()
    tables = [name for name in arguments.experiments if name in TABLES]
    if tables and not arguments.train:
        parser.error(f"{tables[0]} needs --train")
    if min(arguments.seeds, arguments.jobs) < 1:
        parser.error("--seeds and --jobs must be 1 or more")
    frames = labelled_frames(arguments.test)
    for name in arguments.experiments:
        if name in untrained:
            untrained[name](frames, arguments.device)
    trainings(tables, arguments)


if __name__ == "__main__":
    main()
