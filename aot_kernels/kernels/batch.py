"""Copies many pieces of any rank in one launch."""

import triton
import triton.language as tl

from ..compiler import arguments as arg
from .addressing import divide, pointer, quotient_and_remainder, vectors
from .casts import convert
from .ptx import count_up_to, load_chunk, prefetch, store_chunk, table_word
from .unaligned import chunk_of_row, last_word, load_bytes, store_bytes

# Note [Table argument]
# The pieces travel in the kernel's arguments, so nothing is uploaded and CUDA graphs can capture the
# launch. Triton has no array parameter: the compiler widens the first parameter in the PTX.
# The table holds the first program of every 32nd piece, that of each piece, each piece's position in words, and then
# the pieces. A format's bytes are, from the lowest: the rank; the bytes of each load, or 0 for realigned rows; whether
# the piece is padded; and the cast. A padded piece moves as many elements as the word after its walk says, and fills
# the rest. Realigned rows that are padded move none.
START = {"dst": arg.Address, "src": arg.Address, "count": arg.Int, "format": arg.Int}
PIECE = START | {"dims": arg.Walk}
RAGGED_PIECE = START | {"src_end": arg.Int, "row_bytes": arg.Int, "chunks": arg.Divisor, "dims": arg.Walk}

DST_AT, SRC_AT, COUNT_AT, FORMAT_AT, DIMS_AT, _ = map(tl.constexpr, arg.word_offsets(PIECE))
SRC_END_AT, ROW_BYTES_AT, CHUNKS_AT, ROWS_AT, _ = map(tl.constexpr, arg.word_offsets(RAGGED_PIECE)[len(START) :])
WIDEST_NARROW = tl.constexpr(4)  # a program moves twice its block of such words


@triton.jit
def find_piece(table, pieces):
    """How many of its piece's programs come before this one, and where the piece starts."""
    groups, first = (pieces + 31) >> 5, pieces * 0
    if groups > 1:
        first = 32 * count_up_to(table, first, groups, tl.program_id(0)) - 32
    entry = groups + first + count_up_to(table, groups + first, pieces - first, tl.program_id(0)) - 1
    return tl.program_id(0) - table_word(table, entry, 0), table_word(table, entry + pieces, 0)


@triton.jit
def table_address(table, at):
    return table_word(table, at, 0).to(tl.uint32).to(tl.int64) | (table_word(table, at, 1).to(tl.int64) << 32)


@triton.jit
def table_walk(table, at, rank, index):
    """See Note [Walks]."""
    dst = index * table_word(table, at, 0)
    src = index * table_word(table, at, 1)
    for d in range(at + 2, at + 4 * rank - 2, 4):
        index = divide(index, table_word(table, d, 0), table_word(table, d, 1))
        dst += index * table_word(table, d, 2)
        src += index * table_word(table, d, 3)
    return dst, src


@triton.jit
def count_moved(table, at):
    fields = table_word(table, at, FORMAT_AT)
    return table_word(table, at + tl.where(fields & 0xFF0000 != 0, DIMS_AT + 4 * (fields & 0xFF) - 2, COUNT_AT), 0)


@triton.jit
def locate(table, at, index):
    """The addresses of a piece's elements, whether they are written, and whether they are read."""
    dst, src = table_walk(table, at + DIMS_AT, table_word(table, at, FORMAT_AT) & 0xFF, index)
    dst, src = table_address(table, at + DST_AT) + dst, table_address(table, at + SRC_AT) + src
    return dst, src, index < table_word(table, at, COUNT_AT), index < count_moved(table, at)


@triton.jit
def move_words(dst, src, is_written, is_read, pattern, WIDTH: tl.constexpr):
    if WIDTH == 16:
        store_chunk(dst, load_chunk(src, is_read, pattern, False), is_written)
    else:
        constant = pattern[0].to(tl.uint64) | (pattern[1].to(tl.uint64) << 32)
        tl.store(pointer(dst, WIDTH), tl.load(pointer(src, WIDTH), is_read, constant), is_written)


