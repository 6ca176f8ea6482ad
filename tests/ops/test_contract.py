"""Calls on which every op must behave as aten's does: values, strides, errors and version counters."""

import math

import pytest
import torch
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.utils._pytree import tree_leaves

import gemscopy
from support.backends import Backend
from support.oracle import assert_like_aten, geometry
from support.tensors import short

f16, f32, f64, i64 = torch.float16, torch.float32, torch.float64, torch.int64

INPUTS = {
    "transposed": lambda b: b.arange(3, 2).T,
    "stepped": lambda b: b.arange(10)[1:7:2],
    "expanded": lambda b: b.arange(3).expand(2, 3),
    "channels_last": lambda b: b.arange(2, 3, 4, 5).to(memory_format=torch.channels_last),
    "size_one_dims": lambda b: b.arange(12).as_strided((1, 4, 1), (7, 2, 5), 1),
    "gaps_transposed": lambda b: b.arange(4, 6)[:, ::2].T,
    "zero_dim": lambda b: b.arange(3)[2],
    "empty": lambda b: b.arange(3, 4)[3:],
}
FUNCTIONAL = {
    "as_strided_copy": lambda ops, x: ops.as_strided_copy(x, x.shape, x.stride()),
    "lift_fresh_copy": lambda ops, x: ops.lift_fresh_copy(x),
    "zero": lambda ops, x: ops.zero(x),
    "fill": lambda ops, x: ops.fill.Scalar(x, 2),
    "copy": lambda ops, x: ops.copy(x, torch.full(x.shape, 5, dtype=i64, device=x.device)),
    "clone": lambda ops, x: ops.clone(x),
    "clone_contiguous": lambda ops, x: ops.clone(x, memory_format=torch.contiguous_format),
    "clone_channels_last": lambda ops, x: ops.clone(x, memory_format=torch.channels_last),
    "split": lambda ops, x: ops.split_with_sizes_copy(x, [x.shape[-1] - 1, 1] if x.dim() else [], -1),
    "cat": lambda ops, x: ops.cat([x, x], -1),
    "stack_first": lambda ops, x: ops.stack([x, x]),
    "stack_last": lambda ops, x: ops.stack([x, x, x], -1),
}


def check(backend, call, raises=False, lazy_bits=False):
    seen, result = assert_like_aten(call, raises)
    allowed = {"not_cuda"} if backend.name == "fallback" else {"conj_or_neg"} if lazy_bits else set()
    assert set(seen.fallbacks) <= allowed
    return seen, result


@pytest.mark.parametrize("op", FUNCTIONAL)
@pytest.mark.parametrize("layout", INPUTS)
def test_fresh_results(backend, op, layout):
    raises = (
        layout != "channels_last" if op == "clone_channels_last" else layout == "zero_dim" and op in ("split", "cat")
    )
    seen, result = check(backend, lambda ops: FUNCTIONAL[op](ops, INPUTS[layout](backend)), raises)
    if not raises:
        assert all(t._version == 0 and not t._is_view() for t in (result if op == "split" else [result]))
        if backend.name != "fallback" and op != "copy":
            assert (seen.launches == 0) == (layout == "empty")


def test_copy_keeps_the_whole_storage(backend):
    result = torch.ops.gemscopy.copy(backend.arange(10)[1:7:2], backend.tensor([-1.0]))
    assert result.as_strided((10,), (1,), 0).tolist() == [0, -1, 2, -1, 4, -1, 6, 7, 8, 9]


