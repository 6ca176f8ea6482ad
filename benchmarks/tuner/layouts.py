"""Random copies of every kind that the planner's rules tell apart."""

import math
import random

import torch
from torch import Tensor

from ..cases import CopyCase, meta

DTYPES = [torch.uint8, torch.uint8, torch.bfloat16, torch.bfloat16, torch.float32, torch.int64]


def _shape(rng: random.Random, count: int) -> list[int]:
    """From `count` elements to twice as many."""
    multiple = rng.choice([1, 1, 8, 16])
    while True:
        sizes = [round(2 ** rng.uniform(1, rng.choice([5, 8, 12]))) for _ in range(rng.randint(1, 5))]
        sizes.insert(rng.randint(0, len(sizes)), math.ceil(count / math.prod(sizes)))
        sizes = [size if size < multiple else -(-size // multiple) * multiple for size in sizes]
        if min(sizes) > 1 and math.prod(sizes) <= 2 * count:
            return sizes


def _view(rng: random.Random, shape: list[int], dtype: torch.dtype, order: list[int], is_cropped: bool) -> Tensor:
    """A tensor of this shape whose dimensions lie in memory in this order."""
    stored = [shape[dim] for dim in order]
    cuts = [slice(None)] * len(stored)
    if is_cropped:
        dim = rng.choice([-1, -1, rng.randrange(len(stored))])
        start, step = rng.randint(0, 3), rng.choice([1, 1, 1, 1, 2])
        cuts[dim] = slice(start, start + stored[dim] * step, step)
        stored[dim] = start + stored[dim] * step + rng.choice([0, 1, 5, 16])
    return meta(stored, dtype)[tuple(cuts)].permute([order.index(dim) for dim in range(len(shape))])


def random_layout(seed: int, fewest_bytes: int, most_bytes: int) -> CopyCase:
    """Permuted, cropped, stepped, broadcast and cast, in any mix. The bytes are those of its wider side."""
    rng = random.Random(seed)
    dst_dtype = rng.choice(DTYPES)
    src_dtype = rng.choice(DTYPES) if rng.random() < 0.2 else dst_dtype
    size = 2 ** rng.uniform(math.log2(fewest_bytes), math.log2(most_bytes / 2))
    shape = _shape(rng, round(size / max(dst_dtype.itemsize, src_dtype.itemsize)))
    in_order = list(range(len(shape)))
    moved = rng.choice([0, len(shape) - 1, len(shape), len(shape), len(shape)])  # how many dimensions may swap
    dst = _view(rng, shape, dst_dtype, in_order, rng.random() < 0.2)
    src = _view(
        rng, shape, src_dtype, rng.sample(in_order[:moved], moved) + in_order[moved:], rng.random() < 0.3 or moved == 0
    )
    if rng.random() < 0.07:
        src = src.narrow(rng.randrange(len(shape)), 0, 1).expand(shape)
    return CopyCase.between("tuner", f"seed{seed}", dst, src)
