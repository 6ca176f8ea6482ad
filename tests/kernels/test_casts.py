"""Casts among the 15 dtypes that have kernels."""

import math

import pytest
import torch

import gemscopy
from gemscopy._random_calls.tensors import INTEGERS
from gemscopy._testing import substituted
from support.backends import falls_back, on_kernels
from support.interpreter import interpreted
from support.tensors import CASTS, assert_same_bits, has_kernel, noise, short

PAIRS = [pytest.param(src, dst, id=f"{short(src)}-{short(dst)}") for src, dst in CASTS]
ROUNDING_EDGES = [
    0.0, 0.5, 1.5, 2.5, 127.9, 128.0, 200.7, 255.9, 256.0, 300.0, 448.0, 463.9, 464.0, 465.0, 57344.0, 61439.0, 61440.0,
    65504.0, 65519.0, 65520.0, 2.0**-9, 2.0**-10, 2.0**-10 * 1.01, 2.0**-17, 2.0**-24, 2.0**-25, 2.0**-149, 5e-324,
    2.0**31, 2.0**32, 2.0**63, 2.0**64, 1e39, math.inf, math.nan, 1 + 2.0**-11 + 2.0**-30, 1 + 2.0**-8 + 2.0**-30,
]  # fmt: skip
INTEGER_EDGES = [0, 1, 17, 19, 255, 256, 300, 465, 65519, 65520, 2**24 + 2**16 + 1, 2**31, 2**32, 2**53 + 1, 2**63 - 1]


def samples(dtype, device):
    """Every value of an 8- or 16-bit dtype; edge cases and noise for the others."""
    if dtype.itemsize <= 2:
        stride = 1 if device == "cuda" or dtype.itemsize == 1 else 13
        bits = torch.arange(0, 256**dtype.itemsize, stride).to(torch.uint8 if dtype.itemsize == 1 else torch.int16)
        return bits.view(dtype).to(device)
    edges = (
        torch.tensor(ROUNDING_EDGES, dtype=torch.float64) if dtype.is_floating_point else torch.tensor(INTEGER_EDGES)
    )
    spread = torch.randn(1000, dtype=torch.float64) * 2.0 ** torch.randint(-20, 40, (1000,))
    parts = [edges, -edges, spread if dtype.is_floating_point else spread.long()]
    return torch.cat([*(part.to(dtype) for part in parts), noise(1000, dtype, "cpu")]).to(device)


def defined_on_the_cpu(values, dst):
    """The samples for which aten's CPU cast is a sound oracle."""
    if not values.is_floating_point() or dst not in INTEGERS:
        return values
    low, high = (-(2**62), 2**62) if dst == torch.uint8 else (torch.iinfo(dst).min - 1, torch.iinfo(dst).max + 1)
    exact = values.double()
    return (
        values.view(torch.uint8)
        .view(len(values), -1)[(exact > float(low)) & (exact < float(high))]
        .view(values.dtype)[:, 0]
    )


def expected_cast(values, dst):
    return (values.view(torch.uint8) != 0 if values.dtype == torch.bool else values).to(dst)


@pytest.mark.parametrize(("src", "dst"), PAIRS)
def test_cast_equals_atens(kernels, src, dst):
    values = samples(src, kernels.device)
    if kernels.device == "cpu":
        values = defined_on_the_cpu(values, dst)
    expected = expected_cast(values, dst)
    flat, batched = torch.empty_like(expected), torch.empty_like(expected)
    with on_kernels() as seen:
        gemscopy.copy_(flat, values)
        gemscopy.foreach_copy_(batched.tensor_split(2), values.tensor_split(2))
    assert any("batch_cast" in name for name in seen.kernels)
    assert_same_bits(flat, expected, any_nan=True)
    assert_same_bits(batched, expected, any_nan=True)


