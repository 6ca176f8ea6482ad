"""The remap family: every rule at every width, and repeats along every kind of dimension."""

import pytest
import torch
import torch.nn.functional as F

import gemscopy
from aot_kernels.compiler.variants import VARIANTS
from fuzzer.as_on_gpu import nearest
from gemscopy._inspect import activity
from gemscopy._random_calls.tensors import BY_WIDTH
from gemscopy._testing import SCALES, planned_as_larger, substituted
from support.backends import falls_back, on_kernels, written_once
from support.tensors import assert_same_bits, noise, short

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


# Each takes a tensor of at least 5 x 8 x 7 x 11.
CALLS = {
    "constant": like_aten(lambda x: F.pad(x, (1, 3, 2, 0), value=7)),
    "constant_that_crops": like_aten(lambda x: F.pad(x, (-2, 3, 1, -1, 1, 0), value=7)),
    "reflect": edge_pad("reflect", 10, 2, -1, 3),
    "replicate": edge_pad("replicate", 1, 12, 0, 1, -3, 1),
    "roll": like_aten(lambda x: x.roll((3, -2), (3, 2))),
    "step": like_aten(lambda x: aten.slice_backward(x, [*x.shape[:3], 3 * x.shape[3]], 3, 1, 2**62, 3)),
    "flip": like_aten(lambda x: x.flip(0, 1, 3)),
}


def run_checked(call, source, scale):
    # So that a slow remap is not passed over.
    with substituted(thresholds={"remap.most_located": 1, "remap.long_inset_run_bytes": 2**40}):
        result, seen = written_once(call, source, scale=scale)
    assert seen.launches == 1 and seen.ran("remap")
    return result, *seen.kernels


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("variant", [v for v in VARIANTS if v.family == "remap"], ids=lambda v: f"b{8 * v.dst}x{v.vec}")
def test_each_rule_on_each_variant(kernels, variant, name):
    call, reference = CALLS[name]
    repeats = variant.block > variant.threads
    shape = (32, 8, 7, 11) if repeats and variant.dst < 4 else (5, 9, 7, 11)
    source = noise(torch.Size(shape).numel(), BY_WIDTH[variant.dst], kernels.device).view(shape)
    with substituted(thresholds={} if repeats else {"remap.shortest_period_bytes": 2**30}):
        result, kernel = run_checked(call, source, SCALES[-1] if repeats else 1)
    assert kernel == variant.name
    assert_same_bits(result, reference(source))


LONG_RULED_DIMENSIONS = {
    "constant": like_aten(lambda x: F.pad(x, (1, 2, 700, 900), value=7)),
    "reflect": edge_pad("reflect", 1, 1, 900, 700),
    "replicate": edge_pad("replicate", 0, 2, 800, 900),
    "roll": like_aten(lambda x: x.roll((1300, 1), (1, 2))),
    "flip": like_aten(lambda x: x.flip(1)),
    "step": like_aten(lambda x: aten.slice_backward(x, [len(x), 7000, 3], 1, 500, 6502, 2)),
    "backdrop": like_aten(lambda x: x.slice_scatter(x[:, 1:2001:2], 1, 900, 2900, 2)),
}


@pytest.mark.parametrize("outermost", [1, 2])
@pytest.mark.parametrize("name", LONG_RULED_DIMENSIONS)
def test_repeats_along_a_dimension_that_has_a_rule_or_lies_inside_another(kernels, name, outermost):
    call, reference = LONG_RULED_DIMENSIONS[name]
    source = noise(outermost * 3001 * 3, torch.float16, kernels.device).view(outermost, 3001, 3)
    result, kernel = run_checked(call, source, SCALES[-1])
    assert "b16_x4" in kernel
    assert_same_bits(result, reference(source))


@pytest.mark.parametrize("is_exact", [False, True])
@pytest.mark.parametrize(
    ("sizes", "factors"), [((14, 22), (2.0, 2.0)), ((1, 1), (0.5, 0.3)), ((10, 5), (None, None)), ((7, 30), (3.0, 1.7))]
)
def test_nearest(kernels, sizes, factors, is_exact):
    op = aten._upsample_nearest_exact2d if is_exact else aten.upsample_nearest2d
    source = noise(5 * 9 * 7 * 11, torch.float16, kernels.device).view(5, 9, 7, 11)
    result, _ = run_checked(lambda x: op(x, sizes, *factors), source, SCALES[-1])
    assert_same_bits(
        result, op(source, sizes, *factors) if source.is_cuda else nearest(source, sizes, factors, is_exact)
    )


def test_dimensions_that_shrink_to_one_element(kernels):
    source = noise(2 * 5 * 7 * 4 * 3, torch.float16, kernels.device).view(2, 5, 7, 4, 3)
    sizes, factors = (3, 1, 1), (None, 0.5, 0.5)
    result, _ = run_checked(lambda x: aten._upsample_nearest_exact3d(x, sizes, *factors), source, 1)
    assert_same_bits(result, nearest(source, sizes, factors, True))
    for mode in ("reflect", "replicate"):
        call, reference = edge_pad(mode, 2, -4, -5, 2, 1, 1)
        assert_same_bits(run_checked(call, source, 1)[0], reference(source))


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


@pytest.mark.parametrize("dtype", list(BY_WIDTH.values())[:4], ids=short)
@pytest.mark.parametrize(
    ("channels", "mode", "pad"), [(37, "reflect", (3, 2, 1, 4)), (24, "replicate", (1, 2, -1, 0, 0, 1))]
)
def test_a_channels_last_image_is_padded_and_transposed_at_once(kernels, dtype, channels, mode, pad):
    call, reference = edge_pad(mode, *pad)
    shape = (2, *(3, 13, 13)[3 - len(pad) // 2 :], channels)
    source = noise(torch.Size(shape).numel(), dtype, kernels.device).view(shape).movedim(-1, 1)
    result, seen = written_once(call, source, scale=SCALES[-1])
    assert seen.launches == 1 and seen.ran("remap_tile")
    assert_same_bits(result, reference(source))


def test_a_transposing_pad_that_may_have_no_temporary_is_left_to_aten(kernels):
    source = noise(2 * 10 * 30 * 64, torch.float16, kernels.device).view(2, 10, 30, 64).permute(0, 3, 2, 1)
    with gemscopy.override(), activity() as seen, planned_as_larger(SCALES[-1]):
        result = F.pad(source, (1,) * 6, "reflect")
    assert seen.fallbacks == {"not_faster": 1}
    assert_same_bits(result, F.pad(source, (1,) * 6, "reflect"))


def test_copies_transpose_a_source_whose_contiguous_dimension_has_a_rule(kernels):
    source = noise(2 * 64 * 97, torch.float16, kernels.device).view(2, 1, 97, 64).mT
    for call in (
        lambda x: F.pad(x, (0, 0, 1, 1), "reflect"),
        lambda x: F.pad(x, (0, 0, 2, 1), "replicate"),
        lambda x: F.pad(x, (0, 0, -1, 2)),
        lambda x: x.roll(1, 2),
    ):
        with gemscopy.override(), on_kernels() as seen, planned_as_larger(SCALES[-1]):
            result = call(source)
        assert not seen.ran("remap")
        assert_same_bits(result, call(source))
