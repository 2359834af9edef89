"""What a Detector takes from a robot: time to start, memory, and its share of busy cores.

python benchmarks/footprint.py --model detr

Run it twice, as the first run may convert the model. It needs no torch for an .onnx file.
"""

import argparse
import os
import resource
import statistics
import subprocess
import sys
import time

from augpod_ros.cli.flags import add_detector_flags, detector_settings

RUNS = 9


def main() -> None:
    started = time.perf_counter()
    import numpy as np

    from augpod_ros.detector import Detector
    from augpod_ros.timing.passes import seconds_of

    parser = argparse.ArgumentParser(description=__doc__)
    add_detector_flags(parser)
    detector = Detector(detector_settings(parser.parse_args()))
    detector.warm_up()
    print(f"Ready in {time.perf_counter() - started:.1f} s, with {detector.facts.runtime}.")

    picture = np.random.default_rng(0).integers(0, 256, (480, 640, 3), np.uint8)
    alone = statistics.median(seconds_of(detector, picture) for _ in range(RUNS))
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024e-6:.0f} MB.")
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as neighbour:
        beside = statistics.median(seconds_of(detector, picture) for _ in range(RUNS))
        neighbour.kill()
    cores = len(os.sched_getaffinity(0))
    print(
        f"A frame takes {1000 * alone:.0f} ms, and {beside / alone:.2f} times as long beside a "
        f"process that wants one of the {cores} cores."
    )


if __name__ == "__main__":
    main()
