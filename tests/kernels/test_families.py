"""Each kernel family on the layouts that it is for, against aten."""

import itertools

import pytest
import torch

import gemscopy
from gemscopy._random_calls.tensors import BY_WIDTH, CASTABLE, COMPLEX, OTHER_FLOAT8, Layout, meta
from gemscopy._testing import SCALES, substituted
from support.backends import on_kernels
from support.tensors import assert_same_bits, noise, short

u8, f16, bf16, f32, i64 = torch.uint8, torch.float16, torch.bfloat16, torch.float32, torch.int64
SMALL, MEDIUM, LARGE = SCALES


def copy_case(kernel, src, dtype, dst=None, src_dtype=None, scale=MEDIUM):
    dst_layout = Layout.dense(src.shape) if dst is None else Layout.of(dst)
    name = f"{kernel}-{'x'.join(map(str, src.shape[:8]))}-{short(dtype)}"
    return pytest.param(kernel, dst_layout, Layout.of(src), dtype, src_dtype, scale, id=name)


def deep(rank):
    return meta(*[2] * rank).permute(*range(1, rank, 2), *range(0, rank, 2))


COPIES = [
    copy_case("rows_b8_x16_rank1", meta(4096), f32),
    copy_case("rows_b8_x16_rank1", meta(4099), u8),
    copy_case("rows_b8_x16_rank1", meta(), f16),
    copy_case("rows_b8_x16", meta(2, 9, 4, 64).transpose(1, 2), f16),
    copy_case("rows_b8_x16", meta(3, 1, 40).expand(3, 5, 40), f32),
    copy_case("rows_b8_x16", meta(2, 3, 2, 3, 2, 3, 8).permute(5, 3, 1, 4, 2, 0, 6), f16),
    copy_case("rows_b8_x4", meta(30, 20)[:, ::2], f32),
    copy_case("rows_b8_x4", meta(44, 109, 8).mT, f32),
    copy_case("rows_b8_x2", meta(300), f16, dst=meta(300, 5)[:, 4]),
    copy_case("rows_cast16to32_x4_rank1", meta(1027), f32, src_dtype=bf16),
    copy_case("rows_cast32to16_x4", meta(5, 7, 48)[..., 16:], f16, src_dtype=f32),
    copy_case("rows_cast64to32", meta(9, 31)[:, 1:], torch.int32, dst=meta(9, 33)[:, 3:], src_dtype=i64),
    copy_case("joined", meta(337, 103)[:, 2:], u8),
    copy_case("joined", meta(51, 49, 19)[:, 1:, 1:], f16),
    copy_case("ragged", meta(3, 44, 257), f16, dst=meta(3, 45, 513)[:, 1:, 256:]),
    copy_case("ragged", meta(3, 120, 101), f32, dst=meta(120, 3, 105).transpose(0, 1)[..., 3:-1]),
    copy_case("tile_b8", meta(2, 224, 80).mT, u8),
    copy_case("tile_b16", meta(4, 80, 136).mT, f16),
    copy_case("tile_b16", meta(16, 12, 8, 24).permute(3, 1, 2, 0), f16),
    copy_case("tile_ragged_b8", meta(1111, 35).T, u8),
    copy_case("tile_ragged_b8", meta(2, 272, 80).mT, u8),
    copy_case("tile_ragged_b16", meta(203, 171).T, f16),
    copy_case("tile_ragged_b16", meta(3, 192, 61).mT, f16),
    copy_case("tile_ragged_b16", meta(15, 17, 3, 9, 11).permute(4, 2, 3, 1, 0), f16),
    copy_case("staged_b8", meta(267, 131).T, u8, scale=SMALL),
    copy_case("staged_b16", meta(15, 49, 47).mT, f16),
    copy_case("staged_b32", meta(245, 177).T, f32),
    copy_case("staged_b32", meta(245, 177).T, f32, dst=meta(177, 490)[:, ::2]),
    copy_case("staged_b16", meta(67, 171, 4)[..., :3].permute(1, 2, 0), f16),
    copy_case("staged_b64", meta(245, 177).T, i64),
    copy_case("staged_cast16to32", meta(270, 150).T, f32, src_dtype=f16),
    copy_case("staged_cells_b16", meta(67, 65, 9).transpose(0, 1), f16),
    copy_case("staged_cells_b32", meta(9, 11, 7, 13, 6).permute(2, 3, 0, 1, 4), f16),
    copy_case("box_b8", meta(61, 53, 11).transpose(0, 1), u8),
    copy_case("box_b8", meta(15, 49, 47).mT, u8),
    copy_case("box_b8", meta(6001, 6).T, u8),
    copy_case("box_b8", meta(24, 1501).T, u8, dst=meta(36031)[7:].view(1501, 24)),
    copy_case("box_b8", meta(5, 23, 7, 3, 19).permute(4, 2, 0, 3, 1), u8, scale=LARGE),
    copy_case("box_b8", meta(17, 33, 67)[..., 2:].mT, u8, dst=meta(17, 66, 33)[:, 1:]),
    copy_case("box_b16", meta(23, 5, 6, 11, 41).permute(3, 1, 4, 0, 2), f16, scale=LARGE),
    copy_case("box_b16", meta(1, 37, 211).expand(5, 37, 211).mT, f16, scale=LARGE),
    copy_case("box_b16", meta(4608, 8).T, f16, scale=LARGE),
    copy_case("box_b8", meta(297, 56, 9).transpose(0, 1), u8, scale=LARGE),  # only with padded runs
    copy_case("box_b8", meta(48, 8, 21, 8).permute(2, 1, 3, 0), u8, scale=LARGE),  # only with another twist
    copy_case("tile_ragged_b8", meta(2, 64, 41, 11).permute(0, 3, 2, 1), u8, scale=LARGE),
    copy_case("tile_ragged_b8", meta(239, 5, 70).permute(2, 1, 0), u8, scale=LARGE),
    copy_case("box_b32", meta(7001, 5).T, i64, scale=LARGE),
    copy_case("box_b32", meta(7, 1021, 5).mT, f32, scale=LARGE),
    copy_case("box_b16", meta(9, 11, 5, 13, 6).permute(3, 0, 1, 4, 2), f16, scale=LARGE),
    copy_case("box_b16", meta(1201, 6, 5).transpose(0, 1), f16, scale=LARGE),
    copy_case("box_b32", meta(1301, 9, 6).transpose(0, 1), f32, scale=LARGE),
    copy_case("gather_b16", meta(121, 1).expand(121, 301), f16, scale=LARGE),
    copy_case("gather_b16", meta(12001, 3).T, f16, scale=LARGE),
    copy_case("gather_b16", meta(3, 3, 61, 71).permute(0, 2, 3, 1), f16),
    copy_case("gather_b8", meta(2, 3, 6001).mT, u8, scale=LARGE),
    copy_case("box_b8", meta(27, 88, 16).mT, u8, scale=LARGE),
    copy_case("gather_b8", meta(40003, 2)[:, 1], u8, dst=meta(40008)[5:]),
    copy_case("gather_cast8to16", meta(2, 129, 129, 3).permute(0, 3, 1, 2), f16, src_dtype=u8),
    copy_case("batch_b8", meta(*[3] * 9)[(slice(2),) * 9], f32),
    copy_case("batch_cast", meta(*[3] * 9)[(slice(2),) * 9], f32, src_dtype=f16),
]


