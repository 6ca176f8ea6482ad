"""Indexed sums in any order, by atomics. The sides of their walks are those of indexed.py, with one key."""

import triton
import triton.language as tl

from ..compiler import arguments as arg
from .addressing import element_of, quotient_and_remainder, walk_together
from .indexed import assert_in_range, load_indices, reach
from .ptx import load_shared, shared_memory, store_shared
from .ptx_sums import add_to_shared, add_together_to_shared, max_over_warp
from .vectors import (
    SRC_PART,
    add,
    add_atomically,
    add_row_vector,
    choose,
    decode,
    load_row_vector,
    load_vector,
    pack,
    rounded,
    unpack,
    zeros,
)

STAGED_TERMS = tl.constexpr(8)  # that a thread of atomic_sum_staged loads before it waits
FEWEST_HOT_TERMS = tl.constexpr(3)  # of those. Uniform indices seldom give so many one place


@triton.jit
def times_alpha(values, alpha, scales, VECTOR: tl.constexpr):
    if scales != 0:
        factor = decode(element_of(alpha, VECTOR.width).to(VECTOR.word_type), VECTOR)
        products = ()
        for i in tl.static_range(len(values)):
            products += (values[i] * factor,)
        values = rounded(products, VECTOR)
    return values


@triton.jit
def atomic_sum(
    dst: arg.Address, src: arg.Address, keys: arg.Keys, span: arg.Pair, sorted_step: arg.Offset, alpha: arg.Pattern,
    scales: arg.Int, is_sorted: arg.Int, count: arg.Int, batches: arg.Int, period: arg.Divisor, parts: arg.Quad,
    dims: arg.Walks,
    VECTOR: tl.constexpr, ARCH: tl.constexpr, SIDES: tl.constexpr, BLOCK: tl.constexpr, THREADS: tl.constexpr,
):  # fmt: skip
    """Adds `count` vectors. Each thread takes several, a period apart, and first sums those that go to one place.

    If `is_sorted`, the key holds pairs (Note [Pairs]), and each step of their positions moves the source so far.
    For Note [Elements apart], a fourth side counts the columns.
    """
    BATCH: tl.constexpr = BLOCK // THREADS  # the terms that a thread loads before it waits
    group, member = quotient_and_remainder(tl.program_id(0) * THREADS + tl.arange(0, THREADS), period)
    first = group * (batches * BATCH * period[0]) + member
    total, held_for, is_bad = zeros(first, VECTOR), tl.full(first.shape, 0, tl.int64), first < 0
    held_column = first * 0
    for batch in range(0, batches):
        places, key_offsets, exist, columns = (), (), (), ()
        for i in tl.static_range(BATCH):
            index = first + (batch * BATCH + i) * period[0]
            offsets = walk_together(index, dims, SIDES)
            columns += (offsets[SIDES - 1],)
            places += ((dst + offsets[0], src + offsets[1]),)
            key_offsets += (offsets[2],)
            exist += (index < count,)
        indices, vectors = load_indices(key_offsets, exist, keys, 0), ()
        if is_sorted != 0:  # otherwise these loads need not wait for the indices
            moved, rows = (), ()
            for i in tl.static_range(BATCH):
                moved += ((places[i][0], places[i][1] + indices[i].to(tl.int32) * sorted_step),)
                rows += (indices[i] >> 32,)
            places, indices = moved, rows
        for i in tl.static_range(BATCH):
            vectors += (load_row_vector(places[i][1], exist[i], columns[i], parts, SRC_PART, VECTOR),)
        for i in tl.static_range(BATCH):
            far, is_in_range = reach(indices[i], keys, 0)
            is_bad |= exist[i] & ~is_in_range
            place = tl.where(exist[i] & is_in_range, places[i][0] + far, 0)
            is_done = (place != held_for) & (held_for != 0)
            add_row_vector(held_for, total, is_done, held_column, parts, span, VECTOR, ARCH)
            values = times_alpha(unpack(vectors[i], VECTOR), alpha, scales, VECTOR)
            total = choose(place == held_for, add(total, values), values)
            held_for, held_column = place, columns[i]
    add_row_vector(held_for, total, held_for != 0, held_column, parts, span, VECTOR, ARCH)
    assert_in_range(is_bad)


@triton.jit
def skewed(element):
    """Its offset in shared memory. With a gap after every 32, lanes that are 8 apart meet in no bank."""
    return 4 * (element + (element >> 5))


@triton.jit
def load_staged_terms(address, step, count, is_wide, VECTOR: tl.constexpr):
    """The first `count` of a thread's terms, as the words of whole vectors."""
    if is_wide != 0:
        chunks = ()
        for i in tl.static_range(0, STAGED_TERMS, VECTOR.vec):
            chunks += load_vector(address + i * VECTOR.width, i < count, VECTOR)
        words = chunks
    else:
        joined = ()
        for i in tl.static_range(0, STAGED_TERMS, VECTOR.per_word):
            word = load_vector(address + i * step, i < count, VECTOR.single)[0]
            if VECTOR.width == 2:
                word |= load_vector(address + (i + 1) * step, i + 1 < count, VECTOR.single)[0] << 16
            joined += (word,)
        words = joined
    return words


@triton.jit
def hot_place(places, row_start, pitch):
    """The place that one thread of the warp has most often, or a negative number in other rows and if none stands out.

    A shared atomic of floats is a loop of compare-and-swap, which the lanes that meet there take in turns.
    """
    repeats = tl.full(row_start.shape, 1, tl.int32)
    for i in tl.static_range(1, STAGED_TERMS):
        repeats += (places[i] == places[0]).to(tl.int32)
    is_candidate = (repeats >= FEWEST_HOT_TERMS) & (places[0] >= 0)
    best = max_over_warp(tl.where(is_candidate, repeats << 16 | (row_start + places[0]), -1))
    place = (best & 0xFFFF) - row_start
    return tl.where((best >= 0) & (place < pitch), place, -1)


