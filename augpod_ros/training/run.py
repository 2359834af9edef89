"""A training run, from its recipe to its weights."""

import logging
import time
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

import torch

from augpod_ros.errors import InputError
from augpod_ros.models.checkpoints import save_network
from augpod_ros.models.devices import choose_device, choose_dtype
from augpod_ros.training.batches import examples_by_step
from augpod_ros.training.calibrating import calibrate_weights
from augpod_ros.training.dataset import Dataset, load_dataset
from augpod_ros.training.folder import Progress, RunFolder, SavedRun
from augpod_ros.training.learner import Diverged, Learner
from augpod_ros.training.monitor import Monitor, monitored
from augpod_ros.training.prefill import copied_labels
from augpod_ros.training.processes import Processes, joined_processes, stop_requests
from augpod_ros.training.recipe import Recipe
from augpod_ros.training.start import starting_network
from augpod_ros.training.validation import validation_scores

logger = logging.getLogger(__name__)


def train(recipe: Recipe, out: Path, *, resume: bool = False, overwrite: bool = False) -> Path:
    """Returns the weights to use. Ctrl-C or SIGTERM saves the run and raises KeyboardInterrupt."""
    folder = RunFolder(out)
    with ExitStack() as stack:
        processes = stack.enter_context(joined_processes(choose_device(recipe.device)))
        recipe.check(processes.count)
        if processes.is_first:
            stack.enter_context(folder.locked())
            if not resume:
                folder.check_free(recipe, overwrite)
        processes.wait_for_all()
        saved = folder.load_state() if resume else None
        # Not in the system's temporary folder, which may be held in memory.
        out.mkdir(parents=True, exist_ok=True)
        run = _prepared(recipe, load_dataset(recipe, out), saved, folder, processes)
        if processes.is_first:
            run.begin(is_new=saved is None)
        run.finish()
        weights = folder.best if folder.best.exists() else folder.last
        if processes.is_first:
            run.calibrate(weights)
            logger.info("done; run it with --weights %s", weights)
    return weights


@dataclass
class _Run:
    recipe: Recipe
    dataset: Dataset
    learner: Learner
    progress: Progress
    folder: RunFolder
    processes: Processes

    @property
    def position(self) -> float:
        return self.recipe.position(self.progress.step, self.progress.seconds)

    def begin(self, is_new: bool) -> None:
        if is_new:
            device = str(self.processes.device)
            self.progress.copied_labels = copied_labels(
                self.recipe, self.dataset.validation, device
            )
            self.folder.clear()
        if self.progress.copied_labels:
            logger.warning(
                "%s, so this run is neither scored nor calibrated, and its last weights count as "
                "the best. Give --validation with labels drawn on `augpod unpack --no-prefill`",
                self.progress.copied_labels,
            )
        self.folder.save_recipe(self.recipe)
        logger.info(
            "%s on %s from step %d: %d classes, %d images to learn from, %d to score on",
            self.learner.network.architecture.family,
            self.processes.device,
            self.progress.step,
            len(self.dataset.class_names),
            len(self.dataset.training),
            len(self.dataset.validation),
        )

    def finish(self) -> None:
        with ExitStack() as stack:
            monitor = None
            if self.processes.is_first:
                monitor = stack.enter_context(
                    monitored(
                        self.folder.curves, self.recipe.steps, self.progress.step, self.position
                    )
                )
            try:
                self._loop(monitor)
            except Diverged as error:
                raise InputError(
                    f"training diverged after {self.progress.step} steps: {error}. Checkpoints "
                    "are untouched; try a lower --learning-rate or --precision float32"
                ) from error

    def calibrate(self, weights: Path) -> None:
        if self.progress.copied_labels:
            logger.warning("the weights are left uncalibrated: %s", self.progress.copied_labels)
            return
        settings = self.recipe.detector_settings(str(self.processes.device))
        calibrate_weights(weights, self.dataset.validation, settings)

    def _loop(self, monitor: Monitor | None) -> None:
        """Only the first process has a monitor, and it alone writes files."""
        recipe, progress, processes = self.recipe, self.progress, self.processes
        share = slice(processes.rank, None, processes.count)
        batches = examples_by_step(
            self.dataset.training, recipe, self.learner.network, progress.step, share
        )
        started = time.monotonic() - progress.seconds
        with closing(batches), stop_requests() as stop:
            while self.position < recipe.steps:
                examples, rate = next(batches), recipe.rate_at(progress.step, progress.seconds)
                losses = self.learner.step(examples, progress.step, rate)
                progress.step += 1
                own = [time.monotonic() - started, stop.is_set()]
                progress.seconds, stopping = processes.mean(
                    torch.tensor(own, dtype=torch.float64, device=processes.device)
                ).tolist()
                if monitor:
                    monitor.stepped(progress.step, self.position, rate, losses)
                is_last = self.position >= recipe.steps
                validates = is_last or progress.step % recipe.validate_every == 0
                if validates or stopping or progress.step % recipe.checkpoint_every == 0:
                    self.learner.check_weights(examples)
                    if monitor:
                        self._checkpoint(monitor, validates)
                    processes.wait_for_all()
                if stopping and not is_last:
                    if monitor:
                        logger.info("stopped at step %d; continue with --resume", progress.step)
                    raise KeyboardInterrupt

    def _checkpoint(self, monitor: Monitor, validates: bool) -> None:
        network, recipe, progress = self.learner.network, self.recipe, self.progress
        save_network(network, self.folder.last, recipe.half)
        if progress.copied_labels:
            save_network(network, self.folder.best, recipe.half)
        elif validates and self.dataset.validation:
            settings = recipe.detector_settings(str(self.processes.device))
            scores = validation_scores(network, self.dataset.validation, settings)
            merit = (getattr(scores, recipe.best_by) or 0.0, scores.map or 0.0, scores.pdq)
            is_best = merit >= tuple(progress.best)
            if is_best:
                save_network(network, self.folder.best, recipe.half)
                progress.best = merit
            monitor.validated(progress.step, scores, is_best)
        # Last, so that a run killed before this point repeats the work above.
        self.folder.save_state(SavedRun(recipe, network, self.learner.state(), progress))


def _prepared(
    recipe: Recipe,
    dataset: Dataset,
    saved: SavedRun | None,
    folder: RunFolder,
    processes: Processes,
) -> _Run:
    if saved:
        saved.check_continues_as(recipe, dataset.fingerprint())
    network = saved.network if saved else starting_network(recipe, dataset.class_names)
    learner = Learner(network, recipe, processes, choose_dtype(recipe.precision, processes.device))
    if saved:
        learner.restore(saved.learner)
    progress = saved.progress if saved else Progress(dataset.fingerprint())
    return _Run(recipe, dataset, learner, progress, folder, processes)
