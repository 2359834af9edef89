"""Working a few steps ahead of a consumer, in order and with bounded memory."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from itertools import islice, repeat, takewhile
from typing import TypeVar

Item = TypeVar("Item")


def results_in_order(
    pool: Executor, jobs: Iterable[Callable[[], Item]], ahead: int
) -> Generator[Item, None, None]:
    """Unlike Executor.map, it takes only `ahead` jobs early. The pool ends with the generator."""
    try:
        futures = map(pool.submit, jobs)
        pending: deque[Future[Item]] = deque(islice(futures, ahead))
        while pending:
            result = pending.popleft().result()
            pending.extend(islice(futures, 1))
            yield result
    finally:
        pool.shutdown(cancel_futures=True)


def read_ahead(items: Iterable[Item], ahead: int) -> Generator[Item, None, None]:
    """The same items, made early on a thread of their own."""
    source = iter(items)
    steps = results_in_order(ThreadPoolExecutor(1), repeat(lambda: list(islice(source, 1))), ahead)
    try:
        for (item,) in takewhile(bool, steps):
            yield item
    finally:
        steps.close()
