"""Calls that between them launch every kernel variant, some of which random calls seldom reach.

They are planned with the H100's thresholds on any GPU, so that they reach the same variants everywhere.
"""

import functools
import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from .._random_calls import Draw, Spec, counted, sums, timed_call
from .._random_calls.draw import Arguments
from .._random_calls.tensors import BY_WIDTH, CASTABLE, Layout, Terms, meta, with_size
from .._testing import SCALES, THRESHOLDS, as_if_larger, plans_of
from .comparison import Trial

DtypePair = tuple[torch.dtype, torch.dtype]  # the source's and the destination's
SEEDS_PER_CANDIDATE = 20  # one for each pair of dtypes


def _casts_between(*widths: int) -> list[DtypePair]:
    return [(a, b) for a, b in itertools.permutations(CASTABLE, 2) if (a.itemsize, b.itemsize) == widths]


# The pairs of one list take the same variant. The assembler may get any one branch of a cast wrong, so all are run.
SAME = [[(dtype, dtype)] for dtype in BY_WIDTH.values()]
SUMMED = [[(dtype, dtype)] for dtype in dict.fromkeys(sums.REALS)]
CASTS = [_casts_between(*widths) for widths in itertools.product((1, 2, 4, 8), repeat=2)]


class Operands(Draw):
    def __init__(self, seed: int, dtypes: DtypePair) -> None:
        super().__init__(seed, 0)
        self.src_dtype, self.dst_dtype = dtypes

    def src(self, view: Tensor) -> Spec:
        return self.in_new_buffer(Layout.of(view), self.src_dtype)

    def dst(self, view: Tensor) -> Spec:
        return self.in_new_buffer(Layout.of(view), self.dst_dtype)

    def summed(self, view: Tensor, nonzero_share: float | None = None) -> Spec:
        spec = self.src(view)
        dtype, length = self.buffers[spec.buffer]
        self.buffers[spec.buffer] = dtype, length + -length % 4  # an atomic takes a whole word, as aten's does
        self.terms[spec.buffer] = Terms(nonzero_share)
        return spec

    def mask(self, *shape: int) -> Spec:
        return self.in_new_buffer(Layout.dense(shape), torch.bool)

    def index(self, values: Tensor, dtype: torch.dtype = torch.int64) -> Spec:
        spec = self.in_new_buffer(Layout.of(values), dtype)
        self.contents[spec] = values.to
        return spec


@dataclass(frozen=True)
class Candidate:
    name: str  # of the overload
    arguments: Callable[[Operands], tuple[Any, ...]]
    dtypes: list[DtypePair]
    scale: int
    moved: dict[str, float] = field(default_factory=dict)

    @property
    def thresholds(self) -> dict[str, float]:
        return THRESHOLDS | as_if_larger(self.scale) | self.moved


Call = tuple[str, Callable[[Operands], tuple[Any, ...]]]


def _padded(*shape: int) -> Tensor:
    """A view whose dimensions do not merge."""
    return meta(*(size + 16 for size in shape[:1]), *(size + 1 for size in shape[1:-1]), shape[-1] + 16)[
        tuple(slice(size) for size in shape)
    ]


