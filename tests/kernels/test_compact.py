"""The kernels that count a mask and move by it."""

import json
from pathlib import Path

import pytest
import torch
from torch.autograd import forward_ad
from torch.fx.experimental.proxy_tensor import make_fx

import gemscopy
from aot_kernels.compiler.variants import VARIANTS
from gemscopy._check.outcome import watched
from gemscopy._inspect import activity
from gemscopy._testing import explanation_of, substituted
from support.backends import falls_back, on_kernels, storage_ranges
from support.interpreter import interpreted
from support.memory import program
from support.processes import WITH_SUPPORT, python
from support.tensors import assert_same_bits, noise, short
from support.variants import check_variant

FAMILIES = ("count_mask", "compact", "coordinates", "sum_counts", "run_length")


@pytest.mark.parametrize("name", [one.name for one in VARIANTS if one.family in FAMILIES])
def test_variant(kernels, name):
    check_variant(name, kernels.device, ("masked_scatter_", "nonzero", "repeat_interleave"))


def check(call, family, **changes):
    expected = call()
    with gemscopy.override(), substituted(**changes), on_kernels() as seen:
        result = call()
    assert any(kernel.startswith(f"gemscopy_{family}") for kernel in seen.kernels), seen
    assert_same_bits(result, expected)


def some(share, *shape, device):
    return torch.rand(shape, device=device) < share


@pytest.mark.parametrize("start", [0, 1, 15, 16])
@pytest.mark.parametrize("size", [1, 15, 16, 17, 8191, 8192, 8193, 70001])
def test_a_mask_may_start_and_end_anywhere(kernels, start, size):
    around = torch.ones(start + size + 40, dtype=torch.bool, device=kernels.device)
    mask = around[start : start + size].copy_(some(0.6, size, device=kernels.device))
    check(mask.nonzero, "coordinates" if mask.any() else "count_mask")


def test_nothing_is_read_past_the_end_of_a_masks_storage():
    mask, loads, load = torch.ones(8211, dtype=torch.bool), [], program.load
    ((begin, end),) = storage_ranges(mask)

    def watched(addresses, is_read, dtype, other=None):
        loads.extend(addresses[is_read & (addresses >= begin)].tolist())
        return load(addresses, is_read, dtype, other)

    with interpreted(), gemscopy.override(), pytest.MonkeyPatch.context() as patch:
        patch.setattr(program, "load", watched)
        assert len(mask.nonzero()) == 8211
    assert max(address for address in loads if address < end + 13) == end - 1


@pytest.mark.parametrize(
    "dtype", [torch.half, torch.bfloat16, torch.float32, torch.float64, torch.complex128], ids=short
)
def test_a_negative_zero_is_zero_and_the_least_number_is_not(kernels, dtype):
    least = torch.finfo(dtype).tiny * torch.finfo(dtype).eps
    numbers = kernels.tensor([0.0, -0.0, least, -least, torch.nan, -torch.inf, 0.0], dtype)
    with gemscopy.override(), on_kernels():
        places = numbers.nonzero()
    assert places.flatten().tolist() == [2, 3, 4, 5]


def test_a_bool_byte_other_than_1_selects_once(kernels):
    mask = kernels.tensor([0, 2, 255, 0, 128], torch.uint8).view(torch.bool)
    with gemscopy.override(), on_kernels():
        kept = kernels.arange(5)[mask]
    assert kept.tolist() == [1, 2, 4]


def test_more_blocks_than_one_round_of_each_group(kernels):
    """The interpreter counts 17 MB, and only lists the few blocks that select something."""
    mask = torch.zeros(256 * 8 * 8192 + 9000, dtype=torch.bool, device=kernels.device)
    mask[[3, 8192 * 9, 8192 * 17 + 5, -1]] = True
    if kernels.name == "cuda":
        return check(mask.nonzero, "coordinates")
    assert " group_blocks=16" in explanation_of(mask.nonzero)


