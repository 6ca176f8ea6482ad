"""A stable sort of indices, for the sums that need equal ones together.

Note [Pairs]
A pair has 64 bits: the table's row in the upper half, and in the lower the position of the index that names it. The
row is what all of the keys reach together (Note [Keys]), whose strides count rows here.
"""

import triton
import triton.language as tl

from ..compiler import arguments as arg
from .addressing import pointer, walk_together
from .indexed import assert_in_range, follow_keys
from .ptx import (
    count_in_lane_order,
    load_chunk,
    load_shared,
    load_shared_words,
    shared_memory,
    store_chunk,
    store_shared,
    store_shared_words,
)
from .ptx_sums import add_to_shared

DIGIT_BITS = tl.constexpr(10)  # at most. Each of a program's 256 threads looks after 4 digits
DIGITS = tl.constexpr(1 << DIGIT_BITS.value)
LISTS = tl.constexpr(4)  # see Note [Segments]


@triton.jit
def pairs_at(position, count, keys, padding, dims, SIDES: tl.constexpr):
    """And which of them have an index that is out of range. Past the end, a pair is greater than any other.

    `padding` is an index that need not be in range, and the row that it gets. If that is negative, there is none.
    """
    row, is_valid = follow_keys(walk_together(position, dims, SIDES), position < count, keys)
    is_padding = (position < count) & (row == padding[0]) & (padding[1] >= 0)
    row = tl.where(is_padding, padding[1], tl.where(is_valid, row, 2**31 - 1))
    return (row << 32) | position, (position < count) & ~is_valid & ~is_padding


@triton.jit
def clear_counters(counters):
    """For a later kernel, which so needs no launch to do that."""
    if (counters != 0) & (tl.program_id(0) == 0):
        tl.store(pointer(counters, 4) + tl.arange(0, LISTS), 0)


