"""Turning the override on and off, alone and among other libraries that register aten kernels."""

import itertools
import warnings

import pytest
import torch

import gemscopy
from support.backends import activity
from support.dispatcher import aten_registrations, replaced_ops


def test_blocks_nest_and_restore_the_dispatcher(kernels):
    before = aten_registrations()
    with gemscopy.override():
        with gemscopy.override():
            gemscopy.enable()
            assert aten_registrations() != before
        assert gemscopy.is_enabled()
    assert not gemscopy.is_enabled() and aten_registrations() == before
    with pytest.raises(KeyError), gemscopy.override():
        raise KeyError
    gemscopy.disable()
    assert not gemscopy.is_enabled() and aten_registrations() == before


def test_no_replaced_op_is_a_composite_above_autograd(kernels):
    """Such an op has no derivative but that of its parts, so a kernel of ours would silently drop its gradient."""

    def is_composite(name):
        name = f"aten::{name.removesuffix('.default')}"
        return torch._C._dispatch_has_kernel_for_dispatch_key(name, "CompositeImplicitAutograd")

    assert is_composite("contiguous.default") and "clone.default" in replaced_ops()
    assert not list(filter(is_composite, replaced_ops()))


class OtherLibrary:
    """Registers a kernel that counts its calls and hands them to the one that it found."""

    def __init__(self, op, key):
        self.op, self.key, self.library, self.calls = op, key, None, 0

    def fetch(self):
        self.found = torch.library.get_kernel(f"aten::{self.op}", self.key)

    def register(self, key=None):
        def kernel(keys, *args, **kwargs):
            self.calls += 1
            return self.found.call_boxed(keys, *args, **kwargs)

        self.library = torch.library.Library("aten", "IMPL")
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            self.library.impl(self.op, kernel, key or self.key, with_keyset=True, allow_override=True)

    def add(self):
        self.fetch()
        self.register()

    def remove(self):
        if self.library is not None:
            self.library._destroy()
        self.library = None


# aten's own kernel for the first is a composite, and the others have one for the device.
CALLS = {
    "clone": lambda x: x.clone(),
    "zero_": lambda x: torch.empty_like(x).zero_().add_(x),
    "cat": lambda x: torch.cat([x[:1], x[1:]]),
}


@pytest.fixture(params=CALLS)
def others(request, kernels):
    before = torch._C._dispatch_dump(f"aten::{request.param}")
    libraries = [OtherLibrary(request.param, kernels.device.upper()) for _ in range(2)]
    yield libraries
    for library in libraries:
        library.remove()
    gemscopy.disable()
    assert torch._C._dispatch_dump(f"aten::{request.param}") == before


def assert_works(op, kernels):
    """On a call that we serve while the override is on, and on one that we always hand on."""
    x = kernels.tensor([0.0, 1, 2])
    with activity() as seen:
        result = CALLS[op](x)
    assert result.tolist() == [0, 1, 2]
    assert seen.launches == gemscopy.is_enabled() and not seen.fallbacks
    odd = torch.empty(0, device=kernels.device).set_(x.untyped_storage(), 0, [3] + [1] * 30)
    assert CALLS[op](odd).flatten().tolist() == [0, 1, 2]


def test_every_order_of_registering_and_removing(kernels, others):
    first, second = others
    theirs = [first.add, second.add, second.remove, first.remove]  # each relies on what it found
    for places in itertools.combinations(range(8), 4):
        ours, rest = iter([gemscopy.enable, gemscopy.disable] * 2), iter(theirs)
        for place in range(8):
            next(ours if place in places else rest)()
            assert_works(first.op, kernels)


def test_the_kernel_beneath_ours_goes_while_another_is_on_top(kernels, others):
    beneath, above = others
    beneath.add()
    gemscopy.enable()
    above.add()
    beneath.remove()
    assert_works(above.op, kernels)
    gemscopy.disable()
    assert_works(above.op, kernels)
    assert (beneath.calls, above.calls) == (0, 4)


def test_calls_that_we_do_not_serve_reach_the_kernel_beneath(kernels, others):
    others[0].add()
    gemscopy.enable()
    assert_works(others[0].op, kernels)
    assert others[0].calls == 1


def test_ours_stays_under_another_kernel(kernels, others):
    gemscopy.enable()
    others[0].add()
    covered = torch._C._dispatch_dump(f"aten::{others[0].op}")
    gemscopy.disable()
    assert torch._C._dispatch_dump(f"aten::{others[0].op}") == covered and not gemscopy.is_enabled()
    assert_works(others[0].op, kernels)
    assert others[0].calls == 2


def test_a_handle_on_our_kernel_outlives_the_override(kernels, others):
    with gemscopy.override():
        others[0].fetch()
    others[0].register()
    assert_works(others[0].op, kernels)
    gemscopy.enable()
    assert_works(others[0].op, kernels)
    assert others[0].calls == 3
