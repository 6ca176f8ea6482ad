"""The kernels that add: every variant, each of aten's orders, the sort, and bad indices."""

import functools

import pytest
import torch

import gemscopy
from aot_kernels.compiler.variants import VARIANTS
from gemscopy._check.atens_sums import in_fixed_order, is_misplaced
from gemscopy._inspect import activity
from gemscopy._random_calls.tensors import Layout, Spec
from gemscopy._testing import plans_of, substituted
from support import atens_sums
from support.backends import on_kernels, written_once
from support.device_asserts import assert_each_call_asserts
from support.interpreter import interpreted
from support.tensors import assert_same_bits, short
from support.variants import check_variant

aten = torch.ops.aten
SUM_VARIANTS = [one.name for one in VARIANTS if one.kind or one.family.startswith(("sort", "segments"))]
# So that few indices reach the radix sort, and each list of segments.
SMALL = {"most_compared_indices": 0, "fewest_indices_by_position": 0}
SMALL |= {"short_segment": 8, "medium_segment": 20, "long_segment": 60}


def planned_small(**more):
    return substituted(thresholds={f"ordered_sum.{name}": value for name, value in (SMALL | more).items()})


def uneven(*shape, dtype=torch.float32):
    """Terms whose sum depends on their order."""
    return (torch.randn(shape) * 4 ** torch.randn(shape)).to(dtype)


def skewed(count, rows):
    return (torch.rand(count) ** 5 * rows).long()


SUMS = "index_add_", "_index_put_impl_", "unfold_backward"


@pytest.mark.parametrize("name", SUM_VARIANTS)
def test_variant(kernels, name):
    check_variant(name, kernels.device, SUMS)


@pytest.mark.parametrize("name", [name for name in SUM_VARIANTS if "atomic" in name and "float" in name])
def test_variant_without_the_atomics_of_compute_capability_9(name):
    with interpreted(arch=80):
        check_variant(name, "cpu", SUMS)


def put(width, count, dtype):
    arguments = uneven(20, width, dtype=dtype), [skewed(count, 20)], uneven(count, width, dtype=dtype), True
    return aten.index_put, atens_sums.index_put, arguments


def embedding(count, dtype, by_frequency=False):
    arguments = uneven(count, 8, dtype=dtype), skewed(count, 20), 20, 3, by_frequency
    return aten.embedding_dense_backward, atens_sums.embedding_backward, arguments


def bag(count, dtype, mode):
    of_terms, weights = torch.arange(count) // 3, uneven(count, dtype=dtype) if mode == 0 else None
    counts = skewed(count, 20), of_terms, of_terms.bincount(), of_terms[:0]
    arguments = uneven(len(counts[2]), 8, dtype=dtype), *counts, 20, mode == 0, mode, weights, 3
    return aten._embedding_bag_dense_backward, atens_sums.embedding_bag_backward, arguments


ORDERS = {
    "by_lanes": functools.partial(put, 1, 400),
    "terms_first": functools.partial(put, 24, 200),
    "one_by_one": functools.partial(put, 40, 200),
    "by_position": functools.partial(embedding, 300),
    "by_tens": functools.partial(embedding, 3100),
    "by_frequency": functools.partial(embedding, 300, by_frequency=True),
    "weighed_bags": functools.partial(bag, 300, mode=0),
    "means_of_bags": functools.partial(bag, 300, mode=1),
}


def on(device, arguments):
    return torch.utils._pytree.tree_map_only(torch.Tensor, lambda tensor: tensor.to(device), arguments)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=short)
@pytest.mark.parametrize("order", ORDERS)
def test_order(kernels, order, dtype):
    op, reference, arguments = ORDERS[order](dtype)
    moved = on(kernels.device, arguments)
    with gemscopy.override(), planned_small(), on_kernels() as seen:
        actual = op(*moved)
    assert any("ordered_sum_long" in kernel for kernel in seen.kernels)
    assert_same_bits(actual.cpu(), reference(*arguments))


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16], ids=short)
@pytest.mark.parametrize("order", ORDERS)
def test_the_reference_has_atens_order(order, dtype):
    op, reference, arguments = ORDERS[order](dtype)
    assert_same_bits(in_fixed_order(op)(*on("cuda", arguments)).cpu(), reference(*arguments))


def test_the_terms_tell_the_orders_apart():
    table, places, terms = uneven(20), skewed(400, 20), uneven(400)
    sums = [
        order(table, places, terms) for order in (atens_sums.one_by_one, atens_sums.terms_first, atens_sums.by_lanes)
    ]
    sums.append(atens_sums.one_by_one(table, places.flip(0), terms.flip(0)))
    assert len(torch.stack(sums).unique(dim=0)) == len(sums)


