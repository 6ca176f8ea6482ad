"""The windows family, through unfold."""

import pytest
import torch
import torch.nn.functional as F

import gemscopy
from aot_kernels.compiler.variants import VARIANTS
from gemscopy._testing import SCALES, planned_as_larger
from support.backends import falls_back, on_kernels, written_once
from support.tensors import assert_same_bits, noise

DTYPES = {1: torch.bool, 2: torch.float16, 4: torch.float32, 8: torch.float64, 16: torch.complex128}


def images(dtype, device, *shape):
    count = torch.Size(shape).numel()
    return (torch.rand(count, device=device) < 0.5 if dtype == torch.bool else noise(count, dtype, device)).view(shape)


@pytest.mark.parametrize("scale", [SCALES[0], SCALES[-1]])
@pytest.mark.parametrize("variant", [v for v in VARIANTS if v.family == "windows"], ids=lambda v: f"b{8 * v.dst}")
def test_each_variant(kernels, variant, scale):
    def unfold(x):
        return F.unfold(x, (3, 1 + 2 * (scale == 1)), dilation=(1, 2), padding=(1, 3), stride=(2, 1))

    source = images(DTYPES[variant.dst], kernels.device, 3, 23, 5, 7)
    result, seen = written_once(unfold, source, scale=scale)
    assert seen.kernels == {variant.name: 1}
    assert_same_bits(result, unfold(source))


@pytest.mark.parametrize(
    ("view", "launches"),
    [
        (lambda x: x[..., 1:, ::2], 1),
        (lambda x: x[0, :1].expand(4, 9, 8), 1),
        (lambda x: x[:, 1:], 2),
        (lambda x: x[0].permute(2, 0, 1), 2),
    ],
    ids=["gaps", "broadcast", "uneven planes", "channels last"],
)
def test_a_temporary_is_made_only_where_it_is_needed(kernels, view, launches):
    source = view(images(torch.float16, kernels.device, 2, 6, 9, 8))
    with gemscopy.override(), on_kernels() as seen, planned_as_larger(SCALES[-1]):
        result = F.unfold(source, 2, padding=1)
    assert seen.launches == launches
    assert_same_bits(result, F.unfold(source, 2, padding=1))


@pytest.mark.parametrize("view", [lambda x: x, lambda x: x[0].mT])
def test_patches_without_padding_are_a_move(kernels, view):
    source = view(images(torch.float32, kernels.device, 2, 3, 30, 41))
    with gemscopy.override(), on_kernels() as seen, planned_as_larger(SCALES[-1]):
        result = F.unfold(source, (4, 3), dilation=(1, 2), stride=(4, 5))
    assert not any("windows" in kernel for kernel in seen.kernels)
    assert_same_bits(result, F.unfold(source, (4, 3), dilation=(1, 2), stride=(4, 5)))


def test_many_taps_over_one_plane_are_left_to_aten(kernels):
    source = images(torch.float32, kernels.device, 1, 30, 41)
    with gemscopy.override(), falls_back("not_faster"), planned_as_larger(SCALES[-1]):
        result = F.unfold(source, 5, padding=2)
    assert_same_bits(result, F.unfold(source, 5, padding=2))
