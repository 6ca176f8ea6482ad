"""What the ops that take indices or masks promise beyond their values: waits, graphs, strides and fallbacks."""

import contextlib

import pytest
import torch
import torch.nn.functional as F
from torch._subclasses import FakeTensorMode

import gemscopy
from gemscopy._inspect import activity
from support.backends import on_kernels
from support.modes import deterministic
from support.tensors import assert_same_tensor


def assigned(x, subscript, value):
    x = x + 0
    x[subscript] = value
    return x


# Each takes a 4 x 5 x 6 tensor, and three distinct indices below 4.
SERVED = {
    "index_select": lambda x, i: x.mT.index_select(1, i.int()),
    "embedding": lambda x, i: F.embedding(i.expand(2, 3).T, x[0]),
    "index": lambda x, i: x[i - 4],
    "index_of_a_transpose": lambda x, i: x.permute(2, 0, 1)[:, i],
    "indices_apart": lambda x, i: x[i[:, None], :, i],
    "indices_together": lambda x, i: x.mT[:, i, i.expand(2, 3)],
    "gather": lambda x, i: x.gather(1, i[:, None].expand(4, 3, 6)),
    "take_along_dim": lambda x, i: x.take_along_dim(i.view(1, 1, 3), 2),
    "index_copy": lambda x, i: x.index_copy(0, i, -x[1:]),
    "assignment": lambda x, i: assigned(x, i, -x[0]),
    "assignment_of_a_number": lambda x, i: assigned(x, (slice(None), i, i), 0),
    "index_put": lambda x, i: x.index_put((i, i), x[0, 0]),
    "scatter": lambda x, i: x.scatter(2, i.expand(4, 5, 3), -x),
    "scatter_a_number": lambda x, i: x.scatter(0, i.view(3, 1, 1), 2.5),
    "index_fill": lambda x, i: x.index_fill(-1, i - 4, 2.5),
    "masked_fill": lambda x, i: x.mT.masked_fill(x[0, :, 0] > 9, -1),
    "masked_fill_from_a_tensor": lambda x, i: x.masked_fill(x > 9, x[0, 0, 1] + 1),
    "assignment_by_a_mask": lambda x, i: assigned(x, x > 9, 0),
    "where": lambda x, i: torch.where(x.mT > 9, x.mT, x[0].mT),
    "where_of_mixed_dtypes": lambda x, i: torch.where(x > 9, x.half(), i[:1]),
    "where_of_a_number": lambda x, i: torch.where(x > 9, x, 0.5),
    "where_of_a_host_tensor": lambda x, i: torch.where(x > 9, torch.tensor(2.0, dtype=torch.float64), x),
}


def operands(device):
    return torch.arange(120.0, device=device).view(4, 5, 6), torch.tensor([3, 0, 2], device=device)


@pytest.mark.parametrize("name", SERVED)
def test_reaches_our_kernels(kernels, name):
    x, i = operands(kernels.device)
    with gemscopy.override(), on_kernels() as seen:
        actual = SERVED[name](x, i)
    assert any("indexed" in kernel or "masked" in kernel for kernel in seen.kernels)
    assert_same_tensor(actual, SERVED[name](x, i))


@pytest.mark.parametrize("name", SERVED)
@pytest.mark.skipif(not torch.backends.cuda.is_built(), reason="Python's indexing needs a CUDA build even for fakes")
def test_results_are_laid_out_as_fake_cuda_tensors_are(kernels, name):
    """Inductor trusts these strides, and they follow the installed torch's CUDA kernels where there is no GPU."""
    x, i = operands(kernels.device)
    with gemscopy.override():
        actual = SERVED[name](x, i)
    with FakeTensorMode(allow_non_fake_inputs=True):
        fake = SERVED[name](torch.empty(x.shape, device="cuda"), torch.empty(3, dtype=torch.int64, device="cuda"))
    assert (actual.dtype, actual.shape, actual.stride()) == (fake.dtype, fake.shape, fake.stride())