@pytest.mark.parametrize("most_unscanned", [0, 2**30])
@pytest.mark.parametrize(("count", "rows"), [(64, 2), (2049, 1025), (4500, 70000)])
def test_the_sort_is_stable_in_one_pass_and_in_several(kernels, count, rows, most_unscanned):
    arguments = torch.zeros(rows, 2), [torch.randint(40, (count,)) * 7919 % rows], uneven(count, 2), True
    planning = planned_small(most_unscanned_indices=most_unscanned, short_segment=count, medium_segment=count)
    moved = on(kernels.device, arguments)
    with gemscopy.override(), planning, on_kernels() as seen:
        actual = aten.index_put(*moved)
    assert any("sort_scan" in kernel for kernel in seen.kernels) == (most_unscanned == 0)
    assert_same_bits(actual.cpu(), atens_sums.index_put(*arguments))


@pytest.mark.parametrize(("stride", "is_wrong_in_aten"), [(7, False), (14, True)])
def test_the_stride_of_a_dimension_of_size_1_does_not_matter(stride, is_wrong_in_aten):
    layout, index = Layout((2, 1, 7), (7, stride, 1)), torch.tensor([3, 3, 0])
    table, terms = layout.view(torch.zeros(14)), torch.arange(6.0).view(2, 1, 3)
    with interpreted(), gemscopy.override(), on_kernels():
        aten.index_put_(table, [None, None, index], terms, True)
    assert torch.equal(table, torch.zeros(2, 1, 7).index_add(2, index, terms))
    arguments = (Spec(0, layout), [None, None, index], terms, True), {}
    assert is_misplaced("_index_put_impl_.default", arguments) == is_wrong_in_aten


WINDOWS = {
    "reflection": ((2, 3, 9, 8), lambda x: aten.reflection_pad2d_backward(x, x[..., :5, :5], [1, 2, 4, 0])),
    "replication": ((2, 4, 9, 8), lambda x: aten.replication_pad3d_backward(x, x[:, :3, :8, :6], [1, 1, 2, -1, 0, 1])),
    "upsampling": ((2, 11, 9, 8), lambda x: aten.upsample_nearest2d_backward(x, [9, 8], [2, 11, 4, 3])),
    "fold": ((2, 12, 15), lambda x: aten.col2im(x, [5, 7], [2, 3], [2, 1], [0, 0], [1, 1])),
    "unfold": ((19, 14, 5), lambda x: aten.unfold_backward(x, [19, 32], 1, 5, 2)),
}


@pytest.mark.parametrize("scale", [1, 4096])
@pytest.mark.parametrize("name", WINDOWS)
def test_a_window_sum_writes_each_byte_once(kernels, name, scale):
    shape, call = WINDOWS[name]
    grad = torch.randint(8, shape, device=kernels.device).float()
    actual, seen = written_once(call, grad, scale=scale)
    assert seen.ran("window_sum") and torch.equal(actual, call(grad))


def of_bags(x, indices, bags):
    return aten._embedding_bag_dense_backward(x, indices, bags, bags, bags[:0], 40, False, 0, None, -2)


# Each takes 40 x 8 numbers and 40 indices. With it are the choice to force, and whether a negative index wraps.
BAD_INDEX_CALLS = {
    "index_add_": (lambda x, i: x.index_add_(0, i, x + 1), "atomic_sum.direct", False),
    "sorted_index_add_": (lambda x, i: x.index_add_(0, i, x + 1), "atomic_sum.sorted", False),
    "scatter_add_": (
        lambda x, i: x.view(8, 40).scatter_add_(1, i.expand(8, 40), x.view(8, 40) + 1),
        "atomic_sum.staged",
        False,
    ),
    "index_put_": (lambda x, i: x.index_put_((i,), x + 1, accumulate=True), None, True),
    "embedding": (lambda x, i: aten.embedding_dense_backward(x, i, 40, -2, True), None, False),
    "bag_indices": (lambda x, i: of_bags(x, i, i * 0), None, False),
    "bags": (lambda x, i: of_bags(x, i * 0, i), None, False),
}


def call_with(name, last_index, device):
    call, choice, _ = BAD_INDEX_CALLS[name]
    index = torch.tensor([*range(39), last_index], device=device)
    table = torch.ones(40, 8, device=device)
    with gemscopy.override(), substituted(choice=choice):
        result = call(table, index)
    return result.cpu()


def outside(name):
    return 40, -41 if BAD_INDEX_CALLS[name][2] else -1, 2**32 + 1, -(2**63)


@pytest.mark.parametrize("name", BAD_INDEX_CALLS)
def test_the_ends_of_the_range_are_inside(kernels, name):
    with on_kernels():
        call_with(name, 39, kernels.device)
        call_with(name, -40 if BAD_INDEX_CALLS[name][2] else 0, kernels.device)


@pytest.mark.parametrize("name", BAD_INDEX_CALLS)
def test_an_index_out_of_range_asserts(name):
    for index in outside(name):
        with interpreted(), pytest.raises(Exception, match="index out of range"):
            call_with(name, index, "cpu")


