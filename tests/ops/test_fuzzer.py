"""A seeded few of the fuzzer's cases, and checks of the fuzzer itself."""

import pytest
import torch

import gemscopy
from fuzzer import bad_indices, host, named, override
from fuzzer.run import run_seeds
from gemscopy._check import comparison
from gemscopy._inspect import activity
from gemscopy._random_calls import NAMED, SERVED, TimedDraw, timed_call
from gemscopy._testing import plans_of
from support.dispatcher import replaced_ops


@pytest.mark.parametrize(("device", "cases"), [("cpu", 500), pytest.param("cuda", 3000, marks=pytest.mark.gpu)])
def test_named_ops(device, cases):
    with activity() as seen:
        counts, faults, _ = run_seeds(named.run_case, range(cases), device, 4000)
    assert not faults, faults[0]
    assert seen.launches > cases / 2 and set(seen.fallbacks) <= {"dtype"}
    assert {name for name, is_valid in counts if is_valid} == set(NAMED)


def fuzz_until_all_are_seen(fuzzer, cases, device, is_valid, monkeypatch):
    """After the first round, it draws only the ops that have had no such call yet."""
    seeds = range(cases)
    for _ in range(10):
        counts, faults, _ = run_seeds(fuzzer.run_case, seeds, device, 4000)
        assert not faults, faults[0]
        monkeypatch.setattr(fuzzer, "NAMES", [name for name in fuzzer.NAMES if (name, is_valid) not in counts])
        if not fuzzer.NAMES:
            return
        seeds = range(seeds.stop, seeds.stop + 4 * len(set(fuzzer.NAMES)))
    pytest.fail(f"no such call was drawn for {set(fuzzer.NAMES)}")


@pytest.mark.parametrize(("device", "cases"), [("cpu", 500), pytest.param("cuda", 3000, marks=pytest.mark.gpu)])
def test_override(device, cases, monkeypatch):
    assert set(override.NAMES) == set(SERVED)
    with activity() as seen:
        fuzz_until_all_are_seen(override, cases, device, True, monkeypatch)
    assert seen.launches > cases / 2 and {"invalid", "dtype", "foreign_memory"} <= set(seen.fallbacks)


@pytest.mark.parametrize(("device", "cases"), [("cpu", 300), pytest.param("cuda", 1500, marks=pytest.mark.gpu)])
def test_copies_between_host_and_gpu(device, cases):
    counts, faults, _ = run_seeds(host.run_case, range(cases), device, 4000)
    assert not faults, faults[0]
    assert len({name for name, is_served in counts if is_served}) == 12  # both ways, alone and in lists, three homes


def test_bad_indices(monkeypatch):
    fuzz_until_all_are_seen(bad_indices, 150, "cpu", False, monkeypatch)


def test_every_replaced_op_has_a_generator(kernels):
    assert replaced_ops() == set(SERVED)


@pytest.mark.parametrize("name", SERVED)
def test_timed_calls_are_valid_and_served(name):
    plans = []
    for seed in range(40):
        draw = TimedDraw(seed, 2**13)
        call = timed_call(name, SERVED[name](draw), draw.make_buffers("cpu"))
        with activity() as seen:
            plans += plans_of(call)
        assert set(seen.fallbacks) <= {"not_faster"}
    assert plans


def wrong_values(out):
    out.detach().view(torch.uint8).bitwise_not_()


@pytest.mark.parametrize(
    "spoil",
    [wrong_values, torch.autograd.graph.increment_version, lambda out: out.new_ones(2).resize_(-1)],
    ids=["values", "version", "error"],
)
def test_the_override_mode_notices_a_wrong(monkeypatch, spoil):
    def clone(tensor, **options):
        result = torch.clone(tensor, **options)
        if gemscopy.is_enabled() and result.dim() == 1 and result.stride() == (1,):
            spoil(result)
        return result

    monkeypatch.setattr(override, "NAMES", ["clone.default"])
    monkeypatch.setattr(comparison, "function_of", lambda name, is_boxed: clone)
    assert run_seeds(override.run_case, range(40), "cpu", 100)[1]


def test_the_oracle_lets_a_broadcast_view_be_copied_to_itself(kernels):
    view = kernels.arange(3, 1).expand(3, 4)
    for copy in (torch.Tensor.copy_, gemscopy.copy_, named.copy_through_a_temporary):
        assert copy(view, view.view_as(view)).tolist() == [[0] * 4, [1] * 4, [2] * 4]
