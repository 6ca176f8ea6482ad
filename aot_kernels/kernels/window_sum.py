"""The gradients of pads, upsampling and sliding windows: each element of the result gathers its own terms."""

import triton
import triton.language as tl

from ..compiler import arguments as arg
from .addressing import quotient_and_remainder, walk_together
from .ptx import advance, load_into_word, warp_max
from .ptx_sums import add_flushing
from .vectors import add, choose, decode, load_vector, rounded, store_vector, unpack, zeros

# layout/window_sum.h describes these.
SPREADS = ("NONE", "NEAREST", "REPLICATE", "REFLECT", "SLIDE")
NONE, NEAREST, REPLICATE, REFLECT, SLIDE = map(tl.constexpr, range(len(SPREADS)))
ADDITIONS = ("WIDE", "ROUNDED", "FLUSHED")
WIDE, ROUNDED, FLUSHED = map(tl.constexpr, range(len(ADDITIONS)))


# Note [Spreads]
# A spread says where the terms of a coordinate lie along one dimension: how many there are, the offset of the first,
# the step to the next, and what a third has added to that. Its argument holds its kind; the result's last coordinate;
# the source's size and stride; the padding; a scale and the half that centres it; and for a slide, the stride of the
# taps, the last tap, and as divisors: the greatest common divisor of stride and dilation, and each of them over that.
# Last is the inverse of that stride modulo that dilation.
@triton.jit
def nearest_bound(coordinate, spread):
    scale, half = spread[5].to(tl.float32, bitcast=True), spread[6].to(tl.float32, bitcast=True)
    return tl.minimum(tl.ceil(tl.fma(coordinate.to(tl.float32), scale, -half)).to(tl.int32), spread[2])


@triton.jit
def slide_terms(shifted, spread):
    """The windows at each position `j` for which `j * stride + tap * dilation` is the coordinate."""
    common, stride, dilation = spread[9:12], spread[12:15], spread[15:18]
    reduced, misses = quotient_and_remainder(shifted, common)
    first = quotient_and_remainder(tl.maximum(reduced - spread[8] * dilation[0], 0) + stride[0] - 1, stride)[0]
    last = tl.minimum(quotient_and_remainder(reduced, stride)[0], spread[2] - 1)
    count, tap = last - first + 1, reduced - first * stride[0]
    if dilation[0] != 1:
        left_over = quotient_and_remainder(tl.maximum(tap, 0), dilation)[1]
        first += quotient_and_remainder(left_over * spread[18], dilation)[1]
        count = quotient_and_remainder(tl.maximum(last - first + dilation[0], 0), dilation)[0]
        tap = quotient_and_remainder(tl.maximum(reduced - first * stride[0], 0), dilation)[0]
    return tl.where(misses == 0, count, 0), first * spread[3] + tap * spread[7]


@triton.jit
def terms_along(coordinate, spread):
    kind, last, size, stride, shifted = spread[0], spread[1], spread[2], spread[3], coordinate + spread[4]
    third = tl.full(coordinate.shape, 0, tl.int32)
    count, first, step = third + 1, third, third + stride
    if kind == REFLECT:
        before, after = shifted - 2 * coordinate, shifted + 2 * (last - coordinate)
        has_before = (coordinate > 0) & (before >= 0) & (before < size)
        has_own = (shifted >= 0) & (shifted < size)
        has_after = (coordinate < last) & (after >= 0) & (after < size)
        count = has_before.to(tl.int32) + has_own + has_after
        first = tl.where(has_before, before, tl.where(has_own, shifted, after)) * stride
        step = tl.where(has_before & has_own, shifted, after) * stride - first
        third = (after - shifted) * stride - step
    elif kind == REPLICATE:
        begin = tl.where(coordinate == 0, 0, tl.maximum(shifted, 0))
        count, first = tl.where(coordinate == last, size, tl.minimum(shifted + 1, size)) - begin, begin * stride
    elif kind == NEAREST:
        begin = nearest_bound(coordinate, spread)
        count, first = nearest_bound(coordinate + 1, spread) - begin, begin * stride
    elif kind == SLIDE:
        count, first = slide_terms(shifted, spread)
        step = third + (spread[15] * stride - spread[12] * spread[7])
    return tl.maximum(count, 0), first, step, third


@triton.jit
def offset_of(term, along):
    return along[1] + term * along[2] + tl.where(term == 2, along[3], 0)


