"""The indexed families, through the ops that take indices."""

import pytest
import torch
import torch.nn.functional as F

import gemscopy
from aot_kernels.compiler.variants import VARIANTS
from gemscopy._inspect import activity
from gemscopy._random_calls.tensors import BY_WIDTH
from gemscopy._testing import SCALES, planned_as_larger, substituted
from support.backends import on_kernels, storage_ranges, written_once
from support.device_asserts import assert_each_call_asserts
from support.memory import program
from support.tensors import assert_same_bits, noise

LARGE = SCALES[-1]


def values(width, device, *shape):
    return noise(torch.Size(shape).numel(), BY_WIDTH[width], device).view(shape)


def order(count, device):
    return torch.randperm(count, device=device)


def case_for(variant, device):
    """A table, its subscript, and the scale at which they reach the variant."""
    if variant.family == "indexed_staged":
        return values(variant.dst, device, 3, 37, 131)[1:], (..., order(131, device)[: 100 + (variant.vec == 1)]), LARGE
    width, length = variant.dst, 3 if variant.family == "indexed" else 75
    rows = order(45, device)
    if variant.rank > 6:  # no two of its dimensions merge
        return values(width, device, 45, *[3] * 6, 3)[(slice(None), *[slice(2)] * 6)], (rows[:30],), 1
    subscript = (slice(None), rows.int() - 45) if variant.sides == 3 else (slice(None), rows // 9, rows % 9 - 9)
    table = values(width, device, 3, *((45,) if variant.sides == 3 else (5, 9)), length)
    return table, subscript, 1 if variant.family == "indexed" else LARGE


def variants_of(*families):
    chosen = [variant for variant in VARIANTS if variant.family in families]
    return pytest.mark.parametrize("variant", chosen, ids=lambda variant: variant.name.removeprefix("gemscopy_"))


@variants_of("indexed", "indexed_joined", "indexed_staged")
def test_each_variant_looks_up(kernels, variant):
    table, subscript, scale = case_for(variant, kernels.device)
    indices = [index for index in subscript if isinstance(index, torch.Tensor)]
    result, seen = written_once(lambda *_: table[subscript], table, *indices, scale=scale)
    assert seen.kernels == {variant.name: 1}
    assert_same_bits(result, table[subscript])


@pytest.mark.parametrize("is_fill", [False, True])
@variants_of("indexed", "indexed_ragged")
def test_each_variant_writes(kernels, variant, is_fill):
    table, subscript, scale = case_for(variant, kernels.device)
    subscript = tuple(index[:30].long() if isinstance(index, torch.Tensor) else index for index in subscript)
    new = values(table.itemsize, kernels.device, *table[subscript].shape)
    results = []
    for switch in (gemscopy.override, torch.no_grad):
        buffer = (table if table._base is None else table._base).clone()
        results.append(buffer)
        target = buffer.as_strided(table.shape, table.stride())
        with switch(), activity() as seen, planned_as_larger(scale):
            if is_fill and variant.sides == 3:
                target.index_fill_(1, subscript[1], 7)
            else:
                target[subscript] = new[:1] if is_fill else new
        assert seen.kernels == ({variant.name: 1} if switch is gemscopy.override else {})
    assert_same_bits(*results)


@pytest.mark.parametrize(("rows", "size", "picked"), [(70, 64, 24), (5, 9000, 1300), (40, 301, 700)])
def test_staged_rows_of_any_length(kernels, rows, size, picked):
    table = values(2, kernels.device, rows, 2, size).view(torch.int16)  # the CPU's gather alters NaNs
    index = torch.randint(size, (2, picked), device=kernels.device).expand(rows, -1, -1)
    result, seen = written_once(lambda table, index: table.gather(2, index), table, index, scale=LARGE)
    assert seen.ran("indexed_staged")
    assert_same_bits(result, table.gather(2, index))


@pytest.mark.parametrize("spare", range(16))
def test_staged_rows_that_end_inside_the_storages_last_chunk(kernels, spare):
    """The rows overlap, so several do."""
    table = values(1, kernels.device, 304 + spare).unfold(0, 260, 1)
    index = torch.arange(259, 159, -1, device=kernels.device)
    result, seen = written_once(lambda table, index: table[:, index], table, index, scale=LARGE)
    assert seen.ran("indexed_staged")
    assert_same_bits(result, table[:, index])


@pytest.mark.parametrize(
    ("columns", "reads", "written", "is_cut"),
    [(512, 1, 512, True), (389, 1, 392, True), (160, 2, 160, True), (161, 2, 161, False)],
    ids=["evenly", "overlapping", "short", "not short where they would split sectors"],
)
def test_a_table_that_outgrows_the_cache_is_read_in_slabs(kernels, columns, reads, written, is_cut):
    table, index = values(16, kernels.device, 9, columns), torch.randint(9, (9 * reads,), device=kernels.device)
    program.stores = stores = []
    try:
        with (
            gemscopy.override(),
            on_kernels(),
            planned_as_larger(LARGE),
            substituted(thresholds={"indexed.cached_table_bytes": 20000}),
        ):
            result = table[index]
    finally:
        program.stores = None
    assert_same_bits(result, table[index])
    if kernels.name == "interpreter":
        assert sum(map(len, stores)) == len(index) * written * 16
        first_programs_words = len(stores[0]) // 4
        assert (stores[0].max() - stores[0].min() > first_programs_words * 16) == is_cut


@pytest.mark.parametrize(("columns", "launches"), [(256, 1), (301, 2)], ids=["evenly", "with a remainder"])
@pytest.mark.parametrize("width", [1, 4, 8])
def test_an_index_for_each_element_of_a_large_table_goes_in_slabs(kernels, width, columns, launches):
    table, new = (values(width, kernels.device, 2, 40, columns) for _ in range(2))
    index = torch.rand(table.shape, device=kernels.device).argsort(1)
    with substituted(thresholds={"indexed.slab_row_bytes": 128}):
        gathered, seen = written_once(lambda table, index: table.gather(1, index), table, index, scale=LARGE)
        assert seen.launches == launches
        assert_same_bits(gathered, table.gather(1, index))
        with gemscopy.override(), on_kernels() as seen, planned_as_larger(LARGE):
            table.scatter_(1, index, new)
    assert seen.launches == launches
    assert_same_bits(table.gather(1, index), new)


@pytest.mark.parametrize("width", BY_WIDTH)
@pytest.mark.parametrize("length", [1, 8, 75])
def test_each_element_holds_one_of_its_duplicates(kernels, width, length):
    new = values(width, kernels.device, 200, length)
    table, index = torch.zeros_like(new[:3]), torch.randint(3, (200,), device=kernels.device)
    with gemscopy.override(), on_kernels(), planned_as_larger(LARGE):
        table.index_copy_(0, index, new)
    table, new = (tensor.view(torch.uint8).view(-1, length, width) for tensor in (table, new))
    for row in range(3):
        assert (new[index == row] == table[row]).all(-1).any(0).all()


# For a table of 40 x 75 bytes and 30 indices: the call, whether negative indices wrap, and what runs.
BAD_INDEX_CALLS = {
    "index_select": (lambda x, i: x.index_select(0, i), False, "indexed_joined"),
    "index_select_of_few": (lambda x, i: x[:, :2].index_select(0, i[-3:]), False, "indexed_b"),
    "embedding": (lambda x, i: F.embedding(i, x), False, "indexed_joined"),
    "gather": (lambda x, i: x.gather(0, i[:, None].expand(-1, 64)), False, "indexed_joined"),
    "columns": (lambda x, i: x.view(75, 40).float()[:, i], True, "indexed_staged"),
    "two_indices": (lambda x, i: x.view(75, 40)[i.abs() % 2, i], True, "indexed_b"),
    "index_put_": (lambda x, i: x.index_put_((i,), -x[:30]), True, "indexed_ragged"),
    "index_copy_": (lambda x, i: x.index_copy_(0, i, -x[:30]), False, "indexed_ragged"),
    "index_fill_": (lambda x, i: x.index_fill_(0, i, 1), True, "indexed_ragged"),
    "scatter_": (lambda x, i: x.scatter_(0, i[:, None], -x), False, "indexed_b"),
    "scatter_a_number": (lambda x, i: x.scatter_(0, i[:, None], 1), False, "indexed_b"),
}


def call_with(name, last_index, device):
    index = torch.arange(30, device=device)
    index[-1] = last_index
    table = values(1, device, 40, 75)
    with gemscopy.override(), planned_as_larger(LARGE):
        result = BAD_INDEX_CALLS[name][0](table, index)
    return result.cpu()


@pytest.mark.parametrize("name", BAD_INDEX_CALLS)
def test_the_ends_of_the_range_are_inside(kernels, name):
    _, wraps, family = BAD_INDEX_CALLS[name]
    with on_kernels() as seen:
        call_with(name, 39, kernels.device)
        call_with(name, -40 if wraps else 0, kernels.device)
    assert any(kernel.startswith(f"gemscopy_{family}") for kernel in seen.kernels)


def outside(name):
    far = (2**32 + 40, 2**31) if name == "index_select_of_few" else (2**32 + 1, -(2**63))
    return 40, -41 if BAD_INDEX_CALLS[name][1] else -1, *far


@pytest.mark.parametrize("call", [lambda x, i: x.index_select(0, i), lambda x, i: F.embedding(i, x)])
def test_among_few_indices_only_the_low_32_bits_count_as_in_aten(kernels, call):
    x, index = kernels.arange(5, 3), kernels.tensor([[2**32 + 1, 0], [4, 0], [-(2**63), 0]])[:, 0]
    with gemscopy.override(), on_kernels():
        actual = call(x, index)
    assert torch.equal(actual, call(x, index if x.is_cuda else index % 2**32))


@pytest.mark.parametrize("kernels", ["interpreter"], indirect=True)
@pytest.mark.parametrize("name", BAD_INDEX_CALLS)
def test_an_index_out_of_range_asserts(kernels, name):
    for index in outside(name):
        with pytest.raises(Exception, match="index out of range"):
            call_with(name, index, "cpu")


@pytest.mark.parametrize("kernels", ["interpreter"], indirect=True)
@pytest.mark.parametrize("variant", [v for v in VARIANTS if v.family.startswith("indexed")], ids=lambda v: v.name)
def test_an_index_out_of_range_touches_nothing_outside(kernels, variant):
    table, subscript, scale = case_for(variant, "cpu")
    result, indices = table[subscript], [index for index in subscript if isinstance(index, torch.Tensor)]
    listed = [index if isinstance(index, torch.Tensor) else None for index in subscript]
    listed[:1] *= 1 + (subscript[0] is ...)
    indices[-1][3] = 2**20
    program.readable, program.stores = storage_ranges(table, result, *indices), []
    try:
        with gemscopy.override(), planned_as_larger(scale), pytest.raises(Exception, match="index out of range"):
            if variant.family == "indexed_ragged":
                table[subscript] = result
            else:
                torch.ops.aten.index.Tensor_out(table, listed, out=result)
        begin, end = program.readable[variant.family != "indexed_ragged"]
        assert all(((begin <= written) & (written < end)).all() for written in program.stores)
    finally:
        program.readable = program.stores = None


@pytest.mark.gpu
@pytest.mark.slow
def test_an_index_out_of_range_is_a_device_side_assert():
    assert_each_call_asserts(__file__, BAD_INDEX_CALLS)
