"""NMS within each dropout sample, then AugPOD's Algorithm 1 across them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from augpod_ros.common.compiling import compiled

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]

CLUSTER_IOU = 0.5
MAX_BOXES_PER_SAMPLE = 100  # as in torchvision and COCO
_SMALLEST_SIDE = 0.01


@dataclass(frozen=True, eq=False)
class FrameSamples:
    """N candidates in each of K dropout samples of one frame, in source pixels."""

    boxes: Floats  # (K, N, 4)
    scores: Floats  # (K, N)
    labels: Indices  # (K, N)
    label_probs: NDArray[np.float32]  # (K, N, C)
    variances: Floats  # (K, N, 4): learned sigma squared; 0 where the model learns none
    image_size: tuple[int, int]  # width, height
    pixel: float  # the size of one of the network's pixels


@dataclass(frozen=True, eq=False)
class Clusters:
    """The objects that the samples agree on, best first, before any threshold or calibration."""

    boxes: Floats  # (M, 4)
    spreads: Floats  # (M, 2, 2, 2): each corner's covariance between samples
    learned_variances: Floats  # (M, 4)
    label_probs: Floats  # (M, C)
    class_ids: Indices  # (M,)
    scores: Floats  # (M,)
    support: Floats  # (M,)
    samples: int
    image_size: tuple[int, int]
    pixel: float
    track_ids: Indices | None = None  # (M,), where another program has tracked them

    def __len__(self) -> int:
        return len(self.boxes)

    def __getitem__(self, rows: NDArray[Any]) -> "Clusters":
        if rows.dtype == bool and rows.all():
            return self
        picked: dict[str, Any] = {
            name: value[rows] for name, value in vars(self).items() if isinstance(value, np.ndarray)
        }
        return replace(self, **picked)

    @property
    def sides(self) -> Floats:
        """(M, 4): the box's extent along the axis of x1, y1, x2 and y2."""
        extent = np.maximum(self.boxes[:, 2:] - self.boxes[:, :2], _SMALLEST_SIDE)
        return np.concatenate([extent, extent], axis=1)

    @property
    def dropout_variances(self) -> Floats:
        """(M, 4), of x1, y1, x2 and y2."""
        return self.spreads.diagonal(axis1=2, axis2=3).reshape(-1, 4)

    @property
    def normalised_variance(self) -> Floats:
        """(M,): what Algorithm 1 compares with beta."""
        return (self.dropout_variances / self.sides**2).max(axis=1)


def merge_samples(samples: FrameSamples, min_score: float, nms_iou: float | None) -> Clusters:
    members = _cluster(samples.boxes, samples.scores, samples.labels, min_score, nms_iou or np.inf)
    present = members >= 0  # (M, K)
    counts = present.sum(axis=1)
    weights = present / counts[:, None]
    picks = np.arange(members.shape[1]), members

    def mean(values: NDArray[Any]) -> Floats:
        return np.einsum("mk,mk...->m...", weights, values[picks])

    boxes = mean(samples.boxes)
    offsets = (samples.boxes[picks] - boxes[:, None]) * present[..., None]
    corners = offsets.reshape(*present.shape, 2, 2).transpose(0, 2, 1, 3)  # (M, 2, K, 2)
    clusters = Clusters(
        boxes=boxes,
        spreads=corners.swapaxes(2, 3) @ corners / np.maximum(counts - 1, 1)[:, None, None, None],
        learned_variances=mean(samples.variances),
        label_probs=mean(samples.label_probs),
        class_ids=np.where(present, samples.labels[picks], -1).max(axis=1),
        scores=mean(samples.scores),
        support=counts / members.shape[1],
        samples=members.shape[1],
        image_size=samples.image_size,
        pixel=samples.pixel,
    )
    return clusters[np.argsort(-clusters.scores, kind="stable")]


def with_spread_before_nms(clusters: Clusters, sample: FrameSamples) -> Clusters:
    """A network without dropout still gives several boxes for one object, and they disagree where
    it is unsure. Their scatter about the box that NMS kept serves as the network's own variance."""
    candidates = sample.boxes[0], sample.labels[0], sample.scores[0]
    scatter = _scatter(clusters.boxes, clusters.class_ids, *candidates)
    return replace(clusters, learned_variances=scatter)