@triton.jit
def sort_few(
    pairs: arg.Address, counters: arg.Address, keys: arg.Keys, padding: arg.Pair, count: arg.Int, dims: arg.Walks,
    SIDES: tl.constexpr, BLOCK: tl.constexpr, BLOCK_B: tl.constexpr, THREADS: tl.constexpr,
):  # fmt: skip
    """A whole sort in one launch: each pair goes behind as many as are less than it.

    A program places BLOCK pairs. It holds BLOCK_B others at a time in shared memory, which its warps share out.
    """
    lane = tl.arange(0, THREADS)
    stage = shared_memory(8 * BLOCK_B)
    position = tl.program_id(0) * BLOCK + lane % BLOCK
    own, is_bad = pairs_at(position, count, keys, padding, dims, SIDES)
    less = tl.full(lane.shape, 0, tl.int32)
    for done in range(0, count, BLOCK_B):
        others = pairs_at(done + tl.arange(0, BLOCK_B), count, keys, padding, dims, SIDES)[0]
        tl.debug_barrier()
        store_shared(stage, 8 * tl.arange(0, BLOCK_B), others)
        tl.debug_barrier()
        for compared in range(0, tl.minimum(count - done, BLOCK_B), 8 * THREADS // BLOCK):
            for i in tl.static_range(4):
                words = load_shared_words(stage + 8 * compared + 64 * (lane // BLOCK), 16 * i, 4)
                for k in tl.static_range(0, 4, 2):
                    less += (words[k + 1].to(tl.int64) << 32) | words[k] < own
    less = tl.sum(tl.reshape(less, (THREADS // BLOCK, BLOCK)), 0)
    own = tl.max(tl.reshape(own, (THREADS // BLOCK, BLOCK)), 0)
    tl.store(pointer(pairs, 8) + less, own, own.to(tl.int32) < count)
    clear_counters(counters)
    assert_in_range(is_bad)


@triton.jit
def digit_of(pair, shift, digits):
    return ((pair >> 32).to(tl.int32) >> shift) & (digits - 1)


@triton.jit
def four_zeros(like):
    zero = tl.full(like.shape, 0, tl.uint32)
    return zero, zero, zero, zero


@triton.jit
def sort_count(
    pairs: arg.Address, counts: arg.Address, counters: arg.Address, keys: arg.Keys, padding: arg.Pair, count: arg.Int,
    shift: arg.Int, digits: arg.Int, dims: arg.Walks,
    SIDES: tl.constexpr, BLOCK: tl.constexpr, THREADS: tl.constexpr,
):  # fmt: skip
    """Counts the digits in each block of pairs. The first pass, which has no shift, also makes the pairs."""
    lane = tl.arange(0, THREADS)
    stage = shared_memory(4 * DIGITS)
    store_shared_words(stage + 16 * lane, four_zeros(lane))
    position = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    if shift == 0:
        own, is_bad = pairs_at(position, count, keys, padding, dims, SIDES)
        tl.store(pointer(pairs, 8) + position, own, position < count)
        clear_counters(counters)
        assert_in_range(is_bad)
    else:
        own = tl.load(pointer(pairs, 8) + position, position < count).to(tl.int64)
    tl.debug_barrier()
    add_to_shared(stage + 4 * digit_of(own, shift, digits), tl.full(own.shape, 1, tl.uint32), position < count, "u32")
    tl.debug_barrier()
    counted = load_shared_words(stage + 16 * lane, 0, 4)
    store_chunk(counts + 4 * (tl.program_id(0) * digits + 4 * lane), counted, 4 * lane < digits)


@triton.jit
def sort_scan(counts: arg.Address, blocks: arg.Int, digits: arg.Int, BLOCK: tl.constexpr, BLOCK_B: tl.constexpr):
    """Turns each block's counts into those of the blocks before it. One more row gets the totals."""
    digit = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    earlier = tl.full((BLOCK,), 0, tl.uint32)
    for done in range(0, blocks + 1, BLOCK_B):
        block = done + tl.arange(0, BLOCK_B)[:, None]
        places, is_digit = pointer(counts, 4) + (block * digits + digit[None, :]), digit[None, :] < digits
        own = tl.load(places, is_digit & (block < blocks), 0)
        tl.store(places, earlier[None, :] + tl.cumsum(own, 0) - own, is_digit & (block <= blocks))
        earlier += tl.sum(own, 0)


@triton.jit
def counts_of_digits(counts, blocks, digits, is_scanned, lane):
    """Of a thread's four digits: in the blocks before this one, and in all."""
    place, exists = counts + 16 * lane, 4 * lane < digits
    if is_scanned != 0:
        before = load_chunk(place + 4 * digits * tl.program_id(0), exists, four_zeros(lane), False)
        total = load_chunk(place + 4 * digits * blocks, exists, four_zeros(lane), False)
    else:
        before, total = four_zeros(lane), four_zeros(lane)
        for done in range(0, blocks, 8):
            rows = ()
            for i in tl.static_range(8):
                is_read = exists & (done + i < blocks)
                rows += (load_chunk(place + 4 * digits * (done + i), is_read, four_zeros(lane), False),)
            for i in tl.static_range(8):
                before_sums, sums = (), ()
                for k in tl.static_range(4):
                    before_sums += (before[k] + tl.where(done + i < tl.program_id(0), rows[i][k], 0),)
                    sums += (total[k] + rows[i][k],)
                before, total = before_sums, sums
    return before, total


@triton.jit
def sort_move(
    dst: arg.Address, src: arg.Address, counts: arg.Address, count: arg.Int, shift: arg.Int, digits: arg.Int,
    is_scanned: arg.Int,
    BLOCK: tl.constexpr, THREADS: tl.constexpr,
):  # fmt: skip
    """Puts pairs in the order of one digit. Each warp takes a run of them, and has its own counters."""
    ROUNDS: tl.constexpr = BLOCK // THREADS
    WARPS: tl.constexpr = THREADS // 32
    lane = tl.arange(0, THREADS)
    stage = shared_memory(4 * DIGITS * WARPS)
    first = tl.program_id(0) * BLOCK + (lane >> 5) * (32 * ROUNDS) + (lane & 31)
    own, ranks = (), ()
    for i in tl.static_range(ROUNDS):  # what lies past the end has the last digit, and so is in no pair's way
        own += (tl.load(pointer(src, 8) + first + 32 * i, first + 32 * i < count, 2**63 - 1),)
    before, total = counts_of_digits(counts, tl.num_programs(0), digits, is_scanned, lane)
    for warp in tl.static_range(WARPS):
        store_shared_words(stage + 4 * DIGITS * warp + 16 * lane, four_zeros(lane))
    tl.debug_barrier()
    counters = stage + 4 * DIGITS * (lane >> 5)
    for i in tl.static_range(ROUNDS):
        digit = digit_of(own[i], shift, digits)
        ranks += (count_in_lane_order(counters + 4 * digit, digit, DIGIT_BITS),)

    of_four = total[0] + total[1] + total[2] + total[3]
    lesser, starts = tl.cumsum(of_four, 0) - of_four, ()
    for k in tl.static_range(4):
        starts += (lesser + before[k],)
        lesser += total[k]
    tl.debug_barrier()
    for warp in tl.static_range(WARPS):
        counted = load_shared_words(stage + 16 * lane, 4 * DIGITS * warp, 4)
        store_shared_words(stage + 4 * DIGITS * warp + 16 * lane, starts)
        starts = starts[0] + counted[0], starts[1] + counted[1], starts[2] + counted[2], starts[3] + counted[3]
    tl.debug_barrier()
    for i in tl.static_range(ROUNDS):
        start = load_shared(counters, 4 * digit_of(own[i], shift, digits), tl.uint32).to(tl.int32)
        tl.store(pointer(dst, 8) + start + ranks[i], own[i], first + 32 * i < count)
