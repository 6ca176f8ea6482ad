"""The passes that give a compiled function's sums to the override."""

import contextlib
import math
from unittest import mock

import pytest
import torch
import torch.nn.functional as F
from torch._dynamo.utils import counters
from torch._inductor.codegen import common
from torch._inductor.utils import fresh_cache
from torch.fx.experimental.proxy_tensor import make_fx

import gemscopy
from gemscopy import _optional, _sum_passes
from gemscopy._inspect import activity
from gemscopy._sum_passes import indexed, sizes, upsampling
from gemscopy._testing import explanation_of
from support.modes import deterministic

pytestmark = pytest.mark.usefixtures("fresh_compiler")

# Each takes a 2 x 4 x 6 x 8 tensor, and 24 indices below 4.
FORWARDS = {
    "gather": lambda x, i: x.gather(3, i.view(1, 1, 6, 4).expand(2, 4, 6, 4)),
    "index_select": lambda x, i: x.index_select(1, i.int()),
    "index": lambda x, i: x[:, :, i.view(2, 12) - 4],
    "upsampling": lambda x, i: F.interpolate(x, scale_factor=2),
    "exact_upsampling_by_three": lambda x, i: F.interpolate(x.flatten(2), scale_factor=3, mode="nearest-exact"),
    "video_upsampling": lambda x, i: F.interpolate(x[None], scale_factor=(1, 2, 4)),
}


@pytest.fixture
def device(kernels, monkeypatch):
    """On which the passes take every sum that they can."""
    monkeypatch.setattr(indexed, "_pays", lambda *_: True)
    monkeypatch.setattr(upsampling, "FEWEST_TERMS", 0)
    monkeypatch.setattr(sizes, "is_on_gpu_from", lambda *_: True)
    common.init_backend_registration()
    with mock.patch.dict(common.custom_backend_passes):
        if kernels.device == "cpu":
            _sum_passes.register_for("cpu")
        yield kernels.device


def operands(device, dtype=torch.float32, length=8):
    x = torch.randint(8, (2, 4, 6, length), device=device).to(dtype).requires_grad_()
    return x, torch.randint(4, (24,), device=device)


def gradient(function, x, i):
    """Its terms are small integers, whose sum is exact in any order."""
    result = function(x, i)
    return torch.autograd.grad(result, x, result.detach() % 3)[0]


def sums_in(function, x, i, plain):
    """How many of our sums the gradient ran, which must be right."""
    with activity() as seen:
        actual = gradient(function, x, i)
    assert torch.equal(actual, gradient(plain, x, i))
    return sum(count for kernel, count in seen.kernels.items() if "_sum_" in kernel)


def all_of(names):
    return lambda x, i: torch.cat([FORWARDS[name](x * 1, i).flatten() for name in names])


def test_the_profile_knows_that_it_cannot_time_the_loop(device, monkeypatch):
    monkeypatch.setattr("gemscopy._profiler.views.LITTLE_GAIN", math.inf)
    plain, (x, i) = FORWARDS["upsampling"], operands(device)
    for function in (plain, torch.compile(plain)):
        with gemscopy.profile() as report:
            gradient(function, x, i)
        assert ("little to gain" in str(report)) == (function is plain) != ("may be far greater" in str(report))


def test_each_sum_is_served_and_the_graph_outlives_the_override(device):
    plain, (x, i) = all_of(FORWARDS), operands(device)
    compiled = torch.compile(plain, fullgraph=True)
    with gemscopy.override():
        assert sums_in(compiled, x, i, plain) == len(FORWARDS)
    assert sums_in(compiled, x, i, plain) == 0


@pytest.mark.gpu
@pytest.mark.parametrize("kernels", ["cuda"], indirect=True)
@pytest.mark.parametrize("name", FORWARDS)
def test_narrow_floats(device, name):
    with gemscopy.override():
        assert sums_in(torch.compile(FORWARDS[name]), *operands(device, torch.bfloat16), FORWARDS[name]) == 1