@pytest.mark.gpu
@pytest.mark.slow
def test_an_index_out_of_range_is_a_device_side_assert():
    assert_each_call_asserts(__file__, BAD_INDEX_CALLS)


@pytest.mark.parametrize("padding", [-1, 40, 2**31 - 1])
def test_a_padding_index_need_not_be_in_range(kernels, padding):
    grad, index = kernels.arange(4, 8), kernels.tensor([padding, 2, padding, 39])
    with gemscopy.override(), planned_small(), on_kernels():
        actual = aten.embedding_dense_backward(grad, index, 40, padding, False)
    assert torch.equal(actual[[2, 39]], grad[1::2]) and actual.count_nonzero() == 16


@pytest.mark.gpu
@pytest.mark.slow
def test_tables_and_terms_beyond_2_to_the_32_bytes():
    rows, width = 2**20 + 8, 2048
    table = torch.zeros(rows, width, dtype=torch.bfloat16, device="cuda")
    column = (torch.arange(rows, device="cuda") % 61).bfloat16()
    terms, index = column[:, None].repeat(1, width), torch.arange(rows, device="cuda").flip(0)
    with gemscopy.override(), on_kernels():
        table.index_add_(0, index, terms)
        table.index_put_((index,), terms, accumulate=True)
        halved = aten.unfold_backward(terms.view(rows, 2, 1024), [rows, 1536], 1, 1024, 512)
    assert all(torch.equal(extreme, 2 * column.flip(0)) for extreme in table.aminmax(dim=1))
    assert torch.equal(halved[:, ::256], column[:, None] * halved.new_tensor([1, 1, 2, 2, 1, 1]))


def scatter(table, count, dtype=torch.float32):
    index = torch.zeros(table[0], count, dtype=torch.int64)
    return lambda: torch.zeros(table, dtype=dtype).scatter_add_(1, index, torch.ones(index.shape, dtype=dtype))


def add_rows(table, count):
    terms = table.new_ones(count, table.shape[1])
    return lambda: table.index_add_(0, torch.arange(count) % len(table), terms)


# A sum that would make aten's own atomics, and a like one that gains.
PLAIN_ATOMICS = {
    "bytes": (scatter((64, 300), 300, torch.uint8), scatter((8, 300), 300, torch.uint8)),
    "halves with gaps": tuple(add_rows(torch.zeros(500, 80).half()[:, :end], 500) for end in (77, 72)),
    "crowded halves with gaps": tuple(add_rows(torch.zeros(9, 8).half()[:, :7], count) for count in (90, 30)),
    "short rows": (scatter((4096, 300), 300), scatter((32, 40000), 40000)),
    "few indices": (add_rows(torch.zeros(4, 70001), 16), add_rows(torch.zeros(4, 70001), 17)),
}


@pytest.mark.parametrize("name", PLAIN_ATOMICS)
def test_a_sum_by_plain_atomics_is_left_to_aten(name):
    for call, fallbacks in zip(PLAIN_ATOMICS[name], (1, 0), strict=True):
        with activity() as seen:
            jobs = [plan.job for plan in plans_of(call)]
        assert seen.fallbacks["not_faster"] == fallbacks and (fallbacks or "atomic_sum" in jobs)


def test_a_transposed_source_is_staged_too():
    """As in the gradient of DeBERTa's relative attention."""
    table = torch.empty(32, 512, 512, dtype=torch.bfloat16)
    index = torch.zeros(512, 512, dtype=torch.int64).expand_as(table)
    (plan,) = plans_of(lambda: table.scatter_add_(2, index, torch.empty_like(table).mT))
    assert "atomic_sum_staged" in plan.launches[-1].kernel


@pytest.mark.parametrize("shares_indices", [False, True])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=short)
@pytest.mark.parametrize("count", [20, 70, 270, 2100])
def test_a_warp_adds_its_terms_for_a_hot_place_together(kernels, count, dtype, shares_indices):
    """Rows of each length lie otherwise across warps, and neighbours have other hot places."""
    rows, size = 37, 50
    index = ((skewed(rows * count, size).view(rows, count) + torch.arange(rows)[:, None]) % size).to(kernels.device)
    index = index[:1].expand(rows, count) if shares_indices else index
    terms = torch.randint(-1, 2, index.shape, device=kernels.device).to(dtype)
    terms[3, 0], terms[5, 9], terms[7] = torch.inf, -torch.inf, -0.0
    table = torch.full((rows, size), -0.0, dtype=dtype, device=kernels.device)
    planning = substituted(choice="atomic_sum.staged", thresholds={"atomic_sum.staged_programs": 1})
    with gemscopy.override(), planning, on_kernels() as seen:
        actual = table.scatter_add(1, index, terms)
    assert "atomic_sum_staged" in str(seen.kernels)
    assert_same_bits(actual.cpu(), table.cpu().double().scatter_add(1, index.cpu(), terms.cpu().double()).to(dtype))
