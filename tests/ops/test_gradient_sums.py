"""What the sums promise beyond their values: that autograd reaches them, their error, waits, graphs and fallbacks."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
import torch.nn.functional as F

import gemscopy
from gemscopy._inspect import activity
from gemscopy._testing import CHOICES, substituted
from support.backends import on_kernels
from support.modes import deterministic
from support.tensors import assert_same_bits, assert_same_tensor, noise, short

aten = torch.ops.aten
# The family of the gradient's kernel, and a function of a 4 x 5 x 6 tensor and 400 indices below 4.
FORWARDS = {
    "index_select": ("atomic_sum", lambda x, i: x.index_select(1, i.int())),
    "gather": ("atomic_sum", lambda x, i: x.gather(2, i.view(4, 5, 20))),
    "index": ("ordered_sum", lambda x, i: x[i - 4]),
    "two_indices": ("ordered_sum", lambda x, i: x[i[:7, None], :, i[:9]]),
    "embedding": ("ordered_sum", lambda x, i: F.embedding(i, x.flatten(1), padding_idx=1)),
    "reflection": ("window_sum", lambda x, i: F.pad(x, (2, 1, 0, 3), "reflect")),
    "replication": ("window_sum", lambda x, i: F.pad(x, (2, 1), "replicate")),
    "upsampling": ("window_sum", lambda x, i: F.interpolate(x[None], scale_factor=2)),
    "im2col": ("window_sum", lambda x, i: F.unfold(x, 3, padding=1)),
    "unfold": ("window_sum", lambda x, i: x.unfold(2, 3, 1)),
}
# On the CPU aten has other ops for this gradient.
ON_GPU = {"embedding_bag": ("ordered_sum", lambda x, i: F.embedding_bag(i.view(-1, 4), x.flatten(1), mode="mean"))}
IN_FIXED_ORDER = ["index", "embedding", "upsampling", "im2col", "unfold"]


@pytest.fixture(autouse=True)
def _serving_small_calls():
    with substituted(thresholds={"ordered_sum.fewest_indices_by_position": 0, "fill.memset_bytes": 0}):
        yield


def backward_of(name, device):
    """The terms are small integers, whose sum is exact in any order."""
    x, i = torch.zeros(4, 5, 6, device=device, requires_grad=True), torch.randint(4, (400,), device=device)
    result = (FORWARDS | ON_GPU)[name][1](x, i)
    grad = torch.randint_like(result, 9)
    return lambda: torch.autograd.grad(result, x, grad, retain_graph=True)[0], grad


def ran(seen, family):
    return any(kernel.startswith(f"gemscopy_{family}") for kernel in seen.kernels)


def check_served(name, device):
    backward, _ = backward_of(name, device)
    with gemscopy.override(), on_kernels() as seen:
        actual = backward()
    assert ran(seen, (FORWARDS | ON_GPU)[name][0])
    assert_same_tensor(actual, backward())


@pytest.mark.parametrize("name", FORWARDS)
def test_autograd_reaches_our_kernels(kernels, name):
    check_served(name, kernels.device)


@pytest.mark.gpu
def test_autograd_reaches_our_kernels_for_bags():
    check_served("embedding_bag", "cuda")


@pytest.mark.parametrize("name", ["index_select", "gather", *IN_FIXED_ORDER])
def test_deterministic_mode_gets_a_fixed_order(kernels, name):
    backward, grad = backward_of(name, kernels.device)
    if grad.is_cuda:
        grad.normal_()
    with deterministic():
        with gemscopy.override(), activity() as seen:
            actual = backward()
        assert not ran(seen, "atomic_sum") and (ran(seen, "ordered_sum") or ran(seen, "window_sum") or grad.is_cpu)
        assert_same_tensor(actual, backward())


@pytest.mark.parametrize("name", FORWARDS)
def test_beside_a_torch_whose_source_is_unread_only_sums_in_any_order_are_served(kernels, name):
    backward, _ = backward_of(name, kernels.device)
    with gemscopy.override(), substituted(torch_version=217), activity() as seen:
        actual = backward()
    is_left = name in (*IN_FIXED_ORDER, "two_indices")
    assert ("torch_version" in seen.fallbacks) == is_left != ran(seen, FORWARDS[name][0])
    assert_same_tensor(actual, backward())


@pytest.mark.gpu
@pytest.mark.parametrize("name", FORWARDS | ON_GPU)
def test_can_be_captured(name):
    graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    with torch.cuda.stream(stream):  # autograd goes back to the stream of the forward op
        backward, grad = backward_of(name, "cuda")
        with gemscopy.override(), on_kernels(), torch.cuda.graph(graph, stream=stream):
            actual = backward()
        for _ in range(2):
            grad.random_(9)
            graph.replay()
            assert_same_tensor(actual, backward())


@pytest.mark.gpu
@pytest.mark.parametrize("name", FORWARDS | ON_GPU)
def test_waits_exactly_where_aten_does(name):
    backward, has_waited = backward_of(name, "cuda")[0], []
    for switch in (contextlib.nullcontext, gemscopy.override):
        with switch():
            backward()  # loading a kernel would wait
            torch.cuda._sleep(400_000_000)
            (slept := torch.cuda.Event()).record()
            backward()
        has_waited.append(slept.query())
    assert has_waited[0] == has_waited[1]


ATOMIC_CHOICES = [choice for choice in CHOICES if choice.startswith("atomic_sum.")]
FLOATS = [torch.float32, torch.bfloat16, torch.float16]


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", FLOATS, ids=short)
@pytest.mark.parametrize("choice", ATOMIC_CHOICES)
@pytest.mark.parametrize("rows", [8, 4000])
def test_atomic_sums_have_no_more_error_than_atens(choice, dtype, rows):
    table, terms = (torch.randn(count, 512, device="cuda", dtype=dtype) for count in (rows, 20000))
    index = torch.randint(rows, (len(terms),), device="cuda")
    exact = table.double().index_add(0, index, terms.double())
    with gemscopy.override(), substituted(choice=choice), on_kernels():
        actual = table.index_add(0, index, terms)
    # The error of either changes a little with the order in which the atomics happen to arrive.
    assert torch.dist(actual, exact) <= 1.1 * torch.dist(table.index_add(0, index, terms), exact)


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", FLOATS, ids=short)
@pytest.mark.parametrize("choice", ATOMIC_CHOICES)
def test_a_sum_of_two_terms_has_atens_bits(choice, dtype):
    table, terms = (noise(count * 64, dtype, "cuda").view(count, 64) for count in (900, 700))
    index = torch.randperm(900, device="cuda")[:700]
    with gemscopy.override(), substituted(choice=choice), on_kernels():
        actual = table.index_add(0, index, terms, alpha=0.3)
    # aten's atomics add 0 to the neighbour of a 2-byte float.
    assert_same_bits(actual + 0, table.index_add(0, index, terms, alpha=0.3) + 0, any_nan=True)


@contextlib.contextmanager
def no_more_memory():
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(0.0)
    try:
        yield
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)


@pytest.fixture
def _no_cached_blocks():
    """Blocks are cached by stream. A tensor in an earlier test's huge block keeps the rest of it free for the sort."""
    torch.cuda.empty_cache()
    with torch.cuda.stream(torch.cuda.Stream()):
        yield


