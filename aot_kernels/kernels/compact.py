"""Moves whose places come from a mask: the k-th position that it selects has the k-th place of a packed tensor.

Note [Counting]
A mask is dense, and is cut into blocks of BLOCK bytes. One launch counts, and each of its programs takes a group of
blocks: it gives each block its start within the group, and the group its total. There are no more groups than a program
has threads, so a program that moves can add up the groups before it in one step, and no launch is spent on a scan.
"""

import triton
import triton.language as tl

from ..compiler import arguments as arg
from .addressing import long_quotient, long_walk, pointer, quotient_and_remainder
from .indexed import load_word, store_word
from .ptx import (
    count_ones,
    load_chunk,
    load_shared,
    prefetch,
    shared_memory,
    store_shared_if,
    take_highest_one,
    warp_max,
)
from .sort import four_zeros
from .vectors import choose

# The values of an arg.Mask. Its bytes are [BEGIN, END) from the aligned address BASE. An element has 2^LOG_WIDTH of
# them, and is selected if one of its SIGNIFICANT bits is set. FIRSTS has a bit for the first byte of each element.
BASE, BEGIN, END, LOG_WIDTH, SIGNIFICANT, FIRSTS = map(tl.constexpr, range(arg.Mask.count))
COUNT_BITS = tl.constexpr(14)  # which hold the count of a block


@triton.jit
def nonzero_bytes(words, mask):
    """A bit for each byte of a chunk."""
    flags = tl.full(words[0].shape, 0, tl.uint32)
    for k in tl.static_range(4):
        word = words[k] & (mask[SIGNIFICANT] >> (k % 2 * 32)).to(tl.uint32)
        tops = (((word & 0x7F7F7F7F) + 0x7F7F7F7F) | word) & 0x80808080
        flags |= (tops * 0x204081) >> 28 << (4 * k)  # the product lines the four bits up
    return flags


@triton.jit
def nonzero_bytes_at_edge(offset, mask):
    """The same for a chunk that may jut out of the storage, as a scalar."""
    byte = tl.arange(0, 16)
    exists = (offset + byte >= mask[BEGIN]) & (offset + byte < mask[END])
    values = tl.load(pointer(mask[BASE] + offset, 1) + byte, exists, 0) & (mask[SIGNIFICANT] >> (byte % 8 * 8))
    return tl.sum((values != 0).to(tl.int32) << byte, 0).to(tl.uint32)


@triton.jit
def load_flags(first, offsets, mask, SPAN: tl.constexpr):
    """For each two chunks, at these offsets from byte `first`: a bit at the first byte of each selected element."""
    begin = tl.where(first == 0, mask[BEGIN], 0).to(tl.int32)
    end = tl.minimum(mask[END] - first, SPAN).to(tl.int32)
    chunks = ()
    for i in tl.static_range(len(offsets)):
        is_whole = (offsets[i] >= begin) & (offsets[i] + 16 <= end)
        chunks += (load_chunk(mask[BASE] + first + offsets[i], is_whole, four_zeros(offsets[i]), False),)
    bits = ()
    for i in tl.static_range(len(offsets)):
        bits += (nonzero_bytes(chunks[i], mask),)
    if (begin != 0) | (end & 15 != 0):
        head, tail = nonzero_bytes_at_edge(first, mask), nonzero_bytes_at_edge(first + (end & -16), mask)
        with_edges = ()
        for i in tl.static_range(len(offsets)):
            with_edges += (tl.where(offsets[i] == 0, head, tl.where(offsets[i] == end & -16, tail, bits[i])),)
        bits = with_edges
    flags = ()
    for i in tl.static_range(0, len(offsets), 2):
        both = bits[i] | bits[i + 1] << 16
        if mask[LOG_WIDTH] != 0:
            for log in tl.static_range(4):
                both |= tl.where(mask[LOG_WIDTH] > log, both >> (1 << log), 0)
            both &= mask[FIRSTS].to(tl.uint32)
        flags += (both,)
    return flags


@triton.jit
def store_total(totals, total):
    if totals != 0:
        tl.store(pointer(totals, 8) + tl.program_id(0), total)


