"""The copies that the benchmark times: recorded layouts, and fresh ones drawn from a seed."""

import json
import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

MIB = 2**20
LARGE = 4 * MIB  # read plus written
RANDOM_CASE_BYTES = 64 * MIB


def workload(name: str) -> list[dict[str, Any]]:
    cases: list[dict[str, Any]] = json.loads((Path(__file__).parent / "workloads" / f"{name}.json").read_text())
    return cases


def random_values(count: int, dtype: torch.dtype, device: str = "cuda") -> Tensor:
    """Numbers that every dtype holds. Zeros would hide mistakes, and can move faster."""
    return torch.randint(1, 100, (count,), dtype=torch.uint8, device=device).to(dtype)


def values(*shape: int, dtype: torch.dtype = torch.float16) -> Tensor:
    return random_values(math.prod(shape), dtype).view(shape)


@dataclass(frozen=True)
class Side:
    stride: tuple[int, ...]
    offset: int
    dtype: torch.dtype

    @classmethod
    def of(cls, tensor: Tensor) -> "Side":
        return cls(tensor.stride(), int(tensor.storage_offset()), tensor.dtype)

    def length(self, shape: Sequence[int]) -> int:
        """That of the shortest storage that holds the view."""
        return self.offset + 1 + sum((size - 1) * stride for size, stride in zip(shape, self.stride, strict=True))

    def make(self, shape: Sequence[int], device: str = "cuda") -> Tensor:
        return random_values(self.length(shape), self.dtype, device).as_strided(shape, self.stride, self.offset)

    def distinct_bytes(self, shape: Sequence[int]) -> int:
        return math.prod(size for size, stride in zip(shape, self.stride, strict=True) if stride) * self.dtype.itemsize


@dataclass(frozen=True)
class CopyCase:
    group: str
    name: str
    shape: tuple[int, ...]
    dst: Side
    src: Side

    @classmethod
    def between(cls, group: str, name: str, dst: Tensor, src: Tensor) -> "CopyCase":
        return cls(group, name, tuple(dst.shape), Side.of(dst), Side.of(src))

    @property
    def moved_bytes(self) -> int:
        return self.dst.distinct_bytes(self.shape) + self.src.distinct_bytes(self.shape)

    def make(self, device: str = "cuda") -> tuple[Tensor, Tensor]:
        return self.dst.make(self.shape, device), self.src.make(self.shape, device)


def meta(shape: Sequence[int], dtype: torch.dtype) -> Tensor:
    return torch.empty(shape, dtype=dtype, device="meta")


def _recorded(name: str, large_group: str, small_group: str) -> Iterator[CopyCase]:
    for entry in workload(name):
        dst, src = (
            Side(tuple(entry[f"{side}_stride"]), entry[f"{side}_offset"], getattr(torch, entry[f"{side}_dtype"]))
            for side in ("dst", "src")
        )
        shape = tuple(entry["shape"])
        is_large = dst.distinct_bytes(shape) + src.distinct_bytes(shape) > LARGE
        yield CopyCase(large_group if is_large else small_group, entry["name"], shape, dst, src)


def recorded_cases() -> list[CopyCase]:
    return [
        *_recorded("model_layouts", "large model layouts", "small model layouts"),
        *_recorded("permutations", "permutations", "permutations"),
    ]


def _random_shape(rng: random.Random, rank: int, count: int, multiple: int) -> list[int]:
    """About `count` elements, in sizes of at least 4 that are multiples of `multiple`."""
    while True:
        weights = [rng.uniform(1, 2.5) for _ in range(rank)]
        shape = [max(round(count ** (weight / sum(weights)) / multiple), 1) * multiple for weight in weights]
        if min(shape) >= 4 and 0.7 < math.prod(shape) / count < 1.3:
            return shape


def _permuted(rng: random.Random, shape: Sequence[int], dtype: torch.dtype) -> Tensor:
    order = list(range(len(shape)))
    while order == sorted(order):
        rng.shuffle(order)
    return meta(shape, dtype).permute(order)


