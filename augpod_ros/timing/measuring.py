"""Latency, memory and the cost of each stage."""

import os
import platform
import resource
import sys
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from augpod_ros.backends.loading import runs_from_torch_weights
from augpod_ros.detector import Detector
from augpod_ros.frames import RgbImage
from augpod_ros.models.catalog import weights_path
from augpod_ros.timing.passes import STOCK, STOCK_WITHOUT_MASKS, Pass, in_turns, seconds_of
from augpod_ros.timing.stages import stage_milliseconds

OURS, K_PASSES = "augpod", "k_passes"
_STAGE_RUNS = 5


@dataclass(frozen=True)
class Latency:
    median_ms: float
    p99_ms: float
    frames_per_second: float
    times_ours: float  # the median, over the Detector's


@dataclass(frozen=True)
class Benchmark:
    model: str
    hardware: str
    runtime: str
    precision: str
    frame_size: tuple[int, int]
    input_size: int
    samples: int
    runs: int
    detections_per_frame: float
    peak_host_mb: float  # of the process, before any baseline is loaded
    peak_gpu_mb: float | None
    latencies: dict[str, Latency]
    stages_ms: dict[str, float]
    format_version: int = 2


def benchmark(
    detector: Detector, images: Sequence[RgbImage], runs: int, baselines: bool, k_passes: bool
) -> Benchmark:
    """The images must have one size."""
    facts = detector.facts
    detector.warm_up(images[0].shape[1], images[0].shape[0])
    found = [len(detector(image)) for image in images[:runs]]
    host_mb, gpu_mb = _peak_host_megabytes(), None
    hardware = f"{platform.machine()} CPU, {os.cpu_count()} cores"
    if facts.runtime == "torch" and facts.device != "cpu":
        import torch

        hardware = torch.cuda.get_device_name(facts.device)
        gpu_mb = torch.cuda.max_memory_reserved(facts.device) / 1e6
    passes: dict[str, Pass] = {OURS: detector}
    if baselines:
        passes |= _stock_passes(detector)
    seconds = in_turns(passes, images, runs)
    if k_passes and (plain := passes.get(STOCK_WITHOUT_MASKS) or passes.get(STOCK)):
        seconds[K_PASSES] = [
            sum(seconds_of(plain, images[0]) for _ in range(facts.identity.samples))
        ]
    ours = np.median(seconds[OURS])
    return Benchmark(
        model=facts.family,
        hardware=facts.device if facts.device != "cpu" and gpu_mb is None else hardware,
        runtime=facts.runtime,
        precision=facts.precision,
        frame_size=(images[0].shape[1], images[0].shape[0]),
        input_size=facts.identity.input_size,
        samples=facts.identity.samples,
        runs=runs,
        detections_per_frame=float(np.mean(found)),
        peak_host_mb=host_mb,
        peak_gpu_mb=gpu_mb,
        latencies={
            name: Latency(
                median_ms=float(1000 * np.median(times)),
                p99_ms=float(1000 * np.percentile(times, 99)),
                frames_per_second=float(1 / np.mean(times)),
                times_ours=float(np.median(times) / ours),
            )
            for name, times in seconds.items()
        },
        stages_ms=stage_milliseconds(detector, images[: min(runs, _STAGE_RUNS)]),
    )


def _stock_passes(detector: Detector) -> dict[str, Pass]:
    """Only our own networks, read from their weights, have a stock form."""
    settings = detector.settings
    if not runs_from_torch_weights(settings):
        return {}
    from augpod_ros.timing.baselines import stock_passes

    weights = weights_path(settings.model, settings.weights)
    return stock_passes(weights, detector.facts.identity.input_size, detector.device)


def _peak_host_megabytes() -> float:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6
