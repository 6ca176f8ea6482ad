"""The batch families' realigned rows and padded pieces."""

import itertools

import pytest
import torch

import gemscopy
from gemscopy._testing import SCALES
from support.backends import on_kernels, written_once
from support.tensors import assert_same_bits, noise


@pytest.mark.parametrize("dtype", [torch.uint8, torch.float16])
def test_rows_are_realigned_from_every_offset(kernels, dtype):
    sources = [noise(length + start, dtype, kernels.device)[start:] for start, length in enumerate(range(257, 291, 2))]
    sources.append(noise(9001, dtype, kernels.device))
    result, seen = written_once(lambda *x: torch.cat(x), *sources, scale=SCALES[-1])
    assert seen.launches == 1 and seen.ran("batch_b8")
    assert_same_bits(result, torch.cat(sources))


@pytest.mark.parametrize("scale", [SCALES[0], SCALES[-1]], ids=["padded pieces", "moves and fills"])
@pytest.mark.parametrize("dim", [0, 1])
@pytest.mark.parametrize("dtypes", [(torch.uint8,) * 2, (torch.float64,) * 2, (torch.bfloat16, torch.float32)], ids=str)
def test_chunks_are_padded_with_zeros(kernels, dtypes, dim, scale):
    shapes = [(*[3] * dim, *rest) for rest in ((8, 16), (1, 77), (13, 131), (5,), (7, 2, 4))]
    sources = [torch.randint(1, 99, shape, device=kernels.device).to(dtypes[0]) for shape in shapes]
    expected = torch._chunk_cat(sources, dim, 4).to(dtypes[1])
    result, seen = written_once(
        lambda *x: torch._chunk_cat(x, dim, 4, out=torch.empty_like(expected)), *sources, scale=scale
    )
    assert seen.ran("batch") and seen.launches <= 2
    assert_same_bits(result, expected)


def test_casts_take_one_launch_for_each_pair_of_widths(kernels):
    pairs = [(torch.int16, torch.int32), (torch.int64, torch.int8), (torch.int8, torch.int16), (torch.int32,) * 2]
    srcs, dsts = [], []
    for src_dtype, dst_dtype in itertools.islice(itertools.cycle(pairs), 20):
        srcs.append(noise(50, src_dtype, kernels.device))
        dsts.append(torch.empty(50, dtype=dst_dtype, device=kernels.device))
    with on_kernels() as seen:
        gemscopy.foreach_copy_(dsts, srcs)
    assert seen.launches == len(pairs)
    for dst, src in zip(dsts, srcs, strict=True):
        assert_same_bits(dst, src.to(dst.dtype))
