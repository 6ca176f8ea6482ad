"""Casts between raw bit patterns, equal to aten's on the GPU. Triton's own casts are not."""

import triton
import triton.language as tl

from .addressing import unsigned
from .ptx import round_to_bf16, round_to_finite_fp8, truncate

# A width and a kind name a dtype.
UNSIGNED = tl.constexpr(0)
SIGNED = tl.constexpr(1)
BOOL = tl.constexpr(2)
FLOAT = tl.constexpr(3)  # e5m2, f16, f32, f64
ALT_FLOAT = tl.constexpr(4)  # e4m3fn, bf16
# In the source's place, this says that both dtypes are one, and that only signs change. In the destination's place,
# bit 0 then stands for the element's top bit, and bit 1 for that of its lower half, a complex number's real part.
SIGNS = tl.constexpr(5)
KIND_BITS = tl.constexpr(3)
KIND_MASK = tl.constexpr(0b111)

# A kernel is compiled in one of these modes. The cast itself, `src_kind | dst_kind << KIND_BITS`, is an
# argument: all threads take the same branches, so fixing it at build time gains nothing.
RAW = tl.constexpr(0)  # bits move unchanged
CAST = tl.constexpr(1)
CAST_WITH_FP8_UNIT = tl.constexpr(2)


@triton.constexpr_function
def signed(width):
    return {1: tl.int8, 2: tl.int16, 4: tl.int32, 8: tl.int64}[width]


@triton.jit
def half_to_float(bits):
    return bits.to(tl.uint16).to(tl.float16, bitcast=True).to(tl.float32)


@triton.jit
def decode_float(bits, kind, WIDTH: tl.constexpr):
    """The exact value, as f64 for 8-byte sources and as f32 for the others."""
    if WIDTH == 8:
        value = bits.to(tl.float64, bitcast=True)
    elif WIDTH == 4:
        value = bits.to(tl.float32, bitcast=True)
    elif WIDTH == 2:
        if kind == FLOAT:
            value = half_to_float(bits)
        else:
            value = (bits.to(tl.uint32) << 16).to(tl.float32, bitcast=True)
    else:
        wide = bits.to(tl.int32)
        if kind == FLOAT:
            value = half_to_float(wide << 8)
        else:
            # In f16's fields, an e4m3 number reads 2^8 too small, subnormals included.
            magnitude = wide & 0x7F
            half = tl.where(magnitude == 0x7F, 0x7E00, magnitude << 7) | ((wide & 0x80) << 8)
            value = half_to_float(half) * 256.0
    return value


@triton.jit
def decode_integer(bits, kind, WIDTH: tl.constexpr):
    WIDE: tl.constexpr = tl.int32 if WIDTH <= 2 else tl.int64
    if kind == SIGNED:
        value = bits.to(signed(WIDTH), bitcast=True).to(WIDE)
    elif WIDTH == 1 and kind == BOOL:
        value = (bits != 0).to(WIDE)
    else:
        value = bits.to(WIDE)
    return value


@triton.jit
def round_to_fp8(value, overflow, MANTISSA: tl.constexpr):
    BIAS: tl.constexpr = 2 ** (6 - MANTISSA) - 1
    DROPPED: tl.constexpr = 23 - MANTISSA
    bits = value.to(tl.int32, bitcast=True)
    magnitude = bits & 0x7FFFFFFF
    to_even = (magnitude >> DROPPED) & 1
    normal = (magnitude + to_even + ((1 << (DROPPED - 1)) - 1 - ((127 - BIAS) << 23))) >> DROPPED
    # Adding a number whose last place is the subnormal step makes the adder round for us.
    STEP_EXPONENT: tl.constexpr = DROPPED + 1 - BIAS
    summed = magnitude.to(tl.float32, bitcast=True) + 2.0**STEP_EXPONENT
    subnormal = summed.to(tl.int32, bitcast=True) - ((127 + STEP_EXPONENT) << 23)
    code = tl.where(magnitude < ((128 - BIAS) << 23), subnormal, tl.minimum(normal, overflow))
    code = tl.where(magnitude > 0x7F800000, 0x7F, code)
    return (code | ((bits >> 24) & 0x80)).to(tl.uint8)


