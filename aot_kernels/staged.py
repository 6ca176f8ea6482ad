"""Transposes and casts element by element, at any strides, staged by hand in shared memory."""

import triton
import triton.language as tl

from .addressing import grid_position, pointer, unsigned, walk
from .casts import convert
from .ptx import load_shared, shared_memory, store_shared


# Note [Halo]
# Stores that straddle memory sectors are slow. So where side b is contiguous in the destination, a tile
# also loads the `halo` elements before it, and starts each row of stores on the aligned address among
# them. Tiles then advance by BLOCK_B - halo.
@triton.jit
def staged(
    dst, src, casting, a_count, b_count, halo, group, columns, a_dims, b_dims,
    SRC: tl.constexpr, DST: tl.constexpr, MODE: tl.constexpr,
    BLOCK: tl.constexpr, BLOCK_B: tl.constexpr, THREADS: tl.constexpr,
):  # fmt: skip
    """Loads run along side a and stores along side b."""
    REGISTERS: tl.constexpr = BLOCK * BLOCK_B // THREADS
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
    thread = tl.arange(0, BLOCK * BLOCK_B) % THREADS
    register = tl.arange(0, BLOCK * BLOCK_B) // THREADS
    a_src = walk(tl.minimum(a_first + thread % BLOCK, a_count - 1), a_dims)[1]
    first_column = thread // BLOCK * REGISTERS
    src_row = load_shared(src_rows + 4 * first_column, 4 * register, tl.uint32)
    bits = convert(tl.load(pointer(src + a_src + src_row, SRC)), casting, SRC, DST, MODE)
    store_shared(stage + thread % BLOCK * PITCH + first_column * DST, register * DST, bits)
    tl.debug_barrier()

    first_row = thread // BLOCK_B * REGISTERS
    lane = thread % BLOCK_B
    dst_row = load_shared(dst_rows + 4 * first_row, 4 * register, tl.uint32)
    behind = (dst.to(tl.uint32) + dst_row) & tl.maximum(halo * DST - 1, 0).to(tl.uint32)
    at = (stage + first_row * PITCH + (halo + lane) * DST).to(tl.uint32) - behind
    bits = load_shared(at, register * PITCH, unsigned(DST))
    address = dst + walk(b_first + lane, b_dims)[0] + (dst_row - behind).to(tl.int32)
    b = (b_first + lane).to(tl.uint32) - behind // DST  # wraps before the start of the row
    owned = register < tl.where(lane < b_step, a_count - a_first - first_row, 0)
    tl.store(pointer(address, DST), bits, owned & (b < b_count.to(tl.uint32)))
