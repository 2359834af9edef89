"""Merged samples of a made-up detector whose errors are known."""

import numpy as np

from augpod_ros.truth import Truth, TruthObject
from augpod_ros.uncertainty.fitting.observations import Observation
from augpod_ros.uncertainty.merging import Clusters

CLASSES = ("cup", "chair")
SIZE = (1000, 800)


def clusters_of(boxes, scores, spread=0.01, class_ids=None, samples=20, pixel=1.0, size=SIZE):
    boxes, scores = np.array(boxes, float).reshape(-1, 4), np.array(scores, float)
    class_ids = np.zeros(len(boxes), int) if class_ids is None else np.array(class_ids)
    return Clusters(
        boxes=boxes,
        spreads=np.zeros((len(boxes), 2, 2, 2)) + np.reshape(spread, (-1, 1, 1, 1)) * np.eye(2),
        learned_variances=np.zeros((len(boxes), 4)),
        label_probs=np.eye(len(CLASSES))[class_ids] * scores[:, None],
        class_ids=class_ids,
        scores=scores,
        support=np.ones(len(boxes)),
        samples=samples,
        image_size=size,
        pixel=pixel,
    )


def noisy_observations(frames, seed, shift=0.0):
    """Six objects a frame, each with a heavy-tailed error that its spread understates 5 times.

    One in five is a phantom, at the same high score. Each frame also has a repeated box, and a
    phantom at a low score. `shift` moves every bottom side.
    """
    rng = np.random.default_rng(seed)
    centres = np.array([[x, y] for x in (200, 500, 800) for y in (200, 600)], float)
    observations = []
    for index in range(frames):
        halves = rng.uniform(40, 100, (6, 2))
        true = np.hstack([centres - halves, centres + halves])
        sigmas = rng.choice([1.0, 4.0], 6)
        boxes = true + sigmas[:, None] * rng.standard_t(4, (6, 4)).clip(-8, 8) + [0, 0, 0, shift]
        real = rng.random(6) > 0.2
        clusters = clusters_of(
            [*boxes, boxes[0] + 4, [10, 380, 60, 420]],
            [*[0.97] * 6, 0.96, 0.4],
            spread=[*(sigmas / 5) ** 2, 1, 1],
        )
        objects = tuple(TruthObject("cup", tuple(box)) for box in true[real])
        observations.append(
            Observation(str(index), Truth(*SIZE, CLASSES, objects), clusters, CLASSES)
        )
    return observations
