"""Arithmetic on a thread's vector of elements, for the kernels that add.

VECTOR is a `compiler.vector_type.VectorType`. In memory a vector is a tuple of words, and while it is added to, a
tuple of values: float32 for narrower floats, and unsigned integers that wrap.
"""

import triton
import triton.language as tl

from .addressing import pointer
from .casts import half_to_float
from .ptx import advance, load_chunk, store_chunk, warp_max
from .ptx_sums import add_to_bits, add_to_chunk, add_to_word, load_narrow, round_to_pair


@triton.jit
def decode(word, VECTOR: tl.constexpr):
    """The value of a word's first element. Above an integer the word must hold zeros."""
    if VECTOR.kind == "bfloat":
        value = (word << 16).to(tl.float32, bitcast=True)
    elif VECTOR.is_half:
        value = half_to_float(word)
    elif VECTOR.kind == "bool":
        value = (word != 0).to(tl.uint32)
    else:
        value = word.to(VECTOR.value_type, bitcast=True)
    return value


@triton.jit
def half_of_word(word, HALF: tl.constexpr, VECTOR: tl.constexpr):
    return decode(word >> (16 * HALF), VECTOR)


@triton.jit
def unpack(words, VECTOR: tl.constexpr):
    values = ()
    for i in tl.static_range(VECTOR.vec):
        values += (half_of_word(words[i // VECTOR.per_word], i % VECTOR.per_word, VECTOR),)
    return values


@triton.jit
def pack(values, VECTOR: tl.constexpr):
    words = ()
    for i in tl.static_range(0, len(values), VECTOR.per_word):
        if VECTOR.is_half:
            words += (round_to_pair(values[i], values[i + (len(values) > 1)], VECTOR.ptx_type),)
        elif VECTOR.kind == "bool":
            words += ((values[i] != 0).to(tl.uint32),)
        else:
            words += (values[i].to(VECTOR.word_type, bitcast=True),)
    return words


@triton.jit
def rounded(values, VECTOR: tl.constexpr):
    """As if they had been stored. An integer can wrap later."""
    if VECTOR.is_half:
        words, stored = pack(values, VECTOR), ()
        for i in tl.static_range(len(values)):
            stored += (half_of_word(words[i // 2], i % 2, VECTOR),)
        values = stored
    return values


@triton.jit
def zeros(like, VECTOR: tl.constexpr):
    values = ()
    for _ in tl.static_range(VECTOR.vec):
        values += (tl.full(like.shape, 0, VECTOR.value_type),)
    return values


@triton.jit
def add(left, right):
    sums = ()
    for i in tl.static_range(len(left)):
        sums += (left[i] + right[i],)
    return sums


@triton.jit
def choose(condition, left, right):
    chosen = ()
    for i in tl.static_range(len(left)):
        chosen += (tl.where(condition, left[i], right[i]),)
    return chosen


@triton.jit
def load_vector(address, mask, VECTOR: tl.constexpr):
    """Neutral where `mask` is false."""
    neutral = tl.full(mask.shape, VECTOR.neutral_word, VECTOR.word_type)
    if VECTOR.bytes == 16:
        words = load_chunk(address, mask, (neutral, neutral, neutral, neutral), False)
    elif VECTOR.bytes == 8:
        words = (tl.load(pointer(address, 8), mask, neutral),)
    else:
        NEUTRAL: tl.constexpr = VECTOR.neutral_word % 256**VECTOR.bytes
        words = (load_narrow(address, mask, tl.full(mask.shape, NEUTRAL, tl.uint32), VECTOR.bytes),)
    return words


@triton.jit
def store_vector(address, values, mask, VECTOR: tl.constexpr):
    words = pack(values, VECTOR)
    if VECTOR.bytes == 16:
        store_chunk(address, words, mask)
    else:
        tl.store(pointer(address, VECTOR.bytes), words[0], mask)


@triton.jit
def add_word_atomically(address, word, mask, VECTOR: tl.constexpr, ARCH: tl.constexpr):
    if VECTOR.kind == "bfloat" and ARCH < 90:
        add_to_bits(address, word, tl.where(mask, -1, 0), VECTOR.ptx_type)
    else:
        add_to_word(address, word, mask, VECTOR.ptx_type)


# Note [Narrow atomics]
# The GPU adds only to whole words. A narrower element needs a loop of compare-and-swap, which is very slow where
# threads meet. So a 2-byte float is added together with a -0 for its neighbour, if that lies within `span`. aten does
# the same within the same span, but with a +0.
@triton.jit
def add_atomically(address, values, mask, span, VECTOR: tl.constexpr, ARCH: tl.constexpr):
    words = pack(values, VECTOR)
    if VECTOR.kind == "bool":
        tl.store(pointer(address, 1), words[0], mask & (words[0] != 0))
    elif VECTOR.bytes < 4:
        shift = (address.to(tl.uint32) & 3) * 8
        address &= -4
        bits = tl.full(mask.shape, 256**VECTOR.width - 1, tl.uint32) << shift
        word = (words[0] << shift) & bits
        if VECTOR.is_half:
            is_paired = (address >= span[0]) & (address + 4 <= span[1])
            add_word_atomically(address, word | (0x80000000 >> shift).to(tl.uint32), mask & is_paired, VECTOR, ARCH)
            mask &= ~is_paired
        add_to_bits(address, word, tl.where(mask, bits, 0), VECTOR.ptx_type)
    elif VECTOR.bytes == 16 and ARCH >= 90:
        add_to_chunk(address, words, mask, VECTOR.ptx_type)
    else:
        for i in tl.static_range(len(words)):
            add_word_atomically(address + 4 * i, words[i], mask, VECTOR, ARCH)


# Note [Elements apart]
# Rows that are not aligned have no vectors, and a thread with one element would spend its time on indices. So a row is
# cut into as many parts as a vector has elements, and a thread takes one element of each. The argument `parts` holds
# the row's length, a part's, and the bytes from one part to the next in the destination and in the source.
DST_PART, SRC_PART = tl.constexpr(2), tl.constexpr(3)


@triton.jit
def is_in_row(column, parts, PART: tl.constexpr):
    return column < parts[0] - PART * parts[1]


@triton.jit
def load_row_vector(address, mask, column, parts, SIDE: tl.constexpr, VECTOR: tl.constexpr):
    if VECTOR.is_apart:
        elements, words = (), ()
        for i in tl.static_range(VECTOR.vec):
            elements += load_vector(advance(address, parts[SIDE], i), mask & is_in_row(column, parts, i), VECTOR.single)
        for i in tl.static_range(0, VECTOR.vec, VECTOR.per_word):
            words += (elements[i] | elements[i + 1] << 16 if VECTOR.is_half else elements[i],)
    else:
        words = load_vector(address, mask, VECTOR)
    return words


@triton.jit
def store_row_vector(address, values, mask, column, parts, VECTOR: tl.constexpr):
    if VECTOR.is_apart:
        for i in tl.static_range(VECTOR.vec):
            exists = mask & is_in_row(column, parts, i)
            store_vector(advance(address, parts[DST_PART], i), (values[i],), exists, VECTOR.single)
    else:
        store_vector(address, values, mask, VECTOR)


@triton.jit
def add_row_vector(address, values, mask, column, parts, span, VECTOR: tl.constexpr, ARCH: tl.constexpr):
    if not VECTOR.is_apart:
        add_atomically(address, values, mask, span, VECTOR, ARCH)
    elif warp_max(mask.to(tl.int32)) != 0:
        for i in tl.static_range(VECTOR.vec):
            exists = mask & is_in_row(column, parts, i)
            add_atomically(advance(address, parts[DST_PART], i), (values[i],), exists, span, VECTOR.single, ARCH)
