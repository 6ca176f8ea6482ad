"""Random shapes, layouts and tensors for the never-slower sweep."""

import functools
import math
import random
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, bfloat16, float16, float32, int64, uint8

from .cases import random_values

Call = functools.partial[Any]
DTYPES = [uint8, float16, bfloat16, float32, float32, int64]


class Draw:
    def __init__(self, seed: int, device: str = "cuda", most_elements: int = 2**25) -> None:
        self.rng, self.device = random.Random(seed), device
        self.count = 2 ** self.rng.uniform(12, math.log2(most_elements))
        self.dtype = self.rng.choice(DTYPES)

    def shape(self, *ranks: int) -> list[int]:
        weights = [self.rng.uniform(0.2, 1) ** 2 for _ in range(self.rng.choice(ranks or range(2, 7)))]
        sizes = [max(round(self.count ** (weight / sum(weights))), 2) for weight in weights]
        multiple = self.rng.choice([1, 8])
        return [size // multiple * multiple or size for size in sizes]

    def dense(self, shape: list[int], dtype: torch.dtype | None = None) -> Tensor:
        return random_values(math.prod(shape), dtype or self.dtype, self.device).view(shape)

    def layout(self, is_written: bool = False) -> Callable[..., Tensor]:
        """Makes tensors that are all laid out in one way."""
        kind = self.rng.choice(["dense"] * 4 + ["channels last", "permuted", "gaps", "steps", "broadcast"])
        seed = self.rng.random()

        def make(shape: list[int], dtype: torch.dtype | None = None) -> Tensor:
            rng, rank = random.Random(seed), len(shape)
            if kind == "gaps":
                return self.dense([*shape[:-1], shape[-1] + rng.choice([1, 3, 16])], dtype)[..., -shape[-1] :]
            if kind == "steps":
                return self.dense([*shape, 2], dtype)[..., 0]
            if kind == "broadcast" and not is_written:
                return self.dense(shape, dtype).narrow(rng.randrange(rank), 0, 1).expand(shape)
            orders = {"channels last": [0, *range(2, rank), 1][:rank], "permuted": rng.sample(range(rank), rank)}
            order = orders.get(kind, list(range(rank)))
            return self.dense([shape[dim] for dim in order], dtype).permute([order.index(d) for d in range(rank)])

        return make

    def source(self, *ranks: int) -> Tensor:
        return self.layout()(self.shape(*ranks))

    def target(self) -> Tensor:
        return self.layout(is_written=True)(self.shape())

    def maybe_other_dtype(self) -> torch.dtype:
        return self.rng.choice(DTYPES) if self.rng.random() < 0.3 else self.dtype

    def dims(self, rank: int) -> list[int]:
        return self.rng.sample(range(rank), self.rng.choice([1, 1, 2]))

    def pieces(self) -> tuple[list[int], int, list[list[int]]]:
        """A shape, a dimension of it, and the shapes of 2 to 10,000 pieces along that."""
        shape = self.shape()
        dim = self.rng.randrange(len(shape))
        count = min(round(2 * 5000 ** (self.rng.random() ** 3)), shape[dim])
        cuts = [0, *sorted(self.rng.sample(range(1, shape[dim]), count - 1)), shape[dim]]
        return shape, dim, [[*shape[:dim], cuts[i + 1] - cuts[i], *shape[dim + 1 :]] for i in range(count)]
