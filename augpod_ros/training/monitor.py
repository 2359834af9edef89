"""What a run shows: a progress bar or log lines, and TensorBoard curves."""

import logging
import math
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from rich.console import Console
from rich.markup import escape
from rich.progress import Progress, TextColumn
from torch.utils.tensorboard import SummaryWriter

from augpod_ros.training.validation import Validation

logger = logging.getLogger(__name__)

SECONDS_BETWEEN_LINES = 30
_TITLES = {"pdq": "PDQ", "map": "mAP", "ap50": "AP50"}


class Monitor:
    def __init__(self, bar: Progress, curves: SummaryWriter, steps: int, position: float) -> None:
        self._bar, self._curves, self._steps = bar, curves, steps
        self._task = bar.add_task("Training", total=steps, completed=int(position), status="")
        self._recent: list[float] = []
        self._last_line = time.monotonic()

    def stepped(self, step: int, position: float, rate: float, losses: Mapping[str, float]) -> None:
        total = sum(losses.values())
        for name, value in {**losses, "total": total}.items():
            self._curves.add_scalar(f"loss/{name}", value, step)
        self._curves.add_scalar("learning_rate", rate, step)
        self._recent.append(total)
        sound = [loss for loss in self._recent if math.isfinite(loss)] or [math.nan]
        status = f"step {step}, loss {sum(sound) / len(sound):.3f}"
        self._bar.update(self._task, completed=position, status=status)
        elapsed = time.monotonic() - self._last_line
        if elapsed >= SECONDS_BETWEEN_LINES or position >= self._steps:
            if self._bar.disable:
                done, pace = min(100 * position / self._steps, 100), elapsed / len(self._recent)
                logger.info("%3.0f%%: %s, %.2f s a step", done, status, pace)
            self._recent.clear()
            self._last_line += elapsed

    def validated(self, step: int, scores: Validation, is_best: bool) -> None:
        known = {name: value for name, value in scores._asdict().items() if value is not None}
        for name, value in known.items():
            self._curves.add_scalar(f"validation/{name}", value, step)
        self._curves.flush()
        figures = ", ".join(f"{_TITLES[name]} {100 * value:.1f}" for name, value in known.items())
        line = f"step {step}: {figures}{' (best)' if is_best else ''}"
        if self._bar.disable:
            logger.info("%s", line)
        else:
            self._bar.console.print(escape(line))


@contextmanager
def monitored(curves: Path, steps: int, step: int, position: float) -> Iterator[Monitor]:
    """Curves that a killed run wrote after `step` are dropped."""
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), TextColumn("{task.fields[status]}"))
    with (
        Progress(*columns, console=console, disable=not console.is_terminal) as bar,
        SummaryWriter(str(curves), purge_step=step + 1) as writer,
    ):
        yield Monitor(bar, writer, steps, position)
