"""Weights, recipes and resume state that the first release wrote give what they gave then."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml
from PIL import Image
from safetensors.torch import load_file, save_file

from augpod_ros.detector import Detector
from augpod_ros.training.monitor import Monitor

RELEASED = Path(__file__).with_name("released")
RESULTS = yaml.safe_load((RELEASED / "results.yaml").read_text())


@pytest.mark.parametrize("model", RESULTS["objects"])
def test_weights_find_the_same_objects(model):
    exact = {"device": "cpu", "runtime": "torch", "precision": "float32"}
    detector = Detector(model=model, covariance="dropout", score_threshold=0.75, **exact)
    found = detector(np.array(Image.open(RELEASED / "room.jpg")))
    variances = found.covariances.trace(axis1=2, axis2=3).sum(axis=1)
    wanted = np.array(RESULTS["objects"][model])
    np.testing.assert_allclose(found.boxes, wanted[:, :4], atol=0.02)
    np.testing.assert_allclose(np.c_[found.scores, variances], wanted[:, 4:], rtol=0.002)


def test_a_recipe_and_its_resumed_run_have_the_same_losses(augpod, shapes, tmp_path, monkeypatch):
    losses = {}

    def stepped(_monitor, step, _position, _rate, of_step):
        is_first_try = step not in losses
        losses[step] = of_step
        if step == 3 and is_first_try:
            raise SystemExit

    monkeypatch.setattr(Monitor, "stepped", stepped)
    monkeypatch.chdir(shapes.parent)
    with pytest.raises(SystemExit):
        augpod("train", RELEASED / "run-recipe.yaml", "--out", tmp_path)
    # The tensors are too large to keep, so this run's get the release's description of them.
    state = tmp_path / "resume.safetensors"
    tensors = {name: tensor.clone() for name, tensor in load_file(state).items()}
    save_file(tensors, state, {"augpod_training": (RELEASED / "state.json").read_text()})
    shutil.copy(RELEASED / "run-recipe.yaml", tmp_path)
    assert augpod("train", "--resume", "--out", tmp_path).status == 0
    assert list(losses.values()) == [pytest.approx(step, abs=2e-4) for step in RESULTS["losses"]]
