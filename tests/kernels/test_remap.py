"""The remap family: every rule at every width, with and without repeats, and results too large for one launch."""

import pytest
import torch
import torch.nn.functional as F

import gemscopy
from aot_kernels.variants import VARIANTS
from fuzzer.as_on_gpu import nearest
from support.backends import SCALES, falls_back, on_kernels, storage_ranges
from support.memory import program
from support.seam import planned_as_larger
from support.tensors import BY_WIDTH, assert_same_bits, noise

aten = torch.ops.aten


def places(size, before, after, mode):
    padded = F.pad(torch.arange(size).float()[None], (before, after), mode)
    return padded[0].long()


def edge_pad(mode, *pad):
    """The call, and the same by indexing."""

    def expected(x):
        for i in range(len(pad) // 2):
            x = x.index_select(-1 - i, places(x.shape[-1 - i], *pad[2 * i : 2 * i + 2], mode).to(x.device))
        return x

    return lambda x: F.pad(x, pad, mode), expected


def like_aten(call):
    return call, call


# Each takes a 5 x 9 x 7 x 11 tensor.
CALLS = {
    "constant": like_aten(lambda x: F.pad(x, (1, 3, 2, 0), value=7)),
    "constant_that_crops": like_aten(lambda x: F.pad(x, (-2, 3, 1, -1, 0, 0, 1, 0), value=7)),
    "reflect": edge_pad("reflect", 10, 2, -1, 3),
    "replicate": edge_pad("replicate", 1, 13, 0, 2, -3, 1),
    "roll": like_aten(lambda x: x.roll((3, -2), (3, 2))),
    "flip": like_aten(lambda x: x.flip(0, 1, 3)),
}


def run_checked(call, source, scale):
    """Under the interpreter: loads stay in the source's storage, and each byte of the result is written once."""
    program.readable, program.stores = storage_ranges(source), []
    try:
        with gemscopy.override(), on_kernels() as seen, planned_as_larger(scale):
            result = call(source)
        written = sorted(address for addresses in program.stores for address in addresses.tolist())
    finally:
        program.readable = program.stores = None
    assert result.is_cuda or written == list(range(result.data_ptr(), result.data_ptr() + result.nbytes))
    assert seen.launches == 1
    return result, *seen.kernels


@pytest.mark.parametrize("scale", [SCALES[0], SCALES[-1]])
@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("variant", [v for v in VARIANTS if v.family == "remap"], ids=lambda v: f"b{8 * v.dst}")
def test_each_rule_on_each_variant(kernels, variant, name, scale):
    call, reference = CALLS[name]
    source = noise(5 * 9 * 7 * 11, BY_WIDTH[variant.dst], kernels.device).view(5, 9, 7, 11)
    result, kernel = run_checked(call, source, scale)
    assert kernel == variant.name
    assert_same_bits(result, reference(source))


@pytest.mark.parametrize("is_exact", [False, True])
@pytest.mark.parametrize(("sizes", "factors"), [((14, 22), (2.0, 2.0)), ((10, 5), (None, None)), ((7, 30), (3.0, 1.7))])
def test_nearest(kernels, sizes, factors, is_exact):
    op = aten._upsample_nearest_exact2d if is_exact else aten.upsample_nearest2d
    source = noise(5 * 9 * 7 * 11, torch.float16, kernels.device).view(5, 9, 7, 11)
    result, _ = run_checked(lambda x: op(x, sizes, *factors), source, SCALES[-1])
    assert_same_bits(
        result, op(source, sizes, *factors) if source.is_cuda else nearest(source, sizes, factors, is_exact)
    )


def test_whole_pixels_move_as_wide_words(kernels):
    source = noise(2 * 5 * 6 * 8, torch.float16, kernels.device).view(2, 5, 6, 8).permute(0, 3, 1, 2)
    result, kernel = run_checked(lambda x: F.pad(x, (1, 2, 2, 1), value=3), source, 1)
    assert "b128" in kernel
    assert_same_bits(result, F.pad(source, (1, 2, 2, 1), value=3))


def test_too_many_dimensions_go_to_aten(kernels):
    source = kernels.arange(*[2] * 8)
    with gemscopy.override(), falls_back("layout"):
        result = source.flip(0, 2, 4, 6)
    assert_same_bits(result, source.flip(0, 2, 4, 6))


@pytest.mark.parametrize("pad", [(0, 0, 0, 0, 30, 5), (9, 50, 0, 60)])
def test_a_result_that_is_mostly_the_constant_is_filled(kernels, pad):
    source = noise(3 * 7 * 21, torch.float16, kernels.device).view(3, 7, 21)
    with gemscopy.override(), on_kernels() as seen, planned_as_larger(SCALES[-1]):
        result = F.pad(source, pad, value=2)
    assert any("fill" in kernel for kernel in seen.kernels)
    assert_same_bits(result, F.pad(source, pad, value=2))


def test_a_transposed_source_is_moved_by_tiles(kernels):
    source = noise(2 * 40 * 41 * 64, torch.float16, kernels.device).view(2, 40, 41, 64).permute(0, 3, 1, 2)
    for call in (
        lambda x: F.pad(x, (1, 1, 1, 1), "reflect"),
        lambda x: F.pad(x.mT, (0, 0, -1, 2)),
        lambda x: x.roll(1, 0),
    ):
        with gemscopy.override(), on_kernels() as seen, planned_as_larger(SCALES[-1]):
            result = call(source)
        assert not seen.ran("remap")
        assert_same_bits(result, call(source))


@pytest.mark.gpu
@pytest.mark.parametrize("name", ["flip", "constant", "roll"])
def test_more_than_2_to_the_32_elements(name):
    if torch.cuda.mem_get_info()[0] < 30 * 2**30:
        pytest.skip("needs 30 GiB of GPU memory")
    call = {
        "flip": lambda x: x.flip(0, 2),
        "constant": lambda x: F.pad(x, (1, 1, 2, 0)),
        "roll": lambda x: x.roll(5, 2),
    }
    source = torch.randint(256, (4099, 1025, 1031), dtype=torch.uint8, device="cuda")
    with gemscopy.override(), on_kernels() as seen:
        result = call[name](source)
    assert seen.ran("remap") and seen.launches > 4
    for first in range(0, len(source), 1000):
        part = result.narrow(0, first, min(1000, len(source) - first))
        start = len(source) - first - len(part) if name == "flip" else first
        assert torch.equal(part, call[name](source[start : start + len(part)]))
