"""The kernels of tril and triu."""

import itertools

import pytest
import torch

import gemscopy
from aot_kernels.compiler.variants import VARIANTS
from gemscopy._inspect import activity
from gemscopy._testing import planned_as_larger
from support.backends import on_kernels, written_once
from support.tensors import assert_same_bits, noise
from support.variants import check_variant


@pytest.mark.parametrize("name", [one.name for one in VARIANTS if one.family.startswith("triangle")])
def test_variant(kernels, name):
    check_variant(name, kernels.device, ("tril", "triu"))


@pytest.mark.parametrize("shape", [(3, 5, 16), (3, 21, 17), (2, 2, 45)], ids=str)
@pytest.mark.parametrize("op", [torch.tril, torch.triu])
def test_chunks_may_cross_rows_and_matrices(kernels, op, shape):
    source = noise(torch.Size(shape).numel(), torch.uint8, kernels.device).view(shape)
    for diagonal in (-30, -2, 0, 1, 15, 16, 50):
        result, seen = written_once(lambda x, diagonal=diagonal: op(x, diagonal), source)
        assert seen.ran("triangle_dense")
        assert_same_bits(result, op(source, diagonal))


@pytest.mark.parametrize("op", [torch.Tensor.tril_, torch.Tensor.triu_])
def test_in_place_the_rows_are_those_in_memory(kernels, op):
    for diagonal, is_transposed in itertools.product((-3, 0, 4), (False, True)):
        buffer = noise(2 * 9 * 11 + 8, torch.float32, kernels.device)
        expected = buffer.clone()
        ours, theirs = (x[:-8].view(2, 9, 11).transpose(1, 1 + is_transposed) for x in (buffer, expected))
        with gemscopy.override(), on_kernels() as seen:
            op(ours, diagonal)
        op(theirs, diagonal)
        assert seen.ran("triangle_dense")
        assert_same_bits(buffer, expected)


def test_short_narrow_rows_are_left_to_aten_only_in_place(kernels):
    source = noise(40 * 3 * 3, torch.float16, kernels.device).view(40, 3, 3)
    expected = source.tril()
    with planned_as_larger(4096), gemscopy.override():
        with on_kernels():
            assert_same_bits(source.tril(), expected)
        with activity() as seen:
            assert_same_bits(source.tril_(), expected)
    assert seen.fallbacks == {"not_faster": 1}


@pytest.mark.gpu
@pytest.mark.parametrize("shape", [(50001, 50003), (9, 300_000_007)], ids=str)
def test_a_matrix_of_several_launches(shape):
    source = torch.randint(256, shape, dtype=torch.uint8, device="cuda")
    with gemscopy.override(), on_kernels() as seen:
        result = source.triu(3)
    assert seen.launches > 2 and torch.equal(result, source.triu(3))
