"""From program ids and flat indices to addresses. csrc/plan/arguments.h writes what these read."""

import triton
import triton.language as tl


@triton.constexpr_function
def unsigned(width):
    return {1: tl.uint8, 2: tl.uint16, 4: tl.uint32, 8: tl.uint64}[width]


@triton.jit
def pointer(address, WIDTH: tl.constexpr):
    return address.to(tl.pointer_type(unsigned(WIDTH)))


@triton.jit
def aligned_pointer(address, WIDTH: tl.constexpr, ALIGNMENT: tl.constexpr):
    # Not through `pointer`: Triton drops a hint on a call's result when it inlines the call.
    return tl.multiple_of(address.to(tl.pointer_type(unsigned(WIDTH))), ALIGNMENT)


@triton.jit
def vectors(address, WIDTH: tl.constexpr, VEC: tl.constexpr):
    """A row of VEC element pointers for each address, which must be aligned to the whole row."""
    return aligned_pointer(address, WIDTH, WIDTH * VEC)[:, None] + tl.arange(0, VEC)[None, :]


@triton.jit
def element_of(pattern, WIDTH: tl.constexpr):
    return (pattern[0].to(tl.uint64) | (pattern[1].to(tl.uint64) << 32)).to(unsigned(WIDTH))


@triton.jit
def divide(index, magic, shift):
    return (tl.umulhi(index.to(tl.uint32), magic.to(tl.uint32)) >> shift.to(tl.uint32)).to(tl.int32)


# Note [Walks]
# A walk maps a flat index to an offset in the destination and one in the source. It holds the two
# innermost strides, then (magic, shift, dst_step, src_step) for each further dimension. A step is that
# dimension's stride less the span of the one inside it, so quotients suffice and no remainder is
# needed. Partial sums may wrap; the total fits in 32 bits. An unused dimension is all zeros.
@triton.jit
def walk(index, dims):
    dst = index * dims[0]
    src = index * dims[1]
    for d in tl.static_range(2, len(dims), 4):
        index = divide(index, dims[d], dims[d + 1])
        dst += index * dims[d + 2]
        src += index * dims[d + 3]
    return dst, src


# Note [Walking together]
# The same for any number of sides: their innermost strides, then the magic number, the shift and their steps for each
# further dimension. The magic number is that of twice the size, which may be 1. Unused dimensions are skipped at run
# time, so one variant serves every rank.
@triton.jit
def walk_together(index, dims, SIDES: tl.constexpr):
    offsets = ()
    for side in tl.static_range(SIDES):
        offsets += (index * dims[side],)
    for d in tl.static_range(SIDES, len(dims), SIDES + 2):
        if dims[d] != 0:
            index = divide(index * 2, dims[d], dims[d + 1])
            further = ()
            for side in tl.static_range(SIDES):
                further += (offsets[side] + index * dims[d + 2 + side],)
            offsets = further
    return offsets


@triton.jit
def quotient_and_remainder(index, divisor):
    """`divisor` is (d, magic, shift). The magic number is that of 2d, since 1 has none."""
    quotient = divide(index * 2, divisor[1], divisor[2])
    return quotient, index - quotient * divisor[0]


@triton.jit
def grid_position(group, columns):
    """This program's (row, column). Rows run in groups, so those that share cache lines run together."""
    rest, row = quotient_and_remainder(tl.program_id(0), group)
    rest, column = quotient_and_remainder(rest, columns)
    return rest * group[0] + row, column


# Note [Long walks]
# A walk of one side for indices of 64 bits, whose work need not be cut into parts: the innermost stride, and then
# (magic, shift, step) for each further dimension, as in Note [Walking together].
@triton.jit
def long_quotient(index, dims, AT: tl.constexpr):
    return (tl.umulhi((2 * index).to(tl.uint64), dims[AT].to(tl.uint64)) >> dims[AT + 1].to(tl.uint64)).to(tl.int64)


@triton.jit
def long_walk(indices, dims):
    offsets = ()
    for i in tl.static_range(len(indices)):
        offsets += (indices[i] * dims[0],)
    for d in tl.static_range(1, len(dims), 3):
        if dims[d] != 0:
            quotients, further = (), ()
            for i in tl.static_range(len(indices)):
                quotients += (long_quotient(indices[i], dims, d),)
                further += (offsets[i] + quotients[i] * dims[d + 2],)
            indices, offsets = quotients, further
    return offsets
