"""A plan is a value that can be printed, compared, forced and run."""

import random
from collections import Counter

import pytest
import torch
from gemscopy._C import seam

import gemscopy
from benchmarks.tuner.layouts import random_layout
from support.backends import GUARD, on_kernels, watched
from support.seam import THRESHOLDS, planned_as_larger, substituted
from support.tensors import Layout, assert_same_bits, castable_noise, noise


def test_a_call_runs_the_plan_that_can_be_held():
    src, dst, plans = torch.empty(2048, 1024).T, torch.empty(1024, 2048), []
    with substituted(interpreter=plans.append), on_kernels():
        gemscopy.copy_(dst, src)
    assert plans == [seam.plan(dst, src)] != [seam.plan(dst, src, "element_rows")]
    ((kernel, programs, _),) = plans[0].launches
    assert f"{kernel}, {programs} programs" in gemscopy.explain(dst, src)
    assert str(plans[0]).startswith(f"{kernel} programs={programs} dst=") and " a_vectors=256 " in str(plans[0])


def test_a_threshold_moves_the_choice():
    src, dst = torch.empty(64, 64, device="meta").T, torch.empty(64, 64, device="meta")
    assert seam.plan(dst, src) == seam.plan(dst, src, "element_rows")
    assert seam.plan(dst, src, thresholds={"small_copy": 4096}) == seam.plan(dst, src, "tile")
    assert seam.plan(dst, src, "ragged") is None


def test_unknown_names_are_refused():
    x = torch.empty(4)
    with pytest.raises(ValueError, match="no threshold named tiny_copy"):
        seam.plan(x, -x, thresholds={"tiny_copy": 1})
    with pytest.raises(ValueError, match="no choice named boxes"):
        seam.plan(x, -x, "boxes")


def assert_copies(kernels, case, make_plan):
    """Returns whether there was a plan."""
    dst_layout, src_layout = (Layout(case.shape, side.stride, side.offset) for side in (case.dst, case.src))
    src_buffer = castable_noise(src_layout.end, case.src.dtype, case.dst.dtype, kernels.device)
    buffer = noise(dst_layout.end + GUARD, case.dst.dtype, kernels.device)
    expected, dst, src = buffer.clone(), dst_layout.view(buffer), src_layout.view(src_buffer)
    plan = make_plan(dst, src)
    if plan is not None:
        dst_layout.view(expected).copy_(src)
        with on_kernels(), watched(src_buffer, dst):
            plan.run()
        assert_same_bits(buffer, expected, any_nan=case.src.dtype != case.dst.dtype)
    return plan is not None


@pytest.mark.parametrize("choice", seam.choices())
def test_a_family_is_right_wherever_it_says_that_it_can_run(kernels, choice):
    """Far outside the layouts that the rules give it, too."""
    wanted, found = 300 if kernels.name == "cuda" else 12, Counter()
    for seed in range(100 * wanted):
        case = random_layout(seed, 2**8, 2**18 if kernels.name == "cuda" else 2**14)
        found[assert_copies(kernels, case, lambda dst, src: seam.plan(dst, src, choice))] += 1
        if found[True] == wanted:
            break
    assert found[True] == wanted


def test_no_threshold_decides_whether_a_result_is_right(kernels):
    for seed in range(2000 if kernels.name == "cuda" else 60):
        rng = random.Random(seed)
        with planned_as_larger(4096):
            usual = seam.thresholds(torch.device(kernels.device, 0))
        moved = {name: usual[name] * 2 ** rng.uniform(-3, 3) for name in THRESHOLDS}
        case = random_layout(seed, 2**8, 2**18 if kernels.name == "cuda" else 2**14)
        assert assert_copies(kernels, case, lambda dst, src, moved=moved: seam.plan(dst, src, thresholds=moved))