def copy_layouts() -> Iterator[tuple[Layout, Layout]]:
    """Pairs of destination and source, small ones first."""
    sources = [meta(1027), meta(9, 31)[:, ::2], meta(36001, 2)[:, 0]]
    for rank, inner in itertools.product((3, 6), (32, 16, 257, 1031)):
        sources.append(_padded(*[2] * (rank - 2), 2**17 // inner >> (rank - 1) if inner > 32 else 5, inner))
    sources += [
        meta(600, 67)[:, 1:],
        meta(401, 135)[:, 2:],
        _padded(3, 3, 3, 3, 451, 2)[..., 0],
        meta(6, 6, 6, 6, 61, 2)[:5, :5, :5, :5, 1:, 0],
        _padded(5, 3, 3, 1001, 3).mT,
    ]
    sources += [meta(3, 12001).T, meta(20, 3, 601).mT, _padded(20, 9, 3, 71).mT, _padded(3, 3, 3, 9, 3, 71).mT]
    for rows, columns in (
        (192, 192),
        (128, 256),
        (32, 1024),
        (1024, 32),
        (131, 267),
        (333, 101),
        (441, 125),
        (441, 31),
    ):
        sources.append(meta(rows, columns).T)
    sources += [meta(1025, 30).T, meta(860, 47).T, meta(125, 301).T]
    sources += [meta(9001, 7).T, meta(9001, 13).T, _padded(9, 9, 9, 9, 7, 2)[..., 0]]
    sources += [_padded(3, 3, 173, 31).mT, meta(141, 1999, 5)[..., 0].T, meta(85, 87, 5).transpose(0, 1)]
    for src in sorted(sources, key=torch.numel):
        yield Layout.dense(src.shape), Layout.of(src)
        yield Layout.of(src), Layout.dense(src.shape)


def _copy(dst: Layout, src: Layout) -> Call:
    return "copy_.default", lambda make: (
        make.in_new_buffer(dst, make.dst_dtype),
        make.in_new_buffer(src, make.src_dtype),
    )


def _fill(view: Tensor) -> Call:
    return "fill_.Scalar", lambda make: (make.dst(view), 3)


def _list(count: int) -> Call:
    """Its pieces are strided, in vectors, and flat with a short last vector."""
    kinds = meta(40, 30)[:, 1:], meta(100, 48)[:, :32], meta(4797)
    views = [kinds[i % 3 if i < 15 else 0] for i in range(count)]
    return "_foreach_copy_.default", lambda make: (
        [make.dst(meta(*view.shape)) for view in views],
        [make.src(view) for view in views],
    )


def _pad(*shape: int) -> Call:
    return "constant_pad_nd.default", lambda make: (make.src(meta(*shape)), [1, 3, 2, 0], 7)


def _windows(make: Operands) -> tuple[Any, ...]:
    dtype = {torch.uint8: torch.bool, torch.int64: torch.float64}.get(make.src_dtype, make.src_dtype)  # as aten takes
    return make.in_new_buffer(Layout.dense((3, 23, 5, 7)), dtype), [3, 3], [1, 2], [1, 3], [2, 1]


def _interleaved(make: Operands) -> tuple[Any, ...]:
    return list(map(make.src, (meta(701, 3), meta(701, 1), meta(701, 9)[:, 1::2], meta(3, 701).T))), 1


def _indexed(table: Tensor, first: int, sizes: tuple[int, ...], count: int) -> Iterator[Call]:
    """A lookup and a write, at distinct places in the dimensions from `first` on."""
    places = torch.unravel_index(torch.arange(count) * 7 % math.prod(sizes), sizes)
    values = meta(*table.shape[:first], count, *table.shape[first + len(sizes) :])

    def subscript(make: Operands) -> list[Spec | None]:
        return [*[None] * first, *(make.index(along.contiguous()) for along in places)]

    yield "index.Tensor", lambda make: (make.src(table), subscript(make))
    yield "_index_put_impl_.default", lambda make: (make.dst(table), subscript(make), make.src(values))


def _where(shape: tuple[int, ...], mask: tuple[int, ...]) -> Call:
    return "where.self", lambda make: (make.mask(*mask), make.src(meta(*shape)), make.src(meta(*shape)))


def _same_dtype_calls() -> Iterator[Call]:
    yield _fill(meta(500))
    yield _fill(meta(4, 9, 75)[:, 1:, 5:])
    for rank in (3, 6, 7):
        yield _fill(meta(*[3] * rank, 2)[(slice(2),) * rank][..., 0])
    yield from map(_list, (51, 204, 408))
    yield _pad(32, 8, 7, 11)
    yield _pad(5, 9, 7, 11)
    yield "reflection_pad2d.default", lambda make: (make.src(meta(1, 13, 14, 61).movedim(3, 1)), [1, 3, 2, 0])
    yield "im2col.default", _windows
    yield "cat.default", _interleaved
    for length in (3, 75):
        yield from _indexed(meta(3, 45, length), 1, (45,), 30)
        yield from _indexed(meta(3, 5, 9, length), 1, (5, 9), 30)
    yield from _indexed(meta(45, *[3] * 7)[(slice(None), *[slice(2)] * 6)], 0, (45,), 30)
    for count in (100, 101):
        yield from _indexed(meta(2, 37, 131), 2, (131,), count)
    for length in (48, 37):
        yield _where((5, 7, length), (7, length))
    yield _where((3,) * 8, (3, 1) * 4)


def _skewed(count: int, rows: int) -> Tensor:
    """The first row gets a third of them."""
    return (torch.arange(count) * 37 % (rows * 3 // 2) - rows // 2).clamp(min=0)


def _atomic_sum(table: Tensor, dim: int, count: int) -> Call:
    return "index_add_.default", lambda make: (
        make.summed(table, nonzero_share=1),
        dim,
        make.index(_skewed(count, table.shape[dim])),
        make.summed(meta(*with_size(table.shape, dim, count)), nonzero_share=1),
    )


def _ordered_sum(count: int, length: int) -> Call:
    return "_index_put_impl_.default", lambda make: (
        make.summed(meta(100, length)),
        [make.index(_skewed(count, 100))],
        make.summed(meta(count, length)),
        True,
    )


def _sum_calls() -> Iterator[Call]:
    for length in (3, 6, 40, 67):
        yield _atomic_sum(meta(20, length), 0, 36)
    yield _atomic_sum(meta(20, 4)[:, :3], 0, 90)
    yield _atomic_sum(meta(11, 200), 1, 256)
    for length in (1, 40, 67):
        yield _ordered_sum(300, length)
    yield "unfold_backward.default", lambda make: (make.summed(meta(19, 14, 5)), [19, 32], 1, 5, 2)


def _scatter_by_mask(table: Tensor) -> Call:
    return "masked_scatter_.default", lambda make: (
        make.dst(table),
        make.mask(*table.shape),
        make.src(meta(*table.shape)),
    )


def _counted_calls() -> Iterator[Call]:
    yield _scatter_by_mask(meta(9001))
    yield _scatter_by_mask(meta(91, 101)[:, 1:])
    yield "nonzero.default", lambda make: (make.mask(3, 31, 101),)
    for dtype in (torch.int32, torch.int64):
        yield (
            "repeat_interleave.Tensor",
            functools.partial(lambda dtype, make: (make.index(_skewed(3000, 5), dtype),), dtype),
        )
    yield "repeat_interleave.self_Tensor", lambda make: (make.src(meta(3000)), make.index(_skewed(3000, 5)))
    yield "tril.default", lambda make: (make.src(meta(3, 37, 41)), 1)
    yield "triu.default", lambda make: (make.src(meta(3, 37, 41)[..., 1:]), -2)


def _pad_jagged(columns: int) -> Call:
    offsets = _skewed(40, 9).cumsum(0)
    return "_jagged_to_padded_dense_forward.default", lambda make: (
        make.src(meta(int(offsets[-1]), columns)),
        [make.index(offsets)],
        [7],
        1.0,
    )


@functools.cache
def candidates() -> list[Candidate]:
    either = [_list(6), *itertools.starmap(_copy, copy_layouts())]
    calls = [*itertools.product(_same_dtype_calls(), SAME), *itertools.product(either, SAME + CASTS)]
    calls += [*itertools.product(_sum_calls(), SUMMED), *itertools.product(_counted_calls(), SAME)]
    calls += itertools.product(map(_pad_jagged, (3, 16)), SAME[:-1])  # aten takes no complex numbers there
    # So that a slow remap is not passed over. The second also keeps it from repeating.
    remapping = {"remap.most_located": 1.0, "remap.long_inset_run_bytes": 2.0**40}
    pads = [remapping, remapping | {"remap.shortest_period_bytes": 2.0**30}]
    usual = [
        Candidate(name, arguments, dtypes, scale, moved)
        for (name, arguments), dtypes in calls
        for scale in SCALES
        for moved in (pads if name.startswith("constant_pad") else [{}])
    ]
    square = meta(192, 192)
    transpose = _copy(Layout.of(square), Layout.of(square.T))
    return [*usual, Candidate(*transpose, _casts_between(2, 1), 1, {"copy.fewest_casting_threads": 128})]


def candidate_of(seed: int) -> Candidate:
    return candidates()[seed // SEEDS_PER_CANDIDATE]


def trial_of(seed: int) -> Trial:
    candidate = candidate_of(seed)
    make = Operands(seed, candidate.dtypes[seed % SEEDS_PER_CANDIDATE % len(candidate.dtypes)])
    arguments: Arguments = candidate.arguments(make), {}
    return Trial(candidate.name, arguments, make)


def variants_by_seed(device: str, is_wanted: Callable[[Candidate], bool] = bool) -> dict[int, str]:
    """For each variant and op, the first candidate that launches it alone, with each of its pairs of dtypes.

    A sum in a fixed order and a counted move have several kernels, each of which gets one of the candidate's seeds.
    """
    chosen: dict[tuple[str, str], range] = {}
    for index, candidate in enumerate(candidates()):
        if not is_wanted(candidate):
            continue
        trial = trial_of(seed := index * SEEDS_PER_CANDIDATE)
        is_counted = trial.name in counted.SERVED  # so its plans depend on its values
        zeros = (torch.zeros(length, dtype=dtype, device=device) for dtype, length in trial.draw.buffers)
        buffers = trial.draw.make_buffers(device) if is_counted else list(zeros)
        plans = plans_of(timed_call(trial.name, trial.arguments, buffers), device, thresholds=candidate.thresholds)
        kernels = {launch.kernel for plan in plans for launch in plan.launches}
        if is_counted or any("ordered_sum" in kernel for kernel in kernels):
            for own_seed, kernel in enumerate(sorted(kernels), seed):
                chosen.setdefault((kernel, candidate.name), range(own_seed, own_seed + 1))
        elif len(kernels) == 1:
            chosen.setdefault((kernels.pop(), candidate.name), range(seed, seed + len(candidate.dtypes)))
    return {seed: variant for (variant, _), seeds in chosen.items() for seed in seeds}
