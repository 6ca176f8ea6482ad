"""Writes a dense result in whole chunks, and finds each element's source by a rule for each dimension.

The rules cost many instructions, so a thread follows them once, for the elements of one chunk. It then repeats that
chunk further along the outermost dimension, where the elements lie a fixed step further on in the source.
"""

import triton
import triton.language as tl

from . import arguments as arg
from .addressing import pointer, quotient_and_remainder
from .ptx import load_chunk, store_chunk

RULE_WORDS = tl.constexpr(arg.Rules.words_per_dim)


# Note [Rules]
# For each dimension, innermost first: the result's size as a divisor, or 0 if the dimension is unused; the source's
# stride; and the source's size, or 0 if coordinates are their own. Then `scale` as a float's bits, or 0 for none, and
# `centre`: a coordinate c becomes floor((c + centre / 2) * scale), as in aten. Then `shift` is subtracted. What falls
# below the source becomes c * slope + below, and what falls above it c * slope + above. If `is_constant`, such an
# element is still read, which needs no mask, but the constant takes its place.
@triton.jit
def follow_rule(coordinates, outside, rules, AT: tl.constexpr):
    src_size, scale, centre, shift = rules[AT], rules[AT + 1], rules[AT + 2], rules[AT + 3]
    slope, below, above, is_constant = rules[AT + 4], rules[AT + 5], rules[AT + 6], rules[AT + 7]
    if scale != 0:
        scaled = ()
        for k in tl.static_range(len(coordinates)):
            middle = coordinates[k].to(tl.float32) + tl.where(centre != 0, 0.5, 0.0)
            scaled += ((middle * scale.to(tl.float32, bitcast=True)).to(tl.int32),)
        coordinates = scaled
    inside = ()
    for k in tl.static_range(len(coordinates)):
        c = coordinates[k] - shift
        is_outside = c.to(tl.uint32) >= src_size.to(tl.uint32)
        inside += (tl.where(is_outside, c * slope + tl.where(c < 0, below, above), c),)
        outside |= tl.where(is_outside, is_constant << k, 0)
    return inside, outside


@triton.jit
def locate(first, rules, COUNT: tl.constexpr):
    """The source offsets of COUNT elements from the flat index `first` on, and a bit for each that is the constant."""
    outside = tl.full(first.shape, 0, tl.int32)
    indices, offsets = (), ()
    for k in tl.static_range(COUNT):
        indices += (first + k,)
        offsets += (outside,)
    for d in tl.static_range(0, len(rules), RULE_WORDS):
        if rules[d] != 0:
            quotients, coordinates, sums = (), (), ()
            for k in tl.static_range(COUNT):
                quotient, coordinate = quotient_and_remainder(indices[k], (rules[d], rules[d + 1], rules[d + 2]))
                quotients += (quotient,)
                coordinates += (coordinate,)
            if rules[d + 4] != 0:
                coordinates, outside = follow_rule(coordinates, outside, rules, d + 4)
            for k in tl.static_range(COUNT):
                sums += (offsets[k] + coordinates[k] * rules[d + 3],)
            indices, offsets = quotients, sums
    return offsets, outside


@triton.jit
def load_elements(src, offsets, mask, DST: tl.constexpr):
    if DST == 16:
        unused = offsets[0].to(tl.uint32)
        elements = load_chunk(src + offsets[0], mask, (unused, unused, unused, unused), False)
    else:
        elements = ()
        for k in tl.static_range(len(offsets)):
            elements += (tl.load(pointer(src + offsets[k], DST), mask),)
    return elements


@triton.jit
def word_of(elements, W: tl.constexpr, DST: tl.constexpr):
    if DST == 16:
        word = elements[W]
    elif DST == 8:
        word = (elements[W // 2] >> (W % 2 * 32)).to(tl.uint32)
    else:
        word = elements[W * 4 // DST].to(tl.uint32)
        for k in tl.static_range(1, 4 // DST):
            word += elements[W * 4 // DST + k].to(tl.uint32) << (8 * DST * k)
    return word


@triton.jit
def constant_masks(outside, DST: tl.constexpr):
    """For each word of a chunk, the bits that the constant gives."""
    masks = ()
    for w in tl.static_range(4):
        if DST >= 4:
            mask = -(outside >> (w * 4 // DST) & 1)
        else:
            mask = tl.full(outside.shape, 0, tl.int32)
            for k in tl.static_range(4 // DST):
                mask |= (outside >> (w * 4 // DST + k) & 1) * ((1 << 8 * DST) - 1) << (8 * DST * k)
        masks += (mask.to(tl.uint32),)
    return masks


@triton.jit
def remap(
    dst: arg.Address, src: arg.Address, pattern: arg.Pattern, count: arg.Int, period: arg.Divisor, repeats: arg.Int,
    src_step: arg.Int, rules: arg.Rules,
    DST: tl.constexpr, VEC: tl.constexpr, BLOCK: tl.constexpr, THREADS: tl.constexpr,
):  # fmt: skip
    """Writes `count` elements. A thread has `repeats` chunks, `period` chunks apart, with sources `src_step` apart."""
    AT_ONCE: tl.constexpr = BLOCK // THREADS
    thread = tl.arange(0, THREADS)
    batch, into_period = quotient_and_remainder(tl.program_id(0) * THREADS + thread, period)
    first = batch * period[0] * repeats + into_period
    past_last = tl.minimum(count // VEC, first + period[0] * repeats)
    offsets, outside = locate(first * VEC, rules, VEC)
    masks = constant_masks(outside, DST)
    for done in range(0, repeats, AT_ONCE):
        loaded = ()
        for i in tl.static_range(AT_ONCE):
            is_wanted = first + (done + i) * period[0] < past_last
            loaded += (load_elements(src + (done + i) * src_step, offsets, is_wanted, DST),)
        for i in tl.static_range(AT_ONCE):
            words = ()
            for w in tl.static_range(4):
                word = word_of(loaded[i], w, DST)
                words += (word ^ ((word ^ pattern[w]) & masks[w]),)
            chunk = first + (done + i) * period[0]
            store_chunk(dst + chunk * 16, words, chunk < past_last)

    if VEC > 1 and tl.program_id(0) == 0 and count % VEC != 0:
        index = count // VEC * VEC + thread
        offset, is_constant = locate(index, rules, 1)
        bits = tl.load(pointer(src + offset[0], DST), index < count)
        constant = pattern[0].to(tl.uint64) | (pattern[1].to(tl.uint64) << 32)
        tl.store(pointer(dst, DST) + index, tl.where(is_constant != 0, constant.to(bits.dtype), bits), index < count)
