"""Where gemscopy promises more than aten does."""

import pytest
import torch

import gemscopy
from gemscopy._testing import substituted
from support.backends import on_kernels
from support.oracle import assert_refused
from support.processes import python

O = torch.ops.gemscopy  # noqa: E741

REFUSED = {
    "bounds_before_resize": lambda ops, x, b: ops.as_strided_copy.out(x, [8], [1], out=x),
    "dtype_before_resize": lambda ops, x, b: ops.zero.out(x, out=b.arange(1, dtype=torch.int8)),
    "last_out_has_wrong_dtype": lambda ops, x, b: ops.split_with_sizes_copy.out(
        x, [1, 3], out=[-x[:2], x[1:].double()]
    ),
    "too_few_outs": lambda ops, x, b: ops.split_with_sizes_copy.out(x, [1, 3], out=[-x[:1]]),
    "last_out_overlaps_its_piece": lambda ops, x, b: ops.split_with_sizes_copy.out(x, [1, 3], out=[-x[:1] - 1, x[:3]]),
    "resized_out_would_overlap": lambda ops, x, b: ops.split_with_sizes_copy.out(x, [1, 3], out=[-x[:1] - 1, x[:0]]),
    "last_pair_is_wrong": lambda ops, x, b: ops._foreach_copy_([x, -x], [-x, x[:3]]),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_call_that_raises_changes_nothing(backend, case):
    assert_refused(lambda ops: REFUSED[case](ops, backend.arange(4), backend))


@pytest.mark.parametrize(
    "write",
    [
        lambda ops, t, x: ops.copy_(t, x),
        lambda ops, t, x: ops.zero_(t),
        lambda ops, t, x: ops.fill_.Scalar(t, 9),
        lambda ops, t, x: ops.lift_fresh_copy.out(x, out=t),
        lambda ops, t, x: ops.split_with_sizes_copy.out(x, [4], out=[t]),
        lambda ops, t, x: ops._foreach_copy_([x + 1, t], [x, x]),
    ],
)
def test_an_inference_tensor_is_refused_before_it_is_written(backend, write):
    with torch.inference_mode():
        target = backend.arange(4) + 1
    assert_refused(lambda ops: write(ops, target, backend.arange(4)), match="inference tensor")


def test_out_whose_storage_cannot_grow():
    fixed = torch.frombuffer(bytearray(8), dtype=torch.float32)
    outs = [torch.empty(0), fixed]
    assert_refused(lambda ops: ops.split_with_sizes_copy.out(torch.ones(5), [1, 4], out=outs), match="not resizable")


def test_a_freed_storage_is_an_error(backend):
    freed = backend.arange(8)
    freed.untyped_storage().resize_(0)
    for call in (lambda: gemscopy.copy_(backend.arange(8), freed), lambda: gemscopy.copy_(freed, backend.arange(8))):
        with pytest.raises(RuntimeError, match="its storage holds 0"):
            call()


@pytest.mark.parametrize(
    ("dst", "src"),
    [
        (lambda m: m[:, 1:], lambda m: m[:, :-1]),
        (lambda m: m[:, :-1], lambda m: m[:, 1:]),
        (lambda m: m.view(-1)[2::2], lambda m: m.view(-1)[:-2:2]),
        (lambda m: m[:40, :40], lambda m: m[:40, :40].T),
        (lambda m: m[:, :50], lambda m: m[:, 7:8]),
    ],
)
def test_overlap_behaves_as_through_a_temporary(backend, dst, src):
    actual, expected = backend.arange(48, 64), backend.arange(48, 64)
    dst(expected).copy_(src(expected).clone())
    with backend.served():
        gemscopy.copy_(dst(actual), src(actual))
    assert torch.equal(actual, expected)


@pytest.mark.parametrize(
    ("dst", "src"),
    [
        (lambda m: m[:, :4], lambda m: m[:, 4:]),
        (lambda m: m[::2], lambda m: m[1::2]),
        (lambda m: m[:, 1::2], lambda m: m[:, ::2]),
        (lambda m: m[:4], lambda m: m[4:]),
        (lambda m: m[:4, 4:], lambda m: m[:4, :4].T),
        (lambda m: m.view(-1)[:63].view(9, 7)[:, 1::2], lambda m: m.view(-1)[:63].view(9, 7)[:, :-1:2]),
        (lambda m: m.view(-1)[:60:6], lambda m: m.view(-1)[3:43:4]),
        (lambda m: m.view(torch.int32), lambda m: m),
        (lambda m: m.view(torch.int16)[:, 1::2], lambda m: m),
    ],
)
def test_views_without_a_hazard_need_no_temporary(kernels, dst, src):
    m = kernels.arange(8, 8)
    expected = src(m).to(dst(m).dtype, copy=True)
    with on_kernels() as seen:
        gemscopy.copy_(dst(m), src(m))
    assert seen.launches == 1 and torch.equal(dst(m), expected)


@pytest.mark.parametrize(
    ("src", "distinct"),
    [
        (lambda m: m[:, 7:8], 48),
        (lambda m: m[:, 7:8].expand(48, 50), 48),
        (lambda m: m.view(-1)[:97].unfold(0, 50, 1), 97),
    ],
)
def test_a_temporary_holds_only_distinct_elements(kernels, src, distinct):
    m = kernels.arange(48, 64)
    expected = src(m).clone().expand(48, 50)
    with (
        on_kernels(),
        torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU], profile_memory=True) as profile,
    ):
        gemscopy.copy_(m[:, :50], src(m))
    sizes = [event.nbytes() for event in profile.profiler.kineto_results.events() if event.name() == "[memory]"]
    assert max(sizes) == (4 * distinct if kernels.device == "cpu" else 512) and torch.equal(m[:, :50], expected)


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize(
    ("first", "second"),
    [
        (lambda m: m[..., 1:], lambda m: m[..., :-1]),
        (lambda m: m[:, 3:, :-2], lambda m: m[:, :-3, 2:]),
        (lambda m: m[1:, :, ::2].permute(2, 0, 1), lambda m: m[:-1, :, ::2].permute(2, 0, 1)),
        (lambda m: m.view(-1)[2::2], lambda m: m.view(-1)[:-2:2]),
        (lambda m: m.view(torch.int32)[..., 1:], lambda m: m[..., :-1]),
        (lambda m: m[..., 1:], lambda m: m[..., :-1]._neg_view()),
    ],
)
def test_a_shift_takes_a_bounded_temporary(backend, first, second, step):
    actual, expected = backend.arange(5, 12, 50), backend.arange(5, 12, 50)
    (dst, src), (wanted, source) = ([first(m), second(m)][::step] for m in (actual, expected))
    wanted.copy_(source.clone())
    with substituted(thresholds={"overlap.shift_bytes": 1024}):
        assert "shift" in gemscopy.explain(dst, src) or src.is_neg() or dst.is_neg()
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU], profile_memory=True) as profile:
            gemscopy.copy_(dst, src)
    sizes = [event.nbytes() for event in profile.profiler.kineto_results.events() if event.name() == "[memory]"]
    assert max(sizes) == 1024 and torch.equal(actual, expected)


