"""Repeats each word of a source, or each index, as often as a tensor of counts says.

Note [Merged order]
Counts may be very uneven, and many may be 0, so neither the counts nor the results can be shared out evenly. Their
merged order can: each count's results, and then a mark for the count itself. A program takes BLOCK steps of that. Each
result is the number of marks before it.
"""

import triton
import triton.language as tl

from ..compiler import arguments as arg
from .addressing import pointer
from .compact import stage_bytes, stage_positions, staged_position, store_total
from .indexed import load_word, store_word
from .ptx import count_ones, load_shared, shared_memory, store_shared
from .ptx_sums import add_to_shared
from .repeats import no_pattern

LARGEST_COUNT = tl.constexpr(2**40)  # no GPU has the memory for more, and so sums do not overflow


@triton.jit
def sum_counts(
    ends: arg.Address, host_totals: arg.Address, counts: arg.Address, count_step: arg.Offset, length: arg.Offset,
    width: arg.Int, log_group: arg.Int,
    BLOCK: tl.constexpr,
):  # fmt: skip
    """The running sums within each group of counts. A bad count gives the host a total of -1, or else asserts."""
    first = tl.program_id(0).to(tl.int64) << log_group
    total, is_bad = tl.full((), 0, tl.int64), tl.full((BLOCK,), 0, tl.int1)
    for done in range(0, tl.minimum(length - first, 1 << log_group).to(tl.int32), BLOCK):
        index = first + done + tl.arange(0, BLOCK)
        if width == 8:
            own = tl.load(pointer(counts + index * count_step, 8), index < length, 0).to(tl.int64)
        else:
            own = tl.load(pointer(counts + index * count_step, 4), index < length, 0).to(tl.int32).to(tl.int64)
        is_bad |= (own < 0) | (own > LARGEST_COUNT)
        own = tl.where(is_bad, 0, own)
        tl.store(pointer(ends, 8) + index, total + tl.cumsum(own, 0), index < length)
        total += tl.sum(own, 0)
    has_bad = tl.max(is_bad.to(tl.int32), 0) != 0
    store_total(host_totals, tl.where(has_bad, -1, total))
    tl.device_assert(~has_bad | (host_totals != 0), "gemscopy: repeats can not be negative")


@triton.jit
def mark_of(index, exists, ends, group_starts, log_group):
    """Where a count's mark lies in the merged order."""
    start = load_shared(group_starts, 8 * tl.where(exists, index >> log_group, 0).to(tl.int32), tl.uint64)
    return (start + tl.load(pointer(ends, 8) + index, exists, 0)).to(tl.int64) + index


@triton.jit
def marks_before(first, ends, group_starts, length, log_group, BLOCK: tl.constexpr, THREADS: tl.constexpr):
    """Those before step `first`, and before BLOCK steps later. In each round of the search, each thread tries one."""
    lane = tl.arange(0, THREADS)
    found = tl.full((), 0, tl.int64), tl.full((), 0, tl.int64)
    for bits in range(log_group, -8, -8):
        log_step, are_before = tl.maximum(bits, 0), lane * 0
        for side in tl.static_range(2):
            index = found[side] + ((lane + 1).to(tl.int64) << log_step) - 1
            mark = mark_of(index, index < length, ends, group_starts, log_group)
            are_before += ((index < length) & (mark < first + side * BLOCK)).to(tl.int32) << (16 * side)
        both = tl.sum(are_before, 0).to(tl.int64)
        found = found[0] + ((both & 0xFFFF) << log_step), found[1] + (both >> 16 << log_step)
    return found


@triton.jit
def run_length(
    dst: arg.Address, src: arg.Address, src_step: arg.Offset, ends: arg.Address, length: arg.Offset, total: arg.Offset,
    log_group: arg.Int,
    DST: tl.constexpr, BLOCK: tl.constexpr, THREADS: tl.constexpr,
):  # fmt: skip
    """See Note [Merged order]. There are no more groups than threads, of which there are 256.

    If the source is 0, the results are the indices themselves.
    """
    lane = tl.arange(0, THREADS)
    group_starts = shared_memory(12 * THREADS + stage_bytes(BLOCK))
    marks, stage = group_starts + 8 * THREADS, group_starts + 12 * THREADS
    last = tl.minimum((lane + 1).to(tl.int64) << log_group, length) - 1
    of_group = tl.load(pointer(ends, 8) + last, lane.to(tl.int64) << log_group < length, 0).to(tl.int64)
    store_shared(group_starts, 8 * lane, tl.cumsum(of_group, 0) - of_group)
    store_shared(marks, 4 * lane, lane * 0)
    tl.debug_barrier()

    first = tl.program_id(0).to(tl.int64) * BLOCK
    low, high = marks_before(first, ends, group_starts, length, log_group, BLOCK, THREADS)
    for done in range(0, tl.minimum(high - low, BLOCK).to(tl.int32), 4 * THREADS):
        index = low + done + tl.arange(0, 4 * THREADS)
        step = (mark_of(index, index < high, ends, group_starts, log_group) - first).to(tl.int32) & (BLOCK - 1)
        add_to_shared(marks + 4 * (step >> 5), (1 << (step & 31)).to(tl.uint32), index < high, "u32")
    tl.debug_barrier()
    flags = load_shared(marks, 4 * lane, tl.uint32) ^ 0xFFFFFFFF
    stage_positions(stage, flags, count_ones(flags), lane)

    start = first - low
    count = tl.minimum(BLOCK - (high - low), total - start).to(tl.int32)
    for done in range(0, count, 4 * THREADS):
        k = done + tl.arange(0, 4 * THREADS)
        index = low + (staged_position(stage, k, k < count) - k)
        if (DST == 4 or DST == 8) and src == 0:
            tl.store(pointer(dst, DST) + start + k, index, k < count)
        else:  # too large a total leads past the last count
            word = load_word(src + index * src_step, (k < count) & (index < length), no_pattern(), DST)
            store_word(dst + (start + k) * DST, word, k < count, DST)
    if tl.program_id(0) == 0:
        tl.device_assert(tl.sum(of_group, 0) == total, "gemscopy: output_size is not the sum of the repeats")