@triton.jit
def flush_stage(
    stage, dst, span, held, size, vectors, row_step, step,
    VECTOR: tl.constexpr, ARCH: tl.constexpr, THREADS: tl.constexpr,
):  # fmt: skip
    """Adds the rows in shared memory to the table's. A row of `size` elements has room for `vectors` there."""
    for done in range(0, held * vectors[0], THREADS):
        index = done + tl.arange(0, THREADS)
        row, vector = quotient_and_remainder(index, vectors)
        exists = (row < held) & (vector * VECTOR.vec < size)
        place, values = stage + skewed(tl.where(exists, index * VECTOR.vec, 0)), ()
        for i in tl.static_range(VECTOR.vec):
            values += (load_shared(place, 4 * i, tl.uint32).to(tl.float32, bitcast=True),)
        words, changes = pack(values, VECTOR), index < 0
        for i in tl.static_range(len(words)):
            changes |= words[i] != tl.full(index.shape, VECTOR.neutral_word, tl.uint32)
        add_atomically(
            dst + row * row_step + vector * (VECTOR.vec * step), values, exists & changes, span, VECTOR, ARCH
        )


@triton.jit
def atomic_sum_staged(
    dst: arg.Address, src: arg.Address, keys: arg.Keys, span: arg.Pair, alpha: arg.Pattern, scales: arg.Int,
    rows: arg.Int, pitch: arg.Divisor, pitch_vectors: arg.Divisor, terms: arg.Int, pieces: arg.Divisor,
    piece_terms: arg.Int, team_size: arg.Divisor, teams: arg.Int, repeats: arg.Int, dst_row: arg.Int, src_row: arg.Int,
    key_row: arg.Int, src_step: arg.Int, key_step: arg.Int, is_wide_dst: arg.Int, is_wide_src: arg.Int, dims: arg.Walks,
    VECTOR: tl.constexpr, ARCH: tl.constexpr, SIDES: tl.constexpr, BLOCK: tl.constexpr, THREADS: tl.constexpr,
):  # fmt: skip
    """Sums within rows in shared memory, in float32, and then adds those to the table.

    A program takes a piece of the terms of `teams * repeats` rows, from the one that its walk's last side names. Each
    team of threads reads the indices once, and then takes `repeats` rows, which must share them.
    """
    program, piece = quotient_and_remainder(tl.program_id(0), pieces)
    offsets = walk_together(program, dims, SIDES)
    held = tl.minimum(rows - offsets[3], teams * repeats)
    stage = shared_memory(BLOCK * 33 // 8)
    lane = tl.arange(0, THREADS)
    minus_zero = tl.full(lane.shape, 1 << 31, tl.uint32)
    for done in range(0, held * pitch[0], THREADS):
        store_shared(stage, skewed(done + lane), minus_zero)
    tl.debug_barrier()

    team, member = quotient_and_remainder(lane, team_size)
    is_bad = lane < 0
    end = tl.minimum((piece + 1) * piece_terms, terms)
    for done in range(piece * piece_terms, end, team_size[0] * STAGED_TERMS):
        first = done + member * STAGED_TERMS
        count = tl.where(team < tl.minimum(teams, held), end - first, 0)
        source = src + offsets[1] + team * src_row + first * src_step
        words = load_staged_terms(source, src_step, count, is_wide_src, VECTOR)
        key_offsets, exist = (), ()
        for i in tl.static_range(STAGED_TERMS):
            key_offsets += (offsets[2] + team * key_row + (first + i) * key_step,)
            exist += (i < count,)
        indices, places = load_indices(key_offsets, exist, keys, 0), ()
        for i in tl.static_range(STAGED_TERMS):
            is_in_range = reach(indices[i], keys, 0)[1]
            places += (tl.where(exist[i] & is_in_range, indices[i].to(tl.int32), -1),)
            is_bad |= exist[i] & ~is_in_range
        places += (tl.full(lane.shape, -1, tl.int32),)
        hot = hot_place(places, team * pitch[0], pitch[0])
        for repeat in range(0, repeats):
            row = repeat * teams + team
            values = ()
            for i in tl.static_range(0, len(words), 4):
                values += unpack(words[i : i + 4], VECTOR)
            values = times_alpha(values, alpha, scales, VECTOR)
            source += teams * src_row
            words = load_staged_terms(source, src_step, tl.where(row + teams < held, count, 0), is_wide_src, VECTOR)
            total, hot_total = values[0], minus_zero.to(tl.float32, bitcast=True)
            for i in tl.static_range(STAGED_TERMS):
                if i > 0:
                    total = tl.where(places[i] == places[i - 1], total + values[i], values[i])
                is_last = (places[i] != places[i + 1]) & (places[i] >= 0) & (row < held)
                add_to_shared(stage + skewed(row * pitch[0] + places[i]), total, is_last & (places[i] != hot), "f32")
                hot_total = tl.where(places[i] == hot, hot_total + values[i], hot_total)
            add_together_to_shared(stage + skewed(row * pitch[0] + hot), hot_total, (hot >= 0) & (row < held))
    tl.debug_barrier()

    dst += offsets[0]
    size, step = keys[2].to(tl.int32), keys[3].to(tl.int32)
    if is_wide_dst != 0:
        flush_stage(stage, dst, span, held, size, pitch_vectors, dst_row, step, VECTOR, ARCH, THREADS)
    else:
        flush_stage(stage, dst, span, held, size, pitch, dst_row, step, VECTOR.single, ARCH, THREADS)
    assert_in_range(is_bad)