@pytest.mark.gpu
@pytest.mark.usefixtures("_no_cached_blocks")
def test_without_memory_for_the_sort_the_terms_are_added_once():
    table, terms = torch.zeros(10, 4, device="cuda"), torch.ones(4, device="cuda").expand(2**26, 4)
    index = torch.arange(2**26, device="cuda", dtype=torch.int32) % 8
    with no_more_memory(), gemscopy.override(), substituted(choice="atomic_sum.sorted"), on_kernels() as seen:
        table.index_add_(0, index, terms)
    assert seen.ran("atomic_sum") and table[:, 0].tolist() == [2**23] * 8 + [0, 0]


@pytest.mark.gpu
@pytest.mark.usefixtures("_no_cached_blocks")
def test_without_memory_an_ordered_sum_changes_nothing():
    table, index = torch.zeros(10, 4, device="cuda"), torch.arange(2**26, device="cuda") % 8
    terms = torch.ones(4, device="cuda")
    with no_more_memory(), gemscopy.override(), activity() as seen, pytest.raises(torch.OutOfMemoryError):
        table.index_put_((index,), terms, accumulate=True)
    assert seen.fallbacks["no_memory"] == 1 and not table.any()


@pytest.mark.gpu
def test_the_gradient_of_a_bags_maximum_goes_to_aten():
    table, index = torch.randn(4, 6, device="cuda", requires_grad=True), torch.randint(4, (9, 3), device="cuda")
    with gemscopy.override(), activity() as seen:
        F.embedding_bag(index, table, mode="max").sum().backward()
    assert seen.fallbacks["max_mode"] == 1 and table.grad.sum() == 9 * 6


@pytest.mark.gpu
def test_threads_on_their_own_streams():
    def work(name):
        with torch.cuda.stream(torch.cuda.Stream()):
            backward, _ = backward_of(name, "cuda")
            results = [backward() for _ in range(50)]
            torch.cuda.current_stream().synchronize()
            return backward, results

    with gemscopy.override(), activity() as seen, ThreadPoolExecutor(4) as pool:
        outcomes = list(pool.map(work, FORWARDS))
    assert all(ran(seen, family) for family, _ in FORWARDS.values())
    for backward, results in outcomes:
        expected = backward()
        assert all(torch.equal(result, expected) for result in results)