@triton.jit
def load_values(address, step, exists, IS_WIDE: tl.constexpr, VECTOR: tl.constexpr):
    if IS_WIDE or VECTOR.width == 8:
        values = unpack(load_vector(address, exists, VECTOR), VECTOR)
    else:
        values = ()
        for i in tl.static_range(VECTOR.vec):
            values += (decode(load_into_word(advance(address, step, i), exists, VECTOR.width), VECTOR),)
    return values


@triton.jit
def sum_terms(sources, step, count, x, y, z, addition, IS_WIDE: tl.constexpr, VECTOR: tl.constexpr):
    """One vector for each of the sources. The terms are added in the order of z, then y, then x."""
    totals = ()
    for _ in tl.static_range(len(sources)):
        totals += (zeros(count, VECTOR),)
    term_x, term_y, term_z = count * 0, count * 0, count * 0
    for term in range(0, warp_max(count)):
        offset, exists = offset_of(term_x, x) + offset_of(term_y, y) + offset_of(term_z, z), term < count
        loaded = ()
        for i in tl.static_range(len(sources)):
            loaded += (load_values(sources[i] + offset, step, exists, IS_WIDE, VECTOR),)
        term_y += term_x + 1 == x[0]
        term_x = tl.where(term_x + 1 == x[0], 0, term_x + 1)
        term_z += term_y == y[0]
        term_y = tl.where(term_y == y[0], 0, term_y)
        if VECTOR.ptx_type == "f32" and addition == FLUSHED:
            flushed = ()
            for i in tl.static_range(len(sources)):
                vector = ()
                for k in tl.static_range(VECTOR.vec):
                    vector += (add_flushing(totals[i][k], loaded[i][k]),)
                flushed += (choose(exists, vector, totals[i]),)
            totals = flushed
        else:
            sums = ()
            for i in tl.static_range(len(sources)):
                sums += (choose(exists, add(totals[i], loaded[i]), totals[i]),)
            totals = sums
        if addition == ROUNDED:
            stored = ()
            for i in tl.static_range(len(sources)):
                stored += (rounded(totals[i], VECTOR),)
            totals = stored
    return totals


@triton.jit
def window_sum(
    dst: arg.Address, src: arg.Address, count: arg.Int, addition: arg.Int, length: arg.Int, apart: arg.Int,
    dst_step: arg.Int, src_step: arg.Int, is_wide_dst: arg.Int, is_wide_src: arg.Int,
    x: arg.Spread, y: arg.Spread, z: arg.Spread, dims: arg.Walks,
    VECTOR: tl.constexpr, SIDES: tl.constexpr, BLOCK: tl.constexpr, THREADS: tl.constexpr,
):  # fmt: skip
    """A thread locates one element's terms, and uses that for several vectors along a dimension that has no spread.

    That dimension has the `length`, no less than a vector's, and the two steps; the vectors start `apart` along it. The
    sides of the walk are the destination, the source, the coordinate along that dimension, and those of x, y and z.
    """
    index = tl.program_id(0) * THREADS + tl.arange(0, THREADS)
    offsets = walk_together(index, dims, SIDES)
    along_x, along_y, along_z = terms_along(offsets[3], x), terms_along(offsets[4], y), terms_along(offsets[5], z)
    terms = tl.where(index < count, along_x[0] * along_y[0] * along_z[0], 0)
    starts, sources = (), ()
    for i in tl.static_range(BLOCK // THREADS):  # one that would pass the end moves back, so its loads need no mask
        starts += (tl.minimum(offsets[2] + i * apart, length - VECTOR.vec),)
        sources += (src + (offsets[1] + starts[i] * src_step),)
    if VECTOR.vec > 1 and is_wide_src != 0:
        totals = sum_terms(sources, src_step, terms, along_x, along_y, along_z, addition, True, VECTOR)
    else:
        totals = sum_terms(sources, src_step, terms, along_x, along_y, along_z, addition, False, VECTOR)
    for i in tl.static_range(BLOCK // THREADS):
        address = dst + (offsets[0] + starts[i] * dst_step)
        moved_back = tl.where(index < count, offsets[2] + i * apart - starts[i], VECTOR.vec)
        if VECTOR.vec > 1 and is_wide_dst != 0:
            store_vector(address, totals[i], moved_back == 0, VECTOR)
        else:
            for k in tl.static_range(VECTOR.vec):
                store_vector(advance(address, dst_step, k), (totals[i][k],), moved_back <= k, VECTOR.single)
