"""Training in float16, where one batch can overflow although the weights are sound."""

import math
from copy import deepcopy

import numpy as np
import pytest
import torch
from support import dense, rcnn
from support.shapes import shape_frames

from augpod_ros.training import learner as learner_module
from augpod_ros.training.augmentation import augmented
from augpod_ros.training.learner import Diverged, Learner
from augpod_ros.training.processes import Processes
from augpod_ros.training.recipe import Recipe
from augpod_ros.training.start import backbone_of

RECIPE = Recipe(freeze="nothing")
EXAMPLES = [
    augmented(frame, RECIPE, 32, False, np.random.default_rng(0)) for frame in shape_frames(2)
]


def learner_of(network):
    return Learner(network, RECIPE, Processes(torch.device("cpu")), torch.float16)


def overflowing(network):
    return backbone_of(network).conv1.register_forward_hook(lambda _, __, maps: maps * 1e4 * 1e4)


def is_finite(losses):
    return math.isfinite(sum(losses.values()))


@pytest.mark.parametrize(
    "make",
    [
        lambda: dense.small_network(backbone="mobilenet_v3_large"),  # whose norms keep statistics
        lambda: rcnn.small_network("cascade"),
    ],
    ids=["uadet", "cascade"],
)
def test_a_step_that_overflows_changes_nothing_and_learning_goes_on(make):
    network = make()
    learner = learner_of(network)
    assert is_finite(learner.step(EXAMPLES, 0, 1e-4))
    before = deepcopy(network.state_dict())

    def changed():
        now = network.state_dict()
        return [k for k, v in before.items() if v.is_floating_point() and not v.equal(now[k])]

    with overflowing(network):
        assert not is_finite(learner.step(EXAMPLES, 1, 1e-4))
    assert not changed()
    for step in range(2, 22):  # the scaler skips steps until its gradients fit
        assert is_finite(learner.step(EXAMPLES, step, 1e-4))
        if any(name.endswith("weight") for name in changed()):
            return learner.check_weights(EXAMPLES)
    pytest.fail("no step was taken")


def test_overflows_without_end_are_a_divergence(monkeypatch):
    monkeypatch.setattr(learner_module, "_MOST_OVERFLOWS", 2)
    learner = learner_of(network := dense.small_network())
    with overflowing(network):
        learner.step(EXAMPLES, 0, 1e-4), learner.step(EXAMPLES, 1, 1e-4)
        with pytest.raises(Diverged, match="loss is nan"):
            learner.step(EXAMPLES, 2, 1e-4)
