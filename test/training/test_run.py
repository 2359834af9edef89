import os
import signal
import subprocess
import sys

import pytest
import torch
from safetensors.torch import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from augpod_ros.errors import InputError
from augpod_ros.training.folder import RunFolder
from augpod_ros.training.monitor import Monitor
from augpod_ros.training.run import train

MASK_RCNN = {
    "model": "maskrcnn",
    "rcnn_version": 2,
    "head_width": 16,
    "mask_convs": 1,
    "training_regions": 8,
    "training_masks": 2,
    "optimizer": "sgd",
}


@pytest.fixture
def at_step(monkeypatch):
    """Arranges for something to happen once, when a given step has ended."""

    def arrange(chosen, action):
        stepped = Monitor.stepped

        def hooked(monitor, step, *rest):
            stepped(monitor, step, *rest)
            if step == chosen:
                monkeypatch.undo()
                action()

        monkeypatch.setattr(Monitor, "stepped", hooked)

    return arrange


@pytest.fixture(scope="module")
def finished(recipe, tmp_path_factory):
    return train(recipe, tmp_path_factory.mktemp("finished"))


def assert_same_weights(first, second, tolerance=0):
    torch.testing.assert_close(load_file(first), load_file(second), rtol=0, atol=tolerance)


def curve(folder, name):
    return EventAccumulator(str(folder / "tensorboard")).Reload().Scalars(name)


def test_a_run_overfits_and_its_file_alone_detects(augpod, recipe_file, shapes, tmp_path):
    flags = ["--steps", 120, "--learning-rate", 0.003, "--backbone-rate", 0.03, "--half"]
    flags += ["--freeze", "stage3", "--min-scale", 1, "--validation", shapes, "--out", tmp_path]
    assert augpod("train", recipe_file, *flags).status == 0
    assert (
        augpod("eval", shapes, "--weights", tmp_path / "best.safetensors", "--json").json["ap50"]
        >= 0.9
    )
    assert curve(tmp_path, "validation/pdq")[-1].value > 0.1
    assert not list(tmp_path.glob(".partial*"))


@pytest.mark.parametrize(
    ("number", "changes"),
    [(signal.SIGINT, {"precision": "bfloat16"}), (signal.SIGTERM, MASK_RCNN)],
)
def test_an_interrupted_and_resumed_run_equals_an_unbroken_one(
    recipe, tmp_path, at_step, number, changes
):
    recipe = recipe.with_values(changes)
    unbroken = train(recipe, tmp_path / "unbroken")
    at_step(1, lambda: signal.raise_signal(number))  # the next step still ends
    with pytest.raises(KeyboardInterrupt):
        train(recipe, tmp_path / "broken")
    assert RunFolder(tmp_path / "broken").load_state().progress.step == 2
    assert_same_weights(train(recipe, tmp_path / "broken", resume=True), unbroken)


def test_a_crash_loses_only_the_steps_since_the_checkpoint(
    augpod, recipe, finished, tmp_path, at_step
):
    at_step(3, sys.exit)
    with pytest.raises(SystemExit):
        train(recipe.with_values({"checkpoint_every": 2}), tmp_path)
    assert augpod("train", "--resume", "--out", tmp_path).status == 0
    assert_same_weights(tmp_path / "last.safetensors", finished)
    assert [point.step for point in curve(tmp_path, "loss/total")] == [1, 2, 3, 4]


def test_divergence_names_its_cause_and_spoils_no_checkpoint(recipe, tmp_path):
    wild = {"optimizer": "sgd", "learning_rate": 1000, "max_gradient_norm": 0, "steps": 20}
    recipe = recipe.with_values(wild | {"checkpoint_every": 1})
    train(recipe.with_values({"learning_rate": 0.001, "steps": 1}), tmp_path)
    with pytest.raises(InputError, match=r"diverged after \d+ steps: the .* is (nan|inf)"):
        train(recipe, tmp_path, resume=True)
    kept = RunFolder(tmp_path).load_state().network
    assert all(level.isfinite().all() for level in kept.trunk(torch.randn(1, 3, 64, 64)))
    torch.testing.assert_close(load_file(tmp_path / "last.safetensors"), kept.state_dict())


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "holds a run; give --resume, --overwrite"),
        (["--overwrite", "--weights", "LAST"], "would be overwritten"),
        (["--overwrite", "--data", "nowhere.json"], "nowhere.json"),
        (["--resume", "--seed", 1], "seed was 0 and is now 1"),
        (["--resume", "--data", "DATA", "--data", "DATA"], "the data has changed"),
    ],
)
def test_an_existing_run_is_kept(augpod, recipe_file, shapes, finished, flags, message):
    def contents():
        return {path: path.read_bytes() for path in finished.parent.iterdir() if path.is_file()}

    before = contents()
    flags = [{"LAST": finished, "DATA": shapes}.get(flag, flag) for flag in flags]
    outcome = augpod("train", recipe_file, "--out", finished.parent, *flags)
    assert outcome.status == 1
    assert message in outcome.err
    assert contents() == before


def test_training_needs_no_ros_bags_or_pycocotools(recipe_file, shapes, tmp_path):
    code = (
        "import sys; sys.modules.update(dict.fromkeys(['rclpy', 'rosbags', 'pycocotools']));"
        "from augpod_ros.cli.main import main; sys.exit(main())"
    )
    words = ["train", recipe_file, "--validation", shapes, "--out", tmp_path]
    ended = subprocess.run([sys.executable, "-c", code, *words], capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr
    assert "PDQ" in ended.stderr and "mAP" in ended.stderr


def test_two_runs_cannot_share_a_folder(recipe, tmp_path):
    with RunFolder(tmp_path).locked(), pytest.raises(InputError, match="another run"):
        train(recipe, tmp_path)


def test_a_time_limit_ends_the_run(recipe, tmp_path):
    train(recipe.with_values({"steps": 10**6, "minutes": 1e-9}), tmp_path)
    assert RunFolder(tmp_path).load_state().progress.step == 1


def test_two_processes_learn_what_one_learns_in_two_passes(recipe, recipe_file, shapes, tmp_path):
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    torchrun += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    command = ["-m", "augpod_ros.cli", "train", recipe_file, "--out", tmp_path / "two"]
    flags = ["--dropout=0", "--optimizer=sgd", f"--validation={shapes}", "--validation-images=1"]
    loopback = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    subprocess.run([*torchrun, *command, *flags], env=loopback, check=True, timeout=600)

    alone = recipe.with_values({"dropout": 0, "optimizer": "sgd", "accumulation": 2})
    expected = train(alone, tmp_path / "one")
    assert_same_weights(tmp_path / "two" / "best.safetensors", expected, tolerance=1e-6)
