"""Writes dense rows, each of which takes a few columns from each of several sources. See Note [Repeats]."""

import triton
import triton.language as tl

from ..compiler import arguments as arg
from .addressing import quotient_and_remainder
from .ptx import advance, prefetch, table_word
from .repeats import first_vector, no_pattern, write_repeats, write_tail

# See Note [Table argument]. The table lists the sources from left to right. Strides count bytes.
SOURCE = {"src": arg.Address, "first_column": arg.Int, "row_stride": arg.Int, "column_stride": arg.Int}
SRC_AT, FIRST_COLUMN_AT, ROW_STRIDE_AT, COLUMN_STRIDE_AT, SOURCE_WORDS = map(tl.constexpr, arg.word_offsets(SOURCE))


@triton.jit
def locate(table, source_count, columns, first, COUNT: tl.constexpr):
    """The sources of COUNT elements from the flat index `first` on, and their row strides."""
    row, column = quotient_and_remainder(first, columns)
    at = tl.full(first.shape, 0, tl.int32)
    left = source_count
    while left > 1:
        middle = at + (left >> 1) * SOURCE_WORDS
        at = tl.where(table_word(table, middle, FIRST_COLUMN_AT) <= column, middle, at)
        left -= left >> 1
    sources, strides = (), ()
    for k in tl.static_range(COUNT):
        if k > 0:  # an entry after the last holds the number of columns
            column += 1
            at = tl.where(table_word(table, at, SOURCE_WORDS + FIRST_COLUMN_AT) <= column, at + SOURCE_WORDS, at)
            wraps = column == columns[0]
            row, column, at = row + wraps.to(tl.int32), tl.where(wraps, 0, column), tl.where(wraps, 0, at)
        low, high = table_word(table, at, SRC_AT), table_word(table, at, SRC_AT + 1)
        row_stride = table_word(table, at, ROW_STRIDE_AT)
        into_row = (column - table_word(table, at, FIRST_COLUMN_AT)) * table_word(table, at, COLUMN_STRIDE_AT)
        sources += (advance(low.to(tl.uint32).to(tl.int64) | (high.to(tl.int64) << 32), row_stride, row) + into_row,)
        strides += (row_stride,)
    return sources, strides


@triton.jit
def fetch_sector(table, source_count, columns, count, sector, DST: tl.constexpr):
    """See Note [Lead]. A block of rows holds as many sectors as it has columns, and those of one source are spread."""
    ROWS: tl.constexpr = 32 // DST
    block, column = quotient_and_remainder(sector, columns)
    index = (block * ROWS + column * 13 % ROWS) * columns[0] + column
    prefetch(locate(table, source_count, columns, tl.minimum(index, count - 1), 1)[0][0], index < count)


@triton.jit
def interleave(
    table: arg.Table, dst: arg.Address, count: arg.Int, period: arg.Divisor, repeats: arg.Int, lead: arg.Int,
    period_rows: arg.Int, source_count: arg.Int, columns: arg.Divisor,
    DST: tl.constexpr, VEC: tl.constexpr, BLOCK: tl.constexpr, THREADS: tl.constexpr,
):  # fmt: skip
    if lead != 0:
        thread = tl.program_id(0) * THREADS + tl.arange(0, THREADS)
        for sector in range(0, repeats * VEC * DST, 32):
            fetch_sector(
                table, source_count, columns, count, lead + ((thread * repeats * VEC * DST + sector) >> 5), DST
            )
    first = first_vector(tl.program_id(0), period, repeats, THREADS)
    sources, strides = locate(table, source_count, columns, first * VEC, VEC)
    steps = ()
    for k in tl.static_range(VEC):
        steps += (strides[k] * period_rows,)
    none, zeros = tl.full(first.shape, 0, tl.int32), no_pattern()
    write_repeats(dst, first, count, period, repeats, None, sources, steps, none, zeros, None, DST, BLOCK // THREADS)

    if VEC > 1 and tl.program_id(0) == 0 and count % VEC != 0:
        index = count // VEC * VEC + tl.arange(0, THREADS)
        write_tail(dst, index, count, locate(table, source_count, columns, index, 1)[0][0], none, zeros, None, DST)
