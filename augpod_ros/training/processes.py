"""The processes that share a run under torchrun, and stopping them cleanly."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

import torch
from torch import Tensor, distributed

# The others wait while the first process validates.
PATIENCE = timedelta(hours=2)


@dataclass(frozen=True)
class Processes:
    device: torch.device
    rank: int = 0
    count: int = 1

    @property
    def is_first(self) -> bool:
        return self.rank == 0

    def mean(self, values: Tensor) -> Tensor:
        """The same result in every process, so that all take the same decisions."""
        if self.count > 1:
            distributed.all_reduce(values)
        return values / self.count

    def wait_for_all(self) -> None:
        self.mean(torch.zeros(1, device=self.device)).item()


@contextmanager
def joined_processes(device: torch.device) -> Iterator[Processes]:
    if int(os.environ.get("WORLD_SIZE", "1")) == 1:
        yield Processes(device)
        return
    if device.type == "cuda":
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=PATIENCE)
    try:
        yield Processes(device, distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()


@contextmanager
def stop_requests() -> Iterator[threading.Event]:
    """Ctrl-C or SIGTERM sets the event, so that the step can end. A second Ctrl-C interrupts."""
    requested = threading.Event()

    def request(number: int, _frame: object) -> None:
        # torchrun passes on a Ctrl-C that the terminal has already sent to every process.
        if requested.is_set() and number == signal.SIGINT and not distributed.is_initialized():
            raise KeyboardInterrupt
        requested.set()

    is_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if is_main else ()
    previous = {number: signal.signal(number, request) for number in numbers}
    try:
        yield requested
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
