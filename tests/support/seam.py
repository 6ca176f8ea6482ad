"""Swaps the machines that plan and run gemscopy's jobs. See csrc/engine/seam.h."""

import contextlib

import torch
from gemscopy._C import seam

THRESHOLDS = seam.thresholds(torch.device("cpu"))
SIZES = """
    small_copy medium_copy ragged_tile_copy large_copy cached_bytes many_waves_bytes boxes_to_fill_gpu
    led_bytes lead_bytes gap_lead_bytes shortest_period_bytes many_repeats_bytes bytes_for_each_slow_repeat
    slow_remap_bytes transposed_remap slow_reads ragged_byte_piece ragged_piece_bytes padded_piece_bytes
    interleaved_bytes tiles_to_fill_gpu slab_bytes cached_table_bytes thrashed_table_bytes staged_row_bytes
    crossed_mask_reads long_engine_call_bytes
    transposed_source lone_transpose small_crossing_bytes pipeline_bytes flat_pipeline_bytes waiting_upload_bytes
    turn_bytes engine_call_bytes smallest_chunk_bytes piece_bytes bytes_per_thread lone_packing_bytes lone_interleaved
""".split()  # noqa: SIM905

_in_force = {}


@contextlib.contextmanager
def substituted(**changes):
    """Blocks nest, and add to each other."""
    global _in_force
    earlier = _in_force
    moved = earlier.get("thresholds", {}) | changes.get("thresholds", {})
    _in_force = earlier | changes | {"thresholds": moved}
    try:
        seam.substitute(**_in_force)
        yield
    finally:
        _in_force = earlier
        seam.substitute(**earlier) if earlier else seam.restore()


def planned_as_larger(scale):
    """The planner takes each copy for `scale` times its size, so that small tensors reach every kernel."""
    moved = {name: THRESHOLDS[name] / scale for name in SIZES}
    return substituted(thresholds=moved) if scale != 1 else contextlib.nullcontext()


def launches_go_to(handler):
    """CPU tensors take the ops' GPU branch, and `handler(name, programs, block)` gets their launches."""
    return substituted(interpreter=lambda plan: [handler(*launch) for launch in plan.launches])
