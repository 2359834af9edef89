"""Latency, memory and the cost of each stage."""

import platform
import resource
import sys
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import cast

import numpy as np
import torch

from augpod_ros.backends.torch.backend import TorchBackend
from augpod_ros.backends.torch.cuda_graphs import GraphCache
from augpod_ros.common.progress import with_progress
from augpod_ros.detector import Detector
from augpod_ros.frames import RgbImage
from augpod_ros.imaging.brightening import correct_dark
from augpod_ros.models.catalog import weights_path
from augpod_ros.models.inputs import fitted_size
from augpod_ros.timing.baselines import STOCK, STOCK_WITHOUT_MASKS, Pass, stock_passes
from augpod_ros.uncertainty.applying import to_detections
from augpod_ros.uncertainty.merging import merge_samples

OURS, FLOOR, K_PASSES = "augpod", "dense_layers", "k_passes"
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
    precision: str
    frame_size: tuple[int, int]
    input_size: int
    samples: int
    runs: int
    detections_per_frame: float
    peak_host_mb: float  # of the process, before any baseline is loaded
    peak_gpu_mb: float | None
    latencies: dict[str, Latency]
    stages_ms: dict[str, float]  # run one by one, with no CUDA graph
    format_version: int = 1


def benchmark(
    detector: Detector, images: Sequence[RgbImage], runs: int, baselines: bool, k_passes: bool
) -> Benchmark:
    """The images must have one size."""
    engine, settings = cast(TorchBackend, detector.backend).engine, detector.settings
    found = [len(detector(image)) for image in images[:runs]]
    host_mb, gpu_mb = _peak_memory(engine.device)
    passes: dict[str, Pass] = {OURS: detector, FLOOR: _dense_layers(detector, images[0])}
    if baselines:
        weights = weights_path(settings.model, settings.weights)
        passes |= stock_passes(weights, engine.input_size, engine.device)
    seconds = _in_turns(passes, images, runs)
    if k_passes and (plain := passes.get(STOCK_WITHOUT_MASKS) or passes.get(STOCK)):
        seconds[K_PASSES] = [sum(_timed(plain, images[0]) for _ in range(settings.samples))]
    ours = np.median(seconds[OURS])
    return Benchmark(
        model=engine.network.architecture.family,
        hardware=_hardware(engine.device),
        precision=str(engine.dtype).removeprefix("torch."),
        frame_size=(images[0].shape[1], images[0].shape[0]),
        input_size=engine.input_size,
        samples=settings.samples,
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
        stages_ms=_stages(detector, images[: min(runs, _STAGE_RUNS)]),
    )


def _timed(run: Pass, image: RgbImage) -> float:
    start = time.perf_counter()
    run(image)
    return time.perf_counter() - start


def _in_turns(
    passes: Mapping[str, Pass], images: Sequence[RgbImage], runs: int
) -> dict[str, list[float]]:
    """Taking turns spreads the machine's changes of load evenly."""
    seconds: dict[str, list[float]] = {name: [] for name in passes}
    for index in with_progress(range(-2, runs), "Timing"):
        for name, run in passes.items():
            taken = _timed(run, images[index % len(images)])
            if index >= 0:
                seconds[name].append(taken)
    return seconds


@torch.inference_mode()
def _dense_layers(detector: Detector, image: RgbImage) -> Pass:
    """The trunk alone on input that is ready, which no work on the rest can beat."""
    engine = cast(TorchBackend, detector.backend).engine
    size = fitted_size(image.shape[0], image.shape[1], engine.input_size)
    ready = engine.preprocessor(torch.from_numpy(image)[None].to(engine.device), size)

    def forward(pixel: torch.Tensor) -> tuple[torch.Tensor, list[torch.Tensor]]:
        return pixel.float(), engine.network.trunk(ready)

    if engine.device.type == "cuda":
        graphs = GraphCache(forward, engine.device)
        return torch.inference_mode()(lambda image: graphs.run([image[:1, :1]]))
    return torch.inference_mode()(lambda image: engine.network.trunk(ready))


@torch.inference_mode()
def _stages(detector: Detector, images: Sequence[RgbImage]) -> dict[str, float]:
    engine, settings = cast(TorchBackend, detector.backend).engine, detector.settings
    network, seconds = engine.network, defaultdict(list)

    @contextmanager
    def stage(name: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        if engine.device.type == "cuda":
            torch.cuda.synchronize(engine.device)
        seconds[name].append(time.perf_counter() - start)

    for image in images:
        size = fitted_size(image.shape[0], image.shape[1], engine.input_size)
        with stage("gamma"):
            image, _ = correct_dark(image, settings.gamma, settings.dark_threshold)
        with stage("upload_and_resize"):
            ready = engine.preprocessor(torch.from_numpy(image)[None].to(engine.device), size)
        with stage("trunk"):
            features = network.trunk(ready)
        with stage("screen_and_sample"):
            network.sample(features, size, engine.budget)
        (inference,) = engine.run([image])
        with stage("merge"):
            clusters = merge_samples(inference.samples, network.min_score, network.nms_iou)
        with stage("calibrate"):
            threshold = detector.score_threshold
            found = to_detections(
                clusters, detector.class_names, settings, detector.calibration, threshold
            )
        if settings.masks:
            with stage("masks"):
                engine.instance_masks(inference, found.boxes, found.class_ids)
    return {name: float(1000 * np.median(times)) for name, times in seconds.items()}


def _peak_memory(device: torch.device) -> tuple[float, float | None]:
    unit = 1 if sys.platform == "darwin" else 1024
    host = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6
    return host, torch.cuda.max_memory_reserved(device) / 1e6 if device.type == "cuda" else None


def _hardware(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    features = torch.backends.cpu.get_cpu_capability()
    return f"{platform.machine()} CPU ({features}), {torch.get_num_threads()} threads"
