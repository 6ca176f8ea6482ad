"""Random copies between the host and the GPU."""

import functools

import torch
from torch import Tensor

from .draw import Call, Draw

THREADS = (1, 4, 16)
MOST_ELEMENTS = 2**24  # aten needs a second for some of these


@functools.cache
def _side_stream() -> torch.cuda.Stream:
    return torch.cuda.Stream()


def _on_host(tensor: Tensor, is_pinned: bool) -> Tensor:
    """The same view of a copy of its whole storage."""
    whole = tensor.new_empty(0).set_(tensor.untyped_storage())
    copy = torch.empty_like(whole, device="cpu", pin_memory=is_pinned).copy_(whole)
    return copy.as_strided(tensor.shape, tensor.stride(), tensor.storage_offset())


def random_host_call(seed: int) -> tuple[str, Call, int, torch.cuda.Stream | None]:
    """Its kind, the call, how many CPU threads it gets, and a side stream for a third of them."""
    draw = Draw(seed, most_elements=MOST_ELEMENTS)
    is_upload, is_pinned, non_blocking = (draw.rng.random() < 0.5 for _ in range(3))
    threads, form, dtype = (
        draw.rng.choice(THREADS),
        draw.rng.choice(["copy_"] * 3 + ["to", "list"]),
        draw.maybe_other_dtype(),
    )
    shapes = draw.pieces()[2][:2000] if form == "list" else [draw.shape()]
    make_dst, make_src = draw.layout(is_written=True), draw.layout()
    dsts, srcs = [make_dst(shape) for shape in shapes], [make_src(shape, dtype) for shape in shapes]
    on_host = srcs if is_upload else dsts
    on_host[:] = [_on_host(tensor, is_pinned) for tensor in on_host]
    if form == "to":
        call = Call(Tensor.to, srcs[0], dsts[0].device, draw.dtype, non_blocking)
    else:
        call = (
            Call(torch._foreach_copy_, dsts, srcs, non_blocking)
            if form == "list"
            else Call(Tensor.copy_, dsts[0], srcs[0], non_blocking)
        )
    kind = f"{'pinned' if is_pinned else 'pageable'} {'upload' if is_upload else 'download'}, {threads} threads"
    stream = _side_stream() if draw.rng.random() < 1 / 3 else None
    return kind + ", side stream" * (stream is not None), call, threads, stream