# The table's shape, how it is indexed, and the family that moves.
SELECTIONS = {
    "elements": ((90, 101), lambda x, mask: x[mask(90, 101)], "compact"),
    "points": ((9000, 3), lambda x, mask: x[mask(9000)], "compact"),
    "edges": ((2, 9000), lambda x, mask: x[:, mask(9000)], "compact"),
    "aligned rows": ((50, 64), lambda x, mask: x[mask(50)], "compact"),
    "a transposed table": ((101, 90), lambda x, mask: x.T[mask(90, 101)], "compact"),
    "between slices": ((3, 500, 4), lambda x, mask: x[:, mask(500), 1:], "compact"),
    "rows of masked_select": ((7, 60, 8), lambda x, mask: x.masked_select(mask(7, 60, 1)), "compact"),
    "long unaligned rows": ((50, 67), lambda x, mask: x[mask(50)], "indexed"),
    "a few of short rows": ((2000, 5), lambda x, mask: x[:, mask(5)], "indexed"),
    "beside an index": ((40, 5, 9), lambda x, mask: x[mask(40), :, torch.arange(-2, -1, device=x.device)], "indexed"),
}


@pytest.mark.parametrize("name", SELECTIONS)
def test_a_list_of_coordinates_is_built_only_where_it_gains(kernels, name):
    shape, select, family = SELECTIONS[name]
    table = noise(torch.Size(shape).numel(), torch.float32, kernels.device).view(shape)

    def mask(*sizes):
        return (torch.arange(torch.Size(sizes).numel(), device=kernels.device) * 7 % 5 < 3).view(sizes)

    check(lambda: select(table, mask), family)


@pytest.mark.parametrize("columns", [3, 64, 2**16 + 77])
def test_an_expanded_mask_moves_whole_rows(kernels, columns):
    table, source = (noise(5 * columns, torch.uint8, kernels.device).view(5, columns) for _ in range(2))
    mask = kernels.tensor([True, False, False, True, False])[:, None].expand_as(table)
    check(lambda: table.masked_scatter(mask, source), "compact")
    assert "by a mask of 5 " in explanation_of(lambda: table.masked_scatter_(mask, source), kernels.device)


def test_values_that_do_not_fit_the_count_get_atens_error(kernels):
    table, mask = kernels.arange(6), kernels.tensor([True, False] * 3)
    with gemscopy.override(), activity() as seen, pytest.raises(RuntimeError, match="shape mismatch"):
        table[mask] = kernels.arange(2)
    assert seen.fallbacks == {"invalid": 1} and table.tolist() == list(range(6))


def test_a_mask_of_bytes_gets_atens_warning(kernels):
    table, mask = kernels.arange(2), kernels.tensor([0, 1], torch.uint8)
    with gemscopy.override(exclude=["nonzero"]), falls_back("mask_index"), pytest.warns(match="deprecated"):
        table[mask]


ANY_TOTAL = {"thresholds": {"run_length.least_unwaited_steps": 0}}
COUNTS = {
    "even": lambda: torch.randint(16, (5000,)),
    "few and long": lambda: torch.tensor([20000, 0, 1, 30000]),
    "mostly none": lambda: torch.zeros(30000, dtype=torch.int64).index_fill(0, torch.tensor([9, 20000]), 3),
    "one giant": lambda: torch.ones(9000, dtype=torch.int64).index_fill(0, torch.tensor(4096), 25000),
    "a block exactly": lambda: torch.ones(4096, dtype=torch.int64),
}


@pytest.mark.parametrize("has_size", [False, True])
@pytest.mark.parametrize("name", COUNTS)
def test_counts_may_be_uneven(kernels, name, has_size):
    counts = COUNTS[name]().to(kernels.device)
    size, source = int(counts.sum()) if has_size else None, kernels.arange(len(counts))
    check(lambda: source.repeat_interleave(counts, output_size=size), "run_length", **ANY_TOTAL)


