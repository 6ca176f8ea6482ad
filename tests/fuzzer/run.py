"""Runs a range of seeds in this process."""

import contextlib
import warnings
from collections import Counter

import torch

import gemscopy


def run_seeds(run_case, seeds, device, most_elements):
    if device == "cpu":
        from support.interpreter import interpreted
    counts, faults = Counter(), []
    with interpreted() if device == "cpu" else contextlib.nullcontext(), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for seed in seeds:
            try:
                name, is_valid, fault = run_case(seed, device, most_elements)
            except torch.AcceleratorError:  # each case ends by reading from the GPU, so the fault is this one's
                faults.append(f"seed {seed}: a kernel faulted on the GPU, which ended this worker")
                break
            counts[name, is_valid] += 1
            faults += [fault] if fault else []
    return counts, faults, gemscopy.stats()
