"""Times a noted call on scratch tensors, on our kernels and on aten's."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from .. import _native
from .._timing import ROUNDS, queued_times, wall_time
from .arguments import View, leaves, spread_sample
from .errors import FAILURES, raise_if_the_programs
from .recorder import Call, sampled_tensors
from .scratch import Scratch, TooLargeError, share_of_host_copy

INDEXED_WRITES = ("_index_put_impl_", "scatter_", "scatter_add_", "index_add_", "index_copy_", "index_fill_", "put_")


@dataclass(frozen=True)
class Timing:
    """Of one call."""

    written_bytes: int
    ours: float
    aten: float
    is_wall_time: bool


def _wall_seconds(call: Callable[[], object], before: Callable[[], None] = lambda: None) -> float:
    return min(wall_time(call, before) for _ in range(ROUNDS)) / 1e6


def written_bytes(op: Any, named: dict[str, Any], result: Any) -> int:
    name, self = op._schema.name.removeprefix("aten::"), named.get("self")
    if not isinstance(self, Tensor) or name not in INDEXED_WRITES:
        return sum(tensor.nbytes for tensor in leaves(named.get("out", self) if result is None else result, Tensor))
    if name == "_index_put_impl_":
        return int(torch.ops.aten.index(self, named["indices"]).nbytes)
    slice_bytes = (
        self.itemsize
        if name.startswith(("scatter", "put_")) or not self.dim()
        else self.nbytes // max(self.shape[named["dim"]], 1)
    )
    return int(named["index"].numel() * slice_bytes)


def fit_to_samples(name: str, named: dict[str, Any]) -> None:
    """A sample does not add up as the whole did, and a source or a size that does not fit would be an assert."""
    if name == "aten::masked_scatter_":
        self = named["self"]
        needed = int(named["mask"].count_nonzero()) * self.numel() // named["mask"].numel()
        named["source"] = named["source"] if named["source"].numel() >= needed else self.new_zeros(needed)
    elif name == "aten::_index_put_impl_" and any(i.dtype == torch.bool for i in leaves(named["indices"], Tensor)):
        if named["values"].numel() > 1:
            named["values"] = torch.ops.aten.index(named["self"], named["indices"])
    elif name == "aten::repeat_interleave" and named["output_size"] is not None:
        named["output_size"] = int(named["repeats"].sum())
    elif "offsets" in named:
        offsets = named["offsets"][0]
        rows = len(named["values"]) if "values" in named else named["total_L"] or int(offsets.max())
        offsets.copy_(torch.arange(len(offsets)) * rows // (len(offsets) - 1))


def _time(call: Call, crosses_link: bool, is_wall_time: bool) -> Timing:
    arguments, share = share_of_host_copy(call.arguments) if crosses_link else (call.arguments, 1)
    scratch, formals = Scratch(arguments), call.op._schema.arguments
    values = scratch.values
    for sample, tensor in zip(call.samples, sampled_tensors(call.op, values), strict=False):
        spread_sample(sample, tensor)
    named = {formal.name: value for formal, value in zip(formals, values, strict=True)}
    fit_to_samples(call.op._schema.name, named)
    keywords = {formal.name: named[formal.name] for formal in formals if formal.kwarg_only}
    run = functools.partial(call.op, *(value for name, value in named.items() if name not in keywords), **keywords)
    written = written_bytes(call.op, named, run())

    def clock() -> float:
        if call.had_new_pages:
            return _wall_seconds(run, scratch.drop_host_pages) / share
        return (_wall_seconds(run) if is_wall_time else queued_times(run)[0] / 1e6) / share

    ours = clock()
    return Timing(round(written / share), ours, ours if call.reason else _aside(clock, by_aten=True), is_wall_time)


def _aside(work: Callable[[], Any], by_aten: bool) -> Any:
    results: list[Any] = []
    _native.module.profiling.run_aside(lambda: results.append(work()), by_aten)
    return results[0]


def timing_of(call: Call) -> Timing | str:
    """Or why it cannot be done."""
    views = list(leaves(call.arguments, View))
    gpu = next((view.device for view in views if view.device.type == "cuda"), None)
    # Beside an index or a number, a host tensor is the point of the call.
    crosses_link = call.op._schema.name in ("aten::copy_", "aten::_foreach_copy_") and any(
        view.device.type == "cpu" and math.prod(view.shape) for view in views
    )

    def measure() -> Timing | str:
        try:
            return _time(call, crosses_link, crosses_link or gpu is None)
        except TooLargeError:
            return "spans too much memory"
        except torch.OutOfMemoryError:
            return "does not fit in memory"
        except (*FAILURES, OSError) as error:
            raise_if_the_programs(error)
            return f"the replay failed: {''.join(str(error).splitlines()[:1])}"

    with torch.cuda.device(gpu or -1), torch._C.DisableTorchFunction(), torch.autocast("cuda", enabled=False):
        timing: Timing | str = _aside(measure, by_aten=False)
    return timing