@pytest.mark.parametrize("columns", [1, 2, 4])
def test_short_rows_are_repeated_without_their_indices(kernels, columns):
    counts, source = COUNTS["even"]().to(kernels.device), kernels.arange(5000, 8)[:, 4 : 4 + columns]
    with gemscopy.override(), on_kernels() as seen:
        result = source.repeat_interleave(counts, 0)
    assert seen.calls == {"repeat_interleave": 1} and f"run_length_b{32 * columns}" in str(seen.kernels)
    assert_same_bits(result, source.repeat_interleave(counts, 0))


@pytest.mark.parametrize("has_size", [False, True])
@pytest.mark.parametrize(
    ("dtype", "shape", "mean"), [(torch.int64, (2,), 0.7), (torch.int32, (2,), 1.5), (torch.int32, (), 1.5)], ids=str
)
def test_wide_rows_that_are_seldom_repeated_take_no_more_memory_than_in_aten(kernels, dtype, shape, mean, has_size):
    counts = (torch.rand(20000, device=kernels.device) + mean).to(dtype)
    source, size = kernels.arange(40000, *shape).long()[::2], int(counts.sum()) if has_size else None
    with watched(kernels.device) as theirs:
        expected = source.repeat_interleave(counts, 0, output_size=size)
    with gemscopy.override(), substituted(**ANY_TOTAL), on_kernels() as seen, watched(kernels.device) as ours:
        result = source.repeat_interleave(counts, 0, output_size=size)
    assert seen.calls == {"repeat_interleave": 1} and "gemscopy_indexed" in str(seen.kernels)
    assert ours.peak_bytes <= theirs.peak_bytes
    assert_same_bits(result, expected)


def test_whatever_watches_the_parts_of_a_repeat_still_sees_them(kernels):
    counts, source = kernels.tensor([2, 0, 3]), kernels.arange(3)
    with gemscopy.override(), on_kernels():
        leaf = source.clone().requires_grad_()
        leaf.repeat_interleave(counts).sum().backward()
        with forward_ad.dual_level():
            tangent = forward_ad.unpack_dual(forward_ad.make_dual(source, source + 1).repeat_interleave(counts)).tangent
        batched = torch.vmap(lambda x: x.repeat_interleave(counts))(source.expand(2, 3))
        graph = make_fx(lambda x, counts: x.repeat_interleave(counts, output_size=5))
        with substituted(**ANY_TOTAL):
            traced = graph(source, counts)
    assert leaf.grad.tolist() == [2, 0, 3] and tangent.tolist() == [1, 1, 3, 3, 3]
    assert batched.tolist() == [[0, 0, 2, 2, 2]] * 2 and "index_select" in traced.code


def test_a_negative_count_gets_atens_error(kernels):
    counts = kernels.tensor([5, -1, 2])
    with gemscopy.override(), activity() as seen, pytest.raises(RuntimeError, match="repeats can not be negative"):
        torch.repeat_interleave(counts)
    assert seen.fallbacks == {"invalid": 1}


# What aten too can only assert on the GPU, and our words for it.
ASSERTS = {
    "more elements than": lambda x: x.masked_scatter_(x >= 0, x[:-1].clone()),
    "can not be negative": lambda x: torch.repeat_interleave(x - 1, output_size=35),
    "not the sum": lambda x: torch.repeat_interleave(x, output_size=44),
    "output_size is not": lambda x: x.repeat_interleave(x, output_size=9000),
    "outside the values": lambda x: torch.ops.aten._jagged_to_padded_dense_forward(x[:8], [x], [2]),
}


def call_that_asserts(words, device):
    with gemscopy.override(), substituted(**ANY_TOTAL):
        ASSERTS[words](torch.arange(10, device=device)).cpu()


@pytest.mark.parametrize("words", ASSERTS)
def test_bad_input_asserts(words):
    with interpreted(), pytest.raises(Exception, match=words):
        call_that_asserts(words, "cpu")