OUT_FORMS = {
    "as_strided_copy": lambda ops, x, out: ops.as_strided_copy.out(x, x.shape, x.stride(), out=out),
    "lift_fresh_copy": lambda ops, x, out: ops.lift_fresh_copy.out(x, out=out),
    "zero": lambda ops, x, out: ops.zero.out(x, out=out),
    "split": lambda ops, x, out: ops.split_with_sizes_copy.out(x, [2], out=[out]),
    "cat": lambda ops, x, out: ops.cat.out([x[:1], x[1:]], out=out),
}
# Each makes an `out` for the input, which is the first 2 x 3 elements of a longer storage.
OUTS = {
    "right_shape": lambda b, x: b.arange(2, 3) + 9,
    "empty": lambda b, x: b.arange(0),
    "equal_count": lambda b, x: b.arange(3, 2),
    "offset_kept": lambda b, x: b.arange(4)[3:],
    "wrong_dtype": lambda b, x: b.arange(2, 3, dtype=f64),
    "wrong_dtype_and_shape": lambda b, x: b.arange(1, dtype=i64),
    "other_device": lambda b, x: torch.empty(2, 3, device="meta"),
    "with_gaps": lambda b, x: b.arange(2, 8)[:, 1:7:2],
    "transposed": lambda b, x: b.arange(3, 2).T,
    "stride_zero": lambda b, x: b.arange(3).expand(2, 3),
    "the_input": lambda b, x: x,
    "overlapping_the_input": lambda b, x: x.as_strided((2, 3), (3, 1), 2),
    "neg_view": lambda b, x: b.arange(2, 3)._neg_view(),
    "leaf": lambda b, x: b.arange(2, 3).requires_grad_(),
}
REFUSED_BY = {
    "wrong_dtype": set(OUT_FORMS) - {"cat"},
    "wrong_dtype_and_shape": OUT_FORMS,
    "other_device": OUT_FORMS,
    "stride_zero": OUT_FORMS,
    "the_input": {"cat"},
    "overlapping_the_input": {"cat", "split"},
    "neg_view": {"split"},
    "leaf": set(OUT_FORMS) - {"split"},
}


@pytest.mark.parametrize("op", OUT_FORMS)
@pytest.mark.parametrize("out", OUTS)
def test_out(backend, op, out):
    def call(ops, where=backend):
        x = where.arange(12)[:6].view(2, 3)
        return OUT_FORMS[op](ops, x, OUTS[out](where, x))

    raises = op in REFUSED_BY.get(out, ())
    if op == "split" and backend.name == "cuda":
        # On a GPU aten's fused path bumps no version, skips checks and mishandles transposes: the CPU's is the oracle.
        cpu = type(backend)("fallback")
        _, result = assert_like_aten(lambda ops: call(ops, cpu), raises)
        if raises:
            with pytest.raises(type(result)):
                call(torch.ops.gemscopy)
        else:
            x = backend.arange(12)[:6].view(2, 3)
            target = OUTS[out](backend, x)
            with backend.served() if out != "the_input" else torch.no_grad():
                OUT_FORMS[op](torch.ops.gemscopy, x, target)
            assert target.tolist() == [[0, 1, 2], [3, 4, 5]] and target._version > 0
    else:
        check(backend, call, raises, lazy_bits=out == "neg_view")


@pytest.mark.parametrize("op", OUT_FORMS)
def test_out_with_an_input_that_requires_grad(backend, op):
    out = backend.arange(2, 3)
    if op == "cat":
        with pytest.raises(RuntimeError, match="don't support automatic differentiation"):
            OUT_FORMS[op](torch.ops.gemscopy, backend.arange(2, 3).requires_grad_(), out)
        return
    OUT_FORMS[op](torch.ops.gemscopy, backend.arange(2, 3).requires_grad_(), out)
    assert out.requires_grad == (op != "split")
    if op != "split":
        with pytest.raises(RuntimeError, match="not implemented"):
            out.sum().backward()


@pytest.mark.parametrize("op", OUT_FORMS)
def test_out_may_be_a_leaf_under_no_grad(backend, op):
    out = (backend.arange(2, 3) + 9).requires_grad_()
    with torch.no_grad(), backend.served():
        OUT_FORMS[op](torch.ops.gemscopy, backend.arange(2, 3), out)
    assert out[1, 2] == (0 if op == "zero" else 5)


def test_resizing_a_non_empty_out_warns(backend):
    with pytest.warns(UserWarning, match="An output with one or more elements was resized"):
        gemscopy.lift_fresh_copy(backend.arange(2, 3), out=backend.arange(6))


@pytest.mark.parametrize("form", OUT_FORMS)
def test_out_that_is_the_broadcast_input(backend, form):
    def call(ops):
        x = backend.arange(2, 1).expand(2, 3)
        return OUT_FORMS[form](ops, x, x)

    assert_like_aten(call, raises=form != "split", versions=False)


def test_out_that_overlaps_itself_is_accepted(backend):
    buffer = backend.arange(5)
    with backend.served():
        gemscopy.lift_fresh_copy(backend.arange(2, 3) + 10, out=buffer.as_strided((2, 3), (1, 1)))
    first, second, third, fourth, untouched = buffer.tolist()
    assert (first, fourth, untouched) == (10, 15, 4) and second in (11, 13) and third in (12, 14)


