"""Turning the override on and off, alone and among other libraries that register aten kernels."""

import itertools
import warnings
from pathlib import Path

import pytest
import torch

import gemscopy
from gemscopy._inspect import activity
from support.dispatcher import aten_registrations, replaced_ops
from support.links import BUILT_ARCH
from support.processes import WITH_SUPPORT, python


def test_blocks_nest_and_leave_the_dispatcher_alone_after_the_first(kernels):
    with gemscopy.override():
        registered = aten_registrations()
        with gemscopy.override():
            gemscopy.enable()
        assert gemscopy.is_enabled() and aten_registrations() == registered
    assert not gemscopy.is_enabled() and aten_registrations() == registered
    with pytest.raises(KeyError), gemscopy.override():
        raise KeyError
    gemscopy.disable()
    assert not gemscopy.is_enabled() and aten_registrations() == registered


# Each call of a list op makes thousands of calls of replaced ops without the GIL. The stand-in driver runs no kernel.
BESIDE_THREADS = """
    import os, sys, threading, time, torch, gemscopy
    from support.links import stand_in_driver
    device, processes, seconds = sys.argv[1], int(sys.argv[2]), float(sys.argv[3])
    torch.set_num_threads(1)
    if device == "cpu":
        gemscopy._C.testing.substitute(cpu_as_gpu=0, driver=stand_in_driver()[0])

    def switch_beside_threads():
        rows, is_done = list(torch.ones(2000, 4, 4, device=device)[:, ::2]), False
        calls = [
            lambda: torch._foreach_zero_(rows),
            lambda: torch._foreach_copy_([row.mT for row in rows[:1000]], [row.mT.half() for row in rows[1000:]]),
            lambda: torch.nn.utils.rnn.pad_sequence(rows, padding_value=2),
            lambda: torch.column_stack(rows).flip(0),
        ]

        def work(call):
            while not is_done:
                call()

        threads = [threading.Thread(target=work, args=[call]) for call in calls]
        for thread in threads:
            thread.start()
        time.sleep(0.02)
        until = time.time() + seconds
        while True:
            with gemscopy.override():
                time.sleep(0.0005)
            if time.time() > until:
                break
        is_done = True
        for thread in threads:
            thread.join()
        return gemscopy.stats()["launches"]

    statuses = []
    for _ in range(processes):
        if (child := os.fork()) == 0:
            os._exit(0 if switch_beside_threads() else 3)
        statuses.append(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    assert 0 in statuses and set(statuses) <= {0, 3}, statuses
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("device", "processes", "seconds"),
    [("cpu", 1, 3), ("cpu", 200, 0), pytest.param("cuda", 2, 2, marks=pytest.mark.gpu)],
    ids=["for seconds", "the first time", "on a GPU"],
)
def test_switching_beside_working_threads(device, processes, seconds):
    settings = {"STAND_IN_LOGS": "0", "STAND_IN_ARCH_0": BUILT_ARCH}
    python(BESIDE_THREADS, device, processes, seconds, env=WITH_SUPPORT | settings)


def test_no_composite_above_autograd_gets_a_kernel_for_the_device(kernels):
    """Such an op has no derivative but that of its parts, so such a kernel would silently drop its gradient."""

    def is_composite(name):
        name = f"aten::{name.removesuffix('.default')}"
        return torch._C._dispatch_has_kernel_for_dispatch_key(name, "CompositeImplicitAutograd")

    assert is_composite("contiguous.default") and "clone.default" in replaced_ops()
    assert list(filter(is_composite, replaced_ops())) == ["repeat_interleave.self_Tensor"]  # see Note [Composed ops]
    assert not torch._C._dispatch_has_kernel_for_dispatch_key(
        "aten::repeat_interleave.self_Tensor", kernels.device.upper()
    )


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
    "zero_": lambda x: x.new_empty(6, *x.shape[1:])[::2].zero_().add_(x),
    "cat": lambda x: torch.cat([x[:1], x[1:]]),
}


@pytest.fixture(params=CALLS)
def others(request, kernels):
    with gemscopy.override():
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


@pytest.mark.slow
@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_kernels_that_were_there_before_ours(device):
    """They get what we do not serve, and may go while another is on top."""
    source = f"""
        import contextlib, gemscopy
        from support.backends import Backend
        from support.interpreter import interpreted
        from test_override_switching import CALLS, OtherLibrary, assert_works
        kernels = Backend({"cuda" if device == "cuda" else "interpreter"!r})
        for op in CALLS:
            with interpreted() if kernels.device == "cpu" else contextlib.nullcontext():
                beneath, above = (OtherLibrary(op, kernels.device.upper()) for _ in range(2))
                beneath.add()
                gemscopy.enable(only=[*CALLS][: [*CALLS].index(op) + 1])
                assert_works(op, kernels)
                assert beneath.calls == 1
                gemscopy.disable()
                assert_works(op, kernels)
                assert beneath.calls == 3
                above.add()
                beneath.remove()
                assert_works(op, kernels)
                assert (beneath.calls, above.calls) == (3, 2)
                above.remove()
    """
    python(source, env=WITH_SUPPORT, cwd=Path(__file__).parent)


@pytest.mark.parametrize("others", ["clone"], indirect=True)
def test_a_later_kernel_for_all_devices_gets_what_we_do_not_serve(kernels, others):
    others[0].key = "XPU"  # which has only aten's kernel for all devices
    others[0].fetch()
    others[0].register("CompositeExplicitAutograd")
    assert_works("clone", kernels)
    assert others[0].calls == 2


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
    assert others[0].calls == 4
