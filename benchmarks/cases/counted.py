"""Moves by masks, counts and offsets, and triangles. calls.py says how a case is laid out."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, bfloat16, float16, float32

from .calls import Case, Make, Resize, one
from .indexed_calls import indices, mask
from .layouts import values

aten = torch.ops.aten
# Takes the result and then the arguments.
CountBytes = Callable[..., int]


def all_bytes(*tensors: Tensor) -> int:
    return sum(tensor.nbytes for tensor in tensors)


def _by_mask(dtype: torch.dtype, shape: list[int], mask_dims: int, share: float) -> Make:
    return lambda n: [values(*map(n, shape), dtype=dtype), mask(share, *map(n, shape[:mask_dims]))]


def _with_values(make: Make) -> Make:
    def with_values(n: Resize) -> list[Any]:
        x, chosen = make(n)
        return [x, chosen, values(int(chosen.sum()), *x.shape[chosen.dim() :], dtype=x.dtype)]

    return with_values


def _select(x: Tensor, chosen: Tensor) -> Tensor:
    return x[chosen]


def _assign(x: Tensor, chosen: Tensor, new: Tensor) -> Tensor:
    return x.index_put_((chosen,), new)


def _repeats(count: int, below: int) -> Case:
    return lambda n: [indices(1000, n(count)), indices(n(below), n(count))], Tensor.repeat_interleave


def _offsets(n: Resize) -> Tensor:
    return F.pad(indices(n(200), n(4096)).cumsum(0), (1, 0))


def _jagged(n: Resize) -> list[Any]:
    offsets = _offsets(n)
    return [values(int(offsets[-1]), n(128), dtype=bfloat16), offsets, n(200)]


def _padded(n: Resize) -> list[Any]:
    offsets = _offsets(n)
    return [values(n(4096), n(200), n(128), dtype=bfloat16), offsets, int(offsets[-1])]


def _half_read(result: Tensor, x: Tensor) -> int:
    return result.nbytes + x.nbytes // 2


COMPACT: dict[str, tuple[Case, CountBytes]] = {
    "rows_by_mask": ((_by_mask(bfloat16, [16384, 4096], 1, 0.5), _select), lambda r, _, m: all_bytes(r, r, m)),
    "points_by_mask": ((_by_mask(float32, [8000000, 3], 1, 0.3), _select), all_bytes),
    "elements_by_mask": ((_by_mask(float32, [4096, 8192], 2, 0.5), _select), all_bytes),
    "masked_select_3d": ((_by_mask(float16, [32, 1024, 1024], 3, 0.25), Tensor.masked_select), all_bytes),
    "edges_by_mask": (
        (lambda n: [indices(1000000, 2, n(8000000)), mask(0.8, n(8000000))], lambda x, m: x[:, m]),
        all_bytes,
    ),
    "nonzero_3d": ((lambda n: [mask(0.05, n(64), n(1024), n(1024))], Tensor.nonzero), all_bytes),
    "nonzero_1d": ((lambda n: [mask(0.1, n(64000000))], Tensor.nonzero), all_bytes),
    "merge_image_tokens": (
        (
            _with_values(_by_mask(bfloat16, [4, 4096, 3584], 2, 0.5)),
            lambda x, m, new: x.masked_scatter(m[..., None].expand_as(x), new),
        ),
        lambda r, x, m, _: all_bytes(r, x, m),
    ),
    "assign_rows_by_mask": (
        (_with_values(_by_mask(bfloat16, [16384, 4096], 1, 0.5)), _assign),
        lambda _, x, m, new: all_bytes(m, new, new),
    ),
    "assign_elements_by_mask": (
        (_with_values(_by_mask(float32, [4096, 8192], 2, 0.5)), _assign),
        lambda _, *arguments: all_bytes(*arguments),
    ),
    "repeat_ids": (_repeats(1000000, 16), all_bytes),
    "repeat_few_long": (_repeats(64, 400000), all_bytes),
}
OTHER: dict[str, tuple[Case, CountBytes]] = {
    "tril": ((one(bfloat16, 32, 1024, 1024), Tensor.tril), _half_read),
    "causal_mask": ((lambda n: [mask(0.5, n(8192), n(8192))], lambda x: x.triu(1)), _half_read),
    "tril_of_chunks": ((one(float32, 2, 24, 512, 64, 64), lambda x: x.tril(-1)), _half_read),
    "take": ((lambda n: [values(n(4000000), dtype=float32), indices(n(4000000), n(8000000))], Tensor.take), all_bytes),
    "jagged_to_padded": (
        (_jagged, lambda x, offsets, length: aten._jagged_to_padded_dense_forward(x, [offsets], [length], 0.0)),
        lambda r, x, *_: all_bytes(r, x),
    ),
    "padded_to_jagged": (
        (_padded, lambda x, offsets, total: aten._padded_dense_to_jagged_forward(x, [offsets], total)),
        lambda r, *_: all_bytes(r, r),
    ),
    "conjugate_transpose": (
        (
            lambda n: [torch.randn(n(64), n(513), n(626), dtype=torch.complex64, device="cuda")],
            lambda x: x.mH.contiguous(),
        ),
        all_bytes,
    ),
}
SMALL: dict[str, Case] = {
    "keep_boxes": (_by_mask(float32, [1000, 4], 1, 0.5), _select),
    "find_tokens": (lambda n: [mask(0.1, 8, n(1024))], Tensor.nonzero),
}
