"""Calls that take indices or masks, as users write them. calls.py says how a case is laid out."""

import math
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, bfloat16, float16, float32, uint8

from .calls import Case, Resize
from .layouts import values


def indices(below: int, *shape: int) -> Tensor:
    return torch.randint(below, shape, device="cuda")


def distinct(count: int, below: int) -> Tensor:
    return torch.randperm(below, device="cuda")[:count].clone()


def mask(share: float, *shape: int) -> Tensor:
    return torch.rand(shape, device="cuda") < share


def rows_of(dtype: torch.dtype, table: list[int], *picked: int) -> Callable[[Resize], list[Any]]:
    return lambda n: [values(*map(n, table), dtype=dtype), indices(n(table[0]), *map(n, picked))]


def slices_of(dtype: torch.dtype, table: list[int], dim: int, count: int) -> Callable[[Resize], list[Any]]:
    """A table, and distinct indices along one of its dimensions."""

    def make(n: Resize) -> list[Any]:
        size = n(table[dim])
        return [values(*map(n, table), dtype=dtype), distinct(size * count // table[dim], size)]

    return make


def in_order(make: Callable[[Resize], list[Any]]) -> Callable[[Resize], list[Any]]:
    def make_sorted(n: Resize) -> list[Any]:
        table, index = make(n)
        return [table, index.sort()[0]]

    return make_sorted


def with_rows(make: Callable[[Resize], list[Any]]) -> Callable[[Resize], list[Any]]:
    def make_with_rows(n: Resize) -> list[Any]:
        table, index = make(n)
        return [table, index, values(len(index), *table.shape[1:], dtype=table.dtype)]

    return make_with_rows


def _hidden_rows(n: Resize) -> list[Any]:
    return [values(n(32), n(1024), n(2048), dtype=bfloat16), indices(n(32), n(8192)), indices(n(1024), n(8192))]


def _kept_patches(n: Resize) -> list[Any]:
    return [values(n(256), n(196), n(768), dtype=bfloat16), indices(n(196), n(256), n(147), 1).expand(-1, -1, n(768))]


def _relative_positions(n: Resize) -> list[Any]:
    size = n(512)
    steps = torch.arange(size, device="cuda")
    return [values(n(96), size, size), (steps[:, None] - steps + size // 2).clamp(0, size - 1).expand(n(96), -1, -1)]


def _beams(n: Resize) -> list[Any]:
    order = distinct(n(40), n(40)).int()[:, None].repeat(1, 12)[:, 0]
    return [values(n(40), 12, n(1500), n(64), dtype=bfloat16), order]


def _static_kv(n: Resize) -> list[Any]:
    new = values(8, n(2048), 8, n(128), dtype=bfloat16).transpose(1, 2)
    return [values(8, 8, 2 * n(2048), n(128), dtype=bfloat16), torch.arange(n(2048), device="cuda"), new]


def _paged_kv(n: Resize) -> list[Any]:
    new = values(n(8192), 48, n(128), dtype=bfloat16)[:, 32:40]
    return [values(n(65536), 8, n(128), dtype=bfloat16), distinct(n(8192), n(65536)), new]


def _merged_tokens(n: Resize) -> list[Any]:
    batch, count, width = n(64), n(512), n(640)
    places = torch.rand(batch, 2 * count, device="cuda").argsort()[:, :count, None].contiguous()
    return [values(batch, 2 * count, width), places.expand(-1, -1, width), values(batch, count, width)]


def masking(dtype: torch.dtype, shape: list[int], share: float, *masked: int) -> Callable[[Resize], list[Any]]:
    return lambda n: [values(*map(n, shape), dtype=dtype), mask(share, *map(n, masked))]


def _embed(table: Tensor, index: Tensor) -> Tensor:
    return F.embedding(index, table)


def _rows(table: Tensor, *index: Tensor) -> Tensor:
    return table[index]


def _columns(table: Tensor, index: Tensor) -> Tensor:
    return table[:, index]


def _select(dim: int) -> Callable[..., Tensor]:
    return lambda table, index: table.index_select(dim, index)


def _copy_into(dim: int) -> Callable[..., Tensor]:
    return lambda table, index, new: table.index_copy_(dim, index, new)


LOOKUP: dict[str, Case] = {
    "token_embedding_prefill": (rows_of(bfloat16, [128256, 4096], 4, 2048), _embed),
    "recsys_embedding_dim_16": (
        lambda n: [values(n(4000000), 16, dtype=float32), indices(n(4000000), n(400000))],
        _embed,
    ),
    "glove_embedding_dim_300_half": (rows_of(float16, [400000, 300], 256, 256), _embed),
    "gnn_neighbours_dim_47": (rows_of(float32, [500000, 47], 400000), _select(0)),
    "moe_permute_tokens": (rows_of(bfloat16, [8192, 2048], 16384), _rows),
    "beam_reorder_kv": (rows_of(bfloat16, [16, 8, 1024, 128], 16), _select(0)),
    "kv_keep_positions": (in_order(slices_of(bfloat16, [8, 8, 4096, 128], 2, 2048)), _select(2)),
    "vit_keep_patches_dim1": (slices_of(bfloat16, [256, 197, 768], 1, 98), _select(1)),
    "channel_shuffle_index": (slices_of(float16, [64, 232, 28, 28], 1, 232), _columns),
    "gptq_column_permute": (slices_of(float16, [4096, 4096], 1, 4096), _columns),
    "paged_kv_blocks": (rows_of(bfloat16, [4096, 16, 8, 128], 16, 64), _rows),
    "two_index_hidden_rows": (_hidden_rows, _rows),
    "mae_gather_expanded_index": (_kept_patches, lambda x, index: x.gather(1, index)),
    "deberta_gather_last_dim": (_relative_positions, lambda x, index: x.gather(2, index)),
    "point_cloud_xyz": (in_order(rows_of(float32, [2000000, 3], 2000000)), _rows),
    "gnn_attention_heads_dim_8": (rows_of(float32, [169343, 8], 1335586), _select(0)),
    "whisper_beams_strided_int32": (_beams, _select(0)),
}
SCATTER: dict[str, Case] = {
    "static_kv_prefill": (_static_kv, _copy_into(2)),
    "paged_kv_write": (_paged_kv, lambda x, index, new: x.index_put_((index,), new)),
    "moe_unpermute": (with_rows(slices_of(bfloat16, [16384, 2048], 0, 16384)), _copy_into(0)),
    "token_merge_scatter_expanded": (_merged_tokens, lambda x, index, new: x.scatter_(1, index, new)),
    "replay_buffer_frames": (with_rows(slices_of(uint8, [20000, 4, 84, 84], 0, 1024)), _copy_into(0)),
}
SHORT_SCATTER: dict[str, Case] = {
    f"rows_of_{width * dtype.itemsize}_bytes": (
        with_rows(slices_of(dtype, [4000000, width], 0, 1000000)),
        _copy_into(0),
    )
    for dtype, width in ((uint8, 3), (float32, 3), (float16, 7), (float32, 13))
}
FEW_COLUMNS: dict[str, Case] = {
    "vocabulary_subset": (in_order(slices_of(float16, [4096, 32000], 1, 8000)), _columns),
    "vocabulary_subset_in_any_order": (slices_of(float16, [4096, 32000], 1, 8000), _columns),
}
MASKED: dict[str, Case] = {
    "moe_mask_rows": (masking(bfloat16, [32768, 2048], 0.1, 32768, 1), lambda x, m: x.masked_fill(m, 0)),
    "attention_mask_fill": (
        masking(bfloat16, [16, 12, 512, 512], 0.2, 16, 1, 512, 512),
        lambda x, m: x.masked_fill(m, -1e4),
    ),
    "causal_where_scalar": (
        lambda n: [*masking(float16, [8, 12, 1024, 1024], 0.5, 1, 1, 1024, 1024)(n), values()],
        lambda x, m, scalar: torch.where(m, x, scalar),
    ),
    "mask_tokens_where": (
        lambda n: [*masking(bfloat16, [256, 197, 768], 0.4, 256, 197, 1)(n), values(n(768), dtype=bfloat16)],
        lambda x, m, token: torch.where(m, token, x),
    ),
    "longformer_odd_rows_fill": (
        lambda n: [values(2, 12, n(4096), n(513) | 1).transpose(1, 2), mask(0.1, 2, n(4096), 1, 1)],
        lambda x, m: x.masked_fill(m, 0),
    ),
}
SMALL: dict[str, Case] = {
    "decode_mask_fill": (masking(bfloat16, [8, 1, 1, 1024], 0.2, 8, 1, 1, 1024), lambda x, m: x.masked_fill(m, -1e4)),
    "small_pad": (lambda n: [values(1, n(64), n(56), n(56), dtype=float32)], lambda x: F.pad(x, (1, 1, 1, 1))),
    "decode_embedding": (rows_of(bfloat16, [32000, 4096], 8, 1), _embed),
    "decode_kv_write": (
        lambda n: [
            values(8, 8, n(1024), n(128), dtype=bfloat16),
            indices(n(1024), 1),
            values(8, 8, 1, n(128), dtype=bfloat16),
        ],
        _copy_into(2),
    ),
    "decode_rope_rows": (rows_of(bfloat16, [8192, 128], 8, 1), _rows),
    "swin_position_bias": (rows_of(float16, [169, 12], 2401), _rows),
}


def distinct_bytes(tensor: Tensor) -> int:
    return tensor.itemsize * math.prod(n for n, stride in zip(tensor.shape, tensor.stride(), strict=True) if stride)


def lookup_bytes(arguments: list[Tensor], result: Tensor) -> int:
    table, *keys = map(distinct_bytes, arguments)
    return result.nbytes + min(table, result.nbytes) + sum(keys)


def scatter_bytes(arguments: list[Tensor], _: Tensor) -> int:
    return distinct_bytes(arguments[1]) + 2 * arguments[2].nbytes
