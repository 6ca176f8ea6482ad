"""Copies between the host and the GPU on an idle machine, in wall time with the override off and on."""

import functools
import statistics
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor, bfloat16, float16, float32, uint8

import gemscopy
from gemscopy._timing import override_times, wall_time

from ..cases.calls import Case, Resize, resizer
from ..cases.layouts import MIB, values
from ..harness.results import Benchmark, Result, kernels_run_by, require_same_bits

ROUNDS = 7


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


def sized(case: Case, seed: int | None = None) -> functools.partial[Tensor]:
    return functools.partial(case[1], *case[0](resizer(seed)))


@functools.cache
def _ballast() -> Tensor:
    return torch.zeros(256 * MIB, dtype=uint8)


def _flush_cpu_caches(_: list[Tensor]) -> None:
    _ballast().add_(1)


def _rewrite(buffers: list[Tensor]) -> None:
    for buffer in buffers:
        buffer.add_(0)


# What the CPU does to the host's side before each call, the floor's too. The link is slower on lines in its caches.
CACHES = {"": _flush_cpu_caches, ", just written": _rewrite}


def link_time(size: int, is_upload: bool, prepare: Callable[[list[Tensor]], None]) -> float:
    host, gpu = pinned(uint8, size), values(size, dtype=uint8)
    copy = functools.partial(_into, *[gpu, host][:: 1 if is_upload else -1])
    return statistics.median(wall_time(copy, functools.partial(prepare, [host])) for _ in range(ROUNDS))


def time_copy(group: str, name: str, case: Case, seed: int | None, prepare: Callable[[list[Tensor]], None]) -> Result:
    call = sized(case, seed)
    written = call()
    torch.cuda.synchronize()
    expected = written.clone()
    written.zero_()
    with gemscopy.override():
        kernels = kernels_run_by(call)
        actual = call()
    torch.cuda.synchronize()
    require_same_bits(name, [actual], [expected])
    on_host = [tensor for tensor in call.args[:2] if tensor.is_cpu]
    times = override_times(call, ROUNDS, functools.partial(prepare, on_host))
    size = expected.numel() * min(tensor.itemsize for tensor in (expected, *call.args[:2]))
    # A broadcast need not cross the link, and would raise the mean.
    times["floor"] = min(link_time(size, expected.is_cuda, prepare), times["gemscopy"])
    return Result(group, name, times, {"bytes": size, "kernels": kernels})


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


def benchmarks(seeds: list[int]) -> Iterator[Benchmark]:
    for kind, cases in (("pinned copies", PINNED), ("pageable copies", PAGEABLE)):
        for seed, caches in [(None, caches) for caches in CACHES] + [(seed, "") for seed in seeds]:
            for name, case in cases.items():
                group, title = (kind + caches, name) if seed is None else (f"fresh {kind}", f"seed{seed} {name}")
                yield Benchmark(group, title, functools.partial(time_copy, group, title, case, seed, CACHES[caches]))
    for name, case in PINNED.items():
        group = "matmuls beside pinned copies"
        yield Benchmark(group, name, functools.partial(time_matmuls_beside, group, name, case))
