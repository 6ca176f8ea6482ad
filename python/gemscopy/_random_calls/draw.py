"""The three kinds of random choices that a generator can be given."""

import dataclasses
import itertools
import math
import random
from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeVar

import torch
from torch import Tensor

from .tensors import CASTABLE, COMPLEX, ODD_DTYPES, OPAQUE, Layout, Shape, Spec, Terms, random_buffer

T = TypeVar("T")
Arguments = tuple[tuple[Any, ...], dict[str, Any]]
Generator = Callable[["Draw"], Arguments]
Role = Literal["source", "destination", "out", "index"]
Values = Callable[[torch.device], Tensor]

NUMBERS = [0, 1, -1, 2.5, 100, 300, -1e9, 1e39, 2**53 + 1, math.nan, math.inf, True, 1 + 2j]


class Draw:
    """Every dtype, rank and layout, with empty tensors, shared storages and invalid arguments now and then."""

    def __init__(self, seed: int, most_elements: int) -> None:
        self.seed, self.rng = seed, random.Random(seed)
        self.buffers: list[tuple[torch.dtype, int]] = []  # with their lengths
        self.homes: dict[int, str] = {}  # of the buffers that are in "foreign", "host" or "pinned" memory
        self.contents: dict[Spec, Values] = {}  # of index tensors
        self.terms: dict[int, Terms] = {}  # of the buffers that are summed
        self.most: float = self.rng.choice([60, 3000, most_elements])
        self.multiple = self.rng.choice([1, 1, 4, 16])
        self.usual_dtype = self.rng.choice(CASTABLE * 3 + COMPLEX)
        self.oddness = 0.0  # the chance that a tensor has such a home, or a lazy bit
        self.packing: Literal["contiguous", "dense"] | None = None  # of nearly all tensors

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def rarely(self, probability: float = 0.03) -> bool:
        """The chance of an edge case or an error."""
        return self.chance(probability)

    def oddly(self, probability: float = 0.03) -> bool:
        """The chance of what the named ops treat otherwise than aten's."""
        return False

    def one_of(self, usual: Sequence[T], rare: Sequence[T] = ()) -> T:
        return self.rng.choice([*usual, *(rare if self.rarely(1) else ())])

    def number(self) -> Any:
        return self.one_of([3], NUMBERS)

    def dtype(self, chance_of_another: float = 0.35) -> torch.dtype:
        return self.rng.choice(CASTABLE) if self.chance(chance_of_another) else self.usual_dtype

    def same_dtype(self, chance_of_another: float) -> torch.dtype:
        """Where another is an error, or unusual."""
        return self.dtype(1) if self.rarely(chance_of_another) else self.usual_dtype

    def prefer(self, *dtypes: torch.dtype) -> None:
        """For an op that takes only these."""
        if self.usual_dtype not in dtypes and not self.rarely(0.2):
            self.usual_dtype = self.rng.choice(dtypes)

    def shrink(self, growth: float) -> None:
        """For an op whose result is so many times as large as its input."""
        self.most = max(self.most / max(growth, 1), min(self.most, 60))

    def sizes(self, rank: int, count: float, least_weight: float) -> list[int]:
        weights = [self.rng.uniform(least_weight, 1) ** 2 for _ in range(rank)]
        sizes = [round(count ** (weight / sum(weights))) for weight in weights]
        return [size // self.multiple * self.multiple or size for size in sizes]

    def shape(self, *ranks: int) -> Shape:
        rank = self.rng.choice(
            ranks if ranks and not self.rarely() else [0, 1, 1, 2, 2, 2, 2, 3, 3, 3, 4, 4, 5, 6, 7, 9]
        )
        sizes = self.sizes(rank, self.most * self.rng.uniform(0.3, 1), 0.15)
        return tuple(0 if self.rarely(0.01) else 1 if self.rarely(0.05) else size for size in sizes)

    def maybe_wrong(self, shape: Sequence[int]) -> Shape:
        return (*shape[:-1], shape[-1] + 1 if shape else 2) if self.rarely() else tuple(shape)

    def dim(self, rank: int) -> int:
        return rank if self.rarely() or rank == 0 else self.rng.randrange(-rank, rank)

    def partition(self, total: int) -> list[int]:
        cuts = sorted(self.rng.randint(0, total) for _ in range(self.rng.choice([0, 1, 2, 3, 8, 120])))
        return [end - start for start, end in itertools.pairwise([0, *cuts, total + self.rarely()])]

    def layout(self, shape: Shape, role: Role) -> Layout:
        order = self.rng.sample(range(len(shape)), len(shape))
        if self.packing and not self.rarely(0.02):
            return Layout.dense(shape, self.rng.choice([0, 0, 1, 16]), order if self.packing == "dense" else None)
        strides, step, is_padded = [0] * len(shape), 2 if self.chance(0.08) else 1, self.chance(0.5)
        for dim in reversed(order if self.chance(0.5) else range(len(shape))):
            strides[dim] = 0 if self.chance({"source": 0.06, "index": 0}.get(role, 0.005)) else step
            padding = self.multiple * self.rng.randint(0, 3) if is_padded and self.chance(0.5) else 0
            step = step * max(shape[dim], 1) + padding
        return Layout(shape, tuple(strides), self.multiple * self.rng.choice([0, 0, self.rng.randint(1, 20)]))

    def in_new_buffer(self, layout: Layout, dtype: torch.dtype) -> Spec:
        self.buffers.append((dtype, layout.end + self.one_of([0, 0], [40])))
        return Spec(len(self.buffers) - 1, layout)

    def in_buffer_of(self, other: Spec, layout: Layout) -> Spec:
        dtype, length = self.buffers[other.buffer]
        self.buffers[other.buffer] = dtype, max(length, layout.end)
        return Spec(other.buffer, layout)

    def tensor(self, role: Role, shape: Sequence[int], dtype: torch.dtype, beside: Spec | None = None) -> Spec:
        """A view of a new buffer or, rarely, of the one that `beside` is in."""
        layout = self.layout(tuple(shape), role)
        return self.in_buffer_of(beside, layout) if beside and self.rarely(0.12) else self.in_new_buffer(layout, dtype)

    def source(self, shape: Sequence[int] | None = None, dtype: torch.dtype | None = None) -> Spec:
        return self.tensor("source", self.shape() if shape is None else shape, dtype or self.usual_dtype)

    def out(self, shape: Shape, beside: Spec | None) -> Spec:
        return self.tensor("out", (0,) if self.rarely(0.1) else shape, self.same_dtype(0.02), beside)

    def has_any_bits(self, dtype: torch.dtype, device: str) -> bool:
        """The CPU's casts from floats that an integer cannot hold are no oracle."""
        return device != "cpu" or not (dtype.is_floating_point or dtype.is_complex)

    def make_buffers(self, device: str) -> list[Tensor]:
        generator = torch.Generator(device).manual_seed(self.seed)
        buffers = [
            self.terms[i].buffer(dtype, n, generator)
            if i in self.terms and dtype not in ODD_DTYPES and (dtype.is_floating_point or dtype.is_complex)
            else random_buffer(dtype, n, generator, self.has_any_bits(dtype, device))
            for i, (dtype, n) in enumerate(self.buffers)
        ]
        for spec, values in self.contents.items():
            once = tuple(slice(1 if stride == 0 else None) for stride in spec.layout.stride)
            spec.layout.view(buffers[spec.buffer])[once] = values(generator.device)[once]
        return buffers


class OverrideDraw(Draw):
    """Also every path of aten's CUDA kernels, and what the override must leave to them."""

    def __init__(self, seed: int, most_elements: int) -> None:
        super().__init__(seed, most_elements)
        self.packing = self.rng.choice([None, None, None, "contiguous", "contiguous", "dense"])
        self.oddness = self.rng.choice([0, 0, 0, 0, 0.15])
        if self.chance(0.05):
            self.usual_dtype = self.rng.choice(ODD_DTYPES)

    def oddly(self, probability: float = 0.03) -> bool:
        return self.chance(probability)

    def dtype(self, chance_of_another: float = 0.35) -> torch.dtype:
        return super().dtype(0 if self.usual_dtype in OPAQUE else chance_of_another)

    def tensor(self, role: Role, shape: Sequence[int], dtype: torch.dtype, beside: Spec | None = None) -> Spec:
        spec = super().tensor(role, shape, dtype, beside)
        if self.chance(self.oddness):
            self.homes[spec.buffer] = self.rng.choice(["foreign", "foreign", "host"])
        can_be_lazy = self.buffers[spec.buffer][0] in (torch.float16, torch.float32, torch.int32, torch.complex64)
        return dataclasses.replace(spec, is_lazy=can_be_lazy and self.chance(self.oddness))


class TimedDraw(Draw):
    """Valid calls as programs make them, with sizes spread evenly over the powers of two."""

    DTYPES = (torch.uint8, torch.float16, torch.bfloat16, torch.float32, torch.float32, torch.int64)
    LAYOUTS = ("dense",) * 4 + ("channels last", "permuted", "permuted rows", "gaps", "steps", "broadcast")

    def __init__(self, seed: int, most_elements: int = 2**25, fewest_elements: int = 2**12) -> None:
        super().__init__(seed, most_elements)
        self.most = 2 ** self.rng.uniform(math.log2(fewest_elements), math.log2(most_elements))
        self.multiple, self.usual_dtype = self.rng.choice([1, 8]), self.rng.choice(self.DTYPES)
        self.list_seed: float | None = None  # lays out a list's pieces in one way

    def rarely(self, probability: float = 0.03) -> bool:
        return False

    def dtype(self, chance_of_another: float = 0.35) -> torch.dtype:
        return self.rng.choice(self.DTYPES) if self.chance(chance_of_another) else self.usual_dtype

    def shape(self, *ranks: int) -> Shape:
        return tuple(max(size, 2) for size in self.sizes(self.rng.choice(ranks or range(2, 7)), self.most, 0.2))

    def partition(self, total: int) -> list[int]:
        """Into 2 to 10,000 pieces."""
        self.list_seed, count = self.rng.random(), min(round(2 * 5000 ** (self.rng.random() ** 3)), total)
        cuts = sorted(self.rng.sample(range(1, total), count - 1))
        return [end - start for start, end in itertools.pairwise([0, *cuts, total])]

    def layout(self, shape: Shape, role: Role) -> Layout:
        if not shape or role in ("out", "index") or self.packing == "contiguous":
            return Layout.dense(shape)
        rng, rank = random.Random(f"{role} {self.list_seed or self.rng.random()}"), len(shape)
        kind = rng.choice(self.LAYOUTS)
        orders = {
            "channels last": [0, *range(2, rank), 1][:rank],
            "permuted": rng.sample(range(rank), rank),
            "permuted rows": [*rng.sample(range(rank - 1), rank - 1), rank - 1],
        }
        if kind in orders:
            return Layout.dense(shape, order=orders[kind])
        if kind == "gaps":
            gap = rng.choice([1, 3, 16])
            return Layout(shape, Layout.dense((*shape[:-1], shape[-1] + gap)).stride, gap)
        strides = [stride * (2 if kind == "steps" else 1) for stride in Layout.dense(shape).stride]
        if kind == "broadcast" and role == "source":
            strides[rng.randrange(rank)] = 0
        return Layout(shape, tuple(strides))

    def has_any_bits(self, dtype: torch.dtype, device: str) -> bool:
        return False
