"""Device time of calls as users write them, with the override off and on."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, bfloat16, float16, float32, uint8

import gemscopy

from .eager_suite import values
from .results import Job, Result, kernels_since, require_same_bits
from .timing import device_time, floor_time, set_count

aten = torch.ops.aten
# Makes the arguments, and calls an op on them.
Case = tuple[Callable[[], list[Any]], Callable[..., Tensor]]


def one(dtype: torch.dtype, *shape: int) -> Callable[[], list[Any]]:
    return lambda: [values(*shape, dtype=dtype)]


def _fsdp2_gradients() -> list[Any]:
    return [values(rows, 2048, dtype=bfloat16) for rows in (2048, 512, 512, 2048, 8192, 8192, 8190)]


def _chunk_cat(*gradients: Tensor) -> Tensor:
    columns = sum(-(-len(gradient) // 8) * 2048 for gradient in gradients)
    return torch._chunk_cat(gradients, 0, 8, out=torch.empty(8, columns, device="cuda"))


def _mla_query() -> list[Any]:
    return [values(128, 2048, 512, dtype=bfloat16).transpose(0, 1), values(2048, 128, 192, dtype=bfloat16)[..., 128:]]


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
    "pixel_shuffle": (one(float16, 8, 256, 128, 128), lambda x: F.pixel_shuffle(x, 2)),
    "channel_shuffle": (one(float16, 64, 232, 28, 28), lambda x: F.channel_shuffle(x, 2)),
    "repeat_kv_heads": (one(bfloat16, 4, 8, 2048, 128), lambda x: x.repeat_interleave(4, 1)),
    "roll_flattened": (one(float16, 4096, 4096), lambda x: x.roll(77)),
    "pad_that_crops": (one(float16, 64, 64, 112, 112), lambda x: F.pad(x, (-1, 2, -1, 2))),
    "slice_backward": (
        one(bfloat16, 8, 32, 2048, 64),
        lambda x: aten.slice_backward(x, [8, 32, 2048, 128], 3, 64, 128, 1),
    ),
    "slice_scatter": (
        lambda: [values(8, 8, length, 128, dtype=bfloat16) for length in (4096, 2048)],
        lambda x, part: x.slice_scatter(part, 2, 0, 2048),
    ),
    "fsdp2_chunk_cat": (_fsdp2_gradients, _chunk_cat),
    "constant_pad_small_planes": (one(bfloat16, 256, 512, 14, 14), lambda x: F.pad(x, (1, 1, 1, 1))),
    "constant_pad_causal_video": (one(bfloat16, 8, 512, 1, 64, 64), lambda x: F.pad(x, (1, 1, 1, 1, 2, 0))),
    "constant_pad_rgb_to_rgba": (one(uint8, 8, 1080, 1920, 3), lambda x: F.pad(x, (0, 1), value=255)),
    "roll_short_rows": (one(float32, 8000000, 4), lambda x: x.roll(1, -1)),
}
COPY: dict[str, Case] = {
    "fp8_weight_transpose_cast": (one(bfloat16, 8192, 4096), lambda x: _dense(x.T, torch.float8_e4m3fn)),
    "stack_planes_on_last_dim": (lambda: list(values(3, 32, 1024, 1024)), lambda *x: torch.stack(x, -1)),
    "stack_bytes_on_last_dim": (lambda: list(values(8, 4194304, dtype=uint8)), lambda *x: torch.stack(x, -1)),
    "cat_mla_query": (_mla_query, lambda *x: torch.cat(x, -1)),
    "cat_odd_lengths": (lambda: [values(1048577, dtype=bfloat16) for _ in range(64)], lambda *x: torch.cat(x)),
    "planes_far_apart": (lambda: [values(8, 60000000, dtype=float32)[:, :4194304]], lambda x: x.T.contiguous()),
    "image_crop_to_planes_f16": (
        lambda: [values(64, 512, 512, 3, dtype=uint8)[:, 31:479, 17:465]],
        lambda x: _dense(x.permute(0, 3, 1, 2), float16),
    ),
}
# Their arguments hold elements that need no reading.
SHARE_READ = {"slice_scatter": 2 / 3}


def time_call(group: str, name: str, case: Case) -> Result:
    make, call = case
    arguments = make()
    expected = call(*arguments)
    moved = expected.nbytes + round(sum(x.nbytes for x in arguments) * SHARE_READ.get(name, 1))
    sets = [arguments, *(make() for _ in range(set_count(moved) - 1))]
    times = {"floor": floor_time(moved), "aten": device_time(call, sets)}
    with gemscopy.override():
        before = gemscopy.stats()["kernels"]
        actual = call(*arguments)
        kernels = kernels_since(before)
        times["gemscopy"] = device_time(call, sets)
    require_same_bits(name, [actual], [expected])
    # A source that is read twice can come from the cache, and would raise the mean.
    times = {contender: max(time, times["floor"]) for contender, time in times.items()}
    return Result(group, name, times, {"bytes": moved, "kernels": kernels})


def jobs() -> Iterator[Job]:
    for group, cases in (("rearranging calls", REARRANGE), ("copying calls", COPY)):
        for name, case in cases.items():
            yield Job(group, name, functools.partial(time_call, group, name, case))