@pytest.mark.parametrize(("kernel", "dst", "src", "dtype", "src_dtype", "scale"), COPIES)
def test_copy(kernels, kernel, dst, src, dtype, src_dtype, scale):
    seen = kernels.check_copy(dst, src, dtype, src_dtype, scale)
    assert seen.ran(kernel) and seen.launches == 1, seen


@pytest.mark.parametrize("dtype", [*CASTABLE, *COMPLEX, *OTHER_FLOAT8, torch.complex32], ids=short)
@pytest.mark.filterwarnings("ignore:ComplexHalf")
def test_same_dtype_copies_keep_every_bit(kernels, dtype):
    for src in (meta(70), meta(9, 21)[:, 2:], meta(17, 19).T):
        kernels.check_copy(Layout.dense(src.shape), Layout.of(src), dtype)


@pytest.mark.parametrize("dtype", [torch.bits8, torch.bits16, torch.float4_e2m1fn_x2], ids=short)
def test_opaque_dtypes(kernels, dtype):
    bits = noise(60, torch.uint8 if dtype.itemsize == 1 else torch.int16, kernels.device).view(6, 10)
    with on_kernels():
        result = gemscopy.lift_fresh_copy(bits.view(dtype).T)
    assert_same_bits(result.view(bits.dtype), bits.T)


