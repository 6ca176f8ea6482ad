"""Every compiled variant is launched, and is right. A variant that no layout here reaches should be deleted.

The families that only the override uses have files of their own that do the same.
"""

import functools
import re

import pytest
import torch

import gemscopy
from aot_kernels.compiler.variants import VARIANTS
from gemscopy._check.variant_calls import copy_layouts
from gemscopy._random_calls.tensors import BY_WIDTH, Layout, meta
from gemscopy._testing import SCALES, planned_as_larger, substituted
from support.backends import on_kernels
from support.tensors import CASTS, assert_same_bits, castable_noise


def dtype_pairs(variant):
    if not variant.casts:
        return [(dtype, dtype) for dtype in BY_WIDTH.values()]
    return [(src, dst) for src, dst in CASTS if (src.itemsize, dst.itemsize) == (variant.src, variant.dst)]


def preferring(threads):
    return substituted(thresholds={"copy.fewest_casting_threads": threads})


@functools.cache
def planned_kernel(dst, src, dst_dtype, src_dtype, scale, threads):
    views = (
        layout.view(torch.empty(layout.end, dtype=dtype, device="meta"))
        for layout, dtype in ((dst, dst_dtype), (src, src_dtype))
    )
    with planned_as_larger(scale), preferring(threads):
        return re.search(r"gemscopy_\w+", gemscopy.explain(*views))[0]


COPY_VARIANTS = [
    variant
    for variant in VARIANTS
    if variant.family.startswith(("rows", "ragged", "joined", "tile", "staged", "box", "gather"))
]
FILL_VARIANTS = [variant for variant in VARIANTS if variant.family.startswith("fill")]
BATCH_VARIANTS = [variant for variant in VARIANTS if variant.family.startswith("batch")]


def named(variant):
    return variant.name.removeprefix("gemscopy_")


@pytest.mark.parametrize("variant", COPY_VARIANTS, ids=named)
def test_copy_variant(kernels, variant):
    cases = (
        (dst, src, pair, scale)
        for dst, src in copy_layouts()
        for pair in dtype_pairs(variant)[: 1 if variant.casts else None]
        for scale in SCALES
        if planned_kernel(dst, src, pair[1], pair[0], scale, variant.threads) == variant.name
    )
    dst, src, pair, scale = next(cases, None) or pytest.fail(f"no layout reaches {variant.name}")
    # The assembler may get any one branch of a cast wrong, so a GPU runs them all.
    for src_dtype, dst_dtype in dtype_pairs(variant) if variant.casts and kernels.name == "cuda" else [pair]:
        with preferring(variant.threads):
            assert list(kernels.check_copy(dst, src, dst_dtype, src_dtype, scale).kernels) == [variant.name]


@pytest.mark.parametrize("variant", FILL_VARIANTS, ids=named)
def test_fill_variant(kernels, variant):
    if variant.family == "fill_ragged":
        view, dtype = meta(4, 9, 75)[:, 1:, 5:], torch.float16
    else:
        view = (
            meta(500)
            if variant.rank == 1
            else meta(*[3] * min(variant.rank, 7), 2)[(slice(2),) * min(variant.rank, 7)][..., 0]
        )
        dtype = BY_WIDTH[variant.dst]
    assert list(kernels.check_fill(Layout.of(view), dtype).kernels) == [variant.name]


@pytest.mark.parametrize("variant", BATCH_VARIANTS, ids=named)
def test_batch_variant(kernels, variant):
    """Its pieces are strided, in vectors, and flat with a short last vector."""
    pairs = dtype_pairs(variant) if variant.casts else [None]
    views = (lambda x: x[:1200].view(40, 30)[:, 1:], lambda x: x.view(-1, 48)[:, :32], lambda x: x[:-3])
    count = 6 if variant.casts else variant.table_bytes // 80
    for pair in pairs if kernels.name == "cuda" else pairs[:1]:
        chosen = [pair or (BY_WIDTH[2 ** (i % 5)],) * 2 for i in range(count)]
        srcs = [
            views[i % 3 if i < 15 else 0](castable_noise(4800, *two, kernels.device)) for i, two in enumerate(chosen)
        ]
        dsts = [
            torch.empty(src.shape, dtype=two[1], device=kernels.device) for src, two in zip(srcs, chosen, strict=True)
        ]
        with on_kernels() as seen:
            gemscopy.foreach_copy_(dsts, srcs)
        assert list(seen.kernels) == [variant.name]
        for dst, src in zip(dsts, srcs, strict=True):
            assert_same_bits(dst, src.to(dst.dtype), any_nan=variant.casts)
