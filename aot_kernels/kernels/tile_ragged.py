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
    load_shared,
    load_shared_words,
    permute_bytes,
    prefetch,
    shared_memory,
    store_chunk,
    store_shared,
)
from .unaligned import last_chunk, realign, store_bytes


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
def locate(vector, a_run, run_vectors, VEC: tl.constexpr):
    """A vector's first index along side a, and how many elements its run has from there on."""
    run, into_run = quotient_and_remainder(vector, run_vectors)
    return run * a_run + into_run * VEC, a_run - into_run * VEC


@triton.jit
def tile_ragged(
    dst: arg.Address, src: arg.Address, src_begin: arg.Int, src_end: arg.Int, a_run: arg.Int, a_vectors: arg.Int,
    run_vectors: arg.Divisor, b_count: arg.Int, halo: arg.Int, group: arg.Divisor, columns: arg.Divisor,
    a_dims: arg.Walk, b_dims: arg.Walk,
    DST: tl.constexpr, BLOCK: tl.constexpr, BLOCK_B: tl.constexpr, THREADS: tl.constexpr,
):  # fmt: skip
    """Side a is runs of `a_run` source elements, each padded to whole vectors. Side b is one destination run.

    See Note [Halo].
    """
    VEC: tl.constexpr = 16 // DST
    PACK: tl.constexpr = 4 // DST
    A_VECTORS: tl.constexpr = BLOCK // VEC
    B_VECTORS: tl.constexpr = BLOCK_B // VEC
    PITCH: tl.constexpr = BLOCK_B * DST
    SKEW: tl.constexpr = 128 // A_VECTORS  # puts each vector's rows in banks of their own
    TILE: tl.constexpr = BLOCK * PITCH + 128  # the tables follow it, so that the reads of idle lanes stay in bounds
    stage = shared_memory(TILE + 8 * THREADS)
    dst_rows = stage + TILE
    b_srcs = dst_rows + 4 * THREADS
    a_tile, b_tile = grid_position(group, columns)
    b_step = BLOCK_B - halo
    b_first = b_tile * b_step
    is_first, is_last = (b_tile == 0) & (halo != 0), b_first + b_step > b_count

    # Each offset is computed once.
    thread = tl.arange(0, THREADS)
    store_shared(b_srcs, 4 * thread, walk(b_first - halo + thread, b_dims)[1])
    tl.debug_barrier()
    square = tl.arange(0, A_VECTORS * BLOCK_B // PACK)
    vector = a_tile * A_VECTORS + square % A_VECTORS
    a, left = locate(vector, a_run, run_vectors, VEC)
    a_src = src_begin + walk(a, a_dims)[1]
    last_offset, last = last_chunk(src, src_end)
    b_src = load_shared_words(b_srcs + square // A_VECTORS * (4 * PACK), 0, PACK)
    loaded = ()
    for k in tl.static_range(PACK):
        b = b_first - halo + square // A_VECTORS * PACK + k
        offset = a_src + b_src[k].to(tl.int32)
        wanted = (vector < a_vectors) & (b.to(tl.uint32) < b_count.to(tl.uint32))
        # An unwanted lane's offset can be anything, so its masks must not depend on sums that may wrap.
        base = offset & -16
        needed = tl.where(wanted, tl.minimum(offset + tl.minimum(left, VEC) * DST, last_offset) - base, 0)
        low = load_chunk(src + base, needed > 0, last, True)
        high = load_chunk(src + base + 16, needed > 16, last, True)
        loaded += ((low, high, offset),)

    # Each row's offset in the destination, or -1. One thread fetches its first sector and one its last.
    row, at_end = thread % BLOCK, thread // BLOCK % 2
    a, left = locate(a_tile * A_VECTORS + row // VEC, a_run, run_vectors, VEC)
    exists = (a_tile * A_VECTORS + row // VEC < a_vectors) & (row % VEC < left)
    dst_row = tl.where(exists, walk(a + row % VEC, a_dims)[0], -1)
    store_shared(dst_rows, 4 * thread, dst_row)
    if is_first or is_last:  # see Note [Partial sectors]
        edge = dst + (dst_row + at_end * b_count * DST)
        prefetch(edge - at_end, exists & tl.where(at_end != 0, is_last, is_first) & (edge.to(tl.int32) & 31 != 0))

    rows = ()
    for k in tl.static_range(PACK):
        rows += (realign(loaded[k][0], loaded[k][1], loaded[k][2]),)
    place = stage + square % A_VECTORS * (VEC * PITCH + SKEW) + square // A_VECTORS * 4
    for k in tl.static_range(4):
        turned = turn(rows, k)
        for j in tl.static_range(PACK):
            store_shared(place, (k * PACK + j) * PITCH, turned[j])
    tl.debug_barrier()

    row = tl.arange(0, BLOCK * B_VECTORS) // B_VECTORS
    lane = tl.arange(0, BLOCK * B_VECTORS) % B_VECTORS * 16
    dst_row = load_shared(dst_rows, 4 * row, tl.uint32).to(tl.int32)
    behind = (dst.to(tl.int32) + dst_row) & tl.maximum(halo * DST - 1, 0)
    at = stage + row * PITCH + row // VEC * SKEW + halo * DST + lane - behind
    words = realign(load_shared_words(at & -16, 0, 4), load_shared_words(at & -16, 16, 4), at)
    into_row = b_first * DST + lane - behind
    owned = (dst_row >= 0) & (lane < b_step * DST)
    if is_first or is_last:
        store_bytes(dst + (dst_row + into_row), words, -into_row, tl.where(owned, b_count * DST - into_row, 0))
    else:
        store_chunk(dst + (dst_row + into_row), words, owned)
