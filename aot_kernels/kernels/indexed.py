"""Moves in which index tensors give some coordinates of one side, the table.

The sides of their walks are the destination, the source, and then each key. See Note [Walking together].
"""

import triton
import triton.language as tl

from ..compiler import arguments as arg
from .addressing import element_of, pointer, quotient_and_remainder, unsigned, walk_together
from .ptx import (
    copy_to_shared,
    load_chunk,
    load_shared,
    prefetch,
    shared_memory,
    store_chunk,
    store_shared_if,
    wait_for_copies,
)
from .ragged import seam_of_chunk, splice
from .unaligned import chunk_of_row, last_chunk, last_word, load_bytes, store_bytes

KEY_VALUES = tl.constexpr(arg.Keys.values_per_key)
STAGED_INDICES = tl.constexpr(8)  # what a thread of indexed_staged loads before it waits


# Note [Keys]
# A key is an index tensor: its address and width, which is 0 if the key is unused; the size and stride of the table's
# dimension; and what a negative index has added to it. An index can reach anywhere, so these have 64 bits. A thread
# makes no access for an index that is out of range, and asserts last of all, since Triton's assert holds a barrier.
@triton.jit
def load_indices(offsets, masks, keys, AT: tl.constexpr):
    """All in one branch, so that none waits for another."""
    indices = ()
    for i in tl.static_range(len(offsets)):
        indices += (offsets[i].to(tl.int64),)
    if keys[AT + 1] == 8:
        wide = ()
        for i in tl.static_range(len(offsets)):
            wide += (tl.load(pointer(keys[AT] + offsets[i], 8), masks[i]).to(tl.int64),)
        indices = wide
    else:
        narrow = ()
        for i in tl.static_range(len(offsets)):
            narrow += (tl.load(pointer(keys[AT] + offsets[i], 4), masks[i]).to(tl.int32).to(tl.int64),)
        indices = narrow
    return indices


@triton.jit
def reach(index, keys, AT: tl.constexpr):
    """How far into the table an index leads, and whether it is in range."""
    index += keys[AT + 4] & (index >> 63)
    return index * keys[AT + 3], index.to(tl.uint64) < keys[AT + 2].to(tl.uint64)


@triton.jit
def follow_keys(offsets, exists, keys):
    """The same for all the keys together. What does not exist is not in range."""
    far = tl.full(exists.shape, 0, tl.int64)
    is_valid = exists
    for k in tl.static_range(len(offsets) - 2):
        if k == 0 or keys[k * KEY_VALUES + 1] != 0:
            index = load_indices((offsets[2 + k],), (exists,), keys, k * KEY_VALUES)[0]
            further, is_in_range = reach(index, keys, k * KEY_VALUES)
            far += further
            is_valid &= is_in_range
    return far, is_valid


@triton.jit
def assert_in_range(is_bad):
    tl.device_assert(~is_bad, "gemscopy: index out of range")


@triton.jit
def load_word(address, mask, pattern, DST: tl.constexpr):
    if DST == 16:
        word = load_chunk(address, mask, pattern, False)
    else:
        word = tl.load(pointer(address, DST), mask, element_of(pattern, DST))
    return word


@triton.jit
def store_word(address, word, mask, DST: tl.constexpr):
    if DST == 16:
        store_chunk(address, word, mask)
    else:
        tl.store(pointer(address, DST), word, mask)


@triton.jit
def indexed(
    dst: arg.Address, src: arg.Address, keys: arg.Keys, pattern: arg.Pattern, is_lookup: arg.Int, count: arg.Int,
    dims: arg.Walks,
    DST: tl.constexpr, SIDES: tl.constexpr, BLOCK: tl.constexpr,
):  # fmt: skip
    """Moves `count` words. A write whose source is 0 stores the pattern."""
    index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    offsets = walk_together(index, dims, SIDES)
    if is_lookup != 0:
        far, is_valid = follow_keys(offsets, index < count, keys)
        store_word(dst + offsets[0], load_word(src + far + offsets[1], is_valid, pattern, DST), is_valid, DST)
    else:  # this load need not wait for the indices
        word = load_word(src + offsets[1], (index < count) & (src != 0), pattern, DST)
        far, is_valid = follow_keys(offsets, index < count, keys)
        store_word(dst + far + offsets[0], word, is_valid, DST)
    assert_in_range((index < count) & ~is_valid)


