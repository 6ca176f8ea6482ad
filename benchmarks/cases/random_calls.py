"""Seeded calls for the never-slower sweep and the tuner, from the generators that the fuzzer uses too."""

import functools
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from gemscopy._random_calls import SERVED, TimedDraw, timed_call
from gemscopy._random_calls.host import HostCall, host_call
from gemscopy._random_calls.indexing import SERVED as INDEXING

Call = functools.partial[Any]
MOST_HOST_ELEMENTS = 2**24  # aten needs a second for some of these
# Ops that come in many ranks or forms have a smaller chance for each.
WEIGHTS = {name: 1 if name.split(".")[0][-2].isdigit() else 2 if name in INDEXING else 3 for name in SERVED}


@functools.cache
def _side_stream() -> torch.cuda.Stream:
    return torch.cuda.Stream()


def random_call(seed: int, ops: Sequence[str]) -> tuple[str, Call]:
    draw = TimedDraw(seed)
    (name,) = draw.rng.choices(ops, [WEIGHTS[op] for op in ops])
    return name, timed_call(name, SERVED[name](draw), draw.make_buffers("cuda"))


def host_buffers(call: HostCall, draw: TimedDraw) -> list[Tensor]:
    buffers = draw.make_buffers("cuda")
    for spec in call.on_host:
        on_gpu = buffers[spec.buffer]
        buffers[spec.buffer] = torch.empty_like(on_gpu, device="cpu", pin_memory=call.home == "pinned").copy_(on_gpu)
    return buffers


def random_host_call(seed: int) -> tuple[str, Call, int, torch.cuda.Stream | None]:
    """Its kind, the call, how many CPU threads it gets, and the stream."""
    draw = TimedDraw(seed, MOST_HOST_ELEMENTS)
    drawn = host_call(draw)
    call = timed_call(*drawn.as_call(), host_buffers(drawn, draw))
    if not drawn.is_list and draw.chance(0.25):
        dst, src, non_blocking = call.args
        call = Call(Tensor.to, src, dst.device, dst.dtype, non_blocking)
    kind = f"{drawn.home} {'upload' if drawn.is_upload else 'download'}, {drawn.threads} threads"
    return (
        kind + ", side stream" * drawn.on_side_stream,
        call,
        drawn.threads,
        _side_stream() if drawn.on_side_stream else None,
    )
