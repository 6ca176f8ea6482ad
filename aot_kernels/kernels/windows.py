"""Writes the windows that slide over each plane of a source, with zeros beyond its edges. See Note [Repeats]."""

import triton
import triton.language as tl

from ..compiler import arguments as arg
from .addressing import quotient_and_remainder
from .repeats import first_vector, no_pattern, write_repeats, write_tail


@triton.jit
def along(position, tap, axis):
    """An offset in the source, and whether it only stands in for one outside."""
    stride, dilation, padding, last, src_stride = axis[6], axis[7], axis[8], axis[9], axis[10]
    wanted = position * stride + tap * dilation - padding
    nearest = tl.minimum(tl.maximum(wanted, 0), last)
    return nearest * src_stride, nearest != wanted


@triton.jit
def locate(src, index, plane_stride, x, y):
    """The result is [plane][y tap][x tap][y position][x position]."""
    index, x_position = quotient_and_remainder(index, (x[0], x[1], x[2]))
    index, y_position = quotient_and_remainder(index, (y[0], y[1], y[2]))
    index, x_tap = quotient_and_remainder(index, (x[3], x[4], x[5]))
    plane, y_tap = quotient_and_remainder(index, (y[3], y[4], y[5]))
    x_offset, is_beside = along(x_position, x_tap, x)
    y_offset, is_beyond = along(y_position, y_tap, y)
    return src + (plane * plane_stride + y_offset + x_offset), (is_beside | is_beyond).to(tl.int32)


@triton.jit
def windows(
    dst: arg.Address, src: arg.Address, count: arg.Int, period: arg.Divisor, repeats: arg.Int, lead: arg.Int,
    src_step: arg.Int, plane_stride: arg.Int, x: arg.Slide, y: arg.Slide,
    DST: tl.constexpr, VEC: tl.constexpr, BLOCK: tl.constexpr, THREADS: tl.constexpr,
):  # fmt: skip
    first = first_vector(tl.program_id(0), period, repeats, THREADS)
    sources, steps, outside = (), (), tl.full(first.shape, 0, tl.int32)
    for k in tl.static_range(VEC):
        source, is_outside = locate(src, first * VEC + k, plane_stride, x, y)
        sources += (source,)
        steps += (src_step,)
        outside |= is_outside << k
    zeros = no_pattern()
    write_repeats(dst, first, count, period, repeats, lead, sources, steps, outside, zeros, None, DST, BLOCK // THREADS)

    if VEC > 1 and tl.program_id(0) == 0 and count % VEC != 0:
        index = count // VEC * VEC + tl.arange(0, THREADS)
        source, is_outside = locate(src, index, plane_stride, x, y)
        write_tail(dst, index, count, source, is_outside, zeros, None, DST)
