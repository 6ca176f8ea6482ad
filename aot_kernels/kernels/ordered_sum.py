"""Indexed sums in aten's order, from sorted pairs (Note [Pairs]).

Note [Segments]
A segment is the pairs of one row of the table. `segments` puts the start and the length of each into one of four
lists, by its length. One thread sums a column of a short segment. A long one would keep it waiting for each term in
turn, so a whole program loads its terms, and only the additions are serial. The longer the segment, the fewer columns
a program takes.
"""

import triton
import triton.language as tl

from ..compiler import arguments as arg
from .addressing import pointer, unsigned, walk_together
from .indexed import assert_in_range, load_indices
from .ptx import load_shared, load_word, shared_memory, store_shared, store_shared_words, warp_is_among, warp_max
from .sort import LISTS
from .vectors import (
    DST_PART,
    SRC_PART,
    add,
    choose,
    decode,
    load_row_vector,
    load_vector,
    rounded,
    store_row_vector,
    store_vector,
    unpack,
    zeros,
)

# The orders of addition. layout/ordered_sum.h describes them.
ORDERS = ("ONE_BY_ONE", "TERMS_FIRST", "BY_LANES", "BY_POSITION", "BY_TENS")
ONE_BY_ONE, TERMS_FIRST, BY_LANES, BY_POSITION, BY_TENS = map(tl.constexpr, range(len(ORDERS)))
# The places of the values in `arg.Terms`. The first two are those of a key (Note [Keys]).
BAGS, BAG_WIDTH, BAG_COUNT, BAG_SIZES, WEIGHTS, WEIGHT_STEP = map(tl.constexpr, range(6))
PAIRS, DST_STEP, SRC_STEP, ORDER, IS_NEW, BY_FREQUENCY = map(tl.constexpr, range(6, arg.Terms.count))
TEN = tl.constexpr(10)  # also the terms that a thread of a long segment loads before it waits
SERIAL_BATCH = tl.constexpr(8)
NOWHERE = tl.constexpr(2**31 - 1)


@triton.jit
def load_int(address, mask, other):
    """Triton takes many seconds to compile as many of its own loads as these kernels have."""
    return load_word(address, mask, other).to(tl.int32)


@triton.jit
def half_of_pair(terms, place, mask, HALF: tl.constexpr):
    """The position is half 0, and the row half 1."""
    return load_int(terms[PAIRS] + 4 * HALF + 8 * tl.cast(place, tl.int64), mask, NOWHERE)


@triton.jit
def segments(
    terms: arg.Terms, counters: arg.Address, lists: arg.Address, list_starts: arg.Quad, longest: arg.Quad,
    count: arg.Int, skipped_row: arg.Int,
    BLOCK: tl.constexpr,
):  # fmt: skip
    """A segment goes into the first list whose longest it does not exceed. The lists are in no order."""
    place = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    row = half_of_pair(terms, place, place < count, 1)
    is_wanted = (place < count) & (row != skipped_row)
    is_first = is_wanted & (row != half_of_pair(terms, place - 1, (place > 0) & is_wanted, 1))
    # A search for the end, in steps that first grow and then shrink.
    last, step, grows = place, is_first.to(tl.int32), is_first
    while tl.max(step, 0) > 0:
        equal = tl.full(place.shape, 0, tl.int32)
        for k in tl.static_range(1, 4):
            equal += half_of_pair(terms, last + k * step, (step > 0) & (k * step < count - last), 1) == row
        last += equal * step
        grows &= equal == 3
        step = tl.where(grows, step * 4, step >> 2)
    length = last - place + 1

    kinds = tl.arange(0, LISTS)
    kind = (length > longest[0]).to(tl.int32) + (length > longest[1]) + (length > longest[2])
    tally = is_first.to(tl.int64) << (16 * kind)
    added = (tl.sum(tally, 0) >> (16 * kinds)).to(tl.int32) & 0xFFFF
    taken = tl.atomic_add(counters.to(tl.pointer_type(tl.int32)) + kinds, added, added != 0, sem="relaxed")
    entry = ((tl.cumsum(tally, 0) - tally) >> (16 * kind)).to(tl.int32) & 0xFFFF
    for k in tl.static_range(LISTS):
        entry += tl.where(kind == k, list_starts[k] + tl.sum(tl.where(kinds == k, taken, 0), 0), 0)
    tl.store(pointer(lists, 8) + entry, (length.to(tl.int64) << 32) | place, is_first)
    if terms[BAGS] != 0:
        bag = load_indices((half_of_pair(terms, place, is_wanted, 0) * terms[BAG_WIDTH],), (is_wanted,), terms, BAGS)[0]
        assert_in_range(is_wanted & (bag.to(tl.uint64) >= terms[BAG_COUNT].to(tl.uint64)))


