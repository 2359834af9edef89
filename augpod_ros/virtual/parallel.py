"""Rendering in several processes, in order and with bounded memory."""

import multiprocessing
import os
import signal
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import closing
from functools import cache
from pathlib import Path

from augpod_ros.frames import Frame
from augpod_ros.virtual.options import RenderOptions
from augpod_ros.virtual.studio import Studio

MAX_AUTO_WORKERS = 8
PIXELS_PER_JOB = 8_000_000


def render_views(options: RenderOptions, furniture: Path) -> Iterator[Frame]:
    """The frames are the same for any number of workers."""
    step = max(1, min(options.views_per_room, PIXELS_PER_JOB // (options.width * options.height)))
    indices = range(options.frames)
    jobs = [indices[start : start + step] for start in indices[::step]]
    cores = min(len(os.sched_getaffinity(0)), MAX_AUTO_WORKERS)
    workers = min(options.workers or cores, len(jobs))
    if workers == 1:
        with closing(Studio(options, furniture)) as studio:
            yield from studio.views(indices)
        return
    # An OpenGL context does not survive a fork.
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _prepare_worker)
    try:
        pending: deque[Future[list[Frame]]] = deque()
        for job in jobs:
            pending.append(pool.submit(_render, options, furniture, job))
            if len(pending) > 2 * workers:
                yield from pending.popleft().result()
        while pending:
            yield from pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def _prepare_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends the pool
    os.environ.setdefault("LP_NUM_THREADS", "0")  # Mesa's own threads would only compete


@cache
def _studio(options: RenderOptions, furniture: Path) -> Studio:
    return Studio(options, furniture)


def _render(options: RenderOptions, furniture: Path, indices: range) -> list[Frame]:
    return list(_studio(options, furniture).views(indices))
