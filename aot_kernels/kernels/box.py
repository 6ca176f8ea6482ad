"""Permutes boxes: blocks of several dimensions that have long runs in both the source and the destination.

Unlike the two sides of a tile, the two runs may share dimensions, so short ones cost nothing. Source rows are
read in words and scattered into shared memory, which holds each destination run at its own alignment. The
runs then leave in whole sectors. `src` is rounded down to a word, and the source spans bytes
[src_begin, src_end) from there. csrc/plan/copy/box.cpp chooses the box.

Note [Cells with gaps]
Where short rows have small gaps between them, as in `x[..., :3]`, a run goes on through the gaps. Shared memory holds
no gaps: the source's are loaded and dropped, and a destination with gaps is stored element by element.
"""

import triton
import triton.language as tl

from ..compiler import arguments as arg
from .addressing import grid_position, pointer, quotient_and_remainder, unsigned, walk
from .ptx import (
    advance,
    funnel_shift,
    load_shared,
    load_shared_words,
    load_word,
    prefetch,
    shared_memory,
    store_chunk,
    store_shared,
    store_shared_if,
)
from .unaligned import last_word

MOST_ROWS = tl.constexpr(511)
LONGEST_ROW = tl.constexpr(256)  # in bytes: a row takes a thread for each word
IN_FLIGHT = tl.constexpr(8)  # words that a thread loads before it waits
FETCH_BYTES = tl.constexpr(64)  # between two requests for a destination with gaps
STORED = tl.constexpr(4)  # elements of a run with gaps that a thread stores at once


@triton.jit
def list_rows(table, place, src, origin, src_end, rows, row_bytes, pieces, pieces_bytes, dims, THREADS: tl.constexpr):
    """An entry is a row's source offset, then its length and its place in 16 bits each. An empty one ends the list."""
    for first in range(0, rows + 1, THREADS):
        row = first + tl.arange(0, THREADS)
        into_box, src_offset = walk(row, dims)
        length = tl.minimum(row_bytes, pieces_bytes - quotient_and_remainder(row, pieces)[1] * row_bytes)
        store_shared(table, 8 * row, tl.where(row < rows, origin + src_offset, src_end + 3))
        store_shared(table + 4, 8 * row, tl.where(row < rows, (length << 16) + place + into_box, 0))
        # The whole box starts for the cache now, though the threads have registers for only part of it.
        for line in tl.static_range(0, LONGEST_ROW + 1, 128):
            offset = (origin + src_offset + tl.minimum(length - 1, line)).to(tl.uint32)
            prefetch(src + offset, (row < rows) & (length > line - 127) & (offset < src_end.to(tl.uint32)))


@triton.jit
def list_runs(table, place, dst, runs, run_bytes, has_gaps, run_dims, THREADS: tl.constexpr):
    """An entry describes a run from its first sector boundary on: offset, place, bytes before and bytes after."""
    run = tl.arange(0, THREADS)
    dst_offset, into_box = walk(run, run_dims)
    before = -(dst.to(tl.int32) + dst_offset) & tl.where(has_gaps, 0, 31)
    after = run_bytes - before
    entry = (dst_offset + before, place + into_box + before, before, after)
    for k in tl.static_range(4):
        store_shared(table + 4 * k, 16 * run, entry[k])
    # See Note [Partial sectors].
    prefetch(dst + dst_offset, (run < runs) & (before != 0))
    prefetch(dst + (dst_offset + run_bytes - 1), (run < runs) & (after & 31 != 0))


@triton.jit
def fetch_runs(dst, runs, span, fetches, run_dims, THREADS: tl.constexpr):
    """All sectors of a run with gaps are partial. See Note [Partial sectors]."""
    for first in range(0, runs * fetches[0], THREADS):
        run, fetch = quotient_and_remainder(first + tl.arange(0, THREADS), fetches)
        prefetch(dst + (walk(run, run_dims)[0] + tl.minimum(fetch * FETCH_BYTES, span - 1)), run < runs)


