from dataclasses import replace

import numpy as np
import pytest
import torch
from support.shapes import COLOURS, shape_frames
from torchvision.ops import masks_to_boxes

from augpod_ros.imaging.brightening import correct_dark
from augpod_ros.training.augmentation import augmented
from augpod_ros.training.batches import epoch_order
from augpod_ros.training.recipe import Recipe
from augpod_ros.truth import TruthObject

FRAME = shape_frames(1)[0]


def example(frame=FRAME, size=64, seed=0, **values):
    return augmented(frame, Recipe(**values), size, True, np.random.default_rng(seed))


def test_pixels_boxes_and_masks_move_together():
    examples = [example(size=128, seed=seed) for seed in range(6)]
    assert len({image.tobytes() for image, _ in examples}) == 2  # as it was, and mirrored
    for image, target in examples:
        torch.testing.assert_close(
            masks_to_boxes(target.masks) + torch.tensor([0, 0, 1, 1]), target.boxes
        )
        for mask, label in zip(target.masks.numpy(), target.labels, strict=True):
            colour = COLOURS[FRAME.truth.class_names[label]]
            np.testing.assert_allclose(image[mask > 0].mean(axis=0), colour, atol=4)


def test_crowds_bare_boxes_and_boxes_without_area():
    objects = (
        TruthObject("red", (0, 0, 10, 10), is_crowd=True),
        TruthObject("green", (80, 20, 120, 30)),
        TruthObject("red", (5, 5, 5, 9)),
    )
    _, target = example(replace(FRAME, truth=replace(FRAME.truth, objects=objects)), flip=False)
    assert target.crowd_boxes.tolist() == [[0, 0, 10, 10]]
    assert target.boxes.tolist() == [[80, 20, 96, 30]]
    assert (target.labels.tolist(), target.has_mask.tolist()) == ([1], [False])


def test_an_empty_image_has_empty_labels():
    _, target = example(replace(FRAME, truth=replace(FRAME.truth, objects=())))
    assert (target.boxes.shape, target.masks.shape) == ((0, 4), (0, 64, 96))


def test_brightness_and_noise_span_their_ranges():
    grey = replace(FRAME, read_image=lambda: np.full((64, 96, 3), 128, np.uint8))
    images = [example(grey, seed=seed, brightness=0.25, noise=10).image for seed in range(60)]
    means, deviations = np.mean(images, axis=(1, 2, 3)), np.std(images, axis=(1, 2, 3))
    assert (means.min(), means.max()) == pytest.approx((96, 160), abs=4)
    assert (deviations.min(), deviations.max()) == pytest.approx((0, 10), abs=1)


@pytest.mark.parametrize("gamma", [None, 0.4])
def test_dark_images_are_corrected_as_at_inference(gamma):
    dark = FRAME.read_image() // 8
    image, _ = example(replace(FRAME, read_image=dark.copy), flip=False, gamma=gamma)
    np.testing.assert_array_equal(image, correct_dark(dark, gamma)[0])
    assert image.mean() > 2 * dark.mean()


def test_augpod_learns_from_dark_images_as_they_are():
    dark = FRAME.read_image() // 8
    frame = replace(FRAME, read_image=dark.copy)
    image, _ = example(frame, flip=False, gamma=0.4, correct_examples=False)
    np.testing.assert_array_equal(image, dark)


def test_an_epoch_shows_every_image_and_keeps_upright_ones_together():
    frames = shape_frames(4) + shape_frames(4, width=64, height=96)
    first, second = (epoch_order(frames, Recipe(batch_size=2), epoch) for epoch in (0, 1))
    assert sorted(first.ravel()) == list(range(8))
    assert ((first[:, 0] < 4) == (first[:, 1] < 4)).all()
    assert (first != second).any()
