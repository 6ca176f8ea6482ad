"""Instructions that Triton cannot spell. Each has a portable twin in tests/support/ptx_twins.py."""

import triton
import triton.language as tl

# The compiler replaces this with the name of the kernel's first parameter; see Note [Table argument].
TABLE_SYMBOL = tl.constexpr("GEMSCOPY_TABLE")


@triton.constexpr_function
def register_constraint(bits):
    return {16: "h", 32: "r", 64: "l"}[bits]


@triton.jit
def truncate(value, INTEGER: tl.constexpr):
    """Float to integer with the GPU's own result for NaN and overflow, where LLVM's is undefined."""
    BITS: tl.constexpr = INTEGER.primitive_bitwidth
    FLOAT_BITS: tl.constexpr = value.dtype.primitive_bitwidth
    SIGN: tl.constexpr = "s" if INTEGER.is_int_signed() else "u"
    return tl.inline_asm_elementwise(
        f"cvt.rzi.{SIGN}{BITS}.f{FLOAT_BITS} $0, $1;",
        f"={register_constraint(BITS)},{register_constraint(FLOAT_BITS)}",
        [value],
        INTEGER.value,
        is_pure=True,
        pack=1,
    )


@triton.jit
def funnel_shift(low, high, bits):
    """The 32 bits of high:low that start at bit `bits % 32`."""
    return tl.inline_asm_elementwise(
        "shf.r.wrap.b32 $0, $1, $2, $3;", "=r,r,r,r", [low, high, bits], tl.uint32, is_pure=True, pack=1
    )


@triton.jit
def permute_bytes(low, high, SELECTOR: tl.constexpr):
    """Each hex digit of SELECTOR picks one of the eight bytes of high:low or, with 8 added, fills one with its sign."""
    return tl.inline_asm_elementwise(
        f"prmt.b32 $0, $1, $2, {SELECTOR};", "=r,r,r", [low, high], tl.uint32, is_pure=True, pack=1
    )


@triton.jit
def round_to_bf16(value):
    """Triton's own cast would merge with an earlier one from an integer, and round once where aten rounds twice."""
    return tl.inline_asm_elementwise(
        "cvt.rn.bf16x2.f32 $0, $2, $1;", "=r,r,r", [value], tl.uint16, is_pure=True, pack=2
    )


@triton.jit
def round_to_finite_fp8(value, MANTISSA: tl.constexpr):
    """Saturates at the largest finite value. Needs compute capability 8.9.

    One value at a time: ptxas 12.8 miscompiles the unpacking of a pair.
    """
    return tl.inline_asm_elementwise(
        f"{{ .reg .b16 h; cvt.rn.satfinite.e{7 - MANTISSA}m{MANTISSA}x2.f32 h, 0f00000000, $1; cvt.u32.u16 $0, h; }}",
        "=r,r",
        [value],
        tl.int32,
        is_pure=True,
        pack=1,
    )


@triton.jit
def prefetch(address, mask):
    tl.inline_asm_elementwise(
        "{ .reg .pred p; setp.ne.b32 p, $2, 0; @p prefetch.global.L2 [$1]; }",
        "=r,l,r",
        [address, mask.to(tl.int32)],
        tl.int32,
        is_pure=False,
        pack=1,
    )


@triton.jit
def advance(address, step, count):
    """address + step * count in one instruction, of which LLVM would make several."""
    return tl.inline_asm_elementwise(
        "mad.wide.s32 $0, $2, $3, $1;", "=l,l,r,r", [address, step, count], tl.int64, is_pure=True, pack=1
    )


@triton.jit
def load_into_word(address, mask, WIDTH: tl.constexpr):
    """Zero-extends for free, and gives noise where `mask` is false. Triton's load spends an instruction on each."""
    return tl.inline_asm_elementwise(
        f"{{ .reg .pred p; setp.ne.b32 p, $2, 0; @p ld.global.u{8 * WIDTH} $0, [$1]; }}",
        "=r,l,r",
        [address, mask.to(tl.int32)],
        tl.uint32,
        is_pure=False,
        pack=1,
    )


# Note [Whole lines]
# A transpose reads parts of cache lines, and a neighbouring program soon wants the rest. These loads have the L2
# cache fetch each line in one go.
@triton.jit
def load_word(address, mask, other):
    return tl.inline_asm_elementwise(
        "{ .reg .pred p; setp.ne.b32 p, $2, 0; @p ld.global.L2::128B.b32 $0, [$1]; }",
        "=r,l,r,0",
        [address, mask.to(tl.int32), other],
        tl.uint32,
        is_pure=False,
        pack=1,
    )


