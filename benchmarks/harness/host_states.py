"""What else the host may be doing while a copy crosses the link."""

import contextlib
import functools
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator

import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

CORES = os.sched_getaffinity(0)
# It says when it runs, and ends with its parent.
SPIN = "import os\nparent = os.getppid()\nprint(flush=True)\nwhile os.getppid() == parent: sum(range(10**5))"
DECODING_SECONDS = 0.15  # for a batch of 64 images


@contextlib.contextmanager
def busy_processes(count: int) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        command = [sys.executable, "-S", "-c", SPIN]
        children = [stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE)) for _ in range(count)]
        for child in children:
            stack.callback(child.kill)
            assert child.stdout is not None
            child.stdout.readline()
        yield


def _bind_every_thread(cores: set[int]) -> None:
    for thread in os.listdir("/proc/self/task"):
        with contextlib.suppress(ProcessLookupError):
            os.sched_setaffinity(int(thread), cores)


@contextlib.contextmanager
def bound_to_two_cores() -> Iterator[None]:
    """torch goes on believing in the threads that it counted at its import."""
    _bind_every_thread(set(sorted(CORES)[:2]))
    try:
        yield
    finally:
        _bind_every_thread(CORES)


class _Batches(Dataset[Tensor]):
    def __len__(self) -> int:
        return 10**6

    def __getitem__(self, index: int) -> Tensor:
        until = time.process_time() + DECODING_SECONDS
        while time.process_time() < until:
            pass
        return torch.full((64, 3, 224, 224), index % 7 / 7)


def image_batches(workers: int = 6) -> Iterator[Tensor]:
    """An ordinary DataLoader's, of 38 MB each, in shared memory. Its workers end when this is dropped."""
    return iter(DataLoader(_Batches(), batch_size=None, num_workers=workers, multiprocessing_context="fork"))


STATES: dict[str, Callable[[], contextlib.AbstractContextManager[None]]] = {
    "idle": contextlib.nullcontext,
    "beside 1 busy process": functools.partial(busy_processes, 1),
    "beside 6 busy processes": functools.partial(busy_processes, 6),
    "with every core busy": functools.partial(busy_processes, len(CORES)),
    "bound to 2 cores": bound_to_two_cores,
}
