"""Calls that move data, as users write them: at recorded sizes, or at others that a seed draws."""

import functools
import random
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, bfloat16, float16, float32, uint8

from .layouts import values

aten = torch.ops.aten
Resize = Callable[[int], int]
Make = Callable[[Resize], list[Any]]
# Makes the arguments, and calls an op on them.
Case = tuple[Make, Callable[..., Tensor]]


def resizer(seed: int | None) -> Resize:
    """Moves each size of 14 or more by up to a third, to a multiple of 8 for an even seed."""

    @functools.cache
    def resize(size: int) -> int:
        if seed is None or size < 14:
            return size
        multiple = 1 if seed % 2 else 8
        return round(size * random.Random(f"{seed} {size}").uniform(0.67, 1.33) / multiple) * multiple

    return resize


def one(dtype: torch.dtype, *shape: int) -> Callable[[Resize], list[Any]]:
    return lambda n: [values(*map(n, shape), dtype=dtype)]


def _fsdp2_gradients(n: Resize) -> list[Any]:
    return [values(n(rows), 2048, dtype=bfloat16) for rows in (2048, 512, 512, 2048, 8192, 8192, 8190)]


def _chunk_cat(*gradients: Tensor) -> Tensor:
    columns = sum(-(-len(gradient) // 8) * 2048 for gradient in gradients)
    return torch._chunk_cat(gradients, 0, 8, out=torch.empty(8, columns, device="cuda"))


def _mla_query(n: Resize) -> list[Any]:
    heads, tokens = n(128), n(2048)
    return [
        values(heads, tokens, 512, dtype=bfloat16).transpose(0, 1),
        values(tokens, heads, 192, dtype=bfloat16)[..., 128:],
    ]


def _second_half_backward(x: Tensor) -> Tensor:
    half = x.shape[3]
    result: Tensor = aten.slice_backward(x, [*x.shape[:3], 2 * half], 3, half, 2 * half, 1)
    return result


def _dense(x: Tensor, dtype: torch.dtype) -> Tensor:
    return x.to(dtype, memory_format=torch.contiguous_format)


REARRANGE: dict[str, Case] = {
    "flip_width_u8": (one(uint8, 256, 3, 224, 224), lambda x: x.flip(-1)),
    "flip_bgr_to_rgb_hwc": (one(uint8, 8, 1080, 1920, 3), lambda x: x.flip(-1)),
    "flip_sequence": (one(bfloat16, 16, 2048, 1024), lambda x: x.flip(1)),
    "reflect_pad_image": (one(float16, 16, 64, 256, 256), lambda x: F.pad(x, (1, 1, 1, 1), "reflect")),
    "reflect_pad_audio": (one(float32, 32, 1, 480000), lambda x: F.pad(x, (200, 200), "reflect")),
    "replicate_pad_video": (one(bfloat16, 1, 128, 17, 128, 128), lambda x: F.pad(x, (1, 1, 1, 1, 2, 0), "replicate")),
    "circular_pad_weather": (one(float16, 4, 69, 360, 720), lambda x: F.pad(x, (2, 2, 0, 0), "circular")),
    "upsample_nearest_unet": (one(float16, 8, 640, 64, 64), lambda x: F.interpolate(x, scale_factor=2.0)),
    "upsample_nearest_video": (one(bfloat16, 1, 256, 9, 64, 64), lambda x: F.interpolate(x, scale_factor=2.0)),
    "im2col_3x3": (one(float16, 16, 64, 56, 56), lambda x: F.unfold(x, 3, padding=1)),
    "pixel_shuffle": (lambda n: [values(8, 4 * n(64), n(128), n(128))], lambda x: F.pixel_shuffle(x, 2)),
    "channel_shuffle": (lambda n: [values(n(64), 2 * n(116), n(28), n(28))], lambda x: F.channel_shuffle(x, 2)),
    "repeat_kv_heads": (one(bfloat16, 4, 8, 2048, 128), lambda x: x.repeat_interleave(4, 1)),
    "roll_flattened": (one(float16, 4096, 4096), lambda x: x.roll(77)),
    "pad_that_crops": (one(float16, 64, 64, 112, 112), lambda x: F.pad(x, (-1, 2, -1, 2))),
    "slice_backward": (one(bfloat16, 8, 32, 2048, 64), _second_half_backward),
    "slice_scatter": (
        lambda n: [values(8, 8, n(2048) * times, 128, dtype=bfloat16) for times in (2, 1)],
        lambda x, part: x.slice_scatter(part, 2, 0, part.shape[2]),
    ),
    "fsdp2_chunk_cat": (_fsdp2_gradients, _chunk_cat),
    "constant_pad_small_planes": (one(bfloat16, 256, 512, 14, 14), lambda x: F.pad(x, (1, 1, 1, 1))),
    "constant_pad_causal_video": (one(bfloat16, 8, 512, 1, 64, 64), lambda x: F.pad(x, (1, 1, 1, 1, 2, 0))),
    "constant_pad_rgb_to_rgba": (one(uint8, 8, 1080, 1920, 3), lambda x: F.pad(x, (0, 1), value=255)),
    "roll_short_rows": (one(float32, 8000000, 4), lambda x: x.roll(1, -1)),
}
COPY: dict[str, Case] = {
    "fp8_weight_transpose_cast": (
        lambda n: [values(16 * n(512), 16 * n(256), dtype=bfloat16)],
        lambda x: _dense(x.T, torch.float8_e4m3fn),
    ),
    "stack_planes_on_last_dim": (lambda n: list(values(3, n(32), n(1024), n(1024))), lambda *x: torch.stack(x, -1)),
    "stack_bytes_on_last_dim": (lambda n: list(values(8, n(4194304), dtype=uint8)), lambda *x: torch.stack(x, -1)),
    "cat_mla_query": (_mla_query, lambda *x: torch.cat(x, -1)),
    "cat_odd_lengths": (
        lambda n: [values(n(1048576) | 1, dtype=bfloat16) for _ in range(n(64))],
        lambda *x: torch.cat(x),
    ),
    "planes_far_apart": (
        lambda n: [values(8, n(60000000), dtype=float32)[:, : n(4194304)]],
        lambda x: x.T.contiguous(),
    ),
    "image_crop_to_planes_f16": (
        lambda n: [values(n(64), n(512), n(512), 3, dtype=uint8)[:, 31:-33, 17:-47]],
        lambda x: _dense(x.permute(0, 3, 1, 2), float16),
    ),
}


def _edge_pad(mode: str, pad: int, dtype: torch.dtype, *shape: int) -> Case:
    """Of a channels-last image or video."""
    pads = (pad,) * 2 * (len(shape) - 2)
    return lambda n: [values(*map(n, shape), dtype=dtype).movedim(-1, 1)], lambda x: F.pad(x, pads, mode)


CHANNELS_LAST_PADS: dict[str, Case] = {
    "reflect_features": _edge_pad("reflect", 1, float16, 16, 256, 256, 64),
    "reflect_residual_block": _edge_pad("reflect", 1, bfloat16, 8, 64, 64, 256),
    "reflect_rgb": _edge_pad("reflect", 3, float16, 32, 512, 512, 3),
    "replicate_float32": _edge_pad("replicate", 2, float32, 4, 135, 240, 96),
    "replicate_video": _edge_pad("replicate", 1, bfloat16, 1, 17, 128, 128, 128),
}
# Kinds that have lost to aten.
HARD: dict[str, Case] = {
    "cat_of_transposes": (lambda n: list(values(2, n(4096), n(4096), dtype=float32).mT), lambda *x: torch.cat(x, -1)),
    "upsample_long_odd_rows_by_3": (
        lambda n: [values(n(16), 8, n(40000) | 1, dtype=float32)],
        lambda x: F.interpolate(x, scale_factor=3.0),
    ),
}
