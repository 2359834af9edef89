"""Decoding time against a plain copy, and pairing memory on a short bag against a long one.

python benchmarks/formats.py [--frames 50000]
"""

import argparse
import multiprocessing
import resource
import tempfile
import time
import timeit
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from rosbags.rosbag2 import StoragePlugin, Writer

from augpod_ros.detections import Detections
from augpod_ros.formats.bags.types import make, typestore
from augpod_ros.formats.core import messages
from augpod_ros.formats.core.encodings import decode_image
from augpod_ros.formats.core.images import encode_picture
from augpod_ros.formats.results import pair_detections
from augpod_ros.formats.sources import open_frames
from augpod_ros.truth import Truth, TruthObject

BYTES_A_PIXEL = {"rgb8": 3, "bgr8": 3, "mono16": 2, "bayer_rggb8": 1, "yuyv": 2, "rgb16": 6}


def cpu_ms(work: Any) -> float:
    return min(timeit.repeat(work, timer=time.process_time, number=5, repeat=5)) / 5 * 1000


def time_decoding(width: int, height: int) -> None:
    header = messages.header_message(make, 0, "")
    random = np.random.default_rng(0)
    photo = cv2.resize(random.integers(0, 256, (60, 80, 3), np.uint8), (width, height))
    jpeg = np.frombuffer(encode_picture(photo, ".jpg"), np.uint8)
    inputs = {"jpeg": make(messages.COMPRESSED_IMAGE, header=header, format="jpeg", data=jpeg)}
    for encoding, size in BYTES_A_PIXEL.items():
        pixels = random.integers(0, 256, (height, width, size), np.uint8)
        inputs[encoding] = messages.image_message(make, header, pixels, encoding)
    copying = cpu_ms(photo.copy)
    print(f"{width}x{height}: one copy of the picture takes {copying:.3f} ms")
    for name, message in inputs.items():
        spent = cpu_ms(partial(decode_image, message))
        print(f"  {name:12} {spent:6.2f} ms  {spent / copying:6.1f} copies")


def record_worst_order(path: Path, frames: int, storage: StoragePlugin) -> None:
    """All the detections come last, and backwards, so that every one of them has to wait."""
    truth = Truth(32, 24, ("cup",), (TruthObject("cup", (1, 2, 9, 12)),))
    found = Detections([[1, 2, 9, 12]] * 5, [[np.eye(2)] * 2] * 5, [[0.9]] * 5, ["cup"])
    header = messages.header_message(make, 0, "")
    content = {
        "/image": messages.image_message(make, header, np.zeros((24, 32, 3), np.uint8), "rgb8"),
        "/ground_truth": messages.truth_message(make, header, truth),
        "/detections": messages.detections_message(make, header, found, 32, 24),
    }
    store = typestore()
    with Writer(path, version=9, storage_plugin=storage) as writer:
        for turn, (topic, message) in enumerate(content.items()):
            connection = writer.add_connection(topic, message.__msgtype__, typestore=store)
            for index in range(frames):
                header.stamp.sec = frames - index if topic == "/detections" else index + 1
                raw = store.serialize_cdr(message, message.__msgtype__)
                writer.write(connection, turn * frames + index, raw)


def pair_all(path: Path) -> tuple[int, float, float]:
    """Answered frames, CPU seconds and peak megabytes."""
    start = time.process_time()
    answered = sum(found is not None for _, found in pair_detections(open_frames(path), path))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return answered, time.process_time() - start, peak


def in_new_process(work: Any, *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def measure_pairing(frames: int, storage: StoragePlugin) -> None:
    peaks = []
    for count in (frames // 10, frames):
        with tempfile.TemporaryDirectory() as folder:
            in_new_process(record_worst_order, Path(folder) / "bag", count, storage)
            answered, seconds, peak = in_new_process(pair_all, Path(folder) / "bag")
        peaks.append(peak)
        print(
            f"{storage.name.lower():8} {answered} of {count} frames paired, "
            f"{seconds / count * 1000:.2f} ms each, peak {peak:.0f} MB"
        )
    print(f"  ten times the frames take {peaks[1] / peaks[0]:.2f} times the memory")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=50_000)
    frames = parser.parse_args().frames
    cv2.setNumThreads(1)
    for storage in StoragePlugin:  # first, as a new process starts from its parent's peak
        measure_pairing(frames, storage)
    for size in (640, 480), (1920, 1080):
        time_decoding(*size)


if __name__ == "__main__":
    main()
