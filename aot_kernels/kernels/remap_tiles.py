"""Remaps and transposes in one pass. Side b of a tile is a run of the result, and has all of the rules."""

import triton
import triton.language as tl

from ..compiler import arguments as arg
from .casts import RAW
from .remap import locate
from .staged import transpose_elements
from .tile_ragged import transpose_chunks


@triton.jit
def walk_by_rules(index, side):
    width, rules = side
    return index * width, locate(0, index, 0, rules, 1)[0][0]


@triton.jit
def remap_tile(
    dst: arg.Address, src: arg.Address, src_begin: arg.Int, src_end: arg.Int, a_run: arg.Int, a_vectors: arg.Int,
    run_vectors: arg.Divisor, b_count: arg.Int, halo: arg.Int, group: arg.Divisor, columns: arg.Divisor,
    a_dims: arg.Walk, rules: arg.Rules,
    DST: tl.constexpr, BLOCK: tl.constexpr, BLOCK_B: tl.constexpr, THREADS: tl.constexpr,
):  # fmt: skip
    """As `tile_ragged` for 1- and 2-byte elements. Wider ones go as in `staged`, and their "vectors" are elements."""
    side = (tl.full((), DST, tl.int32), rules)
    if DST <= 2:
        transpose_chunks(
            dst, src, src_begin, src_end, a_run, a_vectors, run_vectors, b_count, halo, group, columns, a_dims, side,
            walk_by_rules, DST, BLOCK, BLOCK_B, THREADS,
        )  # fmt: skip
    else:
        transpose_elements(
            dst, src + src_begin, None, a_vectors, b_count, halo, group, columns, a_dims, side,
            walk_by_rules, DST, DST, RAW, BLOCK, BLOCK_B, THREADS,
        )  # fmt: skip
