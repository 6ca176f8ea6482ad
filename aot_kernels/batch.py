"""Copies many pieces of any rank in one launch."""

import triton
import triton.language as tl

from . import arguments as arg
from .addressing import divide, pointer
from .casts import FLOAT, RAW, UNSIGNED, decode_float, decode_integer, encode, kinds
from .ptx import load_chunk, store_chunk, table_word

# Note [Table argument]
# The pieces travel in the kernel's arguments, so nothing is uploaded and CUDA graphs can capture the
# launch. Triton has no array parameter: the compiler widens the first parameter in the PTX.
# The table holds a header, then an entry for each piece, then the pieces. An entry's position counts words.
# A format's bytes are, from the lowest: rank, source width, destination width, cast.
HEADER = {"count": arg.Int, "saturate": arg.Int}
ENTRY = {"first_program": arg.Int, "position": arg.Int}
PIECE = {"dst": arg.Address, "src": arg.Address, "count": arg.Int, "format": arg.Int, "dims": arg.Walk}

PIECE_COUNT, SATURATE, ENTRIES = map(tl.constexpr, arg.word_offsets(HEADER))
FIRST_PROGRAM, POSITION, ENTRY_WORDS = map(tl.constexpr, arg.word_offsets(ENTRY))
DST_AT, SRC_AT, COUNT_AT, FORMAT_AT, DIMS_AT, _ = map(tl.constexpr, arg.word_offsets(PIECE))


@triton.jit
def find_piece(table):
    low = 0
    high = table_word(table, PIECE_COUNT)
    while high - low > 1:
        middle = (low + high) >> 1
        reached = table_word(table, ENTRIES + FIRST_PROGRAM + ENTRY_WORDS * middle) <= tl.program_id(0)
        low = tl.where(reached, middle, low)
        high = tl.where(reached, high, middle)
    first_program = table_word(table, ENTRIES + FIRST_PROGRAM + ENTRY_WORDS * low)
    return first_program, table_word(table, ENTRIES + POSITION + ENTRY_WORDS * low)


@triton.jit
def table_address(table, at):
    return table_word(table, at).to(tl.uint32).to(tl.int64) | (table_word(table, at + 1).to(tl.int64) << 32)


@triton.jit
def table_walk(table, at, rank, index):
    """See Note [Walks]."""
    dst = index * table_word(table, at)
    src = index * table_word(table, at + 1)
    for d in range(at + 2, at + 4 * rank - 2, 4):
        index = divide(index, table_word(table, d), table_word(table, d + 1))
        dst += index * table_word(table, d + 2)
        src += index * table_word(table, d + 3)
    return dst, src


@triton.jit
def move_words(dst, src, mask, width):
    if width == 16:
        store_chunk(dst, load_chunk(src, mask, (0, 0, 0, 0), False), mask)
    for log in tl.static_range(4):
        if width == 1 << log:
            tl.store(pointer(dst, 1 << log), tl.load(pointer(src, 1 << log), mask), mask)


@triton.jit
def store_encoded(dst, value, mask, width, kind, saturate, MODE: tl.constexpr):
    for log in tl.static_range(4):
        if width == 1 << log:
            tl.store(pointer(dst, 1 << log), encode(value, kind, saturate, 1 << log, MODE), mask)


@triton.jit
def cast_elements(dst, src, mask, src_width, dst_width, cast, saturate, MODE: tl.constexpr):
    """Widens first, so that the code grows with the sum of the dtypes and not their product."""
    src_kind, dst_kind = kinds(cast)
    wide = tl.full(src.shape, 0, tl.int64)
    for log in tl.static_range(4):
        if src_width == 1 << log:
            bits = tl.load(pointer(src, 1 << log), mask)
            if log < 3 and src_kind >= FLOAT:
                wide = decode_float(bits, src_kind, 1 << log).to(tl.int32, bitcast=True).to(tl.int64)
            else:
                wide = decode_integer(bits, src_kind, 1 << log).to(tl.int64)
    if src_kind >= FLOAT and src_width == 8:
        store_encoded(dst, wide.to(tl.float64, bitcast=True), mask, dst_width, dst_kind, saturate, MODE)
    elif src_kind >= FLOAT:
        store_encoded(dst, wide.to(tl.int32).to(tl.float32, bitcast=True), mask, dst_width, dst_kind, saturate, MODE)
    elif src_kind == UNSIGNED:
        store_encoded(dst, wide.to(tl.uint64), mask, dst_width, dst_kind, saturate, MODE)
    else:
        store_encoded(dst, wide, mask, dst_width, dst_kind, saturate, MODE)


@triton.jit
def batch(
    table: arg.Table,
    MODE: tl.constexpr, BLOCK: tl.constexpr,
):  # fmt: skip
    first_program, at = find_piece(table)
    index = (tl.program_id(0) - first_program) * BLOCK + tl.arange(0, BLOCK)
    mask = index < table_word(table, at + COUNT_AT)
    fields = table_word(table, at + FORMAT_AT)
    src_width = (fields >> 8) & 0xFF
    dst_offset, src_offset = table_walk(table, at + DIMS_AT, fields & 0xFF, index)
    dst = table_address(table, at + DST_AT) + dst_offset
    src = table_address(table, at + SRC_AT) + src_offset
    if MODE == RAW:
        move_words(dst, src, mask, src_width)
    else:
        saturate = table_word(table, SATURATE)
        cast_elements(dst, src, mask, src_width, (fields >> 16) & 0xFF, fields >> 24, saturate, MODE)