# Of three elements in a storage of ten. A neg view's strides address its compact clone.
VIEWS_OF_THE_INPUT = [
    ([2], [1], None), ([2], [1], 0), ([0, 3], [100, 100], 1000), ([], [], None), ([4, 2], [0, 1], None),
    ([1] * 69 + [2], [1] * 70, None),
]  # fmt: skip
VIEWS_OF_THE_STORAGE = [([6], [1], None), ([3], [3], 0), ([3, 3], [1, 1], 0)]
BAD_VIEWS = [
    ([8], [1], None), ([3], [4], 2), ([2], [-1], None), ([1], [-1], None), ([0], [-1], None), ([0], [1], -1),
    ([-1], [1], None), ([2], [1, 1], None), ([2**40, 2**40], [2**40, 1], 0), ([3], [2**62], 0),
    ([2**62, 2**62], [0, 0], 0), ([2], [1], 2**63 - 1), ([], [], 10),
]  # fmt: skip


@pytest.mark.parametrize("view", VIEWS_OF_THE_INPUT + VIEWS_OF_THE_STORAGE + BAD_VIEWS, ids=lambda view: str(view)[:40])
@pytest.mark.parametrize("neg", [False, True])
def test_as_strided_arguments(backend, view, neg):
    def call(ops):
        x = backend.arange(10)[3:6]
        return ops.as_strided_copy(x._neg_view() if neg else x, *view)

    if len(view[0]) > 25 and backend.name == "cuda" and not neg:
        assert call(torch.ops.gemscopy).flatten().tolist() == [3, 4]  # aten's CUDA kernels stop at 25 dimensions
    else:
        check(backend, call, view in BAD_VIEWS or (neg and view in VIEWS_OF_THE_STORAGE), lazy_bits=neg)


@pytest.mark.parametrize(
    ("shape", "sizes", "dim"),
    [
        ((2, 5), [1, 0, 4], -1), ((7,), [2, 3], 0), ((7,), [8, -1], 0), ((), [1], 0), ((4,), [4], 1), ((4,), [4], -2),
        ((4,), [], 0), ((0, 3), [], 0), ((0, 3), [1, 2], 1), ((4,), [2**62, 2**62, 5], 0),
    ],
)  # fmt: skip
def test_split_arguments(backend, shape, sizes, dim):
    is_valid = shape in ((2, 5), (0, 3))
    check(backend, lambda ops: ops.split_with_sizes_copy(backend.arange(*shape), sizes, dim), raises=not is_valid)


def pair(make):
    return lambda ops, b: ops.copy_(*make(b.arange(8), b.arange(3, 3), b))


def complex_values(b):
    return b.tensor([3 + 4j, 1 - 2j])


