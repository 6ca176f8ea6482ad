"""Takes each element from the first source where a mask is set, and from the second elsewhere.

The sides of their walks are the destination, the mask and the two sources. See Note [Walking together]. A source
whose address is 0 is its pattern.
"""

import triton
import triton.language as tl

from ..compiler import arguments as arg
from .addressing import element_of, pointer, quotient_and_remainder, walk_together
from .ptx import load_into_word, permute_bytes
from .ragged import splice
from .repeats import load_words, store_words, word_of

FIRST, SECOND = tl.constexpr(1), tl.constexpr(2)


@triton.jit
def must_write(has_set, has_clear, kept):
    """`kept` names the sources that are the destination itself. What they would give is there already."""
    return (has_set & ((kept & FIRST) == 0)) | (has_clear & ((kept & SECOND) == 0))


@triton.jit
def load_element(source, offset, wanted, pattern, DST: tl.constexpr):
    return tl.load(pointer(source + offset, DST), wanted & (source != 0), element_of(pattern, DST))


@triton.jit
def select_elements(
    dst, mask, first, second, first_pattern, second_pattern, offsets, exists, kept, WAITS: tl.constexpr,
    DST: tl.constexpr,
):  # fmt: skip
    """Unless it waits for the mask, it loads both sources: a thread has too few bytes under way as it is."""
    is_set = tl.load(pointer(mask + offsets[1], 1), exists) != 0
    if WAITS:
        exists &= must_write(is_set, ~is_set, kept)
    if_set = load_element(first, offsets[2], exists & is_set if WAITS else exists, first_pattern, DST)
    if_clear = load_element(second, offsets[3], exists & ~is_set if WAITS else exists, second_pattern, DST)
    tl.store(pointer(dst + offsets[0], DST), tl.where(is_set, if_set, if_clear), exists)


@triton.jit
def constant_words(pattern, like, WORDS: tl.constexpr):
    words = ()
    for w in tl.static_range(WORDS):
        words += (pattern[w] + tl.full(like.shape, 0, tl.uint32),)
    return words


@triton.jit
def load_repeated(address, wanted, DST: tl.constexpr, WORDS: tl.constexpr):
    """One element, as often as fills so many words."""
    if DST == 8:
        element = tl.load(pointer(address, 8), wanted)
        halves = element.to(tl.uint32), (element >> 32).to(tl.uint32)
    else:
        word = load_into_word(address, wanted, DST) * (0x01010101 if DST == 1 else 0x00010001 if DST == 2 else 1)
        halves = word, word
    words = ()
    for w in tl.static_range(WORDS):
        words += (halves[w % 2],)
    return words


@triton.jit
def load_vector(source, offset, step, wanted, pattern, DST: tl.constexpr, VEC: tl.constexpr):
    """Elements that are contiguous and aligned as a whole or, if `step` is 0, all the same one."""
    WORDS: tl.constexpr = (DST * VEC + 3) // 4
    if (DST * VEC < 4 and VEC == 1) or (VEC > 1 and (step == 0) & (source != 0)):
        words = load_repeated(source + offset, wanted, DST, WORDS)
    elif DST * VEC < 4:
        words = (load_into_word(source + offset, wanted, DST * VEC),)
    else:
        words = load_words(source + offset, wanted & (source != 0), constant_words(pattern, offset, WORDS))
    return words


