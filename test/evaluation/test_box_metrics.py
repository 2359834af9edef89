import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from support.scored import CLASSES, LEFT, RIGHT, detected, rectangle, truth_of

from augpod_ros.evaluation.evaluate import evaluate
from augpod_ros.evaluation.matching import match_boxes
from augpod_ros.frames import Frame
from augpod_ros.truth import TruthObject


def crowded_frames():
    """With crowds, tied scores, empty frames and more than 100 detections of a class."""
    random = np.random.default_rng(0)
    for count in (0, 5, 12, 30, 260, 9, 20):
        near = random.uniform(0, 90, (6, 2))
        boxes = np.hstack([near, near + random.uniform(20, 60, (6, 2))])
        objects = [
            TruthObject(CLASSES[n % 2], tuple(box), is_crowd=n == 5) for n, box in enumerate(boxes)
        ]
        aims = random.integers(6, size=count)
        probs = np.eye(2)[aims % 2] * random.integers(1, 20, (count, 1)) / 20
        found = detected(*(boxes[aims] + random.uniform(-7, 7, (count, 4))), probs=probs)
        yield Frame("", truth=truth_of(*objects[: 6 * (count != 9)])), found


def cocoeval(pairs):
    truth, results = [], []

    def add(entries, image, category, box, **more):
        bbox = [box[0], box[1], box[2] - box[0], box[3] - box[1]]
        entry = {"image_id": image, "category_id": category, "bbox": bbox, "area": 1, **more}
        entries.append(entry | {"id": len(entries) + 1})

    for image, (frame, found) in enumerate(pairs):
        for item in frame.truth.objects:
            add(truth, image, CLASSES.index(item.class_name), item.box, iscrowd=item.is_crowd)
        for box, category, score in zip(found.boxes, found.class_ids, found.scores, strict=True):
            add(results, image, category, box, score=score)
    datasets = COCO(), COCO()
    for dataset, annotations in zip(datasets, (truth, results), strict=True):
        images = [{"id": n} for n in range(len(pairs))]
        categories = [{"id": 0}, {"id": 1}]
        dataset.dataset = {"images": images, "categories": categories, "annotations": annotations}
        dataset.createIndex()
    evaluator = COCOeval(*datasets, "bbox")
    evaluator.evaluate()
    evaluator.accumulate()
    evaluator.summarize()
    return evaluator.stats[:3]


def test_map_equals_a_whole_run_of_cocoeval():
    pairs = list(crowded_frames())
    metrics = evaluate(pairs).box_metrics
    assert 0.05 < metrics.map < 0.9
    assert [metrics.map, metrics.ap50, metrics.ap75] == pytest.approx(cocoeval(pairs), abs=1e-12)


def test_molrp_is_taken_at_the_best_score_cut():
    truth = truth_of(rectangle(LEFT), rectangle(RIGHT))
    found = detected((10, 20, 50, 52), (60, 100, 90, 140), probs=[[0.9, 0], [0.3, 0]])
    metrics = evaluate([(Frame("", truth=truth), found)]).box_metrics
    assert metrics.molrp == pytest.approx((2 * 0.2 + 1) / 2)
    assert (metrics.molrp_loc, metrics.molrp_fp, metrics.molrp_fn) == pytest.approx((0.2, 0, 0.5))


def test_a_perfect_box_is_perfect_except_as_the_official_evaluator_reads_it():
    box = (10, 10, 40, 30)
    scores = evaluate([(Frame("", truth=truth_of(rectangle(box))), detected(box))])
    assert scores.box_metrics.map == pytest.approx(1)
    assert scores.official_box_metrics.map == pytest.approx(0.9)


def test_matches_for_coverage_are_one_to_one_by_class_and_score_without_crowds():
    crowd = TruthObject("cup", RIGHT, is_crowd=True)
    truth = truth_of(crowd, rectangle(LEFT), rectangle((60, 100, 90, 140)))
    found = detected(
        LEFT,
        (10, 20, 50, 45),
        LEFT,
        RIGHT,
        (60, 100, 90, 119),
        probs=[[0.6, 0], [0.7, 0], [0.1, 0.9], [1, 0], [1, 0]],
    )
    assert [indices.tolist() for indices in match_boxes(truth, found)] == [[1], [1]]