def test_symbolic_shapes_compile_once(device):
    def plain(x, i):
        lines = F.interpolate(x[0], scale_factor=2.0)[0, :, ::2]  # whose gradient is then an indexed sum
        return x[:, i].sum(1) + F.interpolate(x, scale_factor=2.0)[:, 0, ::2, ::2] + lines

    compiled = torch.compile(plain, fullgraph=True)
    with gemscopy.override(), torch._dynamo.config.patch(error_on_recompile=True):
        for length in (8, 13):
            x, i = operands(device, length=length)
            torch._dynamo.mark_dynamic(x, 3)
            assert sums_in(compiled, x, i, plain) == 3


def switched(is_on):
    return gemscopy.override() if is_on else contextlib.nullcontext()


def test_the_caches_keep_the_two_settings_apart(device):
    plain, (x, i) = FORWARDS["gather"], operands(device)
    with (
        fresh_cache() if x.is_cuda else contextlib.nullcontext(),
        torch._inductor.config.patch(fx_graph_cache=True),
        torch._functorch.config.patch(enable_autograd_cache=True),
    ):
        for turn, is_on in enumerate((False, True, False, True)):
            torch.compiler.reset()
            compiled, hits = torch.compile(plain), counters["aot_autograd"]["autograd_cache_hit"]
            with switched(is_on):
                result = compiled(x, i)
            with switched(not is_on):  # as the gradient is compiled
                result.sum().backward()
            with gemscopy.override():
                assert sums_in(compiled, x, i, plain) == is_on
            assert turn < 2 or counters["aot_autograd"]["autograd_cache_hit"] > hits


def test_a_users_passes_run_too(device):
    calls = []

    class Earlier(torch._inductor.custom_graph_pass.CustomGraphModulePass):
        def __call__(self, module):
            calls.append("of the device")

        def uuid(self):
            return None

    common.custom_backend_passes[device] = Earlier()
    _sum_passes.register_for(device)
    options = {
        f"{stage}_custom_post_pass": lambda _, stage=stage: calls.append(stage) for stage in ("joint", "post_grad")
    }
    with gemscopy.override(), torch._inductor.config.patch(options):
        assert sums_in(torch.compile(FORWARDS["gather"]), *operands(device), FORWARDS["gather"]) == 1
    assert set(calls) == {"of the device", "joint", "post_grad"}


@pytest.mark.parametrize("broken", ["_replacement", "_added_to"])
def test_a_failure_costs_only_the_gain(device, monkeypatch, broken):
    monkeypatch.setattr(_optional, "_failed", set())
    monkeypatch.setattr(indexed, broken, mock.Mock(side_effect=AttributeError))
    with gemscopy.override(), pytest.warns(RuntimeWarning, match="gradients under"):
        assert sums_in(torch.compile(FORWARDS["gather"]), *operands(device), FORWARDS["gather"]) == 0


def test_an_excluded_op_is_left_to_inductor(device):
    compiled, (x, i) = torch.compile(FORWARDS["gather"]), operands(device)
    with gemscopy.override(exclude="scatter_add"):
        gradient(compiled, x, i)
    with gemscopy.override():
        assert sums_in(compiled, x, i, FORWARDS["gather"]) == 0


@pytest.mark.parametrize(
    ("function", "shapes", "is_taken"),
    [
        (lambda t, i, v: t.scatter_add(1, i, v * 2), [(2**14, 512), (2**14, 512), (2**14, 512)], True),
        (lambda t, i, v: t.scatter_add(1, i, v * 2), [(64, 512), (64, 512), (64, 512)], False),
        (lambda t, i, v: t.scatter_add(1, i, v * 2), [(2**18, 512), (2**18, 8), (2**18, 8)], False),
        (lambda t, i, v: t.index_put([i], v.view(-1, 256), True), [(2**16, 256), (2**18,), (2**26,)], True),
        (lambda t, i, v: t.index_put([i], v * 2, True), [(2**16, 256), (2**18,), (2**18, 256)], False),
        (lambda t, i, v: t.index_put([i], v, True), [(2**20, 256), (2**18,), (2**18, 256)], False),
        (lambda t, i, v: t.index_put([i], v, False), [(2**16, 256), (2**18,), (2**18, 256)], False),
    ],
    ids=["within rows", "small", "sparse", "rows", "fused rows", "large table", "no sum"],
)
def test_a_loop_is_replaced_only_where_that_pays(monkeypatch, function, shapes, is_taken):
    monkeypatch.setattr(sizes, "is_on_gpu_from", lambda *_: True)
    table, index, values = (torch.empty(shape, device="meta") for shape in shapes)
    module = make_fx(function, tracing_mode="fake")(table, index.long(), values)
    indexed.replace_loops(module.graph, _sum_passes.OPS)
    assert ("gemscopy_sum" in str(module.graph)) == is_taken