IN_PLACE = {
    "broadcast": pair(lambda x, m, b: (m, x[:3])),
    "equal_count": pair(lambda x, m, b: (b.arange(2, 3), b.arange(3, 2))),
    "flat_source": pair(lambda x, m, b: (b.arange(2, 3), x[:6])),
    "source_of_higher_rank": pair(lambda x, m, b: (x[:3], m[:1])),
    "zero_dim_from_one_dim": pair(lambda x, m, b: (x[0], m[0, :1])),
    "empty_with_a_wrong_source": pair(lambda x, m, b: (m[:0], x[:2])),
    "empty": pair(lambda x, m, b: (m[:0], x[:3])),
    "stride_zero": pair(lambda x, m, b: (x[:3].expand(3, 3), m)),
    "stride_zero_same_view": pair(lambda x, m, b: (x.expand(2, 8), x.expand(2, 8))),
    "stride_zero_and_empty": pair(lambda x, m, b: (x[:0].expand(2, 0), m[:2, :0])),
    "same_view": pair(lambda x, m, b: (m, m.view(3, 3))),
    "same_bytes_other_dtype": pair(lambda x, m, b: (x.view(torch.int32), x)),
    "shifted": pair(lambda x, m, b: (x[1:], x[:-1])),
    "own_transpose": pair(lambda x, m, b: (m, m.T)),
    "own_row": pair(lambda x, m, b: (m, m[0])),
    "own_element": pair(lambda x, m, b: (x, x[1])),
    "into_a_leaf": pair(lambda x, m, b: (m.requires_grad_(), x[:3])),
    "into_a_view_of_a_leaf": pair(lambda x, m, b: (m.requires_grad_()[0], x[:3])),
    "zero_a_leaf": lambda ops, b: ops.zero_(b.arange(3).requires_grad_()),
    "fill_a_view_of_a_leaf": lambda ops, b: ops.fill_.Scalar(b.arange(3).requires_grad_()[1:], 1),
    "zero_stride_zero": lambda ops, b: ops.zero_(b.arange(3).expand(2, 3)),
    "fill_stride_zero": lambda ops, b: ops.fill_.Scalar(b.arange(3).expand(2, 3), 4),
    "zero_empty": lambda ops, b: ops.zero_(b.arange(3, 4)[3:]),
    "fill_empty": lambda ops, b: ops.fill_.Scalar(b.arange(3, 4)[3:], 1),
    "fill_empty_out_of_range": lambda ops, b: ops.fill_.Scalar(b.arange(0, dtype=torch.uint8), 300),
    "tensor_overload": lambda ops, b: ops.copy_.Tensor(b.arange(2, 3), b.arange(3)),
    "int_on_a_slice": lambda ops, b: ops.copy_.int(b.arange(2, 4, dtype=torch.int32)[:, 1:3], 7),
    "int_stride_zero": lambda ops, b: ops.copy_.int(b.arange(3).expand(2, 3), 7),
    "foreach_broadcast": lambda ops, b: ops._foreach_copy_(
        [b.arange(2, 3), b.arange(0)], [b.arange(3) + 5, b.arange(1)]
    ),
    "foreach_casts": lambda ops, b: ops._foreach_copy_(
        [b.arange(3, dtype=f16), b.arange(2)], [-b.arange(3), b.arange(2, dtype=i64) + 4]
    ),
    "foreach_wrong_length": lambda ops, b: ops._foreach_copy_([b.arange(3)], [b.arange(3), b.arange(3)]),
    "foreach_second_is_wrong": lambda ops, b: ops._foreach_copy_(
        [b.arange(3), b.arange(3)], [-b.arange(3), b.arange(4)]
    ),
}
LAZY_BITS = {
    "same_bytes_negated": pair(lambda x, m, b: (x, x._neg_view())),
    "conj_source": pair(lambda x, m, b: (complex_values(b) * 0, complex_values(b).conj())),
    "conj_destination": pair(lambda x, m, b: (complex_values(b).conj(), complex_values(b) * 2)),
    "neg_into_bool": pair(lambda x, m, b: (x.bool(), x._neg_view())),
    "zero_neg": lambda ops, b: ops.zero_(b.arange(3)._neg_view()),
    "fill_conj": lambda ops, b: ops.fill_.Scalar(complex_values(b).conj(), 1 + 2j),
    "fill_neg_stride_zero": lambda ops, b: ops.fill_.Scalar(b.arange(3)._neg_view().expand(2, 3), 1),
    "split_conj": lambda ops, b: ops.split_with_sizes_copy(complex_values(b).conj(), [1, 1]),
    "cat_conj": lambda ops, b: ops.cat([complex_values(b).conj(), complex_values(b)]),
    "lift_conj": lambda ops, b: ops.lift_fresh_copy(complex_values(b).conj()),
    "copy_from_conj": lambda ops, b: ops.copy(complex_values(b), complex_values(b).conj()),
    "copy_into_conj": lambda ops, b: ops.copy(complex_values(b).conj()[:1], complex_values(b)[1]),
}
REFUSED = {
    "equal_count", "flat_source", "source_of_higher_rank", "zero_dim_from_one_dim", "empty_with_a_wrong_source",
    "stride_zero", "shifted", "own_transpose", "own_row", "own_element", "into_a_leaf", "into_a_view_of_a_leaf",
    "zero_a_leaf", "fill_a_view_of_a_leaf", "fill_empty_out_of_range", "foreach_wrong_length",
    "foreach_second_is_wrong", "neg_into_bool", "fill_neg_stride_zero",
}  # fmt: skip


@pytest.mark.parametrize("case", IN_PLACE)
def test_in_place(backend, case):
    check(backend, lambda ops: IN_PLACE[case](ops, backend), case in REFUSED)