@triton.jit
def encode_fp8(value, overflow, MANTISSA: tl.constexpr, MODE: tl.constexpr):
    """Rounds f32 to the nearest even fp8. Magnitudes past the format's range get the code `overflow`."""
    if MODE == CAST_WITH_FP8_UNIT:
        code = round_to_finite_fp8(value, MANTISSA)
        too_large = tl.abs(value) > 464.0 if MANTISSA == 3 else tl.abs(value) >= 61440.0
        code = tl.where(too_large, (code & 0x80) | overflow, code).to(tl.uint8)
    else:
        code = round_to_fp8(value, overflow, MANTISSA)
    return code


@triton.jit
def encode_float(value, kind, saturate, WIDTH: tl.constexpr, MODE: tl.constexpr):
    """Like aten, reaches every float narrower than f64 through f32."""
    if WIDTH == 8:
        bits = value.to(tl.float64).to(tl.uint64, bitcast=True)
    else:
        single = value.to(tl.float32)
        if WIDTH == 4:
            bits = single.to(tl.uint32, bitcast=True)
        elif WIDTH == 2:
            if kind == FLOAT:
                bits = single.to(tl.float16).to(tl.uint16, bitcast=True)
            else:
                bits = round_to_bf16(single)
        elif kind == FLOAT:
            bits = encode_fp8(single, 0x7C, 2, MODE)
        else:
            bits = encode_fp8(single, 0x7F - saturate, 3, MODE)
    return bits


@triton.jit
def float_to_integer(value, kind, WIDTH: tl.constexpr):
    """Truncates into the integer type that aten's CUDA code uses, then wraps."""
    if kind == SIGNED:
        bits = truncate(value, tl.int64 if WIDTH == 8 else tl.int32).to(unsigned(WIDTH))
    elif WIDTH == 1:
        bits = truncate(value, tl.int64).to(tl.uint8)
    else:
        bits = truncate(value, tl.uint64 if WIDTH == 8 else tl.uint32).to(unsigned(WIDTH))
    return bits


@triton.jit
def encode(value, kind, saturate, WIDTH: tl.constexpr, MODE: tl.constexpr):
    if kind >= FLOAT:
        bits = encode_float(value, kind, saturate, WIDTH, MODE)
    elif WIDTH == 1 and kind == BOOL:
        bits = (value != 0).to(unsigned(WIDTH))
    elif value.dtype.is_floating():
        bits = float_to_integer(value, kind, WIDTH)
    else:
        bits = value.to(unsigned(WIDTH))
    return bits


@triton.jit
def kinds(cast):
    return cast & KIND_MASK, cast >> KIND_BITS


@triton.jit
def convert(bits, casting, SRC: tl.constexpr, DST: tl.constexpr, MODE: tl.constexpr):
    """`casting` is (cast, whether e4m3fn saturates)."""
    if MODE == RAW:
        result = bits
    else:
        src_kind, dst_kind = kinds(casting[0])
        if SRC == DST and SRC > 1 and src_kind == SIGNS:
            flips = (dst_kind & 1).to(bits.dtype) << (8 * SRC - 1) | (dst_kind >> 1).to(bits.dtype) << (4 * SRC - 1)
            result = bits ^ flips
        elif src_kind >= FLOAT:
            result = encode(decode_float(bits, src_kind, SRC), dst_kind, casting[1], DST, MODE)
        elif SRC == 8 and src_kind == UNSIGNED:
            result = encode(bits, dst_kind, casting[1], DST, MODE)
        else:
            result = encode(decode_integer(bits, src_kind, SRC), dst_kind, casting[1], DST, MODE)
    return result
