"""A run's folder: its recipe, its weights, and the state from which it resumes."""

import fcntl
import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor

from augpod_ros.common.atomic import atomic_path
from augpod_ros.common.scratch import SCRATCH_PREFIX, remove_abandoned
from augpod_ros.common.yaml_files import read_yaml_mapping
from augpod_ros.errors import InputError
from augpod_ros.models.architecture import Architecture
from augpod_ros.models.checkpoints import build_network
from augpod_ros.models.network import Network
from augpod_ros.training.learner import LearnerState
from augpod_ros.training.recipe import FORMAT_VERSION, PATH_LISTS, RUN_RECIPE, Recipe

STATE_VERSION = 2  # version 1 lacks `copied_labels`, and reads the same
_METADATA_KEY = "augpod_training"
# The datasets are compared by their fingerprint, so their paths may change too.
FREE_ON_RESUME = (
    "steps", "minutes", "learning_rate", "accumulation", "device", "precision", "workers",
    "checkpoint_every", "validate_every", "half", *PATH_LISTS,
)  # fmt: skip


@dataclass
class Progress:
    data_fingerprint: str
    step: int = 0  # finished updates
    seconds: float = 0.0
    best: tuple[float, ...] = ()  # the scores of the best weights, the deciding one first
    copied_labels: str = ""  # why the validation labels cannot judge the run, if they cannot


class SavedRun(NamedTuple):
    recipe: Recipe
    network: Network
    learner: LearnerState
    progress: Progress

    def check_continues_as(self, recipe: Recipe, data_fingerprint: str) -> None:
        before, now = self.recipe.as_values(), recipe.as_values()
        for name in before | now:
            if name not in FREE_ON_RESUME and before.get(name) != now.get(name):
                raise InputError(
                    f"cannot resume: {name} was {before.get(name)} and is now {now.get(name)}; "
                    "give only --resume and --out to go on as before, or start a new run with "
                    "--weights"
                )
        if data_fingerprint != self.progress.data_fingerprint:
            raise InputError(
                "cannot resume: the data has changed; start a new run from this one with --weights"
            )


def _as_yaml(values: dict[str, Any]) -> str:
    return yaml.safe_dump(values, sort_keys=False)


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.recipe = path / RUN_RECIPE
        self.best = path / "best.safetensors"
        self.last = path / "last.safetensors"
        self.state = path / "resume.safetensors"
        self.curves = path / "tensorboard"

    @contextmanager
    def locked(self) -> Iterator[None]:
        self.path.mkdir(parents=True, exist_ok=True)
        with (self.path / ".lock").open("a") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InputError(f"{self.path}: another run is using this folder") from None
            remove_abandoned(self.path)
            # While we hold the lock, a half-written file of the run can only be a killed run's.
            for name in (self.state.name, self.best.name, self.last.name):
                for left in list(self.path.glob(f"{SCRATCH_PREFIX}*/{name}")):
                    shutil.rmtree(left.parent)
            yield

    def check_free(self, recipe: Recipe, overwrite: bool) -> None:
        results = [path for path in (self.best, self.last, self.state) if path.exists()]
        if results and not overwrite:
            raise InputError(f"{self.path} holds a run; give --resume, --overwrite or a new --out")
        if self.recipe.exists() and not (overwrite or self._has_our_recipe()):
            raise InputError(f"{self.recipe} would be replaced; give --overwrite or a new --out")
        if Path(recipe.weights).expanduser().resolve() in [path.resolve() for path in results]:
            raise InputError(f"{recipe.weights} would be overwritten; give a new --out")

    def clear(self) -> None:
        for path in (self.state, self.best, self.last):
            path.unlink(missing_ok=True)
        if self._has_our_recipe():  # otherwise a folder of that name is not ours
            for events in self.curves.glob("events.out.tfevents.*"):
                events.unlink()

    def _has_our_recipe(self) -> bool:
        """Whether it is just as `save_recipe` wrote it."""
        try:
            values = read_yaml_mapping(self.recipe)
        except (InputError, OSError):
            return False
        is_whole = {"format_version", *PATH_LISTS} <= values.keys()
        return is_whole and self.recipe.read_bytes() == _as_yaml(values).encode()

    def save_recipe(self, recipe: Recipe) -> None:
        with atomic_path(self.recipe) as staged:
            values = {"format_version": FORMAT_VERSION, **recipe.as_values()}
            # So that the run can be resumed from any working directory.
            for name in PATH_LISTS:
                values[name] = [str(Path(p).expanduser().absolute()) for p in getattr(recipe, name)]
            staged.write_text(_as_yaml(values))

    def save_state(self, run: SavedRun) -> None:
        """One file holds all that a resumed run needs, so a kill cannot leave half of it."""
        tensors = {f"network/{k}": v for k, v in run.network.state_dict().items()}
        tensors |= {f"optimizer/{k}": v for k, v in run.learner.moments.items()}
        description = {
            "version": STATE_VERSION,
            "recipe": run.recipe.as_values(),
            "architecture": asdict(run.network.architecture),
            "progress": asdict(run.progress),
            "scaler": run.learner.scaler,
        }
        with atomic_path(self.state) as staged:
            contiguous = {name: tensor.contiguous() for name, tensor in tensors.items()}
            save_file(contiguous, staged, {_METADATA_KEY: json.dumps(description)})

    def load_state(self) -> SavedRun:
        if not self.state.is_file():
            raise InputError(f"{self.path}: there is no checkpoint to resume from")
        try:
            with safe_open(self.state, "pt") as file:
                description = json.loads((file.metadata() or {})[_METADATA_KEY])
        except (SafetensorError, KeyError, ValueError) as error:
            raise InputError(f"{self.state}: not the state of a run ({error})") from error
        if description["version"] > STATE_VERSION:
            raise InputError(f"{self.state}: written by a newer release; upgrade augpod_ros")
        parts: dict[str, dict[str, Tensor]] = {"network": {}, "optimizer": {}}
        for key, tensor in load_file(self.state).items():
            part, name = key.split("/", 1)
            parts[part][name] = tensor
        network = build_network(Architecture().updated(description["architecture"]))
        network.load_state_dict(parts["network"])
        return SavedRun(
            Recipe().with_values(description["recipe"]),
            network,
            LearnerState(parts["optimizer"], description["scaler"]),
            Progress(**description["progress"]),
        )
