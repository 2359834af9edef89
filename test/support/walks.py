"""People who walk through a picture, and a detector whose errors are correlated in time."""

import numpy as np

from augpod_ros.detections import Detections
from augpod_ros.frames import Frame
from augpod_ros.truth import Truth, TruthObject

SIZE = 1280, 720


def walks(frames=60, people=4, rate=10.0, seed=0, jitter=0.2, fading=0.5, time=0.4, swerve=0.0):
    """(Frame, Detections) pairs. Each side's error has a sigma of 2, which is what is stated."""
    random = np.random.default_rng(seed)
    lanes = np.arange(people)
    places = np.column_stack([random.uniform(400, 800, people), 20 + 680 * lanes / people])
    speeds = random.normal(0, [12, 0.5], (people, 2))
    lasting, slow = random.normal(size=(2, people, 4))
    kept = np.exp(-1 / rate / time)
    for number in range(frames):
        speeds += random.normal(0, swerve / rate**0.5, (people, 2))
        places += speeds / rate
        slow = kept * slow + (1 - kept**2) ** 0.5 * random.normal(size=slow.shape)
        parts = random.normal(size=slow.shape), slow, lasting
        errors = 2 * np.tensordot(np.sqrt([jitter, fading, 1 - jitter - fading]), parts, 1)
        boxes = np.hstack([places, places + np.array([40, 90])])
        objects = [TruthObject("person", tuple(b), track_id=n + 1) for n, b in enumerate(boxes)]
        truth = Truth(*SIZE, ("person",), tuple(objects))
        covariances = np.tile(4 * np.eye(2), (people, 2, 1, 1))
        found = Detections(
            boxes + errors, covariances, [[0.9]] * people, ["person"], calibrated=True
        )
        yield Frame(f"{number + 1:06}.jpg", None, truth, round(number * 1e9 / rate)), found


def write_sequence(folder, frames=60, rate=10.0, **options):
    """A MOTChallenge folder without pictures."""
    labels, rows = [], []
    for number, (frame, found) in enumerate(walks(frames, rate=rate, **options), start=1):
        for item, box in zip(frame.truth.objects, found.boxes, strict=True):
            labels.append(f"{number},{item.track_id},{_sized(item.box)},1,1,1\n")
            rows.append(f"{number},-1,{_sized(box)},0.9,-1,-1,-1\n")
    info = f"[Sequence]\nframeRate={rate}\nseqLength={frames}\nimWidth=1280\nimHeight=720\n"
    for name, lines in {"gt/gt.txt": labels, "det/det.txt": rows, "seqinfo.ini": info}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("".join(lines))
    return folder


def _sized(box):
    return f"{box[0]:.2f},{box[1]:.2f},{box[2] - box[0]:.2f},{box[3] - box[1]:.2f}"
