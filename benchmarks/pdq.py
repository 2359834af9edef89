"""Time the evaluator, and measure its memory against the number of frames.

python benchmarks/pdq.py                        # a seeded synthetic workload
python benchmarks/pdq.py TRUTH DETECTIONS       # any files that `augpod eval` reads
python benchmarks/pdq.py --memory 5000 50000    # also the peak memory on bags of that length
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from augpod_ros.classes import CHALLENGE_CLASSES
from augpod_ros.detections import Detections
from augpod_ros.evaluation.evaluate import evaluate
from augpod_ros.evaluation.options import PdqOptions
from augpod_ros.evaluation.pdq.pairing import score_frame
from augpod_ros.formats.core.frame_source import Pair
from augpod_ros.formats.datasets import write_coco_dataset
from augpod_ros.formats.results import pair_detections, write_detections
from augpod_ros.formats.sources import open_frames
from augpod_ros.frames import Frame
from augpod_ros.truth import Truth, object_from_mask

WIDTH, HEIGHT, FRAMES, OBJECTS, DETECTIONS = 640, 480, 100, 7, 12
REPEATS = 7


def synthetic_pairs() -> Iterator[Pair]:
    """Elliptical objects, and detections of them with corner sigmas of 1 to 15 pixels."""
    random = np.random.default_rng(0)
    rows, columns = np.ogrid[:HEIGHT, :WIDTH]
    blank = np.zeros((HEIGHT, WIDTH, 3), np.uint8)
    for number in range(FRAMES):
        classes = random.integers(len(CHALLENGE_CLASSES), size=OBJECTS)
        objects = []
        for class_id in classes:
            x, y = random.uniform(0, (WIDTH, HEIGHT))
            radius_x, radius_y = np.exp(random.uniform(2.2, 4.7) + random.normal(0, 0.2, 2))
            mask = ((columns - x) / radius_x) ** 2 + ((rows - y) / radius_y) ** 2 < 1
            objects.append(object_from_mask(CHALLENGE_CLASSES[class_id], mask))
        truth = Truth(WIDTH, HEIGHT, CHALLENGE_CLASSES, tuple(objects))

        aims = np.arange(DETECTIONS) % OBJECTS
        sigmas = np.exp(random.uniform(0, np.log(15), (DETECTIONS, 2, 2)))
        covariances = sigmas[..., None] * sigmas[..., None, :]
        covariances[..., [0, 1], [1, 0]] *= random.uniform(-0.8, 0.8, (DETECTIONS, 2, 1))
        corners = np.sort(random.normal(truth.boxes[aims].reshape(-1, 2, 2), sigmas), axis=1)
        probabilities = 0.3 * random.dirichlet(np.ones(len(CHALLENGE_CLASSES)), DETECTIONS)
        probabilities[np.arange(DETECTIONS), classes[aims]] += random.uniform(0.1, 0.69, DETECTIONS)
        yield (
            Frame(f"{number:06}.png", lambda: blank, truth),
            Detections(
                corners.reshape(-1, 4), covariances, probabilities.round(4), truth.class_names
            ),
        )


def least_seconds(work: Callable[[], object], clock: Callable[[], float]) -> float:
    times = []
    for _ in range(REPEATS):
        start = clock()
        work()
        times.append(clock() - start)
    return min(times)


def run_eval(*words: object, **environment: str) -> tuple[float, float]:
    """The CPU seconds and the peak megabytes of one whole `augpod eval`."""
    # A process starts with its parent's peak memory, so a small one stands in between.
    launcher = (
        "import resource, subprocess, sys;"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "used = resource.getrusage(resource.RUSAGE_CHILDREN);"
        "print(used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)"
    )
    command = [sys.executable, "-m", "augpod_ros.cli", "eval", "--json", *map(str, words)]
    output = subprocess.check_output(
        [sys.executable, "-c", launcher, *command], env=os.environ | environment
    )
    seconds, megabytes = map(float, output.split())
    return seconds, megabytes


def time_scoring(truth: Path, detections: Path, scratch: Path) -> list[Pair]:
    def read() -> Iterator[Pair]:
        return pair_detections(open_frames(None, truth=truth), detections)

    def pdq_alone(pairs: Iterable[Pair]) -> None:
        for frame, found in pairs:
            if frame.truth is not None:
                score_frame(frame.truth, found or Detections.empty())

    pairs = list(read())
    print(f"{len(pairs)} frames, PDQ {evaluate(pairs).pdq:.6f}; the least of {REPEATS} runs")
    for name, work in {
        "PDQ": lambda: pdq_alone(pairs),
        "reading and PDQ": lambda: pdq_alone(read()),
        "reading and every metric": lambda: evaluate(read()).as_dict(),
    }.items():
        seconds = least_seconds(work, time.process_time)
        print(f"{name:30}{1000 * seconds / len(pairs):7.2f} CPU ms a frame")

    for name, variance in {"two workers": None, "two workers, sigmas of 40": 1600}.items():
        score = partial(evaluate, pairs, PdqOptions(set_cov=variance))
        one, two = (least_seconds(partial(score, workers=n), time.perf_counter) for n in (1, 2))
        print(f"{name:30}{one / two:7.2f} times as fast as one")
    for name in ("whole command, compiling", "whole command"):
        words = "--truth", truth, "--detections", detections
        seconds, _ = run_eval(*words, NUMBA_CACHE_DIR=str(scratch / "numba"))
        print(f"{name:30}{seconds:7.2f} CPU s")
    return pairs


def measure_memory(pairs: list[Pair], lengths: list[int], scratch: Path) -> None:
    """On bags of truth and detections, made by repeating the workload."""
    for length in lengths:
        bag = scratch / f"bag-{length}"
        repeated = enumerate(islice(cycle(pairs), length), start=1)
        write_detections(((replace(f, stamp_ns=n * 10**8), d) for n, (f, d) in repeated), bag)
        seconds, megabytes = run_eval(bag)
        print(f"{f'bag of {length} frames':30}{megabytes:7.0f} MB at most, {seconds:.1f} CPU s")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("files", nargs="*", type=Path, metavar="TRUTH DETECTIONS")
    parser.add_argument("--memory", nargs="+", type=int, default=[], metavar="FRAMES")
    arguments = parser.parse_args()
    if len(arguments.files) not in (0, 2):
        parser.error("give both TRUTH and DETECTIONS, or neither")
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        truth, detections = arguments.files or (scratch / "truth", scratch / "detections.json")
        if not arguments.files:
            pairs = list(synthetic_pairs())
            write_coco_dataset([frame for frame, _ in pairs], truth)
            write_detections(pairs, detections)
        measure_memory(time_scoring(truth, detections, scratch), arguments.memory, scratch)


if __name__ == "__main__":
    main()
