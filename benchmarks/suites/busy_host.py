"""Copies over the link beside other work, on the host and on the GPU. Medians of wall time, in alternation."""

import functools
from collections.abc import Callable, Iterator

import torch
from torch import Tensor, bfloat16, uint8

from gemscopy._timing import override_times

from ..cases.layouts import MIB, values
from ..harness.host_states import STATES, image_batches
from ..harness.results import Benchmark, Result
from .host import PINNED, pageable, pinned, sized

SIZES_IN_MIB, ROUNDS, STEPS = (6, 16, 40, 128), 31, 30


def time_flat_copy(group: str, name: str, state: str, size: int, is_upload: bool) -> Result:
    host, gpu = pageable(uint8, size), values(size, dtype=uint8)
    with STATES[state]():
        return Result(group, name, override_times(host.cuda if is_upload else lambda: host.copy_(gpu), ROUNDS))


def time_beside_loader(group: str, name: str, is_whole_step: bool) -> Result:
    """The wait for the next batch is not timed."""
    from torchvision.models import resnet18

    model, batches, batch = resnet18().cuda(), image_batches(), [torch.empty(0)]
    optimizer = torch.optim.SGD(model.parameters(), 1e-3)

    def take_next() -> None:
        batch[0] = next(batches)

    def step() -> None:
        images = batch[0].cuda()
        if is_whole_step:
            optimizer.zero_grad()
            model(images).mean().backward()
            optimizer.step()

    return Result(group, name, override_times(step, STEPS, take_next))


def _blocks(count: int, size: int, is_upload: bool) -> Callable[[], object]:
    """They lie anywhere in their pools."""
    pools = values(2 * count, size, dtype=uint8), pinned(uint8, 2 * count, size)
    lists: list[list[Tensor]] = [[pool[i] for i in torch.randperm(2 * count)[:count].tolist()] for pool in pools]
    dsts, srcs = lists[:: 1 if is_upload else -1]
    return functools.partial(torch._foreach_copy_, dsts, srcs, non_blocking=True)


def time_beside_matmuls(group: str, name: str, make: Callable[[], Callable[[], object]]) -> Result:
    """The copy is on a side stream. Matmuls of about 11 ms each run until it has ended."""
    copy, side, matrix = make(), torch.cuda.Stream(), values(16384, 16384, dtype=bfloat16)
    product = torch.empty_like(matrix)

    def on_side_stream() -> None:
        with torch.cuda.stream(side):
            copy()

    def start_matmuls() -> None:
        for _ in range(8):
            torch.mm(matrix, matrix, out=product)

    return Result(group, name, override_times(on_side_stream, 3, start_matmuls, side.synchronize))


def benchmarks() -> Iterator[Benchmark]:
    for state in STATES:
        for size in SIZES_IN_MIB:
            for way in ("upload", "download"):
                group, name = f"flat pageable copies, {state}", f"{way}_{size}MiB"
                run = functools.partial(time_flat_copy, group, name, state, size * MIB, way == "upload")
                yield Benchmark(group, name, run)
    group = "beside a DataLoader"
    for name in ("batch.cuda()", "resnet18_step"):
        yield Benchmark(group, name, functools.partial(time_beside_loader, group, name, name == "resnet18_step"))
    group = "pinned lists beside matmuls"
    for count, kibibytes in ((1024, 4), (1024, 64), (64, 1024)):
        for way in ("upload", "download"):
            name, make = (
                f"{way}_{count}x{kibibytes}KiB",
                functools.partial(_blocks, count, kibibytes << 10, way == "upload"),
            )
            yield Benchmark(group, name, functools.partial(time_beside_matmuls, group, name, make))
    group = "pinned copies beside matmuls"
    for name, case in PINNED.items():
        yield Benchmark(
            group, name, functools.partial(time_beside_matmuls, group, name, functools.partial(sized, case))
        )