@triton.jit
def bag_of(position, terms):
    """`segments` has found it in range, so its lower half will do."""
    return load_int(terms[BAGS] + position * terms[BAG_WIDTH], position != NOWHERE, 0)


@triton.jit
def load_terms(src, first, step, end, terms, COUNT: tl.constexpr, VECTOR: tl.constexpr, column=0, parts=0):
    """The positions and the vectors for some places among the pairs. From `end` on they are neutral."""
    positions, vectors = (), ()
    for i in tl.static_range(COUNT):
        positions += (half_of_pair(terms, first + i * step, first + i * step < end, 0),)
    rows = positions
    if terms[BAGS] != 0:
        bags = ()
        for i in tl.static_range(COUNT):
            bags += (bag_of(positions[i], terms),)
        rows = bags
    for i in tl.static_range(COUNT):
        address = src + rows[i] * terms[SRC_STEP]
        vectors += (load_row_vector(address, first + i * step < end, column, parts, SRC_PART, VECTOR),)
    return positions, vectors


@triton.jit
def quotient(dividend, divisor):
    return dividend / divisor if dividend.dtype == tl.float64 else tl.div_rn(dividend, divisor)


@triton.jit
def add_weighed(partial, positions, vectors, length, terms, VECTOR: tl.constexpr):
    """Each term is divided by its bag's size, and multiplied by its weight over the segment's length, if so wanted."""
    VALUE: tl.constexpr = VECTOR.value_type
    if (terms[BAG_SIZES] | terms[WEIGHTS] | terms[BY_FREQUENCY]) == 0:
        for i in tl.static_range(len(vectors)):
            partial = add(partial, unpack(vectors[i], VECTOR))
    else:
        one = tl.full(partial[0].shape, 1, VALUE)
        share = tl.where(terms[BY_FREQUENCY] != 0, quotient(one, one * tl.maximum(length, 1).to(VALUE)), one)
        # A term has a weight or a bag's size, never both. All are loaded before the first is waited for.
        factors = ()
        for _ in tl.static_range(len(vectors)):
            factors += (share,)
        if terms[BAG_SIZES] != 0:
            bags, sizes = (), ()
            for i in tl.static_range(len(vectors)):
                bags += (bag_of(positions[i], terms),)
            for i in tl.static_range(len(vectors)):
                size = load_int(terms[BAG_SIZES] + bags[i] * terms[BAG_WIDTH], positions[i] != NOWHERE, 1)
                sizes += (size.to(VALUE),)
            factors = sizes
        elif terms[WEIGHTS] != 0:
            weights = ()
            for i in tl.static_range(len(vectors)):
                exists = positions[i] != NOWHERE
                weight = load_vector(terms[WEIGHTS] + positions[i] * terms[WEIGHT_STEP], exists, VECTOR.single)[0]
                weights += (tl.where(exists, share * decode(weight, VECTOR), one),)
            factors = weights
        for i in tl.static_range(len(vectors)):
            values, factor = unpack(vectors[i], VECTOR), factors[i]
            if terms[BAG_SIZES] != 0:
                means = ()
                for k in tl.static_range(VECTOR.vec):  # to divide a zero takes the slow path, and changes nothing
                    is_kept = (values[k] == 0) & (factor > 0)
                    means += (tl.where(is_kept, values[k], quotient(tl.where(is_kept, one, values[k]), factor)),)
                values, factor = means, share
            sums = ()
            for k in tl.static_range(VECTOR.vec):
                sums += (tl.fma(values[k], factor, partial[k]),)
            partial = sums
    return partial