@triton.constexpr_function
def sign_selector(word, width):
    """For `permute_bytes`: the signs of the mask's bytes that belong to each byte of a word of elements."""
    return sum((8 | (4 * word + byte) // width % 4) << 4 * byte for byte in range(4))


@triton.jit
def widen_mask(mask_words, DST: tl.constexpr, WORDS: tl.constexpr):
    """Sets every bit of the elements whose byte of the mask is not 0."""
    widened = ()
    for w in tl.static_range(WORDS):
        word = mask_words[w // DST]
        signs = ((word & 0x7F7F7F7F) + 0x7F7F7F7F) | word
        widened += (permute_bytes(signs, signs, sign_selector(w, DST)),)
    return widened


@triton.jit
def blend(bits, if_set, if_clear):
    words = ()
    for w in tl.static_range(len(bits)):
        words += (if_clear[w] ^ ((if_clear[w] ^ if_set[w]) & bits[w]),)
    return words


@triton.jit
def masked(
    dst: arg.Address, mask: arg.Address, first: arg.Address, second: arg.Address, first_pattern: arg.Pattern,
    second_pattern: arg.Pattern, kept: arg.Int, waits: arg.Int, count: arg.Int, dims: arg.Walks,
    DST: tl.constexpr, VEC: tl.constexpr, SIDES: tl.constexpr, BLOCK: tl.constexpr,
):  # fmt: skip
    """Writes `count` aligned vectors, and reads only those that it needs. With VEC=1 it serves any layout."""
    index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    offsets = walk_together(index, dims, SIDES)
    if DST * VEC < 16:
        exists = index < count
        if waits != 0:
            select_elements(dst, mask, first, second, first_pattern, second_pattern, offsets, exists, kept, True, DST)
        else:
            select_elements(dst, mask, first, second, first_pattern, second_pattern, offsets, exists, 0, False, DST)
    else:
        bits = widen_mask(load_vector(mask, offsets[1], dims[1], index < count, first_pattern, 1, VEC), DST, 4)
        has_set = (bits[0] | bits[1] | bits[2] | bits[3]) != 0
        has_clear = (bits[0] & bits[1] & bits[2] & bits[3]).to(tl.int32) != -1
        writes = (index < count) & must_write(has_set, has_clear, kept)
        if_set = load_vector(first, offsets[2], dims[2], writes & has_set, first_pattern, DST, VEC)
        if_clear = load_vector(second, offsets[3], dims[3], writes & has_clear, second_pattern, DST, VEC)
        store_words(dst + offsets[0], blend(bits, if_set, if_clear), writes)


@triton.jit
def load_across_seam(source, ends, seam, step, is_flat, exists, pattern, DST: tl.constexpr, VEC: tl.constexpr):
    """A vector whose first `seam` elements lie in one row, and the rest in the next. `ends` are its outer offsets."""
    WORDS: tl.constexpr = DST * VEC // 4
    if is_flat | (source == 0):
        words = load_words(source + ends[0], exists & (source != 0), constant_words(pattern, seam, WORDS))
    elif step == 0:
        front = load_repeated(source + ends[0], exists, DST, WORDS)
        words = splice(front, load_repeated(source + ends[1], exists, DST, WORDS), tl.minimum(seam, VEC) * DST)
    else:
        elements, back = (), ends[1] - (VEC - 1) * step
        for k in tl.static_range(VEC):
            elements += (load_into_word(source + (tl.where(k < seam, ends[0], back) + k * step), exists, DST),)
        packed = ()
        for w in tl.static_range(WORDS):
            packed += (word_of(elements, w, DST),)
        words = packed
    return words


@triton.jit
def masked_joined(
    dst: arg.Address, mask: arg.Address, first: arg.Address, second: arg.Address, first_pattern: arg.Pattern,
    second_pattern: arg.Pattern, flat: arg.Int, count: arg.Int, row_length: arg.Divisor, dims: arg.Walks,
    DST: tl.constexpr, VEC: tl.constexpr, SIDES: tl.constexpr, BLOCK: tl.constexpr, THREADS: tl.constexpr,
):  # fmt: skip
    """For a dense destination of `count` elements, whose rows hold at least a vector but need not start on one.

    `flat` has a bit for each side that is laid out and aligned as the destination is.
    """
    start = (tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)) * VEC
    exists = start + VEC <= count
    seam = row_length[0] - quotient_and_remainder(start, row_length)[1]
    front, back = walk_together(start, dims, SIDES), walk_together(start + (VEC - 1), dims, SIDES)
    if_clear = load_across_seam(
        second, (front[3], back[3]), seam, dims[3], (flat & 8) != 0, exists, second_pattern, DST, VEC
    )
    if_set = load_across_seam(
        first, (front[2], back[2]), seam, dims[2], (flat & 4) != 0, exists, first_pattern, DST, VEC
    )
    chosen = load_across_seam(mask, (front[1], back[1]), seam, dims[1], (flat & 2) != 0, exists, first_pattern, 1, VEC)
    store_words(dst + start * DST, blend(widen_mask(chosen, DST, DST * VEC // 4), if_set, if_clear), exists)

    if tl.program_id(0) == 0 and count % VEC != 0:
        index = count // VEC * VEC + tl.arange(0, THREADS)
        offsets = walk_together(index, dims, SIDES)
        select_elements(dst, mask, first, second, first_pattern, second_pattern, offsets, index < count, 0, False, DST)
