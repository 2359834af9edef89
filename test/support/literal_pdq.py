"""PDQ's pair qualities pixel by pixel, with no shortcut, and random frames to try them on."""

import numpy as np
from scipy.special import ndtr, owens_t

from augpod_ros.detections import Detections
from augpod_ros.truth import Truth, mask_from_runs, object_from_mask

EPSILON = 1e-14
CUTOFF = np.float32(0.0027)
CLASSES = ("cup", "chair", "person")
KINDS = ("ordinary", "border", "plain", "tiny", "huge", "correlated", "singular", "one axis")


def standard_cdf(s, t, rho):
    if rho >= 1:
        return np.minimum(ndtr(s), ndtr(t))
    if rho <= -1:
        return np.maximum(ndtr(s) + ndtr(t) - 1, 0)
    s, t = np.where(s == 0, 1e-100, s), np.where(t == 0, 1e-100, t)
    root = np.sqrt(1 - rho * rho)
    wedges = owens_t(s, (t / s - rho) / root) + owens_t(t, (s / t - rho) / root)
    return (ndtr(s) + ndtr(t) - (s * t < 0)) / 2 - wedges


def cdf(u, v, mean, covariance):
    dx, dy = np.broadcast_arrays(u - EPSILON - mean[0], v - EPSILON - mean[1])
    sx, sy = np.sqrt(np.diag(covariance))
    if sx == 0 or sy == 0:
        return 1.0 * (ndtr(dx / sx) if sx else dx > 0) * (ndtr(dy / sy) if sy else dy > 0)
    return standard_cdf(dx / sx, dy / sy, covariance[0, 1] / (sx * sy))


def region(mean, covariance, size):
    """The first and last column and row."""
    windows, coordinates, anchors = [], [], []
    for centre, sigma, length in zip(mean, np.sqrt(np.diag(covariance)), size, strict=True):
        low, high = int(max(centre - 5 * sigma, 0)), int(min(centre + 5 * sigma, length - 1))
        k = min(max(int(centre - low), 0), length - 1)
        window = np.arange(low, high + 1)
        windows.append(window)
        coordinates.append(window + ((window < low + k) & (k < length - 1)) - centre)
        anchors.append(k)
    kept = np.ones([len(window) for window in windows], bool)
    if abs(np.linalg.det(covariance)) >= 1e-8:
        offsets = np.stack(np.meshgrid(*coordinates, indexing="ij"), axis=-1)
        kept = np.sqrt((offsets @ np.linalg.inv(covariance) * offsets).sum(axis=-1)) <= 3.439
        kept[tuple(anchors)] = True
    return *windows[0][kept.any(axis=1)][[0, -1]], *windows[1][kept.any(axis=0)][[0, -1]]


def corner_map(mean, covariance, size):
    first_i, last_i, first_j, last_j = region(mean, covariance, size)
    j, i = np.indices(size[::-1])
    u, v = np.minimum(i, last_i) + 1, np.minimum(j, last_j) + 1

    def single(u, v):
        return cdf(u, v, mean, covariance).astype(np.float32)

    values = np.where((i > last_i) & (j > last_j), np.float32(1), single(u, v))
    if first_i == 0:
        values -= single(0, v)
    if first_j == 0:
        values -= single(u, 0)
    if first_i == first_j == 0:
        values += single(0, 0)
    return values * ((i >= first_i) & (j >= first_j) & (values >= CUTOFF))


def heatmap(box, covariances, size):
    if not covariances.any():
        j, i = np.indices(size[::-1])
        across = np.clip(np.minimum(i + 1 - box[0], box[2] - i), 0, 1)
        return (across * np.clip(np.minimum(j + 1 - box[1], box[3] - j), 0, 1)).astype(np.float32)
    near = corner_map(box[:2], covariances[0], size)
    far = corner_map(size - box[2:], covariances[1], size)
    values = np.minimum(near * far[::-1, ::-1], 1)
    return values * (values >= CUTOFF)


def snap(quality):
    return 0.0 if quality <= 1e-8 else 1.0 if abs(quality - 1) <= 1.001e-5 else quality


def literal_qualities(truth, detections, segment=False):
    """(objects, detections, 5): pairwise, spatial, label, foreground and background."""
    size = np.array([truth.width, truth.height])
    qualities = np.zeros((len(truth.objects), len(detections), 5))
    for d in range(len(detections)):
        values = heatmap(detections.boxes[d], detections.covariances[d], size)
        present, absent = (np.log(p.astype(float) + EPSILON) for p in (values, 1 - values))
        for g, item in enumerate(truth.objects):
            mask = mask_from_runs(item.mask_runs, *size)
            rows, columns = mask.nonzero()
            background = ~mask
            if not segment:
                background[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1] = False
            fg = np.exp(present[mask].mean())
            bg = np.exp(absent[background & (values > 0)].sum() / mask.sum())
            label = detections.label_probs[d, detections.class_names.index(item.class_name)]
            spatial = snap(fg * bg)
            qualities[g, d] = np.sqrt(spatial * label), spatial, label, snap(fg), snap(bg)
    return 1 - (1 - qualities).astype(np.float32)


def random_covariance(random, kind):
    low, high = {"tiny": (1e-4, 0.3), "huge": (12, 200)}.get(kind, (0.5, 8))
    sigmas = np.exp(random.uniform(np.log(low), np.log(high), 2))
    rho = random.uniform(-0.8, 0.8)
    if kind == "correlated":
        rho = np.sign(rho) * (1 - 10 ** random.uniform(-6, -1))
    elif kind == "singular":
        sigmas, rho = random.integers(1, 9, 2) / 2, np.sign(rho)
    elif kind == "one axis":
        sigmas[random.integers(2)] = 0
    return np.outer(sigmas, sigmas) * [[1, rho], [rho, 1]] * (kind != "plain")


def random_frame(random, kind):
    """Ragged objects, and two detections of each, within what the official evaluator accepts."""
    size = random.integers(24, 90, 2)
    objects, boxes, covariances = [], [], []
    for _ in range(random.integers(1, 4)):
        near = random.integers(0, size - 8) * (kind != "border" or random.integers(2, size=2))
        far = random.integers(near + 6, size + (20 if kind == "border" else 1))
        mask = np.zeros(size[::-1], bool)
        mask[near[1] : far[1], near[0] : far[0]] = True
        mask &= random.random(mask.shape) < random.choice([0.6, 1])
        objects.append(object_from_mask(str(random.choice(CLASSES)), mask))
        for _ in range(2):
            pair = np.array([random_covariance(random, kind) for _ in range(2)])
            reach = np.minimum(2.5 * np.sqrt(pair[:, [0, 1], [0, 1]]), 15) + 2 * (kind == "plain")
            corners = np.reshape(objects[-1].box, (2, 2)) + random.normal(0, 2, (2, 2))
            corners = corners.round() if random.random() < 0.3 else corners
            top_left = np.clip(corners[0], -reach[0], size - 2)
            bottom_right = np.clip(corners[1], np.maximum(top_left, 0) + 1.5, size + reach[1])
            boxes.append([*top_left, *bottom_right])
            covariances.append(pair)
    probabilities = random.dirichlet(np.ones(len(CLASSES)), len(boxes))
    truth = Truth(*size.tolist(), CLASSES, tuple(objects))
    return truth, Detections(boxes, covariances, probabilities, CLASSES)