@pytest.mark.gpu
@pytest.mark.parametrize("name", SERVED)
def test_can_be_captured(name):
    x, i = operands("cuda")
    graph = torch.cuda.CUDAGraph()
    with gemscopy.override(), on_kernels(), torch.cuda.graph(graph):
        actual = SERVED[name](x, i)
    x.neg_().add_(50)
    i.copy_(i.flip(0))
    graph.replay()
    assert_same_tensor(actual, SERVED[name](x, i))


@pytest.mark.gpu
@pytest.mark.parametrize("name", [*SERVED, "named copy_"])
def test_waits_exactly_where_aten_does(name):
    """A program may read an earlier download after such a call, and never know that it leans on the wait."""
    x, i = operands("cuda")
    calls = [SERVED[name]] * 2 if name in SERVED else [lambda x, i: x.copy_(2), lambda x, i: gemscopy.copy_(x, 2)]
    has_waited = []
    for switch, call in zip((contextlib.nullcontext, gemscopy.override), calls, strict=True):
        with switch():
            call(x, i)  # loading a kernel would wait
            torch.cuda._sleep(400_000_000)
            (slept := torch.cuda.Event()).record()
            call(x, i)
        has_waited.append(slept.query())
    assert has_waited[0] == has_waited[1]
    assert has_waited[0] or name not in (
        "assignment_of_a_number",
        "masked_fill_from_a_tensor",
        "where_of_a_host_tensor",
    )


@pytest.mark.gpu
def test_indices_from_the_host():
    x, _ = operands("cuda")
    for call in (lambda: x[[0, 2]], lambda: x[torch.tensor([1, -1]), :, [0, 2]], lambda: assigned(x, [0, 2], 7)):
        with gemscopy.override(), activity() as seen:
            actual = call()
        assert seen.ran("indexed") and set(seen.fallbacks) <= {"too_small"}
        assert_same_tensor(actual, call())


@pytest.mark.gpu
def test_a_pinned_number_is_read_in_stream_order():
    (x, i), number = operands("cuda"), torch.zeros(()).pin_memory()
    seven = x[0, 1, 1]
    with gemscopy.override():
        assigned(x, i, number)  # loading a kernel would wait
        torch.cuda._sleep(100_000_000)
        number.copy_(seven, non_blocking=True)
        x[i] = number
    assert x[3].unique().tolist() == [7]


def written_from_itself(x, i):
    x = x + 0
    x[:, :, :3][i[:1]] = x[0, :, :3]
    return x


@pytest.mark.parametrize(
    ("reason", "mode", "call"),
    [
        ("mask_index", contextlib.nullcontext, lambda x, i: torch.ops.aten.index(x, [x[0, 0, 0] > -1, i // 2])),
        ("overlap", contextlib.nullcontext, written_from_itself),
        ("layout", contextlib.nullcontext, lambda x, i: x.view(-1, *[1] * 6)[(i * 0,) * 7]),
        ("deterministic", deterministic, lambda x, i: (x + 0).index_copy_(0, i // 2, x[1:])),
        ("deterministic", deterministic, lambda x, i: assigned(x, i // 2, x[1:])),
        ("deterministic", deterministic, lambda x, i: (x + 0).scatter_(2, (i // 2).expand(4, 5, 3), x)),
    ],
)
def test_the_rest_goes_to_aten(kernels, reason, mode, call):
    x, i = operands(kernels.device)
    with mode():
        with gemscopy.override(), activity() as seen:
            actual = call(x, i)
        assert seen.fallbacks == {reason: 1} and not any("indexed" in kernel for kernel in seen.kernels)
        assert_same_tensor(actual, call(x, i))


@pytest.mark.parametrize("name", ["index", "gather", "index_fill", "scatter_a_number", "assignment_of_a_number"])
def test_what_cannot_race_is_served_in_deterministic_mode(kernels, name):
    x, i = operands(kernels.device)
    with deterministic(), gemscopy.override(), on_kernels():
        actual = SERVED[name](x, i)
    assert_same_tensor(actual, SERVED[name](x, i))
