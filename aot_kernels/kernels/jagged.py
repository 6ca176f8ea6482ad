"""Between sequences of rows that follow each other, and the same sequences padded to one length.

Sequence i has the jagged rows from offset i to offset i + 1. The result is dense.
"""

import triton
import triton.language as tl

from ..compiler import arguments as arg
from .addressing import pointer, quotient_and_remainder
from .indexed import load_word, store_word
from .ptx import advance


@triton.jit
def offset_at(sequence, offsets, offset_step):
    """Its low word. aten counts in those too."""
    return tl.load(pointer(offsets + sequence.to(tl.int64) * offset_step, 4)).to(tl.int32)


@triton.jit
def sequences_between(first, last, count, offsets, offset_step):
    """For each of two rows, the last of `count` sequences that starts no later. A warp tries 32 at once."""
    rows, found = (first, last), (first * 0, first * 0)
    span = count
    while span > 1:
        span = (span + 31) >> 5
        further = ()
        for side in tl.static_range(2):
            probe = found[side] + span * (1 + tl.arange(0, 32))
            has_begun = (probe < count) & (offset_at(tl.minimum(probe, count - 1), offsets, offset_step) <= rows[side])
            further += (found[side] + span * tl.sum(has_begun.to(tl.int32), 0),)
        found = further
    return found


@triton.jit
def sequence_of(row, low, high, offsets, offset_step):
    """The same for each thread's own row, between these sequences."""
    found, count = row * 0 + low, high - low + 1
    while count > 1:
        probe = found + (count >> 1)
        found = tl.where(offset_at(probe, offsets, offset_step) <= row, probe, found)
        count -= count >> 1
    return found


@triton.jit
def jagged(
    dst: arg.Address, src: arg.Address, offsets: arg.Address, sequence_step: arg.Offset, row_step: arg.Offset,
    offset_step: arg.Offset, padding: arg.Pattern, word_step: arg.Int, is_padding: arg.Int, sequences: arg.Int,
    starts: arg.Int, rows: arg.Int, row_words: arg.Int, count: arg.Int, length: arg.Divisor, team: arg.Divisor,
    DST: tl.constexpr, BLOCK: tl.constexpr, BLOCK_B: tl.constexpr,
):  # fmt: skip
    """A team shares each row of the result, and each of its `count` members in all takes up to BLOCK_B words.

    There are `rows` jagged rows, and a padded sequence has `length`. The first `starts` offsets start sequences.
    """
    first = tl.program_id(0) * BLOCK
    index = first + tl.arange(0, BLOCK)
    row, member = quotient_and_remainder(tl.minimum(index, count - 1), team)
    if is_padding != 0:
        sequence, position = quotient_and_remainder(row, length)
        begin = offset_at(sequence, offsets, offset_step)
        exists = position < offset_at(sequence + 1, offsets, offset_step) - begin
        is_bad = exists & ((begin + position).to(tl.uint32) >= rows.to(tl.uint32))
        place = (begin + position) * row_step
    else:
        first_row, last_row = quotient_and_remainder(first, team)[0], quotient_and_remainder(first + BLOCK - 1, team)[0]
        low, high = sequences_between(first_row, last_row, starts, offsets, offset_step)
        sequence = sequence_of(row, low, high, offsets, offset_step)
        position = row - offset_at(sequence, offsets, offset_step)
        exists = (sequence < sequences) & (position >= 0) & (position < length[0])
        is_bad = index < 0
        place = sequence * sequence_step + position * row_step
    source, target = src + place + member * word_step, dst + (row * row_words + member).to(tl.int64) * DST
    written = tl.where(index < count, row_words - member, 0)
    read, words = tl.where(exists & ~is_bad, written, 0), ()
    for i in tl.static_range(BLOCK_B):
        words += (load_word(advance(source, team[0] * word_step, i), i * team[0] < read, padding, DST),)
    for i in tl.static_range(BLOCK_B):
        store_word(advance(target, team[0] * DST, i), words[i], i * team[0] < written, DST)
    tl.device_assert(~is_bad, "gemscopy: an offset lies outside the values")
