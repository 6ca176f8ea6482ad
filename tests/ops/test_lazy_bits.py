"""Copies of conjugated and negated views."""

import itertools

import pytest
import torch

import gemscopy
from support.backends import falls_back, on_kernels
from support.tensors import assert_same_bits, noise, short

DTYPES = [torch.float16, torch.bfloat16, torch.float32, torch.float64, torch.complex64]


def with_bits(tensor, is_conj, is_neg):
    tensor = tensor.conj() if is_conj else tensor
    return tensor._neg_view() if is_neg else tensor


@pytest.mark.parametrize("dtype", DTYPES, ids=short)
@pytest.mark.parametrize("is_transposed", [False, True])
def test_every_pair_of_bits(kernels, dtype, is_transposed):
    source = noise(48 * 64, dtype, kernels.device).view(48, 64)
    source = source.T if is_transposed else source
    source[0, :2] = kernels.tensor([0.0, -0.0], dtype)
    for bits in itertools.product((False, True), repeat=4):
        if dtype.is_complex and bits[1] != bits[3] and source.is_cpu:
            continue  # the CPU negates a complex number by subtracting it from 0, which gives no -0
        ours, theirs = (torch.empty(source.shape, dtype=dtype, device=kernels.device) for _ in range(2))
        with_bits(theirs, *bits[:2]).copy_(with_bits(source, *bits[2:]))
        with gemscopy.override(), on_kernels():
            with_bits(ours, *bits[:2]).copy_(with_bits(source, *bits[2:]))
        assert_same_bits(*(x.view(dtype.to_real()) for x in (ours, theirs)), any_nan=True)


def test_a_conjugate_transpose_is_one_launch(kernels):
    matrices = torch.randn(3, 40, 50, dtype=torch.complex64, device=kernels.device)
    with gemscopy.override(), on_kernels() as seen:
        result = matrices.mH.contiguous()
    assert seen.launches == 1 and not result.is_conj() and torch.equal(result, matrices.mH)


@pytest.mark.parametrize("dtype", [torch.complex128, torch.int32], ids=short)
def test_other_dtypes_go_to_aten(kernels, dtype):
    source = kernels.arange(8, dtype=dtype)
    with falls_back("conj_or_neg"):
        result = gemscopy.clone(source._neg_view())
    assert torch.equal(result, -source)