@compiled(cache=True, nogil=True)
def _scatter(
    kept: Floats, classes: Indices, boxes: Floats, labels: Indices, scores: Floats
) -> Floats:
    squares = np.zeros((len(kept), 4))
    for row in range(len(kept)):
        total = 1e-9
        for other in range(len(boxes)):
            if labels[other] == classes[row] and _iou(kept[row], boxes[other]) >= CLUSTER_IOU:
                total += scores[other]
                for side in range(4):
                    squares[row, side] += (
                        scores[other] * (boxes[other, side] - kept[row, side]) ** 2
                    )
        squares[row] /= total
    return squares


@compiled(cache=True, nogil=True)
def _iou(first: Floats, second: Floats) -> float:
    width = min(first[2], second[2]) - max(first[0], second[0])
    height = min(first[3], second[3]) - max(first[1], second[1])
    if width <= 0 or height <= 0:
        return 0.0
    first_area = (first[2] - first[0]) * (first[3] - first[1])
    second_area = (second[2] - second[0]) * (second[3] - second[1])
    return width * height / (first_area + second_area - width * height)


@compiled(cache=True, nogil=True)
def distinct(boxes: Floats, labels: Indices, ranked: Indices, limits: Floats) -> NDArray[np.bool_]:
    """False for each box that repeats a better one that is kept.

    `limits` is (M, 2): the IoU that each box may have with one of its class, and with any.
    """
    kept = np.zeros(len(boxes), np.bool_)
    for rank, row in enumerate(ranked):
        for better in ranked[:rank]:
            limit = min(limits[row, 0] if labels[better] == labels[row] else 1.0, limits[row, 1])
            if kept[better] and limit < 1 and _iou(boxes[better], boxes[row]) > limit:
                break
        else:
            kept[row] = True
    return kept


@compiled(cache=True, nogil=True)
def _suppress(
    boxes: Floats, labels: Indices, ranked: Indices, nms_iou: float, kept: Indices
) -> int:
    """Greedy NMS by class over `ranked` candidates. Fills `kept` and returns how many."""
    count = 0
    for candidate in ranked:
        box = boxes[candidate]
        if count == len(kept):
            break
        if min(box[2] - box[0], box[3] - box[1]) < _SMALLEST_SIDE:
            continue
        for better in kept[:count]:
            if labels[better] == labels[candidate] and _iou(boxes[better], box) > nms_iou:
                break
        else:
            kept[count] = candidate
            count += 1
    return count


@compiled(cache=True, nogil=True)
def _assign(
    boxes: Floats,
    labels: Indices,
    ranking: Indices,
    seen: Indices,
    nms_iou: float,
    members: Indices,
) -> int:
    """BSAS: each box joins the cluster whose mean it overlaps most, or starts one."""
    means = np.zeros((len(members), 4))
    sizes = np.zeros(len(members), np.int64)
    classes = np.zeros(len(members), np.int64)
    kept = np.zeros(MAX_BOXES_PER_SAMPLE, np.int64)
    count = 0
    for sample in range(len(boxes)):
        ranked = ranking[sample, : seen[sample]]
        for candidate in kept[: _suppress(boxes[sample], labels[sample], ranked, nms_iou, kept)]:
            box, label = boxes[sample, candidate], labels[sample, candidate]
            best, best_iou = count, 0.0
            for cluster in range(count):
                if classes[cluster] == label and members[cluster, sample] < 0:
                    overlap = _iou(means[cluster], box)
                    if overlap >= CLUSTER_IOU and overlap > best_iou:
                        best, best_iou = cluster, overlap
            count = max(count, best + 1)
            members[best, sample], classes[best] = candidate, label
            sizes[best] += 1
            for side in range(4):
                means[best, side] += (box[side] - means[best, side]) / sizes[best]
    return count


def _cluster(
    boxes: Floats, scores: Floats, labels: Indices, min_score: float, nms_iou: float
) -> Indices:
    """(M, K): the candidate that each cluster takes from each sample, or -1."""
    ranking = np.argsort(-scores, axis=1, kind="stable")
    seen = (scores > min_score).sum(axis=1)
    members = np.full((np.minimum(seen, MAX_BOXES_PER_SAMPLE).sum(), len(boxes)), -1)
    return members[: _assign(boxes, labels, ranking, seen, nms_iou, members)]
