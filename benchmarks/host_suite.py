"""Copies between the host and the GPU, and programs made of them, in wall time with the override off and on."""

import functools
import statistics
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor, bfloat16, float16, float32, uint8

import gemscopy

from .calls import Case, Resize, resizer
from .cases import MIB
from .eager_suite import time_override, values
from .results import Job, Result, kernels_run_by, require_same_bits
from .timing import wall_times


def pageable(dtype: torch.dtype, *shape: int) -> Tensor:
    return values(*shape, dtype=dtype).cpu()


def pinned(dtype: torch.dtype, *shape: int) -> Tensor:
    return torch.empty(shape, dtype=dtype, pin_memory=True).copy_(values(*shape, dtype=dtype))


def _into(dst: Tensor, src: Tensor) -> Tensor:
    return dst.copy_(src, non_blocking=True)


def _with_gpu_twin(host: Tensor) -> list[Any]:
    return [values(*host.shape, dtype=bfloat16), host]


def _kv_window(n: Resize) -> Tensor:
    return pinned(bfloat16, 8, 8, 2 * n(2048), 128)[:, :, : n(2048)]


def _kv_blocks(n: Resize) -> list[Any]:
    pool, cache = pinned(bfloat16, 4 * n(1024), n(16), 8, 128), values(n(1024), n(16), 8, 128, dtype=bfloat16)
    return [cache, pool[::4], list(cache), list(pool[::4])]


def _copy_blocks(cache: Tensor, _: Tensor, dsts: list[Tensor], srcs: list[Tensor]) -> Tensor:
    torch._foreach_copy_(dsts, srcs, non_blocking=True)
    return cache


PINNED: dict[str, Case] = {
    "upload_column_shard": (
        lambda n: [pinned(bfloat16, n(8192), n(8192))[:, : n(2048)]],
        lambda x: x.to("cuda", non_blocking=True),
    ),
    "upload_transposed": (lambda n: _with_gpu_twin(pinned(bfloat16, n(4096), n(8192)).T), _into),
    "upload_kv_window": (lambda n: _with_gpu_twin(_kv_window(n)), _into),
    "upload_nhwc_u8_to_bf16": (
        lambda n: _with_gpu_twin(pinned(uint8, n(256), n(224), n(224), 3).permute(0, 3, 1, 2)),
        _into,
    ),
    "download_kv_window": (lambda n: _with_gpu_twin(_kv_window(n))[::-1], _into),
    "upload_list_of_kv_blocks": (_kv_blocks, _copy_blocks),
}
PAGEABLE: dict[str, Case] = {
    "upload_256MB": (lambda n: [pageable(float32, n(64), 1024, 1024)], Tensor.cuda),
    "upload_image_batch": (lambda n: [pageable(float32, n(64), 3, n(224), n(224))], Tensor.cuda),
    "upload_cast": (lambda n: [pageable(float32, n(8192), n(4096))], lambda x: x.to("cuda", bfloat16)),
    "upload_u8_to_f16": (
        lambda n: [pageable(uint8, n(16), n(720), n(1280), 3).permute(0, 3, 1, 2)],
        lambda x: x.to("cuda", float16, memory_format=torch.contiguous_format),
    ),
    "upload_scalar_broadcast": (
        lambda n: [values(n(256), 3, 224, 224, dtype=float32)[..., : n(85), : n(137)], pageable(float32, 1, 1, 1)],
        Tensor.copy_,
    ),
    "download_fresh_256MB": (lambda n: [values(n(64), 1024, 1024, dtype=float32)], Tensor.cpu),
    "download_into_pageable": (
        lambda n: [pageable(float32, n(32), 1024, 1024), values(n(32), 1024, 1024, dtype=float32)],
        Tensor.copy_,
    ),
}


@functools.cache
def _ballast() -> Tensor:
    return torch.zeros(256 * MIB, dtype=uint8)


def _flush_cpu_caches() -> None:
    """The GPU is slow to read what aten's threads have left in their caches, and the floor's memory is in none."""
    _ballast().add_(1)


