"""Transposes element by element at any strides, staged by hand in shared memory."""

import triton
import triton.language as tl

from ..compiler import arguments as arg
from .addressing import grid_position, pointer, quotient_and_remainder, unsigned, walk
from .casts import convert
from .ptx import load_shared, shared_memory, store_shared


@triton.constexpr_function
def pitch(block_b, width):
    """A tile row's bytes, padded so that a column lies in different banks."""
    return block_b * width + max(width, 4)


@triton.jit
def threads_and_registers(COUNT: tl.constexpr, THREADS: tl.constexpr):
    """Triton deals a flat tensor out to the threads in turn, so each register's number is a constant."""
    return tl.arange(0, COUNT) % THREADS, tl.arange(0, COUNT) // THREADS


@triton.jit
def load_tile(
    src, casting, a_first, a_count, a_dims, b_first, b_count, b_dims,
    WALK: tl.constexpr, SRC: tl.constexpr, DST: tl.constexpr, MODE: tl.constexpr,
    BLOCK: tl.constexpr, BLOCK_B: tl.constexpr, THREADS: tl.constexpr,
):  # fmt: skip
    """Returns where shared memory holds the tile, as [a][b], and each side's table of destination offsets."""
    PITCH: tl.constexpr = pitch(BLOCK_B, DST)
    # The tables follow the tile, so that the reads of idle lanes past its end stay in bounds.
    stage = shared_memory(BLOCK * PITCH + 12 * THREADS)
    a_dsts = stage + BLOCK * PITCH
    b_dsts = a_dsts + 4 * THREADS
    b_srcs = b_dsts + 4 * THREADS

    # Each offset is computed once. Indices are clamped, so that loads need no mask.
    thread = tl.arange(0, THREADS)
    b_dst, b_src = WALK(tl.minimum(tl.maximum(b_first + thread, 0), b_count - 1), b_dims)
    store_shared(a_dsts, 4 * thread, walk(tl.minimum(a_first + thread % BLOCK, a_count - 1), a_dims)[0])
    store_shared(b_dsts, 4 * thread, b_dst)
    store_shared(b_srcs, 4 * thread, b_src)
    tl.debug_barrier()

    thread, register = threads_and_registers(BLOCK * BLOCK_B, THREADS)
    a_src = walk(tl.minimum(a_first + thread % BLOCK, a_count - 1), a_dims)[1]
    first_column = thread // BLOCK * (BLOCK * BLOCK_B // THREADS)
    b_src = load_shared(b_srcs + 4 * first_column, 4 * register, tl.uint32)
    bits = convert(tl.load(pointer(src + a_src + b_src, SRC)), casting, SRC, DST, MODE)
    store_shared(stage + thread % BLOCK * PITCH + first_column * DST, register * DST, bits)
    tl.debug_barrier()
    return stage, a_dsts, b_dsts


# Note [Halo]
# A store that covers part of a 32-byte sector is slow. So where side b is contiguous in the destination, a
# tile also loads the `halo` elements before it, and starts each row of stores on the sector boundary
# among them. Tiles then advance by BLOCK_B - halo.
@triton.jit
def transpose_elements(
    dst, src, casting, a_count, b_count, halo, group, columns, a_dims, b_dims,
    WALK: tl.constexpr, SRC: tl.constexpr, DST: tl.constexpr, MODE: tl.constexpr,
    BLOCK: tl.constexpr, BLOCK_B: tl.constexpr, THREADS: tl.constexpr,
):  # fmt: skip
    """Loads run along side a and stores along side b. WALK follows `b_dims`, as `walk` does."""
    PITCH: tl.constexpr = pitch(BLOCK_B, DST)
    a_tile, b_tile = grid_position(group, columns)
    a_first = a_tile * BLOCK
    b_step = BLOCK_B - halo
    b_first = b_tile * b_step
    stage, a_dsts, _ = load_tile(
        src, casting, a_first, a_count, a_dims, b_first - halo, b_count, b_dims,
        WALK, SRC, DST, MODE, BLOCK, BLOCK_B, THREADS,
    )  # fmt: skip

    thread, register = threads_and_registers(BLOCK * BLOCK_B, THREADS)
    first_row = thread // BLOCK_B * (BLOCK * BLOCK_B // THREADS)
    lane = thread % BLOCK_B
    dst_row = load_shared(a_dsts + 4 * first_row, 4 * register, tl.uint32)
    behind = (dst.to(tl.uint32) + dst_row) & tl.maximum(halo * DST - 1, 0).to(tl.uint32)
    at = (stage + first_row * PITCH + (halo + lane) * DST).to(tl.uint32) - behind
    bits = load_shared(at, register * PITCH, unsigned(DST))
    address = dst + WALK(b_first + lane, b_dims)[0] + (dst_row - behind).to(tl.int32)
    b = (b_first + lane).to(tl.uint32) - behind // DST  # wraps before the start of the row
    owned = register < tl.where(lane < b_step, a_count - a_first - first_row, 0)
    tl.store(pointer(address, DST), bits, owned & (b < b_count.to(tl.uint32)))


@triton.jit
def staged(
    dst: arg.Address, src: arg.Address, casting: arg.Casting, a_count: arg.Int, b_count: arg.Int, halo: arg.Int,
    group: arg.Divisor, columns: arg.Divisor, a_dims: arg.Walk, b_dims: arg.Walk,
    SRC: tl.constexpr, DST: tl.constexpr, MODE: tl.constexpr,
    BLOCK: tl.constexpr, BLOCK_B: tl.constexpr, THREADS: tl.constexpr,
):  # fmt: skip
    transpose_elements(
        dst, src, casting, a_count, b_count, halo, group, columns, a_dims, b_dims,
        walk, SRC, DST, MODE, BLOCK, BLOCK_B, THREADS,
    )  # fmt: skip


@triton.jit
def staged_cells(
    dst: arg.Address, src: arg.Address, casting: arg.Casting, a_count: arg.Int, b_count: arg.Int, a_step: arg.Int,
    cell: arg.Divisor, group: arg.Divisor, columns: arg.Divisor, a_dims: arg.Walk, b_dims: arg.Walk,
    SRC: tl.constexpr, DST: tl.constexpr, MODE: tl.constexpr,
    BLOCK: tl.constexpr, BLOCK_B: tl.constexpr, THREADS: tl.constexpr,
):  # fmt: skip
    """Transposes cells: short rows that are contiguous on both sides.

    Side a starts with the cell's dimension, and a tile holds the whole cells in `a_step` elements of it.
    """
    a_tile, b_tile = grid_position(group, columns)
    a_first = a_tile * a_step
    b_first = b_tile * BLOCK_B
    stage, a_dsts, b_dsts = load_tile(
        src, casting, a_first, a_count, a_dims, b_first, b_count, b_dims, walk, SRC, DST, MODE, BLOCK, BLOCK_B, THREADS
    )  # fmt: skip

    cells, into_cell = quotient_and_remainder(tl.arange(0, BLOCK * BLOCK_B), cell)
    b = cells.to(tl.uint32) % BLOCK_B
    a = (cells.to(tl.uint32) // BLOCK_B).to(tl.int32) * cell[0] + into_cell
    owned = (a < tl.minimum(a_step, a_count - a_first)) & (b.to(tl.int32) < b_count - b_first)
    a = tl.minimum(a, BLOCK - 1)
    bits = load_shared(stage + a * pitch(BLOCK_B, DST), b * DST, unsigned(DST))
    offset = load_shared(a_dsts, 4 * a, tl.uint32) + load_shared(b_dsts, 4 * b, tl.uint32)
    tl.store(pointer(dst + offset, DST), bits, owned)
