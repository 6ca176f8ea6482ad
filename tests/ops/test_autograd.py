"""Backward, double backward and forward mode."""

import pytest
import torch
import torch.autograd.forward_ad as forward_ad
from torch.autograd import gradcheck, gradgradcheck

import gemscopy
from gemscopy._inspect import activity
from support.backends import on_kernels
from support.derivatives import FUNCTIONS, OURS_ONLY

O = torch.ops.gemscopy  # noqa: E741


def inputs(backend, dtype=torch.float64):
    return [torch.randn(shape, dtype=dtype, device=backend.device, requires_grad=True) for shape in ((2, 3), (3,))]


@pytest.mark.parametrize("name", [*FUNCTIONS, *OURS_ONLY])
def test_gradcheck(backend, name):
    def function(x, y):
        return {**FUNCTIONS, **OURS_ONLY}[name](O, x, y)

    fast = backend.name == "interpreter"
    with backend.served():
        assert gradcheck(function, inputs(backend), check_forward_ad=True, fast_mode=fast)
        assert gradgradcheck(function, inputs(backend), check_fwd_over_rev=True, fast_mode=fast)


@pytest.mark.parametrize(
    ("name", "dtype"),
    [(name, torch.float32) for name in FUNCTIONS]
    + [(name, torch.complex64) for name in FUNCTIONS if name not in ("lift_fresh_copy", "zero")],  # aten has none
    ids=str,
)
def test_gradients_equal_atens(backend, name, dtype):
    leaves = inputs(backend, dtype)

    def gradients(ops):
        outputs = FUNCTIONS[name](ops, *leaves)
        total = sum((output * output).real.sum() for output in (outputs if isinstance(outputs, tuple) else [outputs]))
        return torch.autograd.grad(total, leaves, allow_unused=True)

    torch.testing.assert_close(gradients(O), gradients(torch.ops.aten), rtol=0, atol=0)


@pytest.mark.parametrize("name", ["as_strided_distinct", "split", "zero", "zero_view", "copy_broadcast"])
def test_backward_launches_our_kernels(kernels, name):
    with on_kernels():
        outputs = FUNCTIONS[name](O, *inputs(kernels))
    with on_kernels():
        outputs[0].sum().backward()


def test_as_strided_gradients(backend):
    def gradient(make_input, *view):
        x = backend.arange(4).requires_grad_()
        source = make_input(x)
        return torch.autograd.grad(gemscopy.as_strided_copy(source, *view).sum(), source)[0].tolist()

    assert gradient(lambda x: x, [2, 2], [1, 1]) == [1, 2, 1, 0]
    assert gradient(lambda x: x[1:3], [3], [1], 0) == [1, 1]
    assert gradient(lambda x: x[:2].expand(4, 2), [2], [1]) == [[0.25, 0.25]] * 4
    assert gradient(lambda x: x[1:]._neg_view(), [2], [1], 0) == [1, 1, 0]


@pytest.mark.filterwarnings("ignore:Casting complex")
@pytest.mark.parametrize("dst_dtype", [torch.float16, torch.complex64])
def test_the_gradient_of_a_cast_has_the_sources_dtype(backend, dst_dtype):
    src = backend.arange(3).requires_grad_()
    result = gemscopy.copy_(backend.arange(2, 3, dtype=dst_dtype), src)
    with activity() as seen:
        result.backward(torch.full_like(result, 2))
    assert src.grad.dtype == torch.float32 and src.grad.tolist() == [4, 4, 4]
    assert seen.launches == (backend.name != "fallback" and dst_dtype == torch.float16)


def test_an_integer_destination_has_no_graph(backend):
    assert not gemscopy.copy_(backend.arange(3, dtype=torch.int32), backend.arange(3).requires_grad_()).requires_grad


def test_copy_has_no_derivative(backend):
    x, y = inputs(backend)
    with pytest.raises(RuntimeError, match="derivative for gemscopy::copy is not implemented"):
        O.copy(x, y).sum().backward()
    with forward_ad.dual_level(), pytest.raises(NotImplementedError):
        O.copy(x, forward_ad.make_dual(y, y))


def test_a_long_chain_is_freed_without_recursion():
    x = torch.ones(1, requires_grad=True)
    y = x
    for _ in range(200_000):
        y = gemscopy.lift_fresh_copy(y)
    assert torch.autograd.grad(y, x)[0].item() == 1
    del y


def test_functorch_gradients(backend):
    x, y = (tensor.detach() for tensor in inputs(backend))
    for name in ("copy_view", "cat", "split_one_piece_used", "clone"):
        for transform in (torch.func.jacrev, torch.func.jacfwd):
            ours, theirs = (transform(FUNCTIONS[name], argnums=1)(ops, x, y) for ops in (O, torch.ops.aten))
            assert torch.equal(ours, theirs)