def test_too_few_elements_are_never_read_past():
    table, source = torch.zeros(900), torch.ones(900)
    with interpreted(), gemscopy.override(), pytest.raises(Exception, match="more elements than"):
        table.masked_scatter_(table == 0, source[:800])
    assert table.sum() == 800


@pytest.mark.gpu
def test_bad_input_asserts_on_a_gpu():
    source = """
        import json
        from fuzzer.bad_indices import in_own_processes
        from test_compact import ASSERTS, call_that_asserts

        def error_of(words):
            try:
                call_that_asserts(words, "cuda")
            except RuntimeError as error:
                return str(error)

        print(json.dumps(in_own_processes(error_of, [(words,) for words in ASSERTS])))
    """
    outcomes = json.loads(python(source, env=WITH_SUPPORT, cwd=Path(__file__).parent).stdout)
    for words, (error, stderr) in zip(ASSERTS, outcomes, strict=True):
        assert "CUDA error" in str(error) and words in stderr


@pytest.mark.gpu
def test_a_graph_captures_the_calls_that_do_not_wait():
    table, source, counts = (
        torch.zeros(50000, device="cuda"),
        torch.rand(50000, device="cuda"),
        torch.tensor([2, 7, 1]).cuda(),
    )
    mask, graph = some(0.5, 50000, device="cuda"), torch.cuda.CUDAGraph()
    with gemscopy.override(), substituted(**ANY_TOTAL), on_kernels(), torch.cuda.graph(graph):
        merged, repeated = table.masked_scatter(mask, source), torch.repeat_interleave(counts, output_size=10)
    mask.copy_(some(0.2, 50000, device="cuda"))
    counts.copy_(counts.flip(0))
    graph.replay()
    assert torch.equal(merged, table.masked_scatter(mask, source)) and torch.equal(
        repeated, torch.repeat_interleave(counts)
    )


@pytest.mark.gpu
@pytest.mark.filterwarnings("ignore:Synchronization debug mode")
def test_a_wait_that_torch_forbids_leaves_the_stream_usable():
    mask = some(0.5, 50000, device="cuda")
    with gemscopy.override(), pytest.raises(RuntimeError, match="synchronizing"):
        torch.cuda.set_sync_debug_mode("error")
        try:
            mask.nonzero()
        finally:
            torch.cuda.set_sync_debug_mode("default")
    check(mask.nonzero, "coordinates")


@pytest.mark.gpu
def test_more_than_2_to_the_32_positions():
    torch.cuda.empty_cache()
    if torch.cuda.mem_get_info()[0] < 40 * 2**30:
        pytest.skip("needs 40 GiB of GPU memory")
    table = torch.randint(256, (4099, 1025, 1031), dtype=torch.uint8, device="cuda")
    most, few, steps = table != 0, table == 0, range(0, 4099, 200)
    few[:4000] = False
    with gemscopy.override(), on_kernels():
        kept, places, others = table[most], few.nonzero(), table[..., 1:][most[..., 1:]]
        restored = torch.zeros_like(table).masked_scatter_(most, kept)
    assert len(kept) > 2**32 and torch.equal(restored, table)
    assert torch.equal(places, few[4000:].nonzero() + torch.tensor([4000, 0, 0], device="cuda"))
    for result, source in ((kept, table), (others, table[..., 1:])):
        parts = (source[step : step + 200] for step in steps)
        assert torch.equal(result, torch.cat([part[part != 0] for part in parts]))
    del kept, others, restored, table, most, few
    counts = torch.tensor([2**31 - 1, 0, 2**31 - 1, 9], dtype=torch.int32, device="cuda")
    with gemscopy.override(), on_kernels():
        indices = torch.repeat_interleave(counts)
    assert all(bool((part == i).all()) for i, part in enumerate(indices.split(counts.tolist())))
