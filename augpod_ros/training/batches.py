"""The batches of a run. Each is a function of the seed and the step, so resuming is exact."""

import math
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from itertools import count, islice
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from augpod_ros.common.read_ahead import results_in_order
from augpod_ros.frames import Frame
from augpod_ros.models.inputs import normalise
from augpod_ros.models.network import Network, Target
from augpod_ros.training.augmentation import Example, augmented
from augpod_ros.training.dataset import truth_of
from augpod_ros.training.recipe import Recipe

STEPS_AHEAD = 2
_ORDER, _SCALE, _EXAMPLE = range(3)  # separate streams of random numbers


class Batch(NamedTuple):
    """The arguments of `Network.forward`."""

    images: Tensor
    sizes: list[tuple[int, int]]
    targets: list[Target]


def epoch_order(frames: list[Frame], recipe: Recipe, epoch: int) -> NDArray[np.int64]:
    """(steps, batch_size) indices. Upright pictures share batches, which saves padding."""
    generator = np.random.default_rng([recipe.seed, _ORDER, epoch])
    order = generator.permutation(len(frames))
    is_upright = np.array([truth_of(frame).height > truth_of(frame).width for frame in frames])
    order = order[np.argsort(is_upright[order], kind="stable")]
    steps = math.ceil(len(frames) / recipe.batch_size)
    return generator.permutation(np.resize(order, (steps, recipe.batch_size)))


def examples_by_step(
    frames: list[Frame], recipe: Recipe, network: Network, first_step: int, share: slice
) -> Generator[list[Example], None, None]:
    """This process's `share` of each step's examples, without end, prepared ahead in threads."""
    steps_per_epoch = math.ceil(len(frames) / recipe.batch_size)

    slots = range(recipe.batch_size)[share]

    def jobs() -> Iterator[Callable[[], Example]]:
        for step in count(first_step):
            epoch, row = divmod(step, steps_per_epoch)
            if row == 0 or step == first_step:
                order = epoch_order(frames, recipe, epoch)
            scales = np.random.default_rng([recipe.seed, _SCALE, step])
            scale = scales.uniform(recipe.min_scale, recipe.max_scale)
            for slot in slots:
                yield partial(
                    augmented,
                    frames[order[row, slot]],
                    recipe,
                    round(network.architecture.input_size * scale),
                    network.has_masks,
                    np.random.default_rng([recipe.seed, _EXAMPLE, step, slot]),
                )

    pool = ThreadPoolExecutor(recipe.workers)
    with closing(results_in_order(pool, jobs(), STEPS_AHEAD * len(slots))) as examples:
        while True:
            yield list(islice(examples, len(slots)))


def collate(examples: list[Example], size_divisor: int, device: torch.device) -> Batch:
    sizes = [(example.image.shape[0], example.image.shape[1]) for example in examples]
    padded = [math.ceil(side / size_divisor) * size_divisor for side in np.max(sizes, axis=0)]
    images = torch.zeros(len(examples), *padded, 3, device=device).permute(0, 3, 1, 2)
    for slot, example, (height, width) in zip(images, examples, sizes, strict=True):
        pixels = torch.from_numpy(example.image).to(device).permute(2, 0, 1)
        slot[:, :height, :width] = normalise(pixels.float())
    targets = [Target(*(part.to(device) for part in example.target)) for example in examples]
    return Batch(images, sizes, targets)
