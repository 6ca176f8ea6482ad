"""torch.compile, torch.export, opcheck, and meta and fake tensors."""

import pytest
import torch
from torch._subclasses.fake_tensor import FakeTensorMode

import gemscopy
from gemscopy._inspect import activity
from support.programs import PROGRAMS, Everything

O = torch.ops.gemscopy  # noqa: E741
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]
pytestmark = pytest.mark.usefixtures("fresh_compiler")


@pytest.mark.parametrize("name", PROGRAMS)
@pytest.mark.parametrize("compiler", ["aot_eager", "inductor"])
def test_fullgraph(kernels, compiler, name):
    program = PROGRAMS[name]
    compiled = torch.compile(program, fullgraph=True, backend=compiler)
    with activity() as tracing:
        compiled(kernels.arange(6, 8))
    x = torch.randn(6, 8, device=kernels.device)
    with activity() as running:
        actual = compiled(x)
    assert torch.equal(actual, program(x)) and not running.fallbacks
    if name.startswith("as_strided_copy"):
        assert set(tracing.fallbacks) == {"compiler"}
    elif compiler != "inductor":  # which fuses these, as test_fusion.py shows
        assert running.launches > 0


@pytest.mark.parametrize("device", DEVICES)
def test_inputs_are_changed_in_place(device):
    def program(dst, src, other):
        gemscopy.copy_(dst[:, 1:], src)
        gemscopy.copy_(dst[0], 300.5)
        gemscopy.zero_(other)
        return dst + 1

    def run(function):
        dst, other = torch.ones(3, 4, device=device), torch.ones(5, device=device)
        return function(dst, torch.arange(3, device=device), other[1:4]), dst, other

    torch.testing.assert_close(run(torch.compile(program, fullgraph=True)), run(program), rtol=0, atol=0)


@pytest.mark.parametrize("device", DEVICES)
def test_symbolic_shapes_compile_once(device):
    def program(x):
        rows, columns = x.shape
        head, tail = gemscopy.split_with_sizes_copy(x, [2, columns - 2], 1)
        y = gemscopy.cat([tail, head], 1)
        gemscopy.copy_(y[1:], gemscopy.as_strided_copy(x, [rows - 1, columns], [columns, 1]))
        gemscopy.fill_(y[0], 2)
        return gemscopy.stack([gemscopy.lift_fresh_copy(y.T), gemscopy.zero(y).T])

    compiled = torch.compile(program, fullgraph=True, dynamic=True)
    with torch._dynamo.config.patch(error_on_recompile=True):
        for shape in ((5, 7), (9, 12), (6, 11)):
            x = torch.randn(shape, device=device, requires_grad=True)
            actual, expected = compiled(x), program(x)
            assert torch.equal(actual, expected)
            assert torch.equal(*(torch.autograd.grad(result, x, expected)[0] for result in (actual, expected)))


OPCHECKS = {
    "as_strided_copy.default": lambda t: ((t(4, 6), [3, 2], [2, 7], 1), {}),
    "as_strided_copy.out": lambda t: ((t(4, 6).detach(), [3, 2], [2, 7]), {"out": t(3, 2).detach()}),
    "copy_.default": lambda t: ((t(4, 6).detach(), t(6)), {}),
    "copy_.Tensor": lambda t: ((t(4, 6).detach(), t(6).detach()), {}),
    "copy_.int": lambda t: ((t(4, 6).detach(), 3), {}),
    "copy_.float": lambda t: ((t(4, 6).detach(), 0.5), {}),
    "copy.default": lambda t: ((t(4, 6).detach().T, t(4).detach()), {}),
    "_foreach_copy_.default": lambda t: (([t(3).detach(), t(2, 2).detach()], [t(3).detach(), t(2).detach()]), {}),
    "clone.default": lambda t: ((t(4, 6),), {}),
    "lift_fresh_copy.default": lambda t: ((t(4, 6),), {}),
    "lift_fresh_copy.out": lambda t: ((t(4, 6).detach(),), {"out": t(6, 4).detach().T}),
    "zero.default": lambda t: ((t(4, 6),), {}),
    "zero.out": lambda t: ((t(4, 6).detach(),), {"out": t(4, 6).detach()}),
    "zero_.default": lambda t: ((t(4, 6).detach(),), {}),
    "fill.Scalar": lambda t: ((t(4, 6), 2), {}),
    "fill_.Scalar": lambda t: ((t(4, 6).detach(), 2), {}),
    "split_with_sizes_copy.default": lambda t: ((t(4, 6), [2, 4], 1), {}),
    "split_with_sizes_copy.out": lambda t: ((t(5, 6).detach(), [2, 3]), {"out": [t(2, 6).detach(), t(3, 6).detach()]}),
    "cat.default": lambda t: (([t(4, 6), t(4, 2)], 1), {}),
    "cat.out": lambda t: (([t(4, 6).detach(), t(4, 2).detach()], 1), {"out": t(4, 8).detach()}),
    "stack.default": lambda t: (([t(4, 6), t(4, 6)], 1), {}),
}


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("name", OPCHECKS)
def test_opcheck(device, name):
    op, overload = name.split(".")
    args, kwargs = OPCHECKS[name](lambda *shape: torch.randn(shape, device=device, requires_grad=True))
    results = torch.library.opcheck(getattr(getattr(O, op), overload), args, kwargs)
    assert set(results.values()) == {"SUCCESS"}


@pytest.mark.parametrize("name", PROGRAMS)
def test_meta_and_fake_tensors(name):
    expected = PROGRAMS[name](torch.randn(6, 8))
    with FakeTensorMode():
        fake = PROGRAMS[name](torch.empty(6, 8))
    for result in (fake, PROGRAMS[name](torch.empty(6, 8, device="meta"))):
        assert (result.shape, result.stride(), result.dtype) == (expected.shape, expected.stride(), expected.dtype)


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize("functional", [False, True])
def test_export_saves_and_loads(kernels, tmp_path, strict, functional):
    exported = torch.export.export(Everything(), (kernels.arange(6, 8),), strict=strict)
    if functional:
        exported = exported.run_decompositions({})
    torch.export.save(exported, tmp_path / "program.pt2")
    loaded = torch.export.load(tmp_path / "program.pt2")
    assert "gemscopy.split_with_sizes_copy" in str(loaded.graph)
    x = torch.randn(6, 8, device=kernels.device)
    with kernels.served():
        actual = loaded.module()(x)
    assert torch.equal(actual, Everything()(x))