@triton.jit
def load_from_row(row, into_row, begin, end, src_end):
    """`load_bytes` for rows that lie anywhere before the address `src_end`."""
    last = last_word(src_end & -4, src_end.to(tl.int32) & 3)[1]
    room = tl.minimum((src_end & -4) - (row & -4), 2**31 - 4).to(tl.int32)
    return load_bytes(row & -4, (row.to(tl.int32) & 3) + into_row, begin, end, (room, last))


@triton.jit
def indexed_joined(
    dst: arg.Address, src: arg.Address, src_end: arg.Address, keys: arg.Keys, dst_bytes: arg.Int,
    row_length: arg.Divisor, dims: arg.Walks,
    SIDES: tl.constexpr, BLOCK: tl.constexpr,
):  # fmt: skip
    """Looks up unaligned rows for a dense destination, as `joined` copies them."""
    position, row, into_row, begin, seam, end = seam_of_chunk(dst, dst_bytes, row_length, BLOCK)
    front_offsets, back_offsets = walk_together(row, dims, SIDES), walk_together(row + 1, dims, SIDES)
    front_far, has_front = follow_keys(front_offsets, begin < end, keys)
    back_far, has_back = follow_keys(back_offsets, seam < end, keys)
    front_end, back_end = tl.where(has_front, tl.minimum(seam, end), 0), tl.where(has_back, end, 0)
    front = load_from_row(src + front_far + front_offsets[1], into_row, begin, front_end, src_end)
    words = splice(front, load_from_row(src + back_far + back_offsets[1], -seam, seam, back_end, src_end), seam)
    if (tl.program_id(0) == 0) | (tl.program_id(0) == tl.num_programs(0) - 1):
        store_bytes(dst + position, words, begin, end)
    else:
        store_chunk(dst + position, words, has_front)
    assert_in_range(((begin < end) & ~has_front) | ((seam < end) & ~has_back))


@triton.jit
def indexed_ragged(
    dst: arg.Address, src: arg.Address, src_end: arg.Address, keys: arg.Keys, pattern: arg.Pattern, count: arg.Int,
    row_bytes: arg.Int, chunks: arg.Divisor, dims: arg.Walks,
    SIDES: tl.constexpr, BLOCK: tl.constexpr,
):  # fmt: skip
    """Writes unaligned rows, as `ragged` copies them. If the source is 0, they get the pattern."""
    index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    row, chunk = quotient_and_remainder(index, chunks)
    offsets = walk_together(row, dims, SIDES)
    far, is_valid = follow_keys(offsets, index < count, keys)
    address, into_row, begin, end, is_partial = chunk_of_row(dst + far, offsets[0], 0, chunk, is_valid, row_bytes)
    prefetch(address + begin, is_partial)  # see Note [Partial sectors]
    if src == 0:
        store_bytes(address, pattern, begin, end)
    else:
        store_bytes(address, load_from_row(src + offsets[1], into_row, begin, end, src_end), begin, end)
    assert_in_range((index < count) & ~is_valid)


@triton.jit
def staged_chunk(index, src, held, row_bytes, chunks, src_step):
    """A chunk's offset from `src`, and whether it holds some of a row."""
    row, chunk = quotient_and_remainder(index, chunks)
    into_row = 16 * chunk - ((src.to(tl.int32) + row * src_step) & 15)
    return row * src_step + into_row, (row < held) & (into_row < row_bytes)