@pytest.mark.parametrize("dtype", sizes.FLOATS, ids=str)
def test_the_least_sums_that_are_replaced_get_more_than_plain_atomics(dtype):
    """The pass cannot ask the planner, which needs addresses, so it has thresholds of its own."""

    def plan_of(table, dim, count):
        values = [*table[:dim], count, *table[dim + 1 :]]
        table, values = (torch.empty(shape, dtype=dtype) for shape in (table, values))
        return explanation_of(lambda: table.index_add_(dim, torch.empty(count, dtype=torch.int64), values))

    for size in (indexed.STAGED_ROWS[0], indexed.STAGED_ROWS[-1]):
        count = size // indexed.STAGED_ELEMENTS_PER_INDEX
        assert "atomic_sum_staged" in plan_of([math.ceil(indexed.FEWEST_STAGED_TERMS / count), size], 1, count)
    rows = math.ceil(max(indexed.FEWEST_STAGED_TERMS, indexed.LEAST_STAGED_TABLE[dtype.itemsize]) / 512)
    assert "atomic_sum_staged" in plan_of([rows, 512], 1, 512)
    assert "atomic_sum_staged" in plan_of([indexed.LARGEST_CROWDED_TABLE], 0, indexed.FEWEST_CROWDED_TERMS)
    for count in (indexed.LEAST_SORTED_BYTES // indexed.LEAST_SORTED_ROW_BYTES, indexed.FEWEST_SORTED_INDICES):
        assert "sort_move" in plan_of([2 * count, indexed.LEAST_SORTED_BYTES // count // dtype.itemsize], 0, count)


def test_a_sum_on_the_host_in_a_gpus_graph_is_left_alone():
    table, index = torch.empty(8192, 512), torch.empty(8192, 512, dtype=torch.int64)
    module = make_fx(lambda t, i: t.scatter_add(1, i, t), tracing_mode="fake")(table, index)
    with mock.patch("torch.cuda._lazy_init"):
        indexed.replace_loops(module.graph, _sum_passes.OPS)
    assert "gemscopy_sum" not in str(module.graph)


def test_an_exported_program_and_its_package_are_untouched(device):
    class Messages(torch.nn.Module):
        def forward(self, x, i):
            return torch.zeros_like(x).index_add(1, i, x[:, i] * 2)

    def stop(lowering, *_):
        raise NotImplementedError(f"lowering {lowering.orig_gm.code}")  # a package takes a minute to compile

    with gemscopy.override(), mock.patch("torch._inductor.graph.GraphLowering.run", stop):
        program = torch.export.export(Messages(), tuple(tensor.detach() for tensor in operands(device)))
        with pytest.raises(Exception, match=r"(?s)lowering.*index_put") as stopped:
            torch._inductor.aoti_compile_and_package(program)
    assert "gemscopy" not in program.graph_module.code + str(stopped.value)


@pytest.mark.gpu
@pytest.mark.parametrize("kernels", ["cuda"], indirect=True)
class TestOnGpu:
    def test_upsampling_by_other_factors_is_left_to_inductor(self, device):
        def plain(x, i):
            return F.interpolate(x, scale_factor=1.5)

        with gemscopy.override():
            assert sums_in(torch.compile(plain), *operands(device), plain) == 0

    def test_deterministic_mode_gets_no_atomics(self, device):
        with gemscopy.override(), deterministic(), activity() as seen:
            gradient(torch.compile(FORWARDS["index"]), *operands(device))
        assert any("ordered_sum" in kernel for kernel in seen.kernels)
        assert not any("atomic_sum" in kernel for kernel in seen.kernels)

    def test_cuda_graphs(self, device):
        plain = all_of(["gather", "index", "upsampling"])
        compiled = torch.compile(plain, mode="reduce-overhead")
        with gemscopy.override():
            launched = [sums_in(compiled, *operands(device), plain) for _ in range(4)]
        assert launched[0] == 3 and launched[-1] == 0  # a replay launches nothing