@pytest.mark.gpu
@pytest.mark.slow
def test_overlap_does_not_run_out_of_memory_under_the_override():
    source = """
        import torch, gemscopy
        torch.cuda.set_per_process_memory_fraction(500 * 2**20 / torch.cuda.get_device_properties(0).total_memory)
        x = torch.arange(512.0, device="cuda").repeat(400, 512, 1)
        gemscopy.enable()
        x[..., 1:].copy_(x[..., :-1])
        assert not gemscopy.stats()["fallbacks"] and torch.cuda.max_memory_allocated() <= x.nbytes + 2**26
        assert all((plane[:, 1:] == torch.arange(511, device="cuda")).all() for plane in x)
        x[:, 1:, 1:].copy_(x[:, 1:, 1:].mT)
        assert gemscopy.stats()["fallbacks"] == {"overlap": 1}
    """
    python(source)


def test_cat_leaves_an_input_that_is_already_in_its_place(kernels):
    cache, new = kernels.arange(4, 8), -kernels.arange(4, 2)
    expected = torch.cat([cache[:, :3], new], 1)
    with on_kernels() as seen:
        gemscopy.cat([cache[:, :3], new], 1, out=cache[:, :5])
    assert seen.launches == 1 and torch.equal(cache[:, :5], expected)


def test_split_into_transposed_outs(backend):
    x = backend.arange(4, 6)
    outs = [backend.arange(2, 4).T, backend.arange(4, 4).T]
    with backend.served():
        gemscopy.split_with_sizes_copy(x, [2, 4], 1, out=outs)
    assert torch.equal(torch.cat(outs, 1), x)
    assert [out._version for out in outs] == [1, 1]


def test_pieces_that_overlap_run_in_order(backend):
    x = backend.arange(4)
    with backend.served():
        gemscopy.split_with_sizes_copy(x, [2, 2], out=[x[2:], x[:2]])
    assert x.tolist() == [0, 1, 0, 1]

    a, b, c = (backend.tensor([float(i)] * 3) for i in range(3))
    with backend.served():
        gemscopy.foreach_copy_([b, c, a, a[1:]], [a + 5, b, c * 0 + 7, b[1:]])
    assert [t.tolist() for t in (a, b, c)] == [[7, 5, 5], [5] * 3, [5] * 3]


def test_interleaved_outs_share_a_launch(kernels):
    x, buffer = kernels.arange(5, 6), kernels.arange(5, 6)
    with on_kernels() as seen:
        gemscopy.split_with_sizes_copy(x, [2, 2, 2], 1, out=buffer.split(2, 1)[::-1])
    assert seen.launches == 1 and torch.equal(buffer, torch.cat(x.split(2, 1)[::-1], 1))


@pytest.mark.filterwarnings("ignore:An output with one or more")
def test_out_may_be_an_input_that_it_outgrows(backend):
    x = backend.arange(2, 2)
    assert gemscopy.cat([x, x.T], 1, out=x).tolist() == [[0, 1, 0, 2], [2, 3, 1, 3]]
    y = backend.arange(2)
    assert gemscopy.as_strided_copy(y, [300, 2], [0, 1], out=y).tolist() == [[0, 1]] * 300


def test_bool_bytes(backend):
    raw = backend.tensor([0, 2, 255, 1, 7, 0], torch.uint8)
    assert gemscopy.lift_fresh_copy(raw.view(torch.bool)[::2]).view(torch.uint8).tolist() == [0, 255, 7]
    assert gemscopy.copy_(backend.arange(6), raw.view(torch.bool)).tolist() == [0, 1, 1, 1, 1, 0]


@pytest.mark.filterwarnings("ignore:Sparse")
def test_copy_of_csr_raises():
    csr = torch.eye(2).to_sparse_csr()
    with pytest.raises(RuntimeError, match="layout SparseCsr"):
        O.copy(csr, csr)


def test_overwriting_a_saved_tensor_is_noticed(backend):
    weight, saved = backend.arange(3).requires_grad_(), backend.arange(3)
    loss = (weight * saved).sum()
    O.zero_(saved)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_a_lazy_clone_is_not_written_through(backend):
    original = backend.arange(4)
    with backend.served():
        gemscopy.fill_(original._lazy_clone(), 7)
        gemscopy.copy_(original._lazy_clone(), backend.arange(4) + 1)
    assert original.tolist() == [0, 1, 2, 3]