@triton.jit
def load_chunk(address, mask, other, WHOLE_LINES: tl.constexpr):
    """Sixteen aligned bytes as four words that stay in the thread that asked for them."""
    LOAD: tl.constexpr = "ld.global.L2::128B" if WHOLE_LINES else "ld.global"
    return tl.inline_asm_elementwise(
        f"{{ .reg .pred p; setp.ne.b32 p, $5, 0; @p {LOAD}.v4.b32 {{$0, $1, $2, $3}}, [$4]; }}",
        "=r,=r,=r,=r,l,r,0,1,2,3",
        [address, mask.to(tl.int32), other[0], other[1], other[2], other[3]],
        (tl.uint32, tl.uint32, tl.uint32, tl.uint32),
        is_pure=False,
        pack=1,
    )


@triton.jit
def load_chunk_or_noise(address, mask):
    """The same in whole lines, without the four moves that set `other`."""
    return tl.inline_asm_elementwise(
        "{ .reg .pred p; setp.ne.b32 p, $5, 0; @p ld.global.L2::128B.v4.b32 {$0, $1, $2, $3}, [$4]; }",
        "=r,=r,=r,=r,l,r",
        [address, mask.to(tl.int32)],
        (tl.uint32, tl.uint32, tl.uint32, tl.uint32),
        is_pure=False,
        pack=1,
    )


@triton.jit
def store_chunk(address, words, mask):
    tl.inline_asm_elementwise(
        "{ .reg .pred p; setp.ne.b32 p, $6, 0; @p st.global.v4.b32 [$1], {$2, $3, $4, $5}; }",
        "=r,l,r,r,r,r,r",
        [address, words[0], words[1], words[2], words[3], mask.to(tl.int32)],
        tl.int32,
        is_pure=False,
        pack=1,
    )


@triton.jit
def shared_memory(BYTES: tl.constexpr):
    """Reserves shared memory and returns its address. Call it once in a kernel."""
    return tl.inline_asm_elementwise(
        f"{{ .shared .align 16 .b8 stage[{BYTES}]; mov.u32 $0, stage; }}", "=r", [], tl.int32, is_pure=False, pack=1
    )


@triton.jit
def copy_to_shared(place, address, mask):
    """Starts to copy an aligned chunk, without a register. To memcheck, a shorter copy still reads all 16 bytes."""
    tl.inline_asm_elementwise(
        "{ .reg .pred p; setp.ne.b32 p, $3, 0; @p cp.async.cg.shared.global [$1], [$2], 16; }",
        "=r,r,l,r",
        [place, address, mask.to(tl.int32)],
        tl.int32,
        is_pure=False,
        pack=1,
    )


@triton.jit
def wait_for_copies():
    tl.inline_asm_elementwise("cp.async.wait_all;", "=r", [], tl.int32, is_pure=False, pack=1)


@triton.jit
def load_shared(base, offset, WORD: tl.constexpr):
    """The sum is left to the assembler, which folds a constant offset into the instruction."""
    BITS: tl.constexpr = WORD.primitive_bitwidth
    REGISTER: tl.constexpr = tl.uint64 if BITS == 64 else tl.uint32
    return tl.inline_asm_elementwise(
        f"{{ .reg .b32 a; add.s32 a, $1, $2; ld.shared.u{BITS} $0, [a]; }}",
        f"={register_constraint(REGISTER.primitive_bitwidth)},r,r",
        [base, offset],
        REGISTER.value,
        is_pure=False,
        pack=1,
    ).to(WORD)


@triton.jit
def load_shared_words(base, OFFSET: tl.constexpr, COUNT: tl.constexpr):
    """Two or four words, aligned as a whole."""
    if COUNT == 2:
        words = tl.inline_asm_elementwise(
            f"ld.shared.v2.b32 {{$0, $1}}, [$2+{OFFSET}];", "=r,=r,r", [base], (tl.uint32, tl.uint32), False, 1
        )
    else:
        words = tl.inline_asm_elementwise(
            f"ld.shared.v4.b32 {{$0, $1, $2, $3}}, [$4+{OFFSET}];",
            "=r,=r,=r,=r,r",
            [base],
            (tl.uint32, tl.uint32, tl.uint32, tl.uint32),
            is_pure=False,
            pack=1,
        )
    return words


@triton.jit
def store_shared_if(address, word, value, least, WIDTH: tl.constexpr):
    """Stores the word's lowest WIDTH bytes where `value >= least`. LLVM would pack such masks into bit sets."""
    tl.inline_asm_elementwise(
        f"{{ .reg .pred p; setp.ge.s32 p, $3, $4; @p st.shared.u{8 * WIDTH} [$1], $2; }}",
        "=r,r,r,r,r",
        [address, word, value, least],
        tl.int32,
        is_pure=False,
        pack=1,
    )