@triton.jit
def add_by_position(total, partial, values, is_new_group, VECTOR: tl.constexpr):
    total = choose(is_new_group, rounded(add(total, rounded(partial, VECTOR)), VECTOR), total)
    return total, choose(is_new_group, values, add(partial, values))


@triton.jit
def first_total(address, exists, terms, VECTOR: tl.constexpr, column=0, parts=0):
    is_read = exists & (terms[IS_NEW] == 0)
    words = load_row_vector(address, is_read, column, parts, DST_PART, VECTOR)
    return choose(is_read, unpack(words, VECTOR), zeros(exists, VECTOR))


@triton.jit
def ordered_sum(
    dst: arg.Address, src: arg.Address, terms: arg.Terms, counter: arg.Address, entries: arg.Address, count: arg.Int,
    parts: arg.Quad, dims: arg.Walks,
    VECTOR: tl.constexpr, SIDES: tl.constexpr, THREADS: tl.constexpr,
):  # fmt: skip
    """Sums the short segments. The third side of the walk counts them, and may go on past the end of their list.

    For Note [Elements apart], a fourth side counts the columns.
    """
    index = tl.program_id(0) * THREADS + tl.arange(0, THREADS)
    offsets = walk_together(index, dims, SIDES)
    source, column = src + offsets[1], offsets[SIDES - 1]
    exists = (index < count) & (offsets[2] < tl.load(pointer(counter, 4)).to(tl.int32))
    entry = tl.load(pointer(entries, 8) + offsets[2], exists, 0)
    start, length = entry.to(tl.int32), (entry >> 32).to(tl.int32)
    longest = warp_max(length)
    if longest > 0:
        address = dst + offsets[0] + half_of_pair(terms, start, exists, 1) * terms[DST_STEP]
        total, partial = first_total(address, exists, terms, VECTOR, column, parts), zeros(index, VECTOR)
        group, order = tl.full(index.shape, -1, tl.int32), terms[ORDER].to(tl.int32)
        for done in range(0, longest, TEN // 2):
            positions, vectors = load_terms(
                source, start + done, 1, start + length, terms, TEN // 2, VECTOR, column, parts
            )
            if not VECTOR.is_float or order == ONE_BY_ONE:
                for i in tl.static_range(TEN // 2):
                    total = rounded(add(total, unpack(vectors[i], VECTOR)), VECTOR)
            elif order == BY_POSITION:
                for i in tl.static_range(TEN // 2):
                    is_new_group = positions[i] >> 5 != group
                    total, partial = add_by_position(total, partial, unpack(vectors[i], VECTOR), is_new_group, VECTOR)
                    group = positions[i] >> 5
            else:
                partial = add_weighed(partial, positions, vectors, length, terms, VECTOR)
                if (order == BY_TENS) & (done % TEN != 0):
                    total, partial = add(total, partial), zeros(index, VECTOR)
        store_row_vector(address, last_total(total, partial, order, VECTOR), exists, column, parts, VECTOR)


@triton.jit
def last_total(total, partial, order, VECTOR: tl.constexpr):
    if order == BY_POSITION:
        partial = rounded(partial, VECTOR)
    if order != ONE_BY_ONE:
        total = add(total, partial)
    return total


@triton.jit
def stage_values(place, values, VECTOR: tl.constexpr):
    for i in tl.static_range(len(values)):
        word = values[i].to(VECTOR.word_type, bitcast=True)
        store_shared(place, tl.full(word.shape, i * word.dtype.primitive_bitwidth // 8, tl.int32), word)


@triton.jit
def staged_values(place, step, COUNT: tl.constexpr, VECTOR: tl.constexpr):
    values = ()
    for i in tl.static_range(COUNT):
        values += (load_shared(place, i * step, VECTOR.word_type).to(VECTOR.value_type, bitcast=True),)
    return values


@triton.jit
def add_staged_terms(total, partial, group, place, step, first, end, count, terms, VECTOR: tl.constexpr):
    """Adds the `count` elements that lie `step` bytes apart in shared memory, and some neutral ones after them."""
    order = terms[ORDER].to(tl.int32)
    for done in range(0, count, SERIAL_BATCH):
        values = ()
        for i in tl.static_range(SERIAL_BATCH):
            word = load_shared(place + done * step, i * step, unsigned(VECTOR.width))
            values += ((decode(word.to(VECTOR.word_type), VECTOR),),)
        if not VECTOR.is_float or order == ONE_BY_ONE:
            for i in tl.static_range(SERIAL_BATCH):
                total = rounded(add(total, values[i]), VECTOR)
        elif order == BY_POSITION:
            for i in tl.static_range(SERIAL_BATCH):
                own_group = half_of_pair(terms, first + done + i, first + done + i < end, 0) >> 5
                total, partial = add_by_position(total, partial, values[i], own_group != group, VECTOR)
                group = own_group
        else:
            for i in tl.static_range(SERIAL_BATCH):
                partial = add(partial, values[i])
    return total, partial, group


@triton.jit
def sum_by_lanes(stage, src, start, end, is_loader, terms, VECTOR: tl.constexpr, THREADS: tl.constexpr):
    """The program has 32 teams, each of which stands for one of aten's lanes."""
    BYTES: tl.constexpr = VECTOR.value_bytes
    TEAM: tl.constexpr = THREADS // 32
    lane = tl.arange(0, THREADS)
    whole, partial = start + ((end - start) & -32), zeros(lane, VECTOR)
    tail = load_terms(src, whole + lane // TEAM, 0, tl.where(is_loader, end, 0), terms, 1, VECTOR)[1]
    for done in range(start, whole, 32 * TEN):
        vectors = load_terms(src, done + lane // TEAM, 32, tl.where(is_loader, whole, 0), terms, TEN, VECTOR)[1]
        for i in tl.static_range(TEN):
            partial = add(partial, unpack(vectors[i], VECTOR))
    tl.debug_barrier()
    stage_values(stage + BYTES * lane, partial, VECTOR)
    stage_values(stage + BYTES * (THREADS + lane), unpack(tail[0], VECTOR), VECTOR)
    tl.debug_barrier()
    if warp_is_among(0, 32):
        place = stage + BYTES * (lane % TEAM)
        sums = staged_values(place, BYTES * TEAM, 32, VECTOR)
        for _ in tl.static_range(5):
            sums = add(sums[: len(sums) // 2], sums[len(sums) // 2 :])
        rest = staged_values(place + BYTES * THREADS, BYTES * TEAM, 31, VECTOR)
        for i in tl.static_range(31):
            sums = add(sums, (rest[i],))
        partial = sums
    return partial


@triton.jit
def sum_in_turn(
    stage, total, src, start, end, is_loader, team_bits, terms, VECTOR: tl.constexpr, THREADS: tl.constexpr
):  # fmt: skip
    """Teams of threads load a segment's terms, and one thread for each element of a team's vectors adds them."""
    ONE: tl.constexpr = VECTOR.single
    BYTES: tl.constexpr = VECTOR.value_bytes
    lane = tl.arange(0, THREADS)
    teams, elements, order = THREADS >> team_bits, VECTOR.vec << team_bits, terms[ORDER].to(tl.int32)
    own, step = (lane >> team_bits) * tl.where(order == BY_TENS, TEN, 1), tl.where(order == BY_TENS, 1, teams)
    own_end, element, is_adder = tl.where(is_loader, end, 0), lane & (elements - 1), warp_is_among(0, elements)
    partial, group = zeros(lane, ONE), tl.full((), -1, tl.int32)
    positions, vectors = load_terms(src, start + own, step, own_end, terms, TEN, VECTOR)
    for done in range(start, end, teams * TEN):
        tl.debug_barrier()
        if VECTOR.is_float and order == BY_TENS:
            ten = add_weighed(zeros(lane, VECTOR), positions, vectors, end - start, terms, VECTOR)
            stage_values(stage + BYTES * VECTOR.vec * lane, ten, VECTOR)
        else:
            for i in tl.static_range(TEN):
                offset = VECTOR.bytes * (i * THREADS + lane)
                if VECTOR.bytes == 16:
                    store_shared_words(stage + offset, vectors[i])
                else:
                    store_shared(stage, offset, vectors[i][0].to(unsigned(VECTOR.width)))
        positions, vectors = load_terms(src, done + teams * TEN + own, step, own_end, terms, TEN, VECTOR)
        tl.debug_barrier()
        count = tl.minimum(end - done, teams * TEN)
        if is_adder & (order == BY_TENS):
            for team in range(0, tl.cdiv(count, TEN), SERIAL_BATCH):
                tens = staged_values(stage + BYTES * (team * elements + element), BYTES * elements, SERIAL_BATCH, ONE)
                for i in tl.static_range(SERIAL_BATCH):
                    total = add(total, (tens[i],))
        elif is_adder:
            place, apart = stage + VECTOR.width * element, VECTOR.width * elements
            total, partial, group = add_staged_terms(total, partial, group, place, apart, done, end, count, terms, ONE)
    return last_total(total, partial, order, ONE)


@triton.jit
def ordered_sum_long(
    dst: arg.Address, src: arg.Address, terms: arg.Terms, counters: arg.Address, lists: arg.Address,
    list_starts: arg.Quad, team_bits: arg.Quad, columns: arg.Int, dims: arg.Walks,
    VECTOR: tl.constexpr, THREADS: tl.constexpr,
):  # fmt: skip
    """Sums the long segments, the longest first. Each list has its size of team, which is the columns of a task."""
    stage = shared_memory(THREADS * TEN * VECTOR.bytes)
    lane = tl.arange(0, THREADS)
    tasks = ()
    for k in tl.static_range(1, LISTS):
        tasks += (tl.load(pointer(counters, 4) + k).to(tl.int32) * (((columns - 1) >> team_bits[k]) + 1),)
    for number in range(tl.program_id(0), tasks[0] + tasks[1] + tasks[2], tl.num_programs(0)):
        task, list_start, bits = number, list_starts[3], team_bits[3]
        if number >= tasks[2] + tasks[1]:
            task, list_start, bits = number - tasks[2] - tasks[1], list_starts[1], team_bits[1]
        elif number >= tasks[2]:
            task, list_start, bits = number - tasks[2], list_starts[2], team_bits[2]
        for_each = ((columns - 1) >> bits) + 1
        entry = tl.load(pointer(lists, 8) + list_start + task // for_each)
        start, first_column = entry.to(tl.int32), (task % for_each) << bits
        end = start + (entry >> 32).to(tl.int32)

        column = first_column + (lane & ((1 << bits) - 1))
        source = src + walk_together(column, dims, 2)[1]
        summed = first_column + lane // VECTOR.vec
        exists = (lane < VECTOR.vec << bits) & (summed < columns)
        address = dst + walk_together(summed, dims, 2)[0] + lane % VECTOR.vec * VECTOR.width
        address += half_of_pair(terms, start, start < end, 1) * terms[DST_STEP]
        total = first_total(address, exists, terms, VECTOR.single)
        if VECTOR.vec == 1 and VECTOR.is_float and terms[ORDER] == BY_LANES:
            total = add(total, sum_by_lanes(stage, source, start, end, column < columns, terms, VECTOR, THREADS))
        else:
            total = sum_in_turn(stage, total, source, start, end, column < columns, bits, terms, VECTOR, THREADS)
        store_vector(address, total, exists, VECTOR.single)