def link_time(size: int, is_upload: bool) -> float:
    pair = [values(size, dtype=uint8), torch.empty(size, dtype=uint8, pin_memory=True)][:: 1 if is_upload else -1]
    return wall_times({"link": functools.partial(_into, *pair)}, 1)["link"]


def time_copy(group: str, name: str, case: Case, seed: int | None) -> Result:
    arguments = case[0](resizer(seed))
    call = functools.partial(case[1], *arguments)
    written = call()
    torch.cuda.synchronize()
    expected = written.clone()
    written.zero_()
    with gemscopy.override():
        kernels = kernels_run_by(call)
        actual = call()
    torch.cuda.synchronize()
    require_same_bits(name, [actual], [expected])
    result = time_override(group, name, lambda: call, 1, _flush_cpu_caches)
    size = expected.numel() * min(tensor.itemsize for tensor in (expected, *arguments[:2]))
    # A broadcast need not cross the link, and would raise the mean.
    result.microseconds["floor"] = min(link_time(size, expected.is_cuda), result.microseconds["gemscopy"])
    result.details = {"bytes": size, "kernels": kernels}
    return result


def time_matmuls_beside(group: str, name: str, case: Case) -> Result:
    """Here "aten" is a flat pinned copy of as many bytes. The times are those of the ten matmuls."""
    arguments, matrix, side = case[0](resizer(None)), values(8192, 8192, dtype=bfloat16), torch.cuda.Stream()
    size = case[1](*arguments).nbytes
    flat = values(size, dtype=uint8), pinned(uint8, size)

    def beside(copy: Callable[[], object]) -> float:
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        torch.cuda.synchronize()
        start.record()
        for _ in range(10):
            matrix @ matrix
        end.record()
        with torch.cuda.stream(side):
            while not end.query():
                copy()
                side.synchronize()
        return float(start.elapsed_time(end) * 1000)

    copies = {"aten": functools.partial(_into, *flat), "gemscopy": functools.partial(case[1], *arguments)}
    with gemscopy.override():
        rounds = [{contender: beside(copy) for contender, copy in copies.items()} for _ in range(7)]
    return Result(group, name, {contender: statistics.median(one[contender] for one in rounds) for contender in copies})


def _load_weights(width: int, depth: int) -> Callable[[], object]:
    layers = (torch.nn.TransformerEncoderLayer(width, 16, 4 * width, device="cuda") for _ in range(depth))
    model = torch.nn.Sequential(*layers)
    weights = {name: tensor.cpu() for name, tensor in model.state_dict().items()}
    return functools.partial(model.bfloat16().load_state_dict, weights)


def _augment() -> Callable[[], object]:
    from torchvision.transforms import v2

    images = torch.randint(256, (256, 3, 256, 256), dtype=uint8, device="cuda")
    steps = [v2.RandomResizedCrop(224), v2.RandomHorizontalFlip(1), v2.ToDtype(float32, scale=True)]
    transform = v2.Compose([*steps, v2.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]), v2.RandomErasing(1)])

    def augment() -> None:
        torch.default_generator.manual_seed(0)
        for _ in range(8):
            transform(images)

    return augment


def jobs(seeds: list[int]) -> Iterator[Job]:
    for kind, cases in (("pinned copies", PINNED), ("pageable copies", PAGEABLE)):
        for seed in (None, *seeds):
            for name, case in cases.items():
                group, title = (kind, name) if seed is None else (f"fresh {kind}", f"seed{seed} {name}")
                yield Job(group, title, functools.partial(time_copy, group, title, case, seed))
    for name, case in PINNED.items():
        group = "matmuls beside pinned copies"
        yield Job(group, name, functools.partial(time_matmuls_beside, group, name, case))
    loads: dict[str, Callable[[], Callable[[], object]]] = {
        f"load_state_dict_{width}x{depth}": functools.partial(_load_weights, width, depth)
        for width, depth in ((1024, 12), (4096, 2))
    }
    for name, make in {**loads, "augmentations": _augment}.items():
        yield Job("loading programs", name, functools.partial(time_override, "loading programs", name, make, 1))
