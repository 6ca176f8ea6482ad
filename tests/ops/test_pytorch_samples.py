"""PyTorch's own sample inputs for these ops."""

import pytest
import torch

import gemscopy
from gemscopy._inspect import activity
from support.tensors import assert_same_tensor, short

pytest.importorskip("expecttest", reason="torch's test support needs it")
from torch.testing._internal.common_methods_invocations import op_db

from op_db import run_op


def into(result, source):
    return gemscopy.copy_(
        torch.empty_strided(result.shape, result.stride(), dtype=result.dtype, device=result.device), source
    )


# Each takes aten's result and the sample's arguments, and gets that result from our ops.
OURS = {
    "as_strided_copy": lambda _, *args, **kwargs: gemscopy.as_strided_copy(*args, **kwargs),
    "split_with_sizes_copy": lambda _, *args, **kwargs: gemscopy.split_with_sizes_copy(*args, **kwargs),
    "zero_": lambda _, x: gemscopy.zero_(x.clone()),
    "fill": lambda _, x, value: gemscopy.fill_(x.clone(), value),
    "clone": lambda _, x, **kwargs: gemscopy.clone(x, **kwargs),
    "cat": lambda _, *args, **kwargs: gemscopy.cat(*args, **kwargs),
    "stack": lambda _, *args, **kwargs: gemscopy.stack(*args, **kwargs),
    "contiguous": lambda result, x, **_: into(result, x),
    "to": lambda result, x, *_, **__: into(result, x),
    "as_strided": lambda result, *_, **__: gemscopy.lift_fresh_copy(result),
}


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.int64, torch.bool], ids=short)
@pytest.mark.parametrize("name", OURS)
def test_samples(kernels, name, dtype):
    (info,) = (info for info in op_db if info.name == name and not info.variant_test_name)
    samples = [*info.sample_inputs(kernels.device, dtype)]
    samples += [sample.noncontiguous() for sample in samples if "as_strided" not in name]
    launches = 0
    for sample in samples:
        expected = info.op(sample.input.clone() if name == "zero_" else sample.input, *sample.args, **sample.kwargs)
        with activity() as seen:
            actual = OURS[name](expected, sample.input, *sample.args, **sample.kwargs)
        moves_to_host = name == "to" and expected.device != sample.input.device
        assert set(seen.fallbacks) == ({"cross_device"} if moves_to_host and expected.numel() else set())
        launches += seen.launches
        if name == "as_strided":
            expected = expected.clone(memory_format=torch.contiguous_format)
        for ours, theirs in zip(*(r if isinstance(r, tuple) else (r,) for r in (actual, expected)), strict=True):
            assert_same_tensor(ours, theirs, any_nan=name == "to")
    assert launches > 0


def test_op_db_with_the_override_off_and_on(kernels):
    """A few of the ops that scripts/op-db runs."""
    names = "cat hstack roll constant_pad_nd split_with_sizes_copy fill diag_embed index_select masked_fill"
    for index, info in enumerate(op_db):
        if info.name in names.split():
            counts, faults = run_op(index, kernels.device, [torch.float32])
            assert not faults, faults[0]
            assert counts["samples with gradients"] > 0 and counts["launches of our kernels"] > 0