@pytest.mark.parametrize("case", LAZY_BITS)
def test_conj_and_neg_bits(backend, case):
    seen, _ = check(backend, lambda ops: LAZY_BITS[case](ops, backend), case in REFUSED, lazy_bits=True)
    assert seen.fallbacks or seen.launches or case in REFUSED
    if backend.name != "fallback" and case not in REFUSED:
        assert seen.fallbacks if case in ("zero_neg", "fill_conj") else seen.launches and not seen.fallbacks


def test_zero_tensors(backend):
    zeros = torch._efficientzerotensor(5, device=backend.device)
    assert torch.ops.gemscopy.copy_(backend.arange(3), zeros).tolist() == [0, 0, 0]
    with pytest.raises(RuntimeError, match="immutable"):
        torch.ops.gemscopy.copy_(zeros, backend.arange(5))


def test_inference_mode(backend):
    normal = backend.arange(3)
    with torch.inference_mode():
        inference = backend.arange(3)
        gemscopy.copy_(inference, normal + 1)
        gemscopy.zero_(normal)
    assert inference.tolist() == [1, 2, 3] and normal._version == 1
    for result in (gemscopy.lift_fresh_copy(inference), gemscopy.zero(inference), gemscopy.cat([inference])):
        assert not result.is_inference()


SCALARS = [
    (torch.uint8, 300), (torch.uint8, -256), (torch.uint8, -1), (torch.uint8, -255), (torch.uint8, -1.0),
    (torch.uint8, 255.5), (torch.uint8, 2.7), (torch.int8, 128), (torch.int32, 2**31), (torch.int32, math.nan),
    (torch.int32, math.inf), (i64, 2**63), (i64, 2**64), (i64, 2**53 + 1), (torch.uint64, 2**64 - 1),
    (torch.uint64, -1), (f16, -65504),
    (f16, 65505.0), (f16, 70000), (f16, math.inf), (f32, 1e39), (torch.bfloat16, 1e39), (torch.float8_e4m3fn, 1000.0),
    (torch.float8_e4m3fn, math.inf), (f32, 1 + 0j), (f32, 1 + 2j), (torch.bool, 2), (torch.bool, 0.5),
    (torch.bool, math.nan), (f64, 0.1), (f32, -0.0), (f32, True), (torch.complex64, 1e39j),
]  # fmt: skip


@pytest.mark.parametrize(("dtype", "value"), SCALARS, ids=short)
@pytest.mark.filterwarnings("ignore:Casting complex")
def test_scalars(backend, dtype, value):
    def outcome(call):
        target = backend.arange(4, dtype=dtype)
        try:
            call(target, value)
        except (RuntimeError, OverflowError) as error:
            assert target.float().tolist() == backend.arange(4, dtype=dtype).float().tolist()
            return type(error)
        return target.view(torch.uint8).tolist()

    assert outcome(gemscopy.fill_) == outcome(torch.Tensor.fill_)
    # A number goes through the CPU's cast, which the interpreter's kernels replace with the GPU's.
    if not (backend.name == "interpreter" and dtype == torch.int32 and isinstance(value, float)):
        assert outcome(gemscopy.copy_) == outcome(torch.Tensor.copy_)
    overload = type(value).__name__
    if overload in ("int", "float"):
        raises = outcome(torch.Tensor.fill_) is RuntimeError or (overload == "int" and value >= 2**63)
        check(backend, lambda ops: getattr(ops.copy_, overload)(backend.arange(4, dtype=dtype), value), raises)


def test_a_number_resolves_to_the_range_checked_overload(backend):
    with pytest.raises(RuntimeError, match="overflow"):
        torch.ops.gemscopy.copy_(backend.arange(2, dtype=torch.uint8), 300)
    assert gemscopy.copy_(backend.arange(2, dtype=torch.uint8), 300).tolist() == [44, 44]


def channels_last(b, channels):
    return b.arange(2, channels, 3, 3).to(memory_format=torch.channels_last)