@pytest.mark.parametrize("src", [torch.float16, torch.float32, torch.int32], ids=short)
@pytest.mark.parametrize("dst", [torch.float8_e4m3fn, torch.float8_e5m2], ids=short)
def test_fp8_on_gpus_without_the_instruction(src, dst):
    values = samples(src, "cpu")
    with interpreted(arch=80), on_kernels():
        actual = gemscopy.copy_(torch.empty_like(values, dtype=dst), values)
    assert_same_bits(actual, values.to(dst), any_nan=True)


def cast(kernels, values, src, dst):
    with on_kernels():
        return gemscopy.copy_(torch.empty(len(values), dtype=dst, device=kernels.device), kernels.tensor(values, src))


@pytest.mark.parametrize(
    ("src", "values", "dst", "expected"),
    [
        (torch.float32, [-5.5, -0.5, 200.7, -1.5, 256, 300, -129], torch.uint8, [251, 0, 200, 255, 0, 44, 127]),
        (torch.float32, [math.nan, math.inf, 0.5, 1e-45, 256, -0.0], torch.bool, [True] * 5 + [False]),
        (torch.int32, [300, 200], torch.int8, [44, -56]),
        (torch.float64, [1 + 2**-11 + 2**-30], torch.float16, [1.0]),
        (torch.float64, [1 + 2**-8 + 2**-30], torch.bfloat16, [1.0]),
        (torch.int64, [2**24 + 2**16 + 1], torch.bfloat16, [16777216.0]),
        (torch.float32, [65519, 65520], torch.float16, [65504, math.inf]),
        (torch.float32, [61439, 61440], torch.float8_e5m2, [57344, math.inf]),
        # C++ leaves these undefined. They are what aten gives on a GPU.
        (torch.float32, [math.nan, math.inf, -math.inf, 3e9], torch.int32, [0, 2**31 - 1, -(2**31), 2**31 - 1]),
        (torch.float32, [math.nan, math.inf, 300, -1e10], torch.int8, [0, -1, 44, 0]),
        (torch.float32, [math.nan, 1e30], torch.int64, [-(2**63), 2**63 - 1]),
        (torch.float64, [math.nan, -3.0, 1e30], torch.uint32, [2**31, 0, 2**32 - 1]),
    ],
)
def test_known_results(kernels, src, values, dst, expected):
    if not has_kernel(src, dst):
        pytest.skip("this torch rounds doubles once")
    assert cast(kernels, values, src, dst).tolist() == expected


@pytest.mark.parametrize("dst", [torch.float16, torch.bfloat16, torch.float8_e5m2], ids=short)
def test_doubles_round_as_in_this_torch(kernels, dst):
    values = kernels.tensor([1 + 2.0**-bits + 2**-30 for bits in (3, 8, 11)], torch.float64)
    with on_kernels() if has_kernel(torch.float64, dst) else falls_back("dtype"):
        actual = gemscopy.copy_(torch.empty_like(values, dtype=dst), values)
    assert_same_bits(actual, values.to(dst))


@pytest.mark.parametrize("saturate", [False, True])
@pytest.mark.parametrize("src", [torch.float32, torch.bfloat16])
def test_both_e4m3_overflow_modes(kernels, saturate, src):
    with substituted(saturates_e4m3=saturate):
        result = cast(kernels, [464, 468, -1e6, math.inf, math.nan], src, torch.float8_e4m3fn)
    overflow = 0x7E if saturate else 0x7F
    assert result.view(torch.uint8).tolist() == [0x7E, overflow, 0x80 | overflow, overflow, 0x7F]


@pytest.mark.gpu
@pytest.mark.parametrize("dst", [torch.float16, torch.bfloat16, torch.float8_e4m3fn, torch.float8_e5m2], ids=short)
def test_every_float32(dst):
    bits = torch.int16 if dst.itemsize == 2 else torch.uint8
    for first in range(-(2**31), 2**31, 2**28):
        values = torch.arange(first, first + 2**28, device="cuda").int().view(torch.float32)
        expected = values.to(dst)
        with on_kernels():
            actual = gemscopy.copy_(torch.empty_like(expected), values)
        assert ((actual.view(bits) == expected.view(bits)) | (actual.isnan() & expected.isnan())).all()
