"""The masked families, through where and masked_fill."""

import pytest
import torch

import gemscopy
from aot_kernels.compiler.variants import VARIANTS
from gemscopy._random_calls.tensors import BY_WIDTH
from gemscopy._testing import SCALES, planned_as_larger
from support.backends import on_kernels, storage_ranges, written_once
from support.memory import program
from support.tensors import assert_same_bits, noise

LARGE = SCALES[-1]
# Each takes a tensor of 5 x 7 x n.
VIEWS = {
    "dense": lambda x: x,
    "rows apart": lambda x: x.view(7, 5, -1).transpose(0, 1),
    "one for each row": lambda x: x[..., :1],
    "one row": lambda x: x[0, 0],
    "one element": lambda x: x[0, 0, 0],
}


def values(width, device, *shape):
    return noise(torch.Size(shape).numel(), BY_WIDTH[width], device).view(shape)


def any_bytes(device, *shape):
    """A mask whose true bytes are not all 1."""
    return (values(1, device, *shape) * (torch.rand(shape, device=device) < 0.5)).view(torch.bool)


@pytest.mark.parametrize("mask_view", VIEWS)
@pytest.mark.parametrize(
    "variant",
    [v for v in VARIANTS if v.family.startswith("masked") and v.rank == 6],
    ids=lambda v: v.name.removeprefix("gemscopy_"),
)
def test_each_variant(kernels, variant, mask_view):
    is_aligned = variant.family == "masked" and variant.vec * variant.dst == 16
    shape, scale = (5, 7, 48 if is_aligned else 37), LARGE if variant.family == "masked_joined" else 1
    mask = VIEWS[mask_view](any_bytes(kernels.device, *shape))
    for turn, view in enumerate(VIEWS.values()):
        dense, other = (values(variant.dst, kernels.device, *shape) for _ in range(2))
        sources = (dense, view(other))[:: 1 if turn % 2 else -1]
        result, seen = written_once(torch.where, mask, *sources, scale=scale)
        assert seen.kernels == {variant.name: 1}
        assert_same_bits(result, torch.where(mask.view(torch.uint8) != 0, *sources))


@pytest.mark.parametrize("width", BY_WIDTH)
def test_dimensions_that_do_not_merge(kernels, width):
    source, mask = values(width, kernels.device, *[3] * 8), any_bytes(kernels.device, *[3, 1] * 4)
    result, seen = written_once(lambda source, mask: source.masked_fill(mask, 5), source, mask)
    assert seen.ran(f"masked_b{8 * width}_rank26")
    assert_same_bits(result, source.masked_fill(mask.view(torch.uint8) != 0, 5))


@pytest.mark.parametrize("length", [48, 37])
@pytest.mark.parametrize("width", BY_WIDTH)
def test_masked_fill_is_one_pass(kernels, width, length):
    source, mask = values(width, kernels.device, 7, 6, length).transpose(0, 1), any_bytes(kernels.device, 6, 1, length)
    result, seen = written_once(lambda source, mask: source.masked_fill(mask, 5), source, mask, scale=LARGE)
    assert seen.launches == 1
    assert_same_bits(result, source.masked_fill(mask.view(torch.uint8) != 0, 5))


@pytest.mark.parametrize("width", BY_WIDTH)
def test_a_scattered_source_is_read_only_where_it_is_chosen(kernels, width):
    source, other = values(width, kernels.device, 37, 40).T, values(width, kernels.device, 40, 37)
    mask = (torch.arange(37, device=kernels.device) < 20).expand(40, 37).contiguous()
    chosen = source.data_ptr(), source[0, 20].data_ptr()
    for operands in ((mask, source, other), (~mask, other, source)):
        program.readable = [chosen, *storage_ranges(operands[0], other)]
        try:
            with gemscopy.override(), on_kernels():
                result = torch.where(*operands)
        finally:
            program.readable = None
        assert_same_bits(result, torch.where(*operands))


@pytest.mark.parametrize(("columns", "launches"), [(256, 1), (301, 2)], ids=["evenly", "with a remainder"])
@pytest.mark.parametrize("width", BY_WIDTH)
def test_a_transposed_mask_is_read_in_tiles(kernels, width, columns, launches):
    source, mask = values(width, kernels.device, 2, 37, columns), any_bytes(kernels.device, 2, columns, 37).mT
    expected = source.masked_fill(mask.view(torch.uint8) != 0, 5)
    result, seen = written_once(lambda source, mask: source.masked_fill(mask, 5), source, mask, scale=LARGE)
    assert seen.launches == launches
    assert_same_bits(result, expected)
    with gemscopy.override(), on_kernels(), planned_as_larger(LARGE):
        source.masked_fill_(mask, 5)
    assert_same_bits(source, expected)


def test_a_transposed_source_goes_through_tiles(kernels):
    source, mask = values(2, kernels.device, 128, 192).T, torch.rand(192, 1, device=kernels.device) < 0.5
    with gemscopy.override(), on_kernels() as seen, planned_as_larger(LARGE):
        result = source.masked_fill(mask, 5)
    assert sorted(name.split("_")[1] for name in seen.kernels) == ["masked", "tile"]
    assert_same_bits(result, source.masked_fill(mask, 5))


@pytest.mark.parametrize("kernels", ["interpreter"], indirect=True)
def test_in_place_only_the_masked_rows_are_touched(kernels):
    target, mask = torch.ones(9, 64), torch.arange(9)[:, None] % 4 == 0
    program.readable, program.stores = [(mask.data_ptr(), mask.data_ptr() + 9)], []
    try:
        with gemscopy.override(), on_kernels():
            target.masked_fill_(mask, 2)
        assert sum(map(len, program.stores)) == target[:3].nbytes
    finally:
        program.readable = program.stores = None
    assert torch.equal(target, 1.0 + mask.expand(9, 64))


@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.parametrize(("size", "step"), [(8, 2), (16, 4), (32, 16), (7, 6)])
@pytest.mark.parametrize("dtype", [torch.uint8, torch.float32])
def test_overlapping_windows_lose_no_write(kernels, dtype, size, step, scale):
    base = torch.zeros(8, 400, dtype=dtype, device=kernels.device)
    places = torch.arange(base.numel(), device=kernels.device).view_as(base).unfold(1, size, step)
    mask = torch.rand(places.shape, device=kernels.device) < 0.2
    with gemscopy.override(), on_kernels(), planned_as_larger(scale):
        base.unfold(1, size, step).masked_fill_(mask, 1)
    assert torch.equal(base.flatten().nonzero().flatten(), places[mask].unique())
