"""The arithmetic and the atomics that Triton cannot spell. Each has a portable twin in tests/support/ptx_sum_twins.py.

A TYPE is PTX's name for what a word holds: f16x2, bf16x2, f32, f64, u32 or u64.
"""

import triton
import triton.language as tl

from .ptx import register_constraint


@triton.jit
def round_to_pair(low, high, TYPE: tl.constexpr):
    return tl.inline_asm_elementwise(f"cvt.rn.{TYPE}.f32 $0, $2, $1;", "=r,r,r", [low, high], tl.uint32, True, 1)


@triton.jit
def add_flushing(a, b):
    """As an atomic addition of float32 does, it takes subnormal numbers for zeros."""
    return tl.inline_asm_elementwise("add.rn.ftz.f32 $0, $1, $2;", "=r,r,r", [a, b], tl.float32, True, 1)


@triton.jit
def load_narrow(address, mask, other, WIDTH: tl.constexpr):
    """Into a word. After a load that left `other` to a `tl.where`, the assembler waits before it starts the next."""
    return tl.inline_asm_elementwise(
        f"{{ .reg .pred p; setp.ne.b32 p, $2, 0; mov.b32 $0, $3; @p ld.global.u{8 * WIDTH} $0, [$1]; }}",
        "=&r,l,r,r",
        [address, mask.to(tl.int32), other],
        tl.uint32,
        is_pure=False,
        pack=1,
    )


@triton.constexpr_function
def _reduction(space, word_type, operand):
    vector = ".v4" if "{" in operand else ""
    name = f"red.{space}.add{'.noftz' * ('x2' in word_type)}{vector}.{word_type}"
    return f"{{ .reg .pred p; setp.ne.b32 p, $2, 0; @p {name} [$1], {operand}; }}"


@triton.jit
def add_to_word(address, word, mask, TYPE: tl.constexpr):
    """bf16x2 needs compute capability 9.0."""
    tl.inline_asm_elementwise(
        _reduction("global", TYPE, "$3"),
        f"=r,l,r,{register_constraint(word.dtype.primitive_bitwidth)}",
        [address, mask.to(tl.int32), word],
        tl.int32,
        is_pure=False,
        pack=1,
    )


@triton.jit
def add_to_chunk(address, words, mask, TYPE: tl.constexpr):
    """Needs compute capability 9.0."""
    tl.inline_asm_elementwise(
        _reduction("global", TYPE, "{$3, $4, $5, $6}"),
        "=r,l,r,r,r,r,r",
        [address, mask.to(tl.int32), words[0], words[1], words[2], words[3]],
        tl.int32,
        is_pure=False,
        pack=1,
    )


@triton.jit
def add_to_shared(place, word, mask, TYPE: tl.constexpr):
    tl.inline_asm_elementwise(
        _reduction("shared", TYPE, "$3"), "=r,r,r,r", [place, mask.to(tl.int32), word], tl.int32, False, 1
    )


@triton.jit
def max_over_warp(value):
    return tl.inline_asm_elementwise("redux.sync.max.s32 $0, $1, -1;", "=r,r", [value], tl.int32, False, 1)


@triton.constexpr_function
def _adding_together():
    steps = "".join(f" shfl.sync.bfly.b32 w, sum, {1 << bit}, 31, -1; add.rn.f32 sum, sum, w;" for bit in range(5))
    return (
        "{ .reg .pred p, q; .reg .b32 lanes, w, sum; setp.ne.b32 p, $2, 0; vote.sync.ballot.b32 lanes, p, -1;"
        f" setp.eq.b32 q, lanes, 0; @q bra.uni DONE; selp.b32 sum, $3, 0x80000000, p;{steps} mov.u32 w, %lanemask_lt;"
        " and.b32 w, w, lanes; setp.eq.and.b32 p, w, 0, p; @p red.shared.add.f32 [$1], sum; DONE: }"
    )


@triton.jit
def add_together_to_shared(place, value, mask):
    """One atomic of float32 for each warp, whose lanes under the mask must have one place."""
    tl.inline_asm_elementwise(_adding_together(), "=r,r,r,r", [place, mask.to(tl.int32), value], tl.int32, False, 1)


@triton.constexpr_function
def _swapping(word_type):
    add = {
        "u32": "add.u32 sum, old, $3;",
        "f16x2": "add.rn.f16x2 sum, old, $3;",
        "bf16x2": "mov.b32 sum, 0x3F803F80; fma.rn.bf16x2 sum, old, sum, $3;",
    }[word_type]
    return (
        "{ .reg .pred p; .reg .b32 old, sum; setp.eq.b32 p, $2, 0; @p bra DONE; ld.relaxed.gpu.global.b32 old, [$1];"
        f" AGAIN: {add} lop3.b32 sum, $2, sum, old, 0xCA; atom.global.cas.b32 sum, [$1], old, sum;"
        " setp.ne.b32 p, sum, old; mov.b32 old, sum; @p bra AGAIN; DONE: }"
    )


@triton.jit
def add_to_bits(address, word, bits, TYPE: tl.constexpr):
    """By compare-and-swap. Only these bits of the aligned word change, and if there are none it is not read."""
    tl.inline_asm_elementwise(_swapping(TYPE), "=r,l,r,r", [address, bits, word], tl.int32, is_pure=False, pack=1)