@triton.jit
def count_mask(
    totals: arg.Address, host_totals: arg.Address, starts: arg.Address, mask: arg.Mask, blocks: arg.Int,
    group_blocks: arg.Int,
    BLOCK: tl.constexpr, THREADS: tl.constexpr,
):  # fmt: skip
    """See Note [Counting]. A warp takes a block. Unless `host_totals` is 0, the host gets the totals too."""
    WARPS: tl.constexpr = THREADS // 32
    lane, offsets = tl.arange(0, THREADS), ()
    for i in tl.static_range(BLOCK // 512):
        offsets += ((lane >> 5) * BLOCK + (lane & 31) * 16 + i * 512,)
    total, first = tl.full((), 0, tl.int32), tl.program_id(0) * group_blocks
    for block in range(first, tl.minimum(first + group_blocks, blocks), WARPS):
        flags = load_flags(tl.full((), BLOCK, tl.int64) * block, offsets, mask, WARPS * BLOCK)
        own = lane * 0
        for i in tl.static_range(len(flags)):
            own += count_ones(flags[i])
        counts, each = tl.sum(tl.reshape(own, (WARPS, 32)), 1), block + tl.arange(0, WARPS)
        tl.store(pointer(starts, 4) + each, total + tl.cumsum(counts, 0) - counts, each < blocks)
        total += tl.sum(counts, 0)
    store_total(totals, total)
    store_total(host_totals, total)


@triton.constexpr_function
def stage_bytes(positions):
    return positions * 33 // 16


@triton.jit
def staged_at(k):
    """With a gap after every 64 positions, lanes whose flags are all set meet in no bank."""
    return 2 * k + 4 * (k >> 6)


@triton.jit
def stage_positions(stage, flags, own, lane):
    """Lists in shared memory where the program's bits are set. A thread has 32 of them, of which `own` are."""
    k = tl.cumsum(own, 0)
    for _ in range(0, warp_max(own)):
        bit, flags = take_highest_one(flags)
        k -= 1
        store_shared_if(stage + staged_at(k), 32 * lane + bit, bit, 0, 2)
    tl.debug_barrier()


@triton.jit
def staged_position(stage, k, exists):
    return load_shared(stage, staged_at(tl.where(exists, k, 0)), tl.uint16).to(tl.int32)


@triton.jit
def stage_block(stage, block, totals, starts, mask, group_blocks, places, BLOCK: tl.constexpr, THREADS: tl.constexpr):
    """Gives the block's first place, how many it has below `places`, and whether it needs more."""
    lane = tl.arange(0, THREADS)
    group = quotient_and_remainder(block, group_blocks)[0]
    before = tl.load(pointer(totals, 8) + lane, lane < group, 0).to(tl.int64)
    start = tl.load(pointer(starts, 4) + block).to(tl.int64)
    flags = load_flags(block.to(tl.int64) * BLOCK, (32 * lane, 32 * lane + 16), mask, BLOCK)[0]
    own = count_ones(flags)
    sums = tl.sum(before << COUNT_BITS | own, 0)
    stage_positions(stage, flags, own, lane)
    start, count = start + (sums >> COUNT_BITS), sums & (2**COUNT_BITS - 1)
    return start, tl.minimum(count, tl.maximum(places - start, 0)).to(tl.int32), start + count > places


@triton.jit
def addresses_of(table, packed, first, positions, ks, columns, steps, is_select, dims):
    """Those of the sources and of the targets. `steps` are a word's in the table and when packed, and a place's."""
    sources, targets = (), ()
    if len(dims) == 1:  # then the offsets within a block have 32 bits, which halves the registers
        table += first * dims[0]
        in_table = table, dims[0].to(tl.int32), 0, steps[0].to(tl.int32)
        in_packed = packed, 0, steps[2].to(tl.int32), steps[1].to(tl.int32)
        src, dst = choose(is_select != 0, in_table, in_packed), choose(is_select != 0, in_packed, in_table)
        for i in tl.static_range(len(ks)):
            sources += (src[0] + (positions[i] * src[1] + ks[i] * src[2] + columns[i] * src[3]),)
            targets += (dst[0] + (positions[i] * dst[1] + ks[i] * dst[2] + columns[i] * dst[3]),)
    else:
        far = ()
        for i in tl.static_range(len(ks)):
            far += (first + positions[i],)
        offsets = long_walk(far, dims)
        for i in tl.static_range(len(ks)):
            in_row = table + offsets[i] + columns[i] * steps[0]
            in_place = packed + ks[i] * steps[2] + columns[i] * steps[1]
            sources += (tl.where(is_select != 0, in_row, in_place),)
            targets += (tl.where(is_select != 0, in_place, in_row),)
    return sources, targets


@triton.jit
def compact(
    table: arg.Address, packed: arg.Address, totals: arg.Address, starts: arg.Address, mask: arg.Mask,
    places: arg.Offset, place_step: arg.Offset, word_steps: arg.Pair, outer_steps: arg.Pair, is_select: arg.Int,
    prefetches: arg.Int, group_blocks: arg.Divisor, blocks: arg.Divisor, pieces: arg.Divisor, row_words: arg.Divisor,
    dims: arg.LongWalk,
    DST: tl.constexpr, BLOCK: tl.constexpr, THREADS: tl.constexpr,
):  # fmt: skip
    """Moves a row of words between each selected position of the table and its place. The mask has bytes.

    Programs count pieces of a block's words, then blocks, then an outer axis. A pair of steps has the table's first.
    """
    BATCH: tl.constexpr = 8 if DST < 16 and len(dims) == 1 else 4  # the words that a thread loads before it waits
    rest, piece = quotient_and_remainder(tl.program_id(0), pieces)
    outer, block = quotient_and_remainder(rest, blocks)
    stage = shared_memory(stage_bytes(BLOCK))
    start, count, needs_more = stage_block(stage, block, totals, starts, mask, group_blocks, places, BLOCK, THREADS)
    table += outer * outer_steps[0]
    packed += outer * outer_steps[1] + start * place_step
    first = block.to(tl.int64) * BLOCK - mask[BEGIN]
    lane, words = tl.arange(0, THREADS), count * row_words[0]
    steps = word_steps[0], word_steps[1], place_step
    for done in range(piece * THREADS * BATCH, words, pieces[0] * THREADS * BATCH):
        exist, positions, ks, columns = (), (), (), ()
        for i in tl.static_range(BATCH):
            index = done + i * THREADS + lane
            k, column = quotient_and_remainder(index, row_words)
            exist += (index < words,)
            positions += (staged_position(stage, k, index < words),)
            ks += (k,)
            columns += (column,)
        sources, targets = addresses_of(table, packed, first, positions, ks, columns, steps, is_select, dims)
        loaded = ()
        for i in tl.static_range(BATCH):
            loaded += (load_word(sources[i], exist[i], four_zeros(lane), DST),)
        if prefetches != 0:  # see Note [Partial sectors]
            for i in tl.static_range(BATCH):
                prefetch(targets[i], exist[i])
        for i in tl.static_range(BATCH):
            store_word(targets[i], loaded[i], exist[i], DST)
    tl.device_assert(~needs_more, "gemscopy: the mask selects more elements than the source has")


@triton.jit
def coordinates(
    dst: arg.Address, totals: arg.Address, starts: arg.Address, mask: arg.Mask, places: arg.Offset,
    place_step: arg.Offset, dim_step: arg.Offset, group_blocks: arg.Divisor, pieces: arg.Divisor, dims: arg.LongWalk,
    BLOCK: tl.constexpr, THREADS: tl.constexpr,
):  # fmt: skip
    """Writes the coordinates of each selected position, the innermost first. All of the walk's strides are 1."""
    block, piece = quotient_and_remainder(tl.program_id(0), pieces)
    stage = shared_memory(stage_bytes(BLOCK))
    start, count, _ = stage_block(stage, block, totals, starts, mask, group_blocks, places, BLOCK, THREADS)
    first = (block.to(tl.int64) * BLOCK - mask[BEGIN]) >> mask[LOG_WIDTH]
    for done in range(piece * THREADS, count, pieces[0] * THREADS):
        k = done + tl.arange(0, THREADS)
        position = first + (staged_position(stage, k, k < count) >> mask[LOG_WIDTH].to(tl.int32))
        place = dst + (start + k) * place_step
        for d in tl.static_range(1, len(dims), 3):
            if dims[d] != 0:
                outer = long_quotient(position, dims, d)
                tl.store(pointer(place, 8), position + outer * (dims[d + 2] - 1), k < count)
                position, place = outer, place + dim_step
        tl.store(pointer(place, 8), position, k < count)
