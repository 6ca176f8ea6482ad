"""The kernel that pads a nested tensor's values, and takes them out again."""

import pytest
import torch

import gemscopy
from aot_kernels.compiler.variants import VARIANTS
from support.backends import on_kernels, written_once
from support.tensors import short
from support.variants import check_variant

aten = torch.ops.aten


@pytest.mark.parametrize("name", [one.name for one in VARIANTS if one.family == "jagged"])
def test_variant(kernels, name):
    check_variant(name, kernels.device, ("_jagged",))


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32], ids=short)
def test_rows_that_the_padded_tensor_lacks_are_zeros(kernels, dtype):
    """aten has two kernels for this on a GPU, of which float16's lets the last sequence run on. The CPU refuses it."""
    padded, offsets = kernels.arange(3, 2, 8, dtype=dtype) + 1, kernels.tensor([0, 3, 3, 4], torch.int32)

    def unpad(padded, offsets):
        return aten._padded_dense_to_jagged_forward(padded, [offsets], 6)

    result, _ = written_once(unpad, padded, offsets)
    assert result[:, 0].tolist() == [1, 9, 0, 33, 41 * (dtype == torch.float16), 0]
    assert result.is_cpu or torch.equal(result, unpad(padded, offsets))


def test_a_nested_tensor_and_its_gradient(kernels):
    values, offsets = kernels.arange(9, 4).requires_grad_(), kernels.tensor([0, 2, 2, 9])

    def padded_and_gradient():
        padded = torch.nested.nested_tensor_from_jagged(values, offsets, max_seqlen=7).to_padded_tensor(-1.0)
        return padded, *torch.autograd.grad(padded, values, padded.detach())

    with (
        gemscopy.override(only=["_jagged_to_padded_dense_forward", "_padded_dense_to_jagged_forward"]),
        on_kernels() as seen,
    ):
        results = padded_and_gradient()
    assert len(seen.calls) == 2 and all(map(torch.equal, results, padded_and_gradient()))