def random_permutations(seed: int) -> Iterator[CopyCase]:
    rng = random.Random(seed)
    for index in range(24):
        rank, is_round = 2 + index // 2 % 6, index % 2 == 0
        dtype = rng.choice([torch.uint8, torch.bfloat16, torch.bfloat16, torch.float32])
        multiple = (16 if rank < 5 else 8) if is_round else 1
        shape = _random_shape(rng, rank, RANDOM_CASE_BYTES // dtype.itemsize, multiple)
        src = _permuted(rng, shape, dtype)
        name = f"seed{seed}_perm{rank}d_{'round' if is_round else 'ragged'}_{index}"
        yield CopyCase.between("fresh permutations", name, meta(src.shape, dtype), src)


def uneven_permutations(seed: int) -> Iterator[CopyCase]:
    """From 256 KiB to 64 MiB, with dimensions as short as 2: these probe the edges of the planner's rules."""
    rng = random.Random(seed)
    for index in range(24):
        dtype = rng.choice([torch.uint8, torch.bfloat16, torch.float32, torch.int64])
        count = 2 ** (18 + index // 3) // dtype.itemsize  # the least; the most is twice that
        shape: list[int] = []
        while not count <= math.prod(shape) < 2 * count:
            shape = [round(2 ** rng.uniform(1, 8)) for _ in range(rng.randint(3, 7))]
        src = _permuted(rng, shape, dtype)
        yield CopyCase.between("uneven permutations", f"seed{seed}_uneven_{index}", meta(src.shape, dtype), src)


def gapped_permutations(seed: int) -> Iterator[CopyCase]:
    """Narrow elements, with gaps between very short rows of the source or the destination: our weakest copies."""
    rng = random.Random(seed)
    for index in range(12):
        dtype, width = (torch.uint8, torch.uint8, torch.float16)[index % 3], rng.randint(2, 12)
        outer = _random_shape(rng, rng.randint(2, 4), 16 * MIB // width, 1)
        gapped = meta((*outer, width + rng.randint(1, 8)), dtype)[..., :width]
        order = list(range(gapped.dim()))
        while order[-1] == len(outer):
            rng.shuffle(order)
        gapped = gapped.permute(order)
        dst, src = (meta(gapped.shape, dtype), gapped)[:: (-1) ** index]
        yield CopyCase.between("gapped permutations", f"seed{seed}_gapped_{width}_{index}", dst, src)


def random_slices(seed: int) -> Iterator[CopyCase]:
    """Rows of any length that start anywhere, in the source, the destination or both."""
    rng = random.Random(seed)
    for index in range(12):
        dtype = (torch.uint8, torch.float16, torch.float16, torch.float32)[index % 4]
        width = round(2 ** rng.uniform(5, 13))
        rows = RANDOM_CASE_BYTES // dtype.itemsize // width
        dst, src = (
            meta((rows, width + rng.randint(4, 9)), dtype).narrow(1, rng.randint(0, 3), width) for _ in range(2)
        )
        dense = meta((rows, width), dtype)
        dst, src = ((dense, src), (dst, dense), (dst, src))[index % 3]
        yield CopyCase.between("fresh unaligned slices", f"seed{seed}_slice_{width}_{index}", dst, src)


def model_like_layouts(seed: int) -> Iterator[CopyCase]:
    """Kinds of copy that models make, at sizes that were not recorded. Each moves 4 to 128 MB."""
    rng = random.Random(seed)
    half, group = torch.bfloat16, "fresh model layouts"

    def batch(*sizes: int) -> int:
        return max(round(2 ** rng.uniform(20, 25) / math.prod(sizes)), 1)

    heads, head, tokens = rng.choice([12, 16, 20, 32]), rng.choice([64, 80, 96, 128]), rng.choice([197, 257, 577, 1024])
    fused = meta((batch(tokens, heads, head), tokens, 3, heads, head), half)
    width, rotated = rng.choice([(128, 96), (256, 80), (192, 88), (128, 76)])
    channels, length = rng.choice([384, 512, 768, 1280]), rng.choice([49, 196, 499, 1500, 2047])
    side, crop = rng.choice([(256, 224), (512, 447), (333, 299), (640, 518)])
    top, left = (rng.randint(0, side - crop) for _ in range(2))
    images = meta((batch(3, crop, crop), side, side, 3), torch.uint8)[:, top : top + crop, left : left + crop]
    odd = rng.choice([197, 577, 1025, 50257])
    sources = {
        "split_heads": fused[:, :, 1].transpose(1, 2),
        "merge_heads": meta((batch(tokens, heads, head), heads, tokens, head), half).transpose(1, 2),
        "partial_rotary": meta((batch(heads, rotated), heads, width), half)[..., :rotated],
        "tokens_to_channels": meta((batch(length, channels), length, channels), half).mT,
        "channels_to_tokens": meta((batch(length, channels), channels, length), half).mT,
        "drop_class_token": meta((batch(tokens, channels), tokens, channels), half)[:, 1:],
    }
    for name, src in sources.items():
        yield CopyCase.between(group, f"seed{seed}_{name}", meta(src.shape, half), src)
    rows, weights = batch(odd), meta((16 * batch(16, 4 * channels), 4 * channels), half).T
    pairs = {
        "rows_into_padding": (meta((rows, odd + -odd % 8), half)[:, :odd], meta((rows, odd), half)),
        "crop_and_cast": (meta((len(images), 3, crop, crop), half), images.permute(0, 3, 1, 2)),
        "fp8_transpose": (meta(weights.shape, torch.float8_e4m3fn), weights),
    }
    for name, (dst, src) in pairs.items():
        yield CopyCase.between(group, f"seed{seed}_{name}", dst, src)


def switched_casts() -> Iterator[CopyCase]:
    """Pairs that have no kernel of their own: one for each pair of widths, flat and in other layouts."""
    pairs = [
        ("int8", "float8_e4m3fn"), ("float8_e4m3fn", "bfloat16"), ("bool", "float32"), ("uint8", "int64"),
        ("float16", "float8_e5m2"), ("int16", "float16"), ("float16", "int32"), ("bfloat16", "float64"),
        ("float32", "uint8"), ("int32", "bfloat16"), ("int32", "float32"), ("int32", "int64"),
        ("int64", "bool"), ("float64", "float16"), ("int64", "int32"), ("int64", "float64"),
        ("bfloat16", "float32"), ("float32", "bfloat16"),
    ]  # fmt: skip
    for index, names in enumerate(pairs):
        src_dtype, dst_dtype = (getattr(torch, name) for name in names)
        rows = 2 * RANDOM_CASE_BYTES // (src_dtype.itemsize + dst_dtype.itemsize) // 4096
        sources = {
            "flat": meta((rows, 4096), src_dtype),
            "transposed": meta((4096, rows), src_dtype).T,
            "unaligned": meta((rows, 4099), src_dtype)[:, 3:],
        }
        has_own_flat_kernel = index >= 16
        for layout in (
            ("transposed", "unaligned") if has_own_flat_kernel else ("flat", ("transposed", "unaligned")[index % 2])
        ):
            dst = meta((rows, 4096), dst_dtype)
            yield CopyCase.between("switched casts", f"{names[0]}_to_{names[1]}_{layout}", dst, sources[layout])


def size_sweep() -> Iterator[CopyCase]:
    """From 1 KiB to 8 GiB written, in float16."""
    for log_bytes in (*range(10, 33, 2), 33):
        rows, columns = 2 ** ((log_bytes - 1) // 2), 2 ** (log_bytes // 2)
        sources = {
            "rows": meta((rows, columns + 64), torch.float16)[:, :columns],
            "transposed": meta((columns, rows), torch.float16).T,
        }
        for layout, src in sources.items():
            yield CopyCase.between(f"sweep {layout}", f"{layout}_2^{log_bytes}", meta(src.shape, torch.float16), src)


def fill_layouts() -> Iterator[tuple[str, Tensor]]:
    half = torch.float16
    yield "dense", meta((32 * MIB,), half)
    yield "dense_odd_bytes", meta((64 * MIB + 7,), torch.uint8)[3:]
    yield "dense_small", meta((4096,), torch.float32)
    yield "aligned_columns", meta((16384, 4096), half)[:, 1024:3072]
    yield "unaligned_columns", meta((65536, 1026), half)[:, 256:769]
    yield "short_rows", meta((MIB, 48), half)[:, 16:32]
    yield "every_other", meta((32 * MIB,), torch.float32)[::2]
    yield "padding_border", meta((64, 64, 114, 114), half)[..., :1]
