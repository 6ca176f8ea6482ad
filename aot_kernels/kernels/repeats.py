"""What the kernels share that write a dense result in whole pieces, from elements that may lie anywhere."""

import triton
import triton.language as tl

from .addressing import pointer, quotient_and_remainder
from .ptx import advance, load_chunk, load_into_word, prefetch, store_chunk


# Note [Repeats]
# To find an element's source costs more instructions than the memory leaves time for. So a thread finds those of one
# vector, and then writes `repeats` vectors, `period` vectors apart. The period is a whole number of steps along one
# dimension of the result, so each element's source moves on by a fixed step too.
@triton.jit
def first_vector(program, period, repeats, THREADS: tl.constexpr):
    batch, into_period = quotient_and_remainder(program * THREADS + tl.arange(0, THREADS), period)
    return batch * period[0] * repeats + into_period


@triton.jit
def load_words(address, mask, other):
    """One, two or four words, aligned as a whole."""
    if len(other) == 4:
        words = load_chunk(address, mask, other, False)
    elif len(other) == 2:
        both = tl.load(pointer(address, 8), mask, other[0].to(tl.uint64) | (other[1].to(tl.uint64) << 32))
        words = both.to(tl.uint32), (both >> 32).to(tl.uint32)
    else:
        words = (tl.load(pointer(address, 4), mask, other[0]),)
    return words


@triton.jit
def store_words(address, words, mask):
    if len(words) == 4:
        store_chunk(address, words, mask)
    elif len(words) == 2:
        tl.store(pointer(address, 8), words[0].to(tl.uint64) | (words[1].to(tl.uint64) << 32), mask)
    else:
        tl.store(pointer(address, 4), words[0], mask)


@triton.jit
def load_elements(sources, steps, repeat, mask, DST: tl.constexpr):
    elements = ()
    for k in tl.static_range(len(sources)):
        address = advance(sources[k], steps[k], repeat)
        if DST == 16:
            unused = address.to(tl.uint32)
            elements += load_chunk(address, mask, (unused, unused, unused, unused), False)
        elif DST == 8:
            elements += (tl.load(pointer(address, DST), mask),)
        else:
            elements += (load_into_word(address, mask, DST),)
    return elements


@triton.jit
def word_of(elements, W: tl.constexpr, DST: tl.constexpr):
    if DST == 16:
        word = elements[W]
    elif DST == 8:
        word = (elements[W // 2] >> (W % 2 * 32)).to(tl.uint32)
    else:
        word = elements[W * 4 // DST]
        for k in tl.static_range(1, 4 // DST):
            word += elements[W * 4 // DST + k] << (8 * DST * k)
    return word


@triton.jit
def outside_bits(outside, W: tl.constexpr, DST: tl.constexpr):
    """The bits of word W that belong to elements outside the source."""
    if DST >= 4:
        mask = -(outside >> (W * 4 // DST) & 1)
    else:
        mask = tl.full(outside.shape, 0, tl.int32)
        for k in tl.static_range(4 // DST):
            mask |= (outside >> (W * 4 // DST + k) & 1) * ((1 << 8 * DST) - 1) << (8 * DST * k)
    return mask.to(tl.uint32)


# Note [Lead]
# Narrow elements leave a thread too few bytes under way to cover the memory's latency. So it also asks the L2 cache for
# what lies `lead` further on, which takes no register. That only costs if the source is in the cache already, so small
# jobs have a lead of 0. So do broadcasts, whose requests would all queue for one line.
@triton.jit
def write_repeats(
    dst, first, count, period, repeats, lead, sources, steps, outside, pattern, backdrop,
    DST: tl.constexpr, AT_ONCE: tl.constexpr,
):  # fmt: skip
    """`outside` has a bit for each element that takes the pattern or, if there is a backdrop, its own place in that.

    Such an element's source may still be read, so it must be valid.
    """
    VEC: tl.constexpr = len(sources)
    WORDS: tl.constexpr = VEC * DST // 4
    left = quotient_and_remainder(tl.maximum(count // VEC + period[0] - 1 - first, 0), period)[0]
    writes = tl.minimum(left, repeats)
    reads = tl.where(outside == (1 << VEC) - 1, 0, left)
    lane = tl.arange(0, first.shape[0])
    place, apart = first * (4 * WORDS), period[0] * (4 * WORDS)
    masks, constant, constants = (), (), ()
    for w in tl.static_range(WORDS):
        masks += (outside_bits(outside, w, DST),)
        constant += (pattern[w] + tl.full(first.shape, 0, tl.uint32),)
    for _ in tl.static_range(AT_ONCE):
        constants += (constant,)
    for done in range(0, repeats, AT_ONCE):
        loaded, behind = (), constants
        for i in tl.static_range(AT_ONCE):
            loaded += (load_elements(sources, steps, done + i, done + i < tl.minimum(reads, repeats), DST),)
        if lead is not None and lead != 0:  # see Note [Lead]
            ahead = lead + (lane + lane // AT_ONCE) % AT_ONCE
            prefetch(advance(sources[0], steps[0], done + ahead), done + ahead < reads)
        if backdrop is not None and backdrop != 0:
            shown = ()
            for i in tl.static_range(AT_ONCE):
                shows = (done + i < writes) & (outside != 0)
                shown += (load_words(advance(backdrop + place, apart, done + i), shows, constant),)
            behind = shown
        for i in tl.static_range(AT_ONCE):
            words = ()
            for w in tl.static_range(WORDS):
                word = word_of(loaded[i], w, DST)
                words += (word ^ ((word ^ behind[i][w]) & masks[w]),)
            store_words(advance(dst + place, apart, done + i), words, done + i < writes)


@triton.jit
def write_tail(dst, index, count, source, outside, pattern, backdrop, DST: tl.constexpr):
    """The elements after the last whole vector, one for each thread."""
    bits = tl.load(pointer(source, DST), index < count)
    behind = (pattern[0].to(tl.uint64) | (pattern[1].to(tl.uint64) << 32)).to(bits.dtype)
    if backdrop is not None:
        behind = tl.load(pointer(backdrop, DST) + index, (index < count) & (backdrop != 0), behind)
    tl.store(pointer(dst, DST) + index, tl.where(outside != 0, behind, bits), index < count)


@triton.jit
def no_pattern():
    zero = tl.full((), 0, tl.uint32)
    return zero, zero, zero, zero
