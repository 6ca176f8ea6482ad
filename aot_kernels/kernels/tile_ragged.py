"""Transposes 1- and 2-byte elements at any alignment, with aligned 16-byte accesses on both sides.

Source chunks are realigned in registers, turned around there in blocks of one word by one word, and laid
out in shared memory as destination rows. Those are read back realigned for the stores. `src` is rounded
down to a chunk, and the source spans bytes [src_begin, src_end) from there.
"""

import triton
import triton.language as tl

from ..compiler import arguments as arg
from .addressing import grid_position, quotient_and_remainder, walk
from .ptx import (
    load_chunk,
    load_chunk_or_noise,
    load_shared,
    load_shared_words,
    permute_bytes,
    prefetch,
    shared_memory,
    store_chunk,
    store_shared,
    store_shared_if,
    store_shared_words,
    warp_is_among,
    warp_max,
)
from .unaligned import last_chunk, realign, shift_words, store_bytes


@triton.jit
def turn(rows, k: tl.constexpr):
    """Transposes the square of elements that is word `k` of each row."""
    if len(rows) == 2:
        columns = permute_bytes(rows[0][k], rows[1][k], 0x5410), permute_bytes(rows[0][k], rows[1][k], 0x7632)
    else:
        upper = permute_bytes(rows[0][k], rows[1][k], 0x5140), permute_bytes(rows[0][k], rows[1][k], 0x7362)
        lower = permute_bytes(rows[2][k], rows[3][k], 0x5140), permute_bytes(rows[2][k], rows[3][k], 0x7362)
        columns = turn((upper, lower), 0) + turn((upper, lower), 1)
    return columns


@triton.jit
def load_rows(src, src_end, offsets, span):
    """The chunk at each offset, valid in its first `span` bytes. A warp skips what none of its offsets needs.

    Realigning has a branch of its own, or else ptxas would save registers by waiting for half of the loads first.
    """
    furthest, skews = offsets[0], offsets[0]
    for k in tl.static_range(1, len(offsets)):
        furthest, skews = tl.maximum(furthest, offsets[k]), skews | offsets[k]
    skew = warp_max(tl.where(furthest + 16 < (src_end & -16), skews & 15, 16))
    if skew < 16:
        inner, always = (), tl.full(span.shape, 1, tl.int1)
        for k in tl.static_range(len(offsets)):
            address, straddles = src + (offsets[k] & -16), (offsets[k] & 15) + span > 16
            inner += ((load_chunk_or_noise(address, always), load_chunk_or_noise(address + 16, straddles)),)
        pairs = inner
    else:  # near the source's end
        last_offset, last = last_chunk(src, src_end)
        outer = ()
        for k in tl.static_range(len(offsets)):
            base = offsets[k] & -16
            needed = tl.minimum(offsets[k] + span, last_offset) - base
            low = load_chunk(src + base, needed > 0, last, True)
            outer += ((low, load_chunk(src + base + 16, needed > 16, last, True)),)
        pairs = outer
    rows = ()
    for k in tl.static_range(len(offsets)):
        rows += (pairs[k][0],)
    if skew != 0:
        realigned = ()
        for k in tl.static_range(len(offsets)):
            realigned += (realign(pairs[k][0], pairs[k][1], offsets[k]),)
        rows = realigned
    return rows


@triton.jit
def staged_chunk(at):
    """The 16 bytes of shared memory from `at` on, which lies in the first word of a chunk."""
    words = load_shared_words(at & -16, 0, 4)
    words += (load_shared(at & -16, 16, tl.uint32),)
    return shift_words(words, at)


@triton.jit
def store_row_ends(dst, row_table, behinds, before, left, step, BLOCK: tl.constexpr, THREADS: tl.constexpr):
    """The chunks that a row fills only in part. It has `before` bytes before the tile's own, and `left` from there."""
    row, at_end = tl.arange(0, THREADS) % BLOCK, tl.arange(0, THREADS) // BLOCK
    dst_offset, at = load_shared_words(row_table + 16 * row, 0, 2)
    behind = load_shared(behinds, 4 * row, tl.uint32).to(tl.int32)
    lane = tl.maximum(tl.where(at_end != 0, left, -before) + behind, 0) & -16
    begin, end = behind - before - lane, left + behind - lane
    is_partial = (behind >= 0) & (at_end < 2) & (lane < step) & tl.where(at_end != 0, end < 16, begin > 0)
    words = staged_chunk(at.to(tl.int32) + tl.where(is_partial, lane, 0))
    store_bytes(dst + (dst_offset.to(tl.int32) + lane), words, begin, tl.where(is_partial, end, 0))


