"""The named ops under PyTorch's transforms. Each gives the true derivative or raises, and never a silent zero."""

import pytest
import torch
from torch.autograd import forward_ad, functional

import gemscopy
from gemscopy._inspect import activity
from support.derivatives import FUNCTIONS, OURS_ONLY, OUT_FORMS

O = torch.ops.gemscopy  # noqa: E741
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]
pytestmark = pytest.mark.filterwarnings("ignore:There is a performance drop")


def flat(function, ops):
    """A function from 9 numbers to a vector. The square gives it a second derivative."""

    def call(z):
        outputs = function(ops, z[:6].view(2, 3) * 1, z[6:] * 1)
        return torch.cat([t.reshape(-1) for t in (outputs if isinstance(outputs, tuple) else [outputs])]) ** 2

    return call


def finite_differences(call, z):
    """Exact, since the function is a polynomial of degree 4 at most."""
    steps = torch.eye(len(z), dtype=z.dtype, device=z.device)
    return torch.stack([(8 * (call(z + h) - call(z - h)) - call(z + 2 * h) + call(z - 2 * h)) / 12 for h in steps], 1)


def batched_grads(call, z):
    y = call(z := z.clone().requires_grad_())
    return torch.autograd.grad(y, z, torch.eye(len(y), dtype=y.dtype, device=y.device), is_grads_batched=True)[0]


def dual_numbers(call, z):
    with forward_ad.dual_level():
        duals = [call(forward_ad.make_dual(z, h)) for h in torch.eye(len(z), dtype=z.dtype, device=z.device)]
        return torch.stack([forward_ad.unpack_dual(dual).tangent for dual in duals], 1)


def one_by_one(derivative, dim):
    def jacobian(call, z):
        steps = torch.eye(len(z if dim else call(z)), dtype=z.dtype, device=z.device)
        return torch.stack([derivative(call, z, step) for step in steps], dim)

    return jacobian


JACOBIANS = {
    "vectorized": lambda call, z: functional.jacobian(call, z, vectorize=True),
    "vectorized_forward": lambda call, z: functional.jacobian(call, z, vectorize=True, strategy="forward-mode"),
    "batched_grads": batched_grads,
    "dual_numbers": dual_numbers,
    "jacrev": lambda call, z: torch.func.jacrev(call)(z),
    "jacfwd": lambda call, z: torch.func.jacfwd(call)(z),
    "jvp": one_by_one(lambda call, z, step: torch.func.jvp(call, (z,), (step,))[1], 1),
    "vjp": one_by_one(lambda call, z, step: torch.func.vjp(call, z)[1](step)[0], 0),
}
HESSIANS = {
    "vectorized": lambda call, z: functional.hessian(call, z, vectorize=True),
    "vectorized_forward": lambda call, z: functional.hessian(
        call, z, vectorize=True, outer_jacobian_strategy="forward-mode"
    ),
    "functorch": lambda call, z: torch.func.hessian(call)(z),
}


def point(device):
    return torch.arange(1, 10, dtype=torch.float64, device=device)


def assert_right_where_aten_is(transform, make_call, device, expected):
    """Ours may raise only if aten's equal does."""
    try:
        actual = transform(make_call(O), point(device))
    except RuntimeError:
        with pytest.raises(RuntimeError):
            transform(make_call(torch.ops.aten), point(device))
    else:
        torch.testing.assert_close(actual, expected)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("transform", JACOBIANS)
@pytest.mark.parametrize("name", [*FUNCTIONS, *OURS_ONLY])
def test_jacobians(name, transform, device):
    function = {**FUNCTIONS, **OURS_ONLY}[name]
    expected = finite_differences(flat(function, O), point(device))
    assert_right_where_aten_is(JACOBIANS[transform], lambda ops: flat(function, ops), device, expected)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("transform", HESSIANS)
@pytest.mark.parametrize("name", [*FUNCTIONS, *OURS_ONLY])
def test_hessians(name, transform, device):
    def total(ops):
        return lambda z: flat({**FUNCTIONS, **OURS_ONLY}[name], ops)(z).sum()

    expected = functional.hessian(total(O), point(device))
    assert_right_where_aten_is(HESSIANS[transform], total, device, expected)


@pytest.mark.parametrize("transform", JACOBIANS)
@pytest.mark.parametrize("name", OUT_FORMS)
def test_a_form_without_a_derivative_says_so(name, transform):
    if name == "split" and transform in ("vectorized", "batched_grads"):
        pytest.skip("these record an ordinary graph, in which a split with out= leaves no history, as in aten")
    with pytest.raises(RuntimeError, match=r"not implemented|forward AD|automatic differentiation|out="):
        JACOBIANS[transform](flat(OUT_FORMS[name], O), point("cpu"))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("name", [*FUNCTIONS, *OURS_ONLY])
def test_compiled_autograd(name, device):
    call = flat({**FUNCTIONS, **OURS_ONLY}[name], O)
    z = point(device).requires_grad_()
    loss, graphs = call(z).sum(), []

    def compiler(graph):
        graphs.append(graph)
        return torch.compile(graph, backend="aot_eager", fullgraph=True)

    torch.compiler.reset()
    with torch._dynamo.compiled_autograd._enable(compiler):
        loss.backward()
    assert graphs and torch.equal(z.grad, finite_differences(call, point(device)).sum(0))


# torch.ops takes no named tensors, so these use the functions of gemscopy, of torch or of Tensor.
NAMED_CALLS = {
    "clone": lambda clone, x: clone(x),
    "copy_": lambda copy_, x: copy_(copy_(torch.empty(2, 3, device=x.device), x), 2.5),
    "zero_": lambda zero_, x: zero_(x),
    "fill_": lambda fill_, x: fill_(x, True),
    "cat": lambda cat, x: cat([cat([x, x], 1)], out=torch.empty(0, device=x.device)),
}


@pytest.mark.skipif(not hasattr(torch.Tensor, "refine_names"), reason="this torch has no named tensors")
@pytest.mark.filterwarnings("ignore:Named tensors")
@pytest.mark.parametrize("name", NAMED_CALLS)
def test_named_tensors(kernels, name):
    def outcome(space):
        result = NAMED_CALLS[name](getattr(space, name), kernels.arange(2, 3).refine_names("a", "b"))
        return result.names, result.rename(None).tolist(), result._version

    aten = torch if name == "cat" else torch.Tensor
    expected = outcome(aten)
    with activity() as seen:
        assert outcome(gemscopy) == expected and expected[0] == ("a", "b")
    assert set(seen.fallbacks) == {"tensor_kind"}
    with gemscopy.override():
        assert outcome(aten) == expected
