"""Compares with aten the call by which --check reaches a variant."""

import functools

from fuzzer.as_on_gpu import CpuOracle
from fuzzer.override import StrictOracle
from gemscopy._check import variant_calls
from gemscopy._check.comparison import compare
from gemscopy._testing import substituted


@functools.cache
def seed_by_variant(ops):
    seeds = variant_calls.variants_by_seed("cpu", lambda candidate: candidate.name.startswith(ops))
    return {variant: seed for seed, variant in seeds.items()}


def check_variant(name, device, ops):
    """`ops` start the names of the overloads among whose calls it looks."""
    seed = seed_by_variant(ops)[name]
    planning = substituted(thresholds=variant_calls.candidate_of(seed).thresholds)
    found = compare(variant_calls.trial_of(seed), device, planning, CpuOracle() if device == "cpu" else StrictOracle())
    assert found.is_judged and found.difference is None and name in found.seen.kernels