LISTS = {
    "promotion": lambda b: (
        [b.arange(2, 2, dtype=i64), b.arange(1, 2, dtype=f16), b.arange(1, 2, dtype=torch.bool)],
        0,
    ),
    "promotion_of_equal_sizes": lambda b: ([b.arange(2, 2, dtype=dtype) for dtype in (i64, f16, torch.bool)], 0),
    "two_halves": lambda b: ([b.arange(2, dtype=torch.bfloat16), b.arange(2, dtype=f16)], 0),
    "float8_and_float": lambda b: ([b.arange(2, dtype=torch.float8_e5m2), b.arange(2)], 0),
    "legacy_empty": lambda b: ([b.arange(0, dtype=f64), b.arange(2, 3), b.arange(0), b.arange(2, 1)], 1),
    "only_legacy_empty": lambda b: ([b.arange(0), b.arange(0)], 0),
    "only_legacy_empty_bad_dim": lambda b: ([b.arange(0)], 3),
    "empty_piece": lambda b: ([b.arange(2, 0), b.arange(2, 3)], -1),
    "broadcast_and_strided": lambda b: ([b.arange(3).expand(3, 3), b.arange(3, 3).T], 1),
    "channels_last": lambda b: ([channels_last(b, 2), channels_last(b, 2)], 1),
    "mixed_formats": lambda b: ([channels_last(b, 2), b.arange(2, 2, 3, 3)], 1),
    "channels_last_and_legacy_empty": lambda b: ([channels_last(b, 2), b.arange(0)], 1),
    "one_tensor": lambda b: ([b.arange(2, 3).T], 0),
    "wrong_size": lambda b: ([b.arange(2, 3), b.arange(3, 3)], 1),
    "wrong_rank": lambda b: ([b.arange(2, 3), b.arange(3)], 0),
    "wrong_empty": lambda b: ([b.arange(2, 3), b.arange(0, 2)], 0),
    "zero_dim": lambda b: ([b.arange(), b.arange()], 0),
    "bad_dim": lambda b: ([b.arange(2, 3)], 3),
}
REFUSED_BY_BOTH = {"float8_and_float", "wrong_size", "wrong_rank", "wrong_empty", "bad_dim"}
REFUSED_LISTS = {
    "cat": REFUSED_BY_BOTH | {"zero_dim"},
    "stack": REFUSED_BY_BOTH
    | {"promotion", "legacy_empty", "only_legacy_empty_bad_dim", "empty_piece", "channels_last_and_legacy_empty"},
}


@pytest.mark.parametrize("op", ["cat", "stack"])
@pytest.mark.parametrize("case", LISTS)
def test_cat_and_stack(backend, op, case):
    check(backend, lambda ops: getattr(ops, op)(*LISTS[case](backend)), case in REFUSED_LISTS[op])


@pytest.mark.parametrize("case", LISTS)
def test_cat_into_an_empty_out(backend, case):
    check(
        backend,
        lambda ops: ops.cat.out(*LISTS[case](backend), out=backend.arange(0, dtype=f64)),
        case in REFUSED_LISTS["cat"],
    )


@pytest.mark.parametrize(
    "call",
    [lambda ops: ops.cat([]), lambda ops: ops.stack([]), lambda ops: ops._foreach_copy_([], [])],
    ids=["cat", "stack", "foreach"],
)
def test_empty_lists(call):
    assert_like_aten(call, raises=True)


def test_schemas_are_atens():
    names = [name for name in torch._C._dispatch_get_all_op_names() if name.startswith("gemscopy::")]
    assert len(names) == 21
    for name in names:
        op, _, overload = name.removeprefix("gemscopy::").partition(".")
        ours, theirs = (
            getattr(getattr(space, op), overload or "default") for space in (torch.ops.gemscopy, torch.ops.aten)
        )
        assert str(ours._schema).removeprefix("gemscopy") == str(theirs._schema).removeprefix("aten")


@pytest.mark.parametrize("op", FUNCTIONAL)
@pytest.mark.parametrize("layout", INPUTS)
def test_meta_and_fake_results_have_the_real_layout(op, layout):
    def outcome(x):
        try:
            results = FUNCTIONAL[op](torch.ops.gemscopy, x)
        except (RuntimeError, IndexError, ValueError):
            return "refused"
        return [(*geometry(result), result.dtype) for result in tree_leaves(results)]

    real = INPUTS[layout](Backend("fallback"))
    meta = torch.empty(real.untyped_storage().nbytes() // 4, device="meta").as_strided(*geometry(real))
    with FakeTensorMode() as mode:
        fake = outcome(mode.from_tensor(real))
    assert outcome(real) == outcome(meta) == fake
