"""From a labelled frame to one training example."""

from typing import NamedTuple

import cv2
import numpy as np
import torch

from augpod_ros.frames import Frame, RgbImage
from augpod_ros.imaging.brightening import correct_dark
from augpod_ros.imaging.resizing import fitted_size
from augpod_ros.models.network import Target
from augpod_ros.training.dataset import truth_of
from augpod_ros.training.recipe import Recipe
from augpod_ros.truth import Truth, mask_from_runs


class Example(NamedTuple):
    image: RgbImage
    target: Target


def augmented(
    frame: Frame, recipe: Recipe, input_size: int, with_masks: bool, generator: np.random.Generator
) -> Example:
    assert frame.read_image is not None
    truth, image = truth_of(frame), frame.read_image()
    height, width = fitted_size(truth.height, truth.width, input_size)
    mirrored = recipe.flip and generator.random() < 0.5
    image = np.asarray(cv2.resize(image, (width, height)), np.uint8)
    if mirrored:
        image = np.asarray(cv2.flip(image, 1), np.uint8)
    image = _relit(image, recipe, generator)
    if recipe.correct_examples:  # last, so that the network learns from what it will be shown
        image, _ = correct_dark(image, recipe.gamma, recipe.dark_threshold)
    return Example(image, _target(truth, height, width, mirrored, with_masks))


def _relit(image: RgbImage, recipe: Recipe, generator: np.random.Generator) -> RgbImage:
    if not (recipe.brightness or recipe.noise):
        return image
    values = image * np.float32(1 + generator.uniform(-recipe.brightness, recipe.brightness))
    if recipe.noise:
        deviation = np.float32(generator.uniform(0, recipe.noise))
        values += generator.standard_normal(image.shape, np.float32) * deviation
    return values.clip(0, 255).round().astype(np.uint8)


def _target(truth: Truth, height: int, width: int, mirrored: bool, with_masks: bool) -> Target:
    extent = np.array([width, height] * 2)
    boxes = (truth.boxes * extent / ([truth.width, truth.height] * 2)).clip(0, extent)
    if mirrored:
        boxes[:, [0, 2]] = width - boxes[:, [2, 0]]
    boxes = boxes.astype(np.float32)
    is_crowd = np.array([item.is_crowd for item in truth.objects], bool)
    is_object = ~is_crowd & (boxes[:, 2:] > boxes[:, :2]).all(axis=1)
    objects = [item for item, kept in zip(truth.objects, is_object, strict=True) if kept]

    masks = torch.zeros((), dtype=torch.uint8).expand(len(objects), height, width)
    if with_masks:
        masks = masks.contiguous()
        for mask, item in zip(masks.numpy(), objects, strict=True):
            if item.mask_runs is not None:
                # Run lengths go down the columns, so the transpose is the contiguous form.
                columns = mask_from_runs(item.mask_runs, truth.width, truth.height).T
                resized = cv2.resize(columns.view(np.uint8), (height, width))
                mask[:] = cv2.transpose(resized[::-1] if mirrored else resized)
    return Target(
        boxes=torch.from_numpy(boxes[is_object]),
        labels=torch.tensor([truth.class_names.index(o.class_name) for o in objects]).long(),
        masks=masks,
        has_mask=torch.tensor([with_masks and o.mask_runs is not None for o in objects]).bool(),
        crowd_boxes=torch.from_numpy(boxes[is_crowd]),
    )