@triton.jit
def store_shared(base, offset, value):
    BITS: tl.constexpr = value.dtype.primitive_bitwidth
    REGISTER: tl.constexpr = tl.uint64 if BITS == 64 else tl.uint32
    tl.inline_asm_elementwise(
        f"{{ .reg .b32 a; add.s32 a, $1, $2; st.shared.u{BITS} [a], $3; }}",
        f"=r,r,r,{register_constraint(REGISTER.primitive_bitwidth)}",
        [base, offset, value.to(REGISTER)],
        tl.int32,
        is_pure=False,
        pack=1,
    )


# Note [Reading the table]
# The constant cache, through which a kernel reads its parameters, waits for one missing line at a time. So a table is
# read through its address in global memory.
TABLE_ADDRESS = tl.constexpr(f"mov.u64 p, {TABLE_SYMBOL.value}; cvta.param.u64 p, p; mad.wide.u32 p, $1, 4, p;")


@triton.jit
def table_word(table, index, OFFSET: tl.constexpr):
    """Word `index + OFFSET` of the table that the kernel takes by value as its first argument."""
    return tl.inline_asm_elementwise(
        f"{{ .reg .u64 p; {TABLE_ADDRESS} ld.u32 $0, [p+{4 * OFFSET}]; }}", "=r,r", [index], tl.int32, True, 1
    )


@triton.jit
def count_up_to(table, index, count, limit):
    """How many of `count` words from `index` on are no more than `limit`. A warp looks at the first 32 at once."""
    return tl.inline_asm_elementwise(
        f"{{ .reg .u64 p; .reg .b32 w; .reg .pred q; {TABLE_ADDRESS} mov.u32 w, %laneid; mad.wide.u32 p, w, 4, p;"
        " setp.lt.s32 q, w, $2; @q ld.u32 w, [p]; setp.le.and.s32 q, w, $3, q;"
        " vote.sync.ballot.b32 w, q, -1; popc.b32 $0, w; }",
        "=r,r,r,r",
        [index, count, limit],
        tl.int32,
        is_pure=False,
        pack=1,
    )


@triton.jit
def warp_max(value):
    """The greatest in the thread's own warp, as a scalar that can bound a loop. `tl.max` would hold a barrier.

    Each thread must have one element. Triton cannot make a scalar of it, so two statements share a register.
    """
    tl.inline_asm_elementwise("{ .reg .b32 most; redux.sync.max.s32 most, $1, -1;", "=r,r", [value], tl.int32, False, 1)
    return tl.inline_asm_elementwise("mov.b32 $0, most; }", "=r", [], tl.int32, is_pure=False, pack=1)


@triton.jit
def warp_is_among(begin, end):
    """Whether the warp starts with one of the threads [begin, end). By this scalar, whole warps can skip a branch."""
    first = tl.inline_asm_elementwise("mov.u32 $0, %tid.x; and.b32 $0, $0, -32;", "=r", [], tl.int32, True, 1)
    return (first >= begin) & (first < end)


@triton.constexpr_function
def _ranking(bits):
    votes = "".join(
        f"and.b32 w, $2, {1 << bit}; setp.ne.b32 p, w, 0; vote.sync.ballot.b32 w, p, -1; @!p not.b32 w, w;"
        " and.b32 peers, peers, w; "
        for bit in range(bits)
    )
    return (
        f"{{ .reg .pred p; .reg .b32 w, peers, seen; mov.b32 peers, -1; {votes} ld.shared.u32 seen, [$1];"
        " mov.u32 w, %lanemask_lt; and.b32 w, w, peers; setp.eq.b32 p, w, 0; popc.b32 w, w; popc.b32 peers, peers;"
        " add.s32 peers, peers, seen; bar.warp.sync -1; @p st.shared.u32 [$1], peers; bar.warp.sync -1;"
        " add.s32 $0, seen, w; }"
    )


@triton.jit
def count_in_lane_order(counter, digit, BITS: tl.constexpr):
    """Each lane adds 1 to the warp's shared counter for its digit, and gets the value before that."""
    return tl.inline_asm_elementwise(_ranking(BITS), "=r,r,r", [counter, digit], tl.int32, is_pure=False, pack=1)


@triton.jit
def store_shared_words(address, words):
    tl.inline_asm_elementwise(
        "st.shared.v4.b32 [$1], {$2, $3, $4, $5};",
        "=r,r,r,r,r,r",
        [address, words[0], words[1], words[2], words[3]],
        tl.int32,
        is_pure=False,
        pack=1,
    )


@triton.jit
def count_ones(bits):
    return tl.inline_asm_elementwise("popc.b32 $0, $1;", "=r,r", [bits], tl.int32, is_pure=True, pack=1)


@triton.jit
def take_highest_one(bits):
    """Its place, or -1 if there is none, and the other bits."""
    return tl.inline_asm_elementwise(
        "{ .reg .b32 one; bfind.u32 $0, $2; shl.b32 one, 1, $0; xor.b32 $1, $2, one; }",
        "=&r,=r,r",
        [bits],
        (tl.int32, tl.uint32),
        is_pure=True,
        pack=1,
    )