@triton.jit
def scatter_rows(
    src, src_end, stage, table, rows, row_words, rows_at_once, twist, src_pitch, src_cell, element_dims,
    DST: tl.constexpr, THREADS: tl.constexpr,
):  # fmt: skip
    """A thread keeps to one word of every row, so that it finds its elements' places only once.

    Where a box juts out of the tensor, its rows hold other bytes of the source, which are never stored.
    """
    first_row, word = quotient_and_remainder(tl.arange(0, THREADS), row_words)
    first_row = tl.where(first_row < rows_at_once, first_row, rows)
    # Threads whose words would meet in a bank of shared memory start on different elements.
    turn = (word * twist >> 5) * DST
    places, lengths = (), ()
    for k in tl.static_range(4 // DST):
        into_row = 4 * word + ((turn + k * DST) & 3)
        cells, into_cell = quotient_and_remainder(into_row, src_pitch)
        places += (stage + walk((cells * src_cell + into_cell) >> DST // 2, element_dims)[0],)
        lengths += (tl.where(into_cell < src_cell, (into_row + 1) << 16, 2**31 - 1),)
    last_offset, last = last_word(src, src_end)
    tl.debug_barrier()

    for done in range(0, rows, rows_at_once * IN_FLIGHT):
        loaded = ()
        for i in tl.static_range(IN_FLIGHT):
            entry = load_shared_words(table + 8 * tl.minimum(first_row + done + i * rows_at_once, rows), 0, 2)
            offset = entry[0] + (4 * word).to(tl.uint32)
            base = offset >> 2 << 2
            low = load_word(src + base, base < last_offset.to(tl.uint32), last)
            high = low
            if DST < 4:
                high = load_word(src + base + 4, (base + 4 < last_offset.to(tl.uint32)) & (offset != base), last)
            loaded += ((low, high, offset, entry[1].to(tl.int32)),)
        for i in tl.static_range(IN_FLIGHT):
            low, high, offset, row = loaded[i]
            bits = low
            if DST < 4:
                bits = funnel_shift(low, high, offset * 8)
                bits = funnel_shift(bits, bits, turn * 8)
            for k in tl.static_range(4 // DST):
                store_shared_if((row & 0xFFFF) + places[k], bits >> (8 * DST * k), row, lengths[k], DST)


@triton.jit
def store_runs(dst, table, runs, chunks, DST: tl.constexpr, THREADS: tl.constexpr):
    for first in range(0, runs * chunks[0], THREADS):
        run, chunk = quotient_and_remainder(first + tl.arange(0, THREADS), chunks)
        dst_offset, place, _, after = load_shared_words(table + 16 * tl.minimum(run, runs - 1), 0, 4)
        is_whole = (run < runs) & (chunk * 16 < (after.to(tl.int32) & -32))
        words = load_shared_words(tl.where(is_whole, place.to(tl.int32) + chunk * 16, table), 0, 4)
        store_chunk(dst + (dst_offset.to(tl.int32) + chunk * 16), words, is_whole)

    # Each run has up to two partial sectors.
    LANES: tl.constexpr = 64 // DST
    for first in range(0, runs, THREADS // LANES):
        run = first + tl.arange(0, THREADS) // LANES
        dst_offset, place, before, after = load_shared_words(table + 16 * run, 0, 4)
        at = tl.arange(0, THREADS) % LANES * DST - 32
        at += tl.where(at < 0, 0, tl.maximum(after.to(tl.int32), 0) & -32)
        owned = (run < runs) & (at >= -before.to(tl.int32)) & (at < after.to(tl.int32))
        bits = load_shared(table, tl.where(owned, place.to(tl.int32) + at - table, 0), unsigned(DST))
        tl.store(pointer(dst + (dst_offset.to(tl.int32) + at), DST), bits, owned)


@triton.jit
def store_cells(dst, table, runs, run_bytes, team_size, dst_cell, dst_gap, DST: tl.constexpr, THREADS: tl.constexpr):
    """A thread keeps to a few elements of each of its team's runs, so that it finds their offsets only once."""
    team, member = quotient_and_remainder(tl.arange(0, THREADS), team_size)
    teams = quotient_and_remainder(tl.full((), THREADS, tl.int32), team_size)[0]
    for first in range(0, run_bytes, team_size[0] * STORED * DST):
        places, offsets, ends = (), (), ()
        for k in tl.static_range(STORED):
            at = first + (k * team_size[0] + member) * DST
            places += (tl.minimum(at, run_bytes - DST),)
            offsets += (dst + (at + quotient_and_remainder(at, dst_cell)[0] * dst_gap),)
            ends += (tl.where(at < run_bytes, runs - team, 0),)
        for done in range(0, runs, teams):
            dst_offset, place = load_shared_words(table + 16 * tl.minimum(done + team, runs - 1), 0, 2)
            elements = ()
            for k in tl.static_range(STORED):
                elements += (load_shared(place, places[k], unsigned(DST)),)
            for k in tl.static_range(STORED):
                tl.store(pointer(advance(offsets[k], dst_offset, 1), DST), elements[k], done < ends[k])


@triton.jit
def box(
    dst: arg.Address, src: arg.Address, src_begin: arg.Int, src_end: arg.Int, outer_count: arg.Int, group: arg.Divisor,
    columns: arg.Divisor, column_dst: arg.Int, column_src: arg.Int, outer_dims: arg.Walk,
    rows: arg.Int, row_bytes: arg.Int, pieces: arg.Divisor, pieces_bytes: arg.Int, row_words: arg.Divisor,
    rows_at_once: arg.Int, twist: arg.Int, src_pitch: arg.Divisor, src_cell: arg.Int, row_dims: arg.Walk,
    element_dims: arg.Walk,
    run_bytes: arg.Int, columns_bytes: arg.Int, runs: arg.Int, cuts: arg.Divisor, cuts_runs: arg.Int,
    chunks: arg.Divisor, team_size: arg.Divisor, dst_cell: arg.Divisor, dst_gap: arg.Int, fetches: arg.Divisor,
    run_dims: arg.Walk,
    DST: tl.constexpr, BLOCK: tl.constexpr, THREADS: tl.constexpr,
):  # fmt: skip
    """Boxes are cut along two dimensions, and the last of each cut may be short.

    `columns` boxes with runs of `run_bytes` follow each other over `columns_bytes` of the destination, and `cuts`
    boxes of `runs` runs share `cuts_runs`. Likewise, `pieces` rows of `row_bytes` share `pieces_bytes` of the source.
    The sizes of rows count their gaps; those of runs do not.
    """
    outer, column = grid_position(group, columns)
    if outer >= outer_count:
        return
    row_table = shared_memory(8 * (MOST_ROWS + 1) + 16 * THREADS + BLOCK)
    run_table = row_table + 8 * (MOST_ROWS + 1)
    stage = run_table + 16 * THREADS
    dst_offset, src_offset = walk(outer, outer_dims)
    dst += dst_offset + column * column_dst
    place = dst.to(tl.int32) & 15
    origin = src_begin + src_offset + column * column_src
    list_rows(row_table, place, src, origin, src_end, rows, row_bytes, pieces, pieces_bytes, row_dims, THREADS)
    runs = tl.minimum(runs, cuts_runs - quotient_and_remainder(outer, cuts)[1] * runs)
    run_bytes = tl.minimum(run_bytes, columns_bytes - column * run_bytes)
    list_runs(run_table, stage + place, dst, runs, run_bytes, dst_gap != 0, run_dims, THREADS)
    if dst_gap != 0:
        span = run_bytes + (quotient_and_remainder(run_bytes, dst_cell)[0] - 1) * dst_gap
        fetch_runs(dst, runs, span, fetches, run_dims, THREADS)
    scatter_rows(
        src, src_end, stage, row_table, rows, row_words, rows_at_once, twist, src_pitch, src_cell, element_dims,
        DST, THREADS,
    )  # fmt: skip
    tl.debug_barrier()
    if dst_gap != 0:
        store_cells(dst, run_table, runs, run_bytes, team_size, dst_cell, dst_gap, DST, THREADS)
    else:
        store_runs(dst, run_table, runs, chunks, DST, THREADS)