@triton.jit
def stage_rows(stage, src, src_end, held, row_bytes, chunks, src_step, THREADS: tl.constexpr):
    """Copies the chunks that hold each row into shared memory. The source ends at the address `src_end`."""
    whole = tl.minimum((src_end & -16) - src, 2**31 - 1).to(tl.int32)
    for done in range(0, held * chunks[0], THREADS):
        index = done + tl.arange(0, THREADS)
        offset, is_wanted = staged_chunk(index, src, held, row_bytes, chunks, src_step)
        copy_to_shared(stage + 16 * index, src + offset, is_wanted & (offset < whole))
    if (held - 1) * src_step + row_bytes > whole:
        last = last_chunk(src_end & -16, src_end.to(tl.int32) & 15)[1]
        for done in range(0, held * chunks[0], THREADS):
            index = done + tl.arange(0, THREADS)
            offset, is_wanted = staged_chunk(index, src, held, row_bytes, chunks, src_step)
            for k in tl.static_range(4):
                word = last[k] + tl.full(index.shape, 0, tl.uint32)
                store_shared_if(stage + 16 * index + 4 * k, word, tl.where(is_wanted, offset, whole - 1), whole, 4)
    wait_for_copies()
    tl.debug_barrier()


@triton.jit
def indexed_staged(
    dst: arg.Address, src: arg.Address, src_end: arg.Address, keys: arg.Keys, rows: arg.Int, row_bytes: arg.Int,
    chunks: arg.Divisor, vectors: arg.Int, team_size: arg.Divisor, teams: arg.Int, repeats: arg.Int,
    dst_step: arg.Int, src_step: arg.Int, key_step: arg.Int, dims: arg.Walks,
    DST: tl.constexpr, VEC: tl.constexpr, SIDES: tl.constexpr, BLOCK: tl.constexpr, THREADS: tl.constexpr,
):  # fmt: skip
    """Looks up elements within rows that share their indices. The L1 cache would serve one line at a time.

    A program holds `teams * repeats` rows in shared memory, from the one that its walk's last side names. Each team
    of threads reads the indices once, and then takes `repeats` rows.
    """
    offsets = walk_together(tl.program_id(0), dims, SIDES)
    dst += offsets[0]
    src += offsets[1]
    held = tl.minimum(rows - offsets[3], teams * repeats)
    stage = shared_memory(BLOCK)
    stage_rows(stage, src, src_end, held, row_bytes, chunks, src_step, THREADS)

    lane = tl.arange(0, THREADS)
    team, member = quotient_and_remainder(lane, team_size)
    is_bad = lane < 0
    for done in range(0, vectors, team_size[0] * (STAGED_INDICES // VEC)):
        key_offsets, exist = (), ()
        for i in tl.static_range(STAGED_INDICES):
            vector = done + member + i // VEC * team_size[0]
            key_offsets += (offsets[2] + (vector * VEC + i % VEC) * key_step,)
            exist += ((team < teams) & (vector < vectors),)
        indices, places = load_indices(key_offsets, exist, keys, 0), ()
        for i in tl.static_range(STAGED_INDICES):
            far, is_in_range = reach(indices[i], keys, 0)
            places += (tl.where(exist[i] & is_in_range, far.to(tl.int32), 0),)
            is_bad |= exist[i] & ~is_in_range
        for repeat in range(0, repeats):
            own_row = repeat * teams + team
            is_held = (own_row < held) & ~is_bad
            start = tl.where(is_held, 16 * chunks[0] * own_row + ((src.to(tl.int32) + own_row * src_step) & 15), 0)
            words = ()
            for i in tl.static_range(0, STAGED_INDICES, VEC):
                word = tl.full(lane.shape, 0, tl.uint32)
                for k in tl.static_range(VEC):
                    word += load_shared(stage + start, places[i + k], unsigned(DST)).to(tl.uint32) << (8 * DST * k)
                words += (word,)
            first = dst + (own_row * dst_step + (done + member) * (VEC * DST))
            for j in tl.static_range(len(words)):
                tl.store(pointer(first + j * team_size[0] * (VEC * DST), VEC * DST), words[j], is_held & exist[j * VEC])
    assert_in_range(is_bad)
