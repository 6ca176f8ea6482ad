"""Transposes at any alignment, staged by hand in shared memory."""

import triton
import triton.language as tl

from .addressing import grid_position, pointer, unsigned, walk
from .casts import convert
from .ptx import funnel_shift, load_shared, shared_memory, store_shared


# Note [Halo]
# Stores that straddle memory sectors are slow. So where side b is contiguous in the destination, a tile
# also loads the `halo` elements before it, and starts each row of stores on the aligned address among
# them. Tiles then advance by BLOCK_B - halo. Packing VEC elements into a word needs halo >= VEC.
@triton.jit
def staged(
    dst, src, casting, a_count, b_count, halo, group, columns, a_dims, b_dims,
    SRC: tl.constexpr, DST: tl.constexpr, CAST: tl.constexpr, VEC: tl.constexpr,
    BLOCK: tl.constexpr, BLOCK_B: tl.constexpr, THREADS: tl.constexpr,
):  # fmt: skip
    """Loads run along side a and stores along side b."""
    WORD: tl.constexpr = DST * VEC
    ROW_WORDS: tl.constexpr = BLOCK_B // VEC
    THREAD_WORDS: tl.constexpr = BLOCK * ROW_WORDS // THREADS
    PITCH: tl.constexpr = BLOCK_B * DST + (8 if DST == 8 else 4)  # padded against bank conflicts
    # The tables follow the tile, so that the reads of idle lanes past its end stay in bounds.
    stage = shared_memory(BLOCK * PITCH + 8 * THREADS)
    dst_rows = stage + BLOCK * PITCH
    src_rows = dst_rows + 4 * THREADS
    a_tile, b_tile = grid_position(group, columns)
    a_first = a_tile * BLOCK
    b_step = BLOCK_B - halo
    b_first = b_tile * b_step

    # Each row's offset is computed once. Indices are clamped, so that loads need no mask.
    thread = tl.arange(0, THREADS)
    a_dst = walk(tl.minimum(a_first + thread % BLOCK, a_count - 1), a_dims)[0]
    b_src = walk(tl.minimum(tl.maximum(b_first - halo + thread, 0), b_count - 1), b_dims)[1]
    store_shared(dst_rows, 4 * thread, a_dst)
    store_shared(src_rows, 4 * thread, b_src)
    tl.debug_barrier()

    # Triton deals a flat tensor out to the threads in turn, so `register` is a constant in each.
    thread = tl.arange(0, THREAD_WORDS * THREADS) % THREADS
    register = tl.arange(0, THREAD_WORDS * THREADS) // THREADS
    a_src = walk(tl.minimum(a_first + thread % BLOCK, a_count - 1), a_dims)[1]
    first_column = thread // BLOCK * THREAD_WORDS
    for k in tl.static_range(VEC):
        src_row = load_shared(src_rows + 4 * VEC * first_column, 4 * (register * VEC + k), tl.uint32)
        bits = convert(tl.load(pointer(src + a_src + src_row, SRC)), casting, SRC, DST, CAST).to(unsigned(WORD))
        word = bits if k == 0 else word | (bits << (8 * DST * k))  # noqa: F821
    store_shared(stage + thread % BLOCK * PITCH + first_column * WORD, register * WORD, word)
    tl.debug_barrier()

    first_row = thread // ROW_WORDS * THREAD_WORDS
    lane = thread % ROW_WORDS * VEC
    dst_row = load_shared(dst_rows + 4 * first_row, 4 * register, tl.uint32)
    behind = (dst.to(tl.uint32) + dst_row) & tl.maximum(halo * DST - 1, 0).to(tl.uint32)
    at = (stage + first_row * PITCH + (halo + lane) * DST).to(tl.uint32) - behind
    if VEC == 1:
        word = load_shared(at, register * PITCH, unsigned(DST))
    else:
        low = load_shared(at >> 2 << 2, register * PITCH, tl.uint32)
        high = load_shared(at >> 2 << 2, register * PITCH + 4, tl.uint32)
        word = funnel_shift(low, high, at * 8)
    address = dst + walk(b_first + lane, b_dims)[0] + (dst_row - behind).to(tl.int32)
    b = (b_first + lane).to(tl.uint32) - behind // DST  # wraps before the start of the row
    owned = register < tl.where(lane < b_step, a_count - a_first - first_row, 0)
    whole = b < tl.maximum(b_count - VEC + 1, 0).to(tl.uint32)
    tl.store(pointer(address, WORD), word, owned & whole)
    if VEC > 1 and (b_tile == 0 or b_first + b_step > b_count):
        for k in tl.static_range(VEC):
            inside = b + k < b_count.to(tl.uint32)
            tl.store(pointer(address, DST) + k, word >> (8 * DST * k), owned & ~whole & inside)
