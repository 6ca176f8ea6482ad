"""The gradients of data movement, as autograd and users call them. calls.py says how a case is laid out."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, bfloat16, float16, float32

from .calls import Case, Make, Resize
from .indexed_calls import distinct_bytes, indices

aten = torch.ops.aten


def terms(*shape: int, dtype: torch.dtype) -> Tensor:
    return torch.randn(shape, device="cuda", dtype=dtype)


def skewed(below: int, *shape: int) -> Tensor:
    """Many are equal, as tokens and item ids are."""
    return (torch.rand(shape, device="cuda") ** 6 * below).long()


def _into_rows(dtype: torch.dtype, rows: int, width: int, count: int, draw: Callable[..., Tensor] = indices) -> Make:
    return lambda n: [
        terms(n(rows), n(width), dtype=dtype),
        draw(n(rows), n(count)),
        terms(n(count), n(width), dtype=dtype),
    ]


def _relative_positions(n: Resize) -> list[Any]:
    shape = n(192), n(512), n(512)
    return [terms(*shape, dtype=bfloat16), indices(shape[2], *shape[1:]).expand(shape), terms(*shape, dtype=bfloat16)]


def _index_add(x: Tensor, index: Tensor, rows: Tensor) -> Tensor:
    return x.index_add_(0, index, rows)


def _scatter_add_rows(x: Tensor, index: Tensor, rows: Tensor) -> Tensor:
    return x.scatter_add_(0, index[:, None].expand_as(rows), rows)


def _index_backward(x: Tensor, index: Tensor, rows: Tensor) -> Any:
    return aten._index_put_impl_(x, [index], rows, True, True)


def _embedding(dtype: torch.dtype, rows: int, width: int, count: int) -> Case:
    return (
        lambda n: [terms(n(count), n(width), dtype=dtype), skewed(n(rows), n(count)), n(rows)],
        lambda grad, index, rows: aten.embedding_dense_backward(grad, index, rows, -1, False),
    )


def _pad(op: Any, dtype: torch.dtype, shape: list[int], pad: list[int]) -> Case:
    def make(n: Resize) -> list[Any]:
        image = torch.empty([n(size) for size in shape], dtype=dtype, device="meta")
        return [terms(*F.pad(image, pad).shape, dtype=dtype), terms(dtype=dtype).expand(image.shape)]

    return make, lambda grad, image: op(grad, image, pad)


def _upsample_backward(grad: Tensor) -> Any:
    *batch, height, width = grad.shape
    return aten.upsample_nearest2d_backward(grad, [height, width], [*batch, height // 2, width // 2], 2.0, 2.0)


ATOMIC: dict[str, Case] = {
    "index_add_rows": (_into_rows(float32, 170000, 256, 400000), _index_add),
    "moe_combine": (_into_rows(bfloat16, 8192, 2048, 32768), _index_add),
    "graph_messages": (_into_rows(float32, 170000, 128, 1000000), _scatter_add_rows),
    "graph_messages_bf16": (_into_rows(bfloat16, 170000, 128, 1000000), _scatter_add_rows),
    "deberta_gather_backward": (_relative_positions, lambda x, index, grad: x.scatter_add_(2, index, grad)),
    "index_add_hot_rows": (_into_rows(bfloat16, 100000, 128, 400000, skewed), _index_add),
    "index_add_points": (_into_rows(float32, 500000, 3, 4000000), _index_add),
}
ORDERED: dict[str, Case] = {
    "index_backward_moe": (_into_rows(bfloat16, 8192, 2048, 32768), _index_backward),
    "index_backward_swin_bias": (_into_rows(float32, 169, 24, 2401), _index_backward),
    "index_backward_few_rows": (_into_rows(float32, 32, 64, 500000), _index_backward),
    "index_backward_points": (_into_rows(float32, 500000, 3, 4000000), _index_backward),
    "index_backward_hot_rows": (_into_rows(float32, 100000, 128, 400000, skewed), _index_backward),
    "embedding_backward_llm": _embedding(bfloat16, 32000, 4096, 16384),
    "embedding_backward_recsys": _embedding(float32, 200000, 64, 800000),
}
WINDOW: dict[str, Case] = {
    "reflect_pad_backward": _pad(aten.reflection_pad2d_backward, float16, [16, 64, 256, 256], [1, 1, 1, 1]),
    "replicate_pad_video_backward": _pad(
        aten.replication_pad3d_backward, bfloat16, [2, 64, 16, 128, 128], [1, 1, 1, 1, 2, 0]
    ),
    "upsample_backward": (lambda n: [terms(n(16), n(128), 2 * n(128), 2 * n(128), dtype=bfloat16)], _upsample_backward),
    "upsample_backward_channels_last": (
        lambda n: [terms(n(16), 2 * n(128), 2 * n(128), n(128), dtype=bfloat16).permute(0, 3, 1, 2)],
        _upsample_backward,
    ),
    "fold_3x3": (
        lambda n: [terms(n(32), 9 * n(64), n(56) ** 2, dtype=float16), n(56)],
        lambda columns, side: F.fold(columns, side, 3, padding=1),
    ),
    "overlap_add_audio": (
        lambda n: [terms(n(64), n(622), 4 * n(256), dtype=float32)],
        lambda x: aten.unfold_backward(x, [len(x), (x.shape[1] + 3) * x.shape[2] // 4], 1, x.shape[2], x.shape[2] // 4),
    ),
}


def summed_bytes(arguments: list[Any], result: Tensor) -> int:
    """A table that is added to is read and written, but no more of it than there are terms."""
    sizes = [distinct_bytes(one) for one in arguments if isinstance(one, Tensor)]
    return sum(sizes[1:]) + 2 * min(sizes[0], sizes[2]) if result is arguments[0] else sum(sizes) + result.nbytes
