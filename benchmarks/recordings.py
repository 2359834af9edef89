"""Reading video topics and depth at the usual size and at ten times that, and an hour of video.

python benchmarks/recordings.py [--minutes 60]

Video is timed from the bag to RGB, against OpenCV's VideoCapture on the same packets in a plain
file. The packets are 15 frames that pan over a rendered room, repeated. Times are CPU times.
"""

import argparse
import base64
import json
import resource
import struct
import tempfile
import time
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
from formats import cpu_ms, in_new_process
from rosbags.rosbag2 import StoragePlugin, Writer

from augpod_ros.formats.bags.types import make, typestore
from augpod_ros.formats.codecs.stream import VIDEO_TYPES
from augpod_ros.formats.core import messages
from augpod_ros.formats.core.encodings import compressed_depth, decode_depth, decode_image
from augpod_ros.formats.sources import open_frames
from augpod_ros.frames import Camera
from augpod_ros.imaging.registering import Registration
from augpod_ros.world.transforms import IDENTITY

RATE = 30
SIZES = ((640, 480), (2048, 1536))


def packets(name: str, count: int) -> list[bytes]:
    stored = json.loads(Path(__file__).with_name("video_packets.json").read_text())[name]
    return list(islice(cycle(base64.b64decode(text) for _, text in stored), count))


def record(path: Path, name: str, count: int) -> None:
    store, kind = typestore(), VIDEO_TYPES[1]
    with Writer(path, version=9, storage_plugin=StoragePlugin.MCAP) as writer:
        connection = writer.add_connection("/video", kind, typestore=store)
        for number, packet in enumerate(packets(name, count), 1):
            stamp = number * 10**9 // RATE
            fields = {"timestamp": messages.header_message(make, stamp, "").stamp, "frame_id": ""}
            message = make(kind, data=np.frombuffer(packet, np.uint8), format=name[:4], **fields)
            writer.write(connection, stamp, store.serialize_cdr(message, kind))


def read_bag(path: Path, every: int = 1) -> tuple[float, float]:
    """CPU seconds and peak megabytes."""
    start = time.process_time()
    for frame in islice(open_frames(path), 0, None, every):
        assert frame.read_image
        frame.read_image()
    return time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def read_file(path: Path) -> float:
    start = time.process_time()
    capture = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    while (bgr := capture.read()[1]) is not None:
        cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)
    return time.process_time() - start


def time_video(folder: Path, name: str, count: int) -> None:
    bag, file = folder / name, folder / f"plain.{name[:4]}"
    record(bag, name, count)
    file.write_bytes(b"".join(packets(name, count)))
    turns = [(read_bag(bag)[0], read_bag(bag, 10)[0], read_file(file)) for _ in range(3)]
    ours, sparse, theirs = np.min(turns, axis=0) / count * 1000
    print(
        f"{name:15} {ours:5.2f} ms a frame, {ours / theirs:.2f} times VideoCapture's; "
        f"{sparse:.2f} ms with --every 10"
    )


def time_long_video(folder: Path, minutes: float) -> None:
    results = []
    for share in (0.1, 1):
        count, bag = round(share * minutes * 60 * RATE), folder / f"long {share}"
        in_new_process(record, bag, "h264 160x120", count)
        seconds, peak = in_new_process(read_bag, bag)
        results.append((seconds, peak))
        print(f"{share * minutes:g} minutes at 160x120: {seconds:.1f} s, peak {peak:.0f} MB")
    times, memory = np.divide(results[1], results[0])
    print(
        f"  ten times the frames take {times:.1f} times as long and {memory:.2f} times the memory"
    )


def rvl_noise(width: int, height: int) -> SimpleNamespace:
    """Runs of six depths, each a random step from the last. One run is one 32-bit word."""
    steps = np.random.default_rng(0).integers(0, 8, (width * height // 6, 6))
    words = (0x06000000 + steps @ 16 ** np.arange(6)).astype("<u4")
    data = struct.pack("<12xII", width, height) + words.tobytes()
    return SimpleNamespace(format="16UC1; compressedDepth rvl", data=data)


def time_depth(width: int, height: int) -> None:
    rvl = rvl_noise(width, height)
    depth = decode_depth(rvl)
    png = cpu_ms(partial(decode_depth, SimpleNamespace(**compressed_depth(depth))))
    camera = Camera(
        width, height, np.array([[width, 0, width / 2], [0, width, height / 2], [0, 0, 1]])
    )
    planes = {"encoding": "nv24", "data": bytes(3 * width * height)}
    nv24 = SimpleNamespace(width=width, height=height, step=width, **planes)
    for name, work in {
        "RVL depth": partial(decode_depth, rvl),
        "aligning depth": partial(Registration(camera, camera), depth, IDENTITY),
        "nv24": partial(decode_image, nv24),
    }.items():
        spent = cpu_ms(work)
        print(f"{name:15} {width}x{height}: {spent:5.2f} ms, {spent / png:.2f} times PNG depth's")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=60)
    minutes = parser.parse_args().minutes
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as folder:
        time_long_video(Path(folder), minutes)  # first: a new process starts from its parent's peak
        for (width, height), count in zip(SIZES, (300, 45), strict=True):
            for codec in ("h264", "h265"):
                time_video(Path(folder), f"{codec} {width}x{height}", count)
            time_depth(width, height)


if __name__ == "__main__":
    main()