@triton.jit
def move_ragged_rows(table, at, index, rank, is_move, pattern):
    """As the `ragged` family does."""
    chunks = ()
    for k in tl.static_range(3):
        chunks += (table_word(table, at, CHUNKS_AT + k),)
    row, chunk = quotient_and_remainder(index, chunks)
    dst_row, src_row = table_walk(table, at + ROWS_AT, rank, row)
    exists = index < table_word(table, at, COUNT_AT)
    address, src_offset, begin, end, is_partial = chunk_of_row(
        table_address(table, at + DST_AT), dst_row, src_row, chunk, exists, table_word(table, at, ROW_BYTES_AT)
    )
    prefetch(address + begin, is_partial)  # see Note [Partial sectors]
    if is_move:
        src = table_address(table, at + SRC_AT)
        last = last_word(src & -4, table_word(table, at, SRC_END_AT))
        store_bytes(address, load_bytes(src & -4, (src.to(tl.int32) & 3) + src_offset, begin, end, last), begin, end)
    else:
        store_bytes(address, pattern, begin, end)


@triton.jit
def batch(
    table: arg.Table, pieces: arg.Int, pattern: arg.Pattern,
    BLOCK: tl.constexpr,
):  # fmt: skip
    program, at = find_piece(table, pieces)
    fields = table_word(table, at, FORMAT_AT)
    width = (fields >> 8) & 0xFF
    if width > WIDEST_NARROW:
        wide = locate(table, at, program * BLOCK + tl.arange(0, BLOCK))
        for log in tl.static_range(3, 5):
            if width == 1 << log:
                move_words(wide[0], wide[1], wide[2], wide[3], pattern, 1 << log)
    elif width > 0:
        narrow = locate(table, at, program * (2 * BLOCK) + tl.arange(0, 2 * BLOCK))
        for log in tl.static_range(3):
            if width == 1 << log:
                move_words(narrow[0], narrow[1], narrow[2], narrow[3], pattern, 1 << log)
    else:
        for first in range(
            program * BLOCK, tl.minimum((program + 1) * BLOCK, table_word(table, at, COUNT_AT)), BLOCK // 2
        ):
            move_ragged_rows(table, at, first + tl.arange(0, BLOCK // 2), fields & 0xFF, fields >> 16 == 0, pattern)


@triton.jit
def batch_cast(
    table: arg.Table, pieces: arg.Int, saturate: arg.Int,
    SRC: tl.constexpr, DST: tl.constexpr, MODE: tl.constexpr, VEC: tl.constexpr, BLOCK: tl.constexpr,
):  # fmt: skip
    """A program casts BLOCK vectors. It takes their elements singly if they are not aligned, or the last is short."""
    program, at = find_piece(table, pieces)
    fields, count = table_word(table, at, FORMAT_AT), table_word(table, at, COUNT_AT)
    casting = fields >> 24, saturate
    first = program * (BLOCK * VEC)
    if (fields >> 8) & 0xFF == SRC * VEC and (first + BLOCK * VEC <= count or count % VEC == 0):
        dst, src, mask, _ = locate(table, at, first + tl.arange(0, BLOCK) * VEC)
        bits = tl.load(vectors(src, SRC, VEC), mask[:, None])
        tl.store(vectors(dst, DST, VEC), convert(bits, casting, SRC, DST, MODE), mask[:, None])
    else:
        AT_ONCE: tl.constexpr = min(BLOCK * VEC, 1024)
        for start in range(first, tl.minimum(first + BLOCK * VEC, count), AT_ONCE):
            to, source, is_written, is_read = locate(table, at, start + tl.arange(0, AT_ONCE))
            element = convert(tl.load(pointer(source, SRC), is_read, 0), casting, SRC, DST, MODE)
            tl.store(pointer(to, DST), element, is_written)
