"""Transposes 1- and 2-byte elements at any alignment, with aligned 16-byte accesses on both sides.

Source chunks are realigned in registers, turned around there in blocks of one word by one word, and laid
out in shared memory as destination rows. Those are read back realigned for the stores. `src` is rounded
down to a chunk, and the source spans bytes [src_begin, src_end) from there.
"""

import triton
import triton.language as tl

from .addressing import grid_position, quotient_and_remainder, walk
from .ptx import load_chunk, load_shared_chunk, permute_bytes, shared_memory, store_chunk, store_shared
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
    dst, src, src_begin, src_end, a_run, a_vectors, run_vectors, b_count, halo, group, columns, a_dims, b_dims,
    DST: tl.constexpr, BLOCK: tl.constexpr, BLOCK_B: tl.constexpr,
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
    stage = shared_memory(BLOCK * PITCH + 128 + 48)  # idle lanes read past the last row
    a_tile, b_tile = grid_position(group, columns)
    b_step = BLOCK_B - halo
    b_first = b_tile * b_step

    square = tl.arange(0, A_VECTORS * BLOCK_B // PACK)
    vector = a_tile * A_VECTORS + square % A_VECTORS
    a, left = locate(vector, a_run, run_vectors, VEC)
    a_src = src_begin + walk(a, a_dims)[1]
    last_offset, last = last_chunk(src, src_end)
    loaded = ()
    for k in tl.static_range(PACK):
        b = b_first - halo + square // A_VECTORS * PACK + k
        offset = a_src + walk(b, b_dims)[1]
        wanted = (vector < a_vectors) & (b.to(tl.uint32) < b_count.to(tl.uint32))
        # An unwanted lane's offset can be anything, so its masks must not depend on sums that may wrap.
        base = offset & -16
        needed = tl.where(wanted, tl.minimum(offset + tl.minimum(left, VEC) * DST, last_offset) - base, 0)
        low = load_chunk(src + base, needed > 0, last)
        high = load_chunk(src + base + 16, needed > 16, last)
        loaded += ((low, high, offset),)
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
    vector = a_tile * A_VECTORS + row // VEC
    a, left = locate(vector, a_run, run_vectors, VEC)
    dst_row = walk(a + row % VEC, a_dims)[0]
    behind = (dst.to(tl.int32) + dst_row) & tl.maximum(halo * DST - 1, 0)
    at = stage + row * PITCH + row // VEC * SKEW + halo * DST + lane - behind
    words = realign(load_shared_chunk(at & -16, 0), load_shared_chunk(at & -16, 16), at)
    into_row = b_first * DST + lane - behind
    owned = (vector < a_vectors) & (row % VEC < left) & (lane < b_step * DST)
    if b_tile == 0 or b_first + b_step > b_count:
        store_bytes(dst + (dst_row + into_row), words, -into_row, tl.where(owned, b_count * DST - into_row, 0))
    else:
        store_chunk(dst + (dst_row + into_row), words, owned)
