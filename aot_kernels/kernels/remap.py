"""Writes a dense result, and finds each element's source by a rule for each dimension. See Note [Repeats]."""

import triton
import triton.language as tl

from ..compiler import arguments as arg
from .addressing import quotient_and_remainder
from .repeats import first_vector, write_repeats, write_tail

RULE_WORDS = tl.constexpr(arg.Rules.words_per_dim)


# Note [Rules]
# For each dimension, innermost first: the result's size as a divisor, or 0 if the dimension is unused; the source's
# stride; and the source's size, or 0 if coordinates are their own. Then `scale` as a float's bits, or 0 for none, and
# `centre`: a coordinate c becomes floor((c + centre / 2) * scale), as in aten. Then `shift` is subtracted. What falls
# below the source becomes c * slope + below, and what falls above it c * slope + above; if `is_constant`, it also
# counts as outside. Last comes `step` as a divisor, or 0 for none: the source's elements then lie so far apart.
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
    if rules[AT + 8] != 0:
        stepped = ()
        for k in tl.static_range(len(coordinates)):
            steps, between = quotient_and_remainder(inside[k], (rules[AT + 8], rules[AT + 9], rules[AT + 10]))
            stepped += (steps,)
            outside |= tl.where(between != 0, 1 << k, 0)
        inside = stepped
    return inside, outside


@triton.jit
def cross_dimension(indices, offsets, outside, rules, AT: tl.constexpr):
    quotients, coordinates, sums = (), (), ()
    for k in tl.static_range(len(indices)):
        quotient, coordinate = quotient_and_remainder(indices[k], (rules[AT], rules[AT + 1], rules[AT + 2]))
        quotients += (quotient,)
        coordinates += (coordinate,)
    if rules[AT + 4] != 0:
        coordinates, outside = follow_rule(coordinates, outside, rules, AT + 4)
    for k in tl.static_range(len(indices)):
        sums += (offsets[k] + coordinates[k] * rules[AT + 3],)
    return quotients, sums, outside


@triton.constexpr_function
def most_inner_dims(count):
    return count.bit_length() - 1 if count > 2 else 0


@triton.jit
def locate(src, first, inner_dims, rules, COUNT: tl.constexpr):
    """The sources of COUNT elements from the flat index `first` on, and a bit for each that lies outside.

    Past `inner_dims` dimensions, each element has the coordinates of the first one or the last.
    """
    zero = tl.full(first.shape, 0, tl.int32)
    indices, offsets, outside = (), (), zero
    for k in tl.static_range(COUNT):
        indices += (first + k,)
        offsets += (zero,)
    for d in tl.static_range(most_inner_dims(COUNT)):
        if d < inner_dims:
            indices, offsets, outside = cross_dimension(indices, offsets, outside, rules, d * RULE_WORDS)
    ends, end_offsets, ends_outside = (indices[0], indices[COUNT - 1]), (zero, zero), zero
    for d in tl.static_range(len(rules) // RULE_WORDS):
        if (COUNT <= 2 or d >= inner_dims) and rules[d * RULE_WORDS] != 0:
            ends, end_offsets, ends_outside = cross_dimension(ends, end_offsets, ends_outside, rules, d * RULE_WORDS)
    sources = ()
    for k in tl.static_range(COUNT):
        is_like_first = indices[k] == indices[0]
        sources += (src + (offsets[k] + tl.where(is_like_first, end_offsets[0], end_offsets[1])),)
        outside |= tl.where(is_like_first, ends_outside & 1, ends_outside >> 1) << k
    return sources, outside


@triton.jit
def remap(
    dst: arg.Address, src: arg.Address, backdrop: arg.Address, pattern: arg.Pattern, count: arg.Int,
    period: arg.Divisor, repeats: arg.Int, lead: arg.Int, size: arg.Divisor, steps: arg.Int, low: arg.Int,
    high: arg.Int, src_step: arg.Int, slope: arg.Int, turn: arg.Int, inner_dims: arg.Int, rules: arg.Rules,
    DST: tl.constexpr, VEC: tl.constexpr, BLOCK: tl.constexpr, THREADS: tl.constexpr,
):  # fmt: skip
    """A period is `steps` along a dimension of `size`. Between `low` and `high` it moves the sources by `src_step`,
    and elsewhere by `slope` times that. A program that crosses one of these bounds locates each of its vectors, which
    is slow, so the last `turn` programs run first.
    """
    program = tl.program_id(0) - turn
    program += tl.where(program < 0, tl.num_programs(0), 0)
    first_batch = quotient_and_remainder(program * THREADS, period)[0]
    batches = quotient_and_remainder(program * THREADS + THREADS - 1, period)[0] - first_batch + 1
    start = quotient_and_remainder(first_batch * repeats * steps, size)[1].to(tl.int64)
    end = start + (batches * repeats).to(tl.int64) * steps
    is_inside = (start >= low) & (end <= high)
    is_even = is_inside | (end <= low) | ((start >= high) & (end <= size[0]))
    src_steps = ()
    for _ in tl.static_range(VEC):
        src_steps += (src_step * tl.where(is_inside, 1, slope),)
    if BLOCK == THREADS:  # this variant never repeats, which saves it half of its registers
        repeats, together, lead = 1, 1, 0
    else:
        lead = tl.where(is_inside & (end + lead.to(tl.int64) * steps <= high), lead, 0)
        together = tl.where(is_even, repeats, 1)
    for done in range(0, repeats, together):
        first = first_vector(program, period, repeats, THREADS) + done * period[0]
        sources, outside = locate(src, first * VEC, inner_dims, rules, VEC)
        write_repeats(
            dst, first, count, period, together, lead, sources, src_steps, outside, pattern, backdrop,
            DST, BLOCK // THREADS,
        )  # fmt: skip

    if VEC > 1 and tl.program_id(0) == 0 and count % VEC != 0:
        index = count // VEC * VEC + tl.arange(0, THREADS)
        source, is_outside = locate(src, index, inner_dims, rules, 1)
        write_tail(dst, index, count, source[0], is_outside, pattern, backdrop, DST)
