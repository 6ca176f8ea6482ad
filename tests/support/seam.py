"""Swaps the machines that plan and run gemscopy's jobs. See csrc/engine/seam.h."""

import contextlib

import torch
from gemscopy._C import seam

THRESHOLDS = seam.thresholds(torch.device("cpu"))
SIZES = ("small_copy", "medium_copy", "ragged_tile_copy", "large_copy", "cached_bytes", "many_waves_bytes")
COUNTS = ("boxes_to_fill_gpu", "threads_to_fill_gpu", "shortest_period_bytes", "transposed_remap")

_in_force = {}


@contextlib.contextmanager
def substituted(**changes):
    """Blocks nest, and add to each other."""
    global _in_force
    earlier = _in_force
    _in_force = earlier | changes
    try:
        seam.substitute(**_in_force)
        yield
    finally:
        _in_force = earlier
        seam.substitute(**earlier) if earlier else seam.restore()


def planned_as_larger(scale):
    """The planner takes each copy for `scale` times its size, so that small tensors reach every kernel."""
    moved = {name: THRESHOLDS[name] / scale for name in (*SIZES, *COUNTS)}
    return substituted(thresholds=moved) if scale != 1 else contextlib.nullcontext()


def launches_go_to(handler):
    """CPU tensors take the ops' GPU branch, and `handler(name, programs, block)` gets their launches."""
    return substituted(interpreter=lambda plan: [handler(*launch) for launch in plan.launches])
