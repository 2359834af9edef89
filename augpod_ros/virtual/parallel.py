"""Rendering in several processes, in order and with bounded memory."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Generator
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from functools import cache, partial
from itertools import chain
from pathlib import Path

from augpod_ros.common.read_ahead import results_in_order
from augpod_ros.frames import Frame
from augpod_ros.virtual.built_in import BuiltInWorld
from augpod_ros.virtual.options import RenderOptions
from augpod_ros.virtual.studio import Studio

MAX_AUTO_WORKERS = 8
PIXELS_PER_JOB = 8_000_000


def render_frames(options: RenderOptions, furniture: Path) -> Generator[Frame, None, None]:
    """Frames of built-in rooms, which are the same for any number of workers."""
    step = max(1, min(options.views_per_room, PIXELS_PER_JOB // (options.width * options.height)))
    indices = range(options.frames)
    jobs = [indices[start : start + step] for start in indices[::step]]
    cores = min(len(os.sched_getaffinity(0)), MAX_AUTO_WORKERS)
    workers = min(options.workers or cores, len(jobs))
    if workers == 1 or options.drive:
        with closing(BuiltInWorld(options, furniture)) as world:
            yield from Studio(options, world).frames()
        return
    # An OpenGL context does not survive a fork.
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _prepare_worker)
    calls = (partial(_render, options, furniture, job) for job in jobs)
    with closing(results_in_order(pool, calls, 2 * workers)) as rendered:
        yield from chain.from_iterable(rendered)


def _prepare_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends the pool
    os.environ.setdefault("LP_NUM_THREADS", "0")  # Mesa's own threads would only compete
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    """A pool's workers otherwise wait for ever once their parent is killed."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


@cache
def _studio(options: RenderOptions, furniture: Path) -> Studio:
    return Studio(options, BuiltInWorld(options, furniture))


def _render(options: RenderOptions, furniture: Path, indices: range) -> list[Frame]:
    return list(_studio(options, furniture).views(indices))