@triton.jit
def transpose_chunks(
    dst, src, src_begin, src_end, a_run, a_vectors, run_vectors, b_count, halo, group, columns, a_dims, b_dims,
    WALK: tl.constexpr, DST: tl.constexpr, BLOCK: tl.constexpr, BLOCK_B: tl.constexpr, THREADS: tl.constexpr,
):  # fmt: skip
    """Side a is runs of `a_run` source elements, each padded to whole vectors. Side b is one destination run.

    WALK follows `b_dims`, as `walk` does. See Note [Halo].
    """
    VEC: tl.constexpr = 16 // DST
    PACK: tl.constexpr = 4 // DST
    A_VECTORS: tl.constexpr = BLOCK // VEC
    B_VECTORS: tl.constexpr = BLOCK_B // VEC
    WORDS: tl.constexpr = THREADS // A_VECTORS  # of each row, that the threads write at once
    PITCH: tl.constexpr = BLOCK_B * DST + 16
    SKEW: tl.constexpr = 128 // A_VECTORS  # puts each vector's rows in banks of their own
    tl.static_assert(SKEW % 16 == 0)
    TILE: tl.constexpr = BLOCK * PITCH + 128  # the tables follow it, so that the reads of idle lanes stay in bounds
    stage = shared_memory(TILE + 24 * BLOCK + 4 * BLOCK_B + 8 * A_VECTORS)
    row_table = stage + TILE
    places = row_table + 16 * BLOCK
    behinds = places + 4 * BLOCK
    b_srcs = behinds + 4 * BLOCK
    a_srcs = b_srcs + 4 * BLOCK_B
    a_tile, b_tile = grid_position(group, columns)
    b_first = b_tile * (BLOCK_B - halo)
    before, left, step = b_first * DST, (b_count - b_first) * DST, (BLOCK_B - halo) * DST

    # Each offset is computed once, by a few warps. Indices are clamped, so that loads need no mask.
    thread = tl.arange(0, THREADS)
    if warp_is_among(0, BLOCK_B):
        b = tl.minimum(tl.maximum(b_first - halo + thread % BLOCK_B, 0), b_count - 1)
        store_shared(b_srcs, 4 * (thread % BLOCK_B), WALK(b, b_dims)[1])
    if warp_is_among(THREADS - BLOCK, THREADS):
        vector, into_vector = a_tile * A_VECTORS + thread % BLOCK // VEC, thread % VEC
        run, into_run = quotient_and_remainder(tl.minimum(vector, a_vectors - 1), run_vectors)
        length = tl.minimum(a_run - into_run * VEC, VEC)
        exists = (vector < a_vectors) & (into_vector < length)
        a_dst, a_src = walk(run * a_run + into_run * VEC + into_vector, a_dims)
        store_shared_if(a_srcs + thread % BLOCK // VEC * 8, src_begin + a_src, -into_vector, 0, 4)
        store_shared_if(a_srcs + thread % BLOCK // VEC * 8 + 4, length * DST, -into_vector, 0, 4)
        # A row is moved by whole words, so that each of its chunks starts in the first word of one in shared memory.
        behind = (dst.to(tl.int32) + a_dst) & tl.maximum(halo * DST - 1, 0)
        place = stage + thread % BLOCK * PITCH + thread % BLOCK // VEC * SKEW + ((behind + 3) & 12)
        first = tl.maximum(behind - before + 15, 0) & -16
        whole = tl.where(exists, tl.maximum((tl.minimum(left + behind, step) & -16) - first, 0), 0)
        entry = (a_dst + before - behind, place + halo * DST - behind, first, whole)
        store_shared_words(row_table + 16 * (thread % BLOCK), entry)
        store_shared(places + into_vector // 4 * (16 * A_VECTORS), thread % BLOCK // VEC * 16 + thread % 4 * 4, place)
        store_shared(behinds, 4 * (thread % BLOCK), tl.where(exists, behind, -1))
        # See Note [Partial sectors].
        prefetch(dst + a_dst, exists & (b_tile == 0) & (behind != 0))
        prefetch(dst + (a_dst + b_count * DST - 1), exists & (left < step) & ((behind + left) & 31 != 0))
    tl.debug_barrier()

    own_src, span = load_shared_words(a_srcs + thread % A_VECTORS * 8, 0, 2)
    offsets = ()
    for word in tl.static_range(0, BLOCK_B // PACK, WORDS):
        b_src = load_shared_words(b_srcs + thread // A_VECTORS * (4 * PACK), word * 4 * PACK, PACK)
        for k in tl.static_range(PACK):
            offsets += ((own_src + b_src[k]).to(tl.int32),)
    rows = load_rows(src, src_end, offsets, span.to(tl.int32))
    own_places = ()
    for k in tl.static_range(0, VEC, 4):
        own_places += load_shared_words(places + thread % A_VECTORS * 16, 4 * k * A_VECTORS, 4)
    for square in tl.static_range(len(rows) // PACK):
        for k in tl.static_range(4):
            turned = turn(rows[square * PACK : (square + 1) * PACK], k)
            for j in tl.static_range(PACK):
                store_shared(own_places[k * PACK + j] + thread // A_VECTORS * 4, square * WORDS * 4, turned[j])
    tl.debug_barrier()

    lane = tl.arange(0, BLOCK * B_VECTORS) % B_VECTORS * 16
    dst_offset, at, skipped, stored = load_shared_words(
        row_table + tl.arange(0, BLOCK * B_VECTORS) // B_VECTORS * 16, 0, 4
    )
    words = staged_chunk(at.to(tl.int32) + lane)
    store_chunk(dst + (dst_offset.to(tl.int32) + lane), words, lane.to(tl.uint32) - skipped < stored)
    if ((b_tile == 0) & (halo != 0) | (left < step)) & warp_is_among(0, 2 * BLOCK):
        store_row_ends(dst, row_table, behinds, before, left, step, BLOCK, THREADS)


@triton.jit
def tile_ragged(
    dst: arg.Address, src: arg.Address, src_begin: arg.Int, src_end: arg.Int, a_run: arg.Int, a_vectors: arg.Int,
    run_vectors: arg.Divisor, b_count: arg.Int, halo: arg.Int, group: arg.Divisor, columns: arg.Divisor,
    a_dims: arg.Walk, b_dims: arg.Walk,
    DST: tl.constexpr, BLOCK: tl.constexpr, BLOCK_B: tl.constexpr, THREADS: tl.constexpr,
):  # fmt: skip
    transpose_chunks(
        dst, src, src_begin, src_end, a_run, a_vectors, run_vectors, b_count, halo, group, columns, a_dims, b_dims,
        walk, DST, BLOCK, BLOCK_B, THREADS,
    )  # fmt: skip
