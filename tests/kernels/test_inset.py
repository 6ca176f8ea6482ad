"""The three ways of putting a source into a new tensor, among a constant or over a copy of another."""

import pytest
import torch
import torch.nn.functional as F

import gemscopy
from gemscopy._testing import SCALES, planned_as_larger
from support.backends import on_kernels, written_once
from support.oracle import storage_bytes
from support.tensors import assert_same_bits, assert_same_tensor, noise

aten = torch.ops.aten


def halves(device, *shape):
    return noise(torch.Size(shape).numel(), torch.float16, device).view(shape)


@pytest.mark.parametrize(
    ("family", "call"),
    [
        ("remap", lambda x: F.pad(x, (1, 2), value=2)),
        ("remap", lambda x: aten.select_backward(x, [4, 16, 41, 3], 3, 1)),
        ("batch", lambda x: F.pad(x, (0, 0, 0, 0, 9, 2), value=2)),
        ("batch", lambda x: F.pad(x, (0, 0, 30, -1), value=2)),
        ("batch", lambda x: aten.select_backward(x, [4, 3, 16, 41], 1, 2)),
        ("batch", lambda x: aten.slice_backward(x, [12, 16, 41], 0, 1, 11, 3)),
    ],
)
def test_among_a_constant(kernels, family, call):
    source = halves(kernels.device, 4, 16, 41)
    result, seen = written_once(call, source, scale=SCALES[-1])
    assert seen.launches == 1 and seen.ran(family)
    assert_same_bits(result, call(source))


@pytest.mark.parametrize(
    ("family", "view", "arguments"),
    [
        ("remap", lambda x: x, (2, 3, 40, 1)),
        ("remap", lambda x: x.permute(2, 0, 1), (0, 1, None, 3)),
        ("batch", lambda x: x, (0, 1, 3, 1)),
        ("batch", lambda x: x[1:, 2:], (0, 0, None, 2)),
    ],
    ids=["columns", "permuted, with a step", "planes", "a view with gaps"],
)
def test_over_a_copy_of_a_whole_storage(kernels, family, view, arguments):
    whole = view(halves(kernels.device, 8, 16, 41))
    part = torch.empty_like(aten.slice(whole, *arguments)).uniform_()
    result, seen = written_once(lambda x, y: x.slice_scatter(y, *arguments), whole, part, scale=SCALES[1])
    assert seen.launches == 1 and seen.ran(family)
    expected = whole.slice_scatter(part, *arguments)
    assert_same_tensor(result, expected)
    assert torch.equal(storage_bytes(result), storage_bytes(expected))


def test_short_rows_that_must_be_transposed_go_over_a_filled_result(kernels):
    source = halves(kernels.device, 3, 90, 70).mT
    with gemscopy.override(), on_kernels() as seen, planned_as_larger(SCALES[-1]):
        result = F.pad(source, (1, 2), value=2)
    assert seen.launches == 2 and any("fill" in kernel for kernel in seen.kernels)
    assert_same_bits(result, F.pad(source, (1, 2), value=2))
