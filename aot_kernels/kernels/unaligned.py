"""Reads and writes parts of 16-byte chunks at any byte address, using word accesses where it can."""

import triton
import triton.language as tl

from .addressing import pointer, quotient_and_remainder, walk
from .ptx import funnel_shift, prefetch, store_chunk


@triton.jit
def last_word(src, src_end):
    """(offset, value) of the word that the source ends in. Reading it whole could leave the storage."""
    offset = src_end & -4
    value = tl.full((), 0, tl.uint32)
    if offset != src_end:
        for byte in tl.static_range(3):
            value |= tl.load(pointer(src + offset, 1) + byte, offset + byte < src_end, 0).to(tl.uint32) << (8 * byte)
    return offset, value


@triton.jit
def last_chunk(src, src_end):
    """As `last_word`, for the chunk that the source ends in."""
    offset = src_end & -16
    zero = tl.full((), 0, tl.uint32)
    words = (zero, zero, zero, zero)
    if offset != src_end:
        word_offset, word = last_word(src, src_end)
        found = ()
        for k in tl.static_range(4):
            found += (tl.load(pointer(src + offset, 4) + k, offset + 4 * k < word_offset, other=word),)
        words = found
    return offset, words


@triton.jit
def shift_words(words, offset):
    """Four words out of five, from byte `offset % 4` on."""
    shifted = ()
    for k in tl.static_range(4):
        shifted += (funnel_shift(words[k], words[k + 1], offset * 8),)
    return shifted


@triton.jit
def realign(low, high, offset):
    """The chunk that starts at byte `offset % 16` of two neighbouring chunks."""
    words = low + high
    for log in tl.static_range(1, -1, -1):
        moved = ()
        for k in tl.static_range(5 + log):
            moved += (tl.where((offset & (4 << log)) != 0, words[k + (1 << log)], words[k]),)
        words = moved
    return shift_words(words, offset)


@triton.jit
def load_bytes(src, offset, begin, end, last):
    """The chunk at `src + offset` as four words, valid in bytes [begin, end). `src` is word-aligned."""
    base = offset & -4
    first_needed = (offset & 3) + begin
    past_needed = tl.where(begin < end, tl.minimum(offset + end, last[0]) - base, 0)
    words = ()
    for k in tl.static_range(5):
        is_needed = (first_needed < 4 * k + 4) & (past_needed > 4 * k)
        words += (tl.load(pointer(src + base, 4) + k, is_needed, other=last[1]),)
    return shift_words(words, offset)


@triton.jit
def word_at(words, byte):
    """The chunk's word that holds `byte`, shifted so that this byte is the lowest."""
    odd = (byte & 4) != 0
    word = tl.where((byte & 8) != 0, tl.where(odd, words[3], words[2]), tl.where(odd, words[1], words[0]))
    return word >> ((byte & 3) * 8).to(tl.uint32)


@triton.jit
def store_bytes(address, words, begin, end):
    """Writes bytes [begin, end) of an aligned chunk. The range is empty or touches an end of the chunk."""
    whole = (begin <= 0) & (end >= 16)
    store_chunk(address, words, whole)
    # A part of the chunk is one aligned piece for each set bit of its length.
    prefix = begin <= 0
    length = tl.where(whole, 0, tl.maximum(tl.minimum(end, 16) - tl.maximum(begin, 0), 0))
    for log in tl.static_range(4):
        larger_pieces = length & -(2 << log)
        at = tl.where(prefix, larger_pieces, 16 - (1 << log) - larger_pieces)
        piece = word_at(words, at)
        if log == 3:
            piece = piece.to(tl.uint64) | (word_at(words, at + 4).to(tl.uint64) << 32)
        tl.store(pointer(address + at, 1 << log), piece, (length & (1 << log)) != 0)


# Note [Partial sectors]
# Before the L2 cache can store part of a 32-byte sector, it must fetch the rest, and stores that wait for this
# hold up all the others. So where rows have `gaps` between them, a kernel asks for those sectors itself.
@triton.jit
def fetch_later_destination(dst, count, lead, dims, BLOCK: tl.constexpr, THREADS: tl.constexpr):
    """For a kernel that stores single elements, and has nothing to do while it waits: those `lead` programs on."""
    if BLOCK > THREADS and lead != 0:
        later = (tl.program_id(0) + lead) * BLOCK + tl.arange(0, THREADS) * (BLOCK // THREADS)
        prefetch(dst + walk(later, dims)[0], later < count)


@triton.jit
def chunk_of_row(dst, dst_row, src_row, chunk, exists, row_bytes):
    """An aligned chunk of a destination row: (address, source offset, begin, end, partial sector).

    Rows start on a sector and have an even number of chunks, so that no two warps share a sector.
    """
    into_row = chunk * 16 - ((dst.to(tl.int32) + dst_row) & 31)
    begin = tl.maximum(-into_row, 0)
    end = tl.where(exists, row_bytes - into_row, 0)
    starts_late = (into_row < 0) & (begin < 16)
    ends_early = (end <= 16) & (end + chunk % 2 * 16 < 32)
    is_partial = (starts_late | ends_early) & (end > 0)
    return dst + (dst_row + into_row), src_row + into_row, begin, tl.minimum(end, 16), is_partial


@triton.jit
def row_chunks(dst, count, row_bytes, chunks, gaps, dims, BLOCK: tl.constexpr):
    """This program's chunks, as `chunk_of_row` gives them."""
    index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    row, chunk = quotient_and_remainder(index, chunks)
    dst_row, src_row = walk(row, dims)
    address, src_offset, begin, end, is_partial = chunk_of_row(dst, dst_row, src_row, chunk, index < count, row_bytes)
    return address, src_offset, begin, end, is_partial & (gaps != 0)