@pytest.mark.parametrize("dense", [True, False])
@pytest.mark.parametrize("length", [16, 17, 35])
def test_rows_at_every_alignment(kernels, dense, length):
    for dst_offset, src_offset in itertools.product((0, 7, 16, 31), (0, 1, 3) if kernels.name == "cuda" else (0, 3)):
        shape = (2**15 // length + 1, length)
        dst = Layout(shape, (length if dense else 41, 1), dst_offset)
        with substituted(thresholds={"copy.shortest_ragged_row": 0}):
            seen = kernels.check_copy(dst, Layout(shape, (37, 1), src_offset), u8, scale=MEDIUM)
        assert seen.ran("joined" if dense else "ragged")


@pytest.mark.parametrize("gapped", ["src", "dst", "both"])
@pytest.mark.parametrize(("dtype", "cell", "pitch"), [(u8, 1, 3), (u8, 11, 19), (f16, 2, 7), (f32, 3, 5), (i64, 2, 3)])
def test_boxes_run_on_through_the_gaps_between_cells(kernels, gapped, dtype, cell, pitch):
    for order in ((3, 0, 1, 2), (2, 3, 1, 0), (1, 0, 2, 3)):
        cells = meta(5, 9, 67, pitch)[..., pitch - cell :].permute(order)
        other = meta(*cells.shape[:-1], cells.shape[-1] + (gapped == "both"))[..., : cells.shape[-1]]
        dst, src = (other, cells) if gapped == "src" else (cells, other)
        with substituted(choice="copy.box"):
            assert kernels.check_copy(Layout.of(dst), Layout.of(src), dtype, scale=MEDIUM).ran("box")


def test_masked_lanes_whose_offsets_wrap(kernels):
    """Here the lanes before the start of side b get offsets just under 2^31."""
    src = Layout((596, 179, 2), (1, 1201, 599), 18)
    assert kernels.check_copy(Layout.dense(src.shape), src, u8, scale=MEDIUM).ran("tile_ragged")


@pytest.mark.parametrize("rank", [12, 14])
def test_high_rank_permutations(kernels, rank):
    kernels.check_copy(Layout.dense([2] * rank), Layout.of(deep(rank)), f16)


def test_rank_64(kernels):
    values = noise(2**10, f16, kernels.device)
    sizes, strides = [2 if d % 7 == 0 else 1 for d in range(64)], [2 ** (d // 7) for d in range(64)]
    with on_kernels():
        result = gemscopy.as_strided_copy(values, sizes, strides)
    assert list(result.shape) == sizes
    assert_same_bits(result.view([2] * 10), values.view([2] * 10).permute(*range(9, -1, -1)))


@pytest.mark.parametrize(
    ("kernel", "view", "dtype"),
    [
        ("fill_b128", meta(5, 7, 48)[:, 1:, 16:], f16),
        ("fill_ragged", meta(1031)[3:], u8),
        ("fill_b64", meta(40, 9)[:, 1:6], i64),
        ("fill_b32", meta(40, 6)[:, 2:4], f16),
    ],
)
def test_fill(kernels, kernel, view, dtype):
    seen = kernels.check_fill(Layout.of(view), dtype)
    assert seen.ran(kernel) and seen.launches == 1, seen


@pytest.mark.parametrize("dtype", [*CASTABLE, *COMPLEX, *OTHER_FLOAT8], ids=short)
def test_fill_of_every_dtype(kernels, dtype):
    kernels.check_fill(Layout.of(meta(3, 40)[:, 3:]), dtype, 2 + 1j if dtype.is_complex else 2)


@pytest.mark.parametrize("dtype", BY_WIDTH.values(), ids=short)
@pytest.mark.parametrize("dim", [0, 1, 2, -1])
def test_split_is_one_launch(kernels, dtype, dim):
    source = noise(24 * 24 * 48, dtype, kernels.device).view(24, 24, 48)[..., :24].transpose(0, 1)
    sizes = [1, 0, 8, 3, 0, 12]
    with on_kernels() as seen:
        pieces = gemscopy.split_with_sizes_copy(source, sizes, dim)
    assert seen.ran("batch_b8") and seen.launches == 1
    for piece, expected in zip(pieces, source.split(sizes, dim), strict=True):
        assert_same_bits(piece, expected)
        assert piece.is_contiguous() and piece.untyped_storage().nbytes() == piece.nbytes and piece._base is None


def test_split_into_more_pieces_than_a_table_holds(kernels):
    sizes = torch.randint(6, (900,)).tolist()
    source = noise(3 * sum(sizes), f16, kernels.device).view(3, -1)
    with on_kernels() as seen:
        pieces = gemscopy.split_with_sizes_copy(source, sizes, 1)
    assert 1 < seen.launches <= 5
    for piece, expected in zip(pieces, source.split(sizes, 1), strict=True):
        assert_same_bits(piece, expected)


@pytest.mark.parametrize(
    ("sizes", "strides"), [((3, 40), (2**31 + 16, 1)), ((9, 9), (1, 2**29 + 1)), ((5, 3), (2**30 + 3, 7))], ids=str
)
def test_offsets_past_32_bits(kernels, sizes, strides):
    far = Layout(sizes, strides, 2**31 + 5)
    storage = torch.empty(far.end, dtype=u8, device=kernels.device)  # on the CPU, only the touched pages are real
    values = noise(sizes[0] * sizes[1], u8, kernels.device).view(sizes)
    with on_kernels():
        gemscopy.copy_(far.view(storage), values)
        assert_same_bits(far.view(storage), values)
        assert_same_bits(gemscopy.as_strided_copy(storage, sizes, strides, far.offset), values)
        gemscopy.fill_(far.view(storage), 9)
    assert (far.view(storage) == 9).all()
