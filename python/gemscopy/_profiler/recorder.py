"""Notes the override's calls as they happen, in bounded memory."""

import functools
import math
import os
import sys
import threading
import traceback
import weakref
from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from .. import _native
from .._optional import has_failed, optional, turn_off
from . import graphs
from .arguments import View, leaves, outline, take_sample
from .errors import FAILURES, raise_if_the_programs
from .lines import Origin, folders, line_of

# After so many distinct calls, a new one joins those that are within a few percent of its size; after as many again,
# or so many tensors, it is only counted.
MOST_CALLS, MOST_TENSORS, MOST_LINES = 1000, 200_000, 64
SIZES_PER_DOUBLING = 8
LARGEST_SAMPLE, SAMPLED_BYTES, RESERVED_BYTES = 2**21, 2**27, 2**13
SAMPLED_ARGUMENTS = ("index", "indices", "offset2bag", "bag_size", "mask", "condition", "repeats", "offsets")
RECORDING = "the profiler"
UNSEEN_GRAPH = "CUDAGraph.replay", "captured before the profile began"
# With other reasons, scratch tensors would not be like the real ones, or aten's kernel might fault on them.
REPLAYED_REASONS = {
    None, "cross_device", "deterministic", "dtype", "excluded", "foreign_memory", "layout", "mask_index", "max_mode",
    "not_faster", "overlap", "too_small", "torch_version", "would_wait",
}  # fmt: skip

Count = tuple[Counter[Any], Hashable]  # a counter, and the key in it


@dataclass
class Call:
    """One of a kind. `samples` follow the tensors among the arguments that are indices or masks.

    A call that was only ever captured has none: its tensors held no values yet.
    """

    op: Any
    arguments: tuple[Any, ...]
    samples: list[Tensor]
    had_new_pages: bool = False
    reason: str | None = None  # why it was left to aten
    lines: Counter[str] = field(default_factory=Counter)


def sampled_tensors(op: Any, arguments: Any) -> list[Tensor]:
    named = zip(op._schema.arguments, arguments, strict=True)
    sampled = ("self",) if op._schema.name == "aten::nonzero" else SAMPLED_ARGUMENTS
    return list(leaves([value for formal, value in named if formal.name in sampled], Tensor))


def _rank() -> int | None:
    if torch.distributed.is_available() and torch.distributed.is_initialized():
        return torch.distributed.get_rank()
    return int(os.environ["RANK"]) if os.environ.get("RANK", "").isdigit() else None


def _is_compiled_sum(name: str) -> bool:
    """Whether the running call may stand for a loop of Inductor's, which cannot be replayed."""
    passes = sys.modules.get("gemscopy._sum_passes")
    if passes is None or name.removesuffix("_") not in passes.OPS:
        return False
    modules = (str(frame.f_globals.get("__name__")) for frame, _ in traceback.walk_stack(None))
    return any(module.startswith("torch._inductor.") for module in modules)


class Record:
    def __init__(self) -> None:
        self.calls: dict[Hashable, Call] = {}
        self.left: Counter[tuple[str, str]] = Counter()  # by op and reason, those that are not replayed
        self.untimed: Counter[tuple[str, str]] = Counter()
        self.rank = _rank()
        self.has_compiled_sums = False
        self._tensors = self._sampled_bytes = 0
        # What each replay of a graph adds: to which counter, under which key, and how much.
        self._graphs: weakref.WeakKeyDictionary[Any, dict[Hashable, list[Any]]] = weakref.WeakKeyDictionary()

    def note_capture(self, graph: Any) -> None:
        self._graphs[graph] = {}

    def note_replay(self, graph: Any) -> None:
        for counter, key, count in self._graphs.get(graph, {0: [self.untimed, UNSEEN_GRAPH, 1]}).values():
            counter[key] += count

    def note(
        self, name: str, overload: str, values: list[Any], reason: str | None, had_new_pages: bool, line: str
    ) -> Count:
        """Counts the call, and says where."""
        is_captured = torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing()
        is_replayed = reason in REPLAYED_REASONS and not (reason and "jagged" in name)
        self.has_compiled_sums = self.has_compiled_sums or _is_compiled_sum(name)
        counter: Any
        key: Hashable
        if is_replayed and (call := self._call_like(name, overload, values, had_new_pages, reason)):
            counter, key = call.lines, line if line in call.lines or len(call.lines) < MOST_LINES else "other lines"
            if not is_captured and not call.samples:
                self._take_samples(call, values)
        elif reason is not None:
            counter, key = self.left, (name, reason)
        else:
            counter, key = self.untimed, (name, "too many distinct calls")
        if not is_captured:
            counter[key] += 1
        elif (graph := graphs.being_captured()) is not None and graph in self._graphs:
            self._graphs[graph].setdefault((id(counter), key), [counter, key, 0])[2] += 1
        else:
            self.untimed[name, "captured in a graph that is no torch.cuda.CUDAGraph"] += 1
        return counter, key

    def _call_like(
        self, name: str, overload: str, values: list[Any], had_new_pages: bool, reason: str | None
    ) -> Call | None:
        arguments = outline(values)
        # A value that is written changes no time, and NaN differs from itself.
        kind = name, overload, had_new_pages, reason
        key: Hashable = *kind, tuple(float if isinstance(one, float) else one for one in arguments)
        if key not in self.calls:
            views = list(leaves(arguments, View))
            if len(self.calls) >= MOST_CALLS:
                key = *kind, len(views).bit_length(), *map(_kind_of, views[:3]), _size_class(views)
            if key not in self.calls:
                if len(self.calls) >= 2 * MOST_CALLS or self._tensors + len(views) > MOST_TENSORS:
                    return None
                self._tensors += len(views)
                op = getattr(getattr(torch.ops.aten, name), overload or "default")
                self.calls[key] = Call(op, arguments, [], had_new_pages, reason)
                self.rank = _rank() if self.rank is None else self.rank
        return self.calls[key]

    def _take_samples(self, call: Call, values: list[Any]) -> None:
        tensors = sampled_tensors(call.op, values)
        # Each call that may still come keeps room for its smallest samples.
        room = SAMPLED_BYTES - self._sampled_bytes - RESERVED_BYTES * (2 * MOST_CALLS - len(self.calls))
        most = min(max(room, RESERVED_BYTES) // max(sum(tensor.itemsize for tensor in tensors), 1), LARGEST_SAMPLE)
        call.samples = [take_sample(tensor, most) for tensor in tensors]
        self._sampled_bytes += sum(sample.nbytes for sample in call.samples)


def _kind_of(view: View) -> Hashable:
    order = sorted(range(len(view.shape)), key=view.stride.__getitem__)
    return view.dtype, view.device, view.is_pinned, *order


def _size_class(views: list[View]) -> tuple[int, ...]:
    sizes = [view.nbytes for view in views] or [0]
    return tuple(round(SIZES_PER_DOUBLING * math.log2(size + 1)) for size in (sum(sizes), min(sizes)))


_records: list[Record] = []
_noting = threading.RLock()


def _observe(
    qualified_name: str, overload: str, values: list[Any], reason: str | None, had_new_pages: bool, origin: Origin
) -> list[Count] | None:
    name = qualified_name.removeprefix("aten::")
    try:
        with _noting, torch._C.DisableTorchFunction(), torch.no_grad():
            return [record.note(name, overload, values, reason, had_new_pages, line_of(origin)) for record in _records]
    except FAILURES as error:
        raise_if_the_programs(error)
        if isinstance(error, (torch.OutOfMemoryError, torch.AcceleratorError)):  # the GPU's state, not our fault
            for record in _records:
                record.untimed[name, "its indices could not be read"] += 1
        else:
            _native.module.profiling.stop_observing()
            turn_off(RECORDING, error)
        return None


def _count_repeats() -> None:
    """The library counts the calls that repeat an earlier one, and forgets those here."""
    for counts, repeats in _native.module.profiling.take_repeats():
        for counter, key in counts:
            counter[key] += repeats


def _tell_records(method: Callable[[Record, Any], None], graph: Any) -> None:
    with _noting:
        for record in _records:
            method(record, graph)


def start() -> Record:
    set_frame_hook = None
    with optional("the hiding of the profiler from torch.compile"):
        set_frame_hook = torch._C._dynamo.eval_frame.set_eval_frame
    with _noting:
        _count_repeats()
        _records.append(record := Record())
        with optional("the profiling of CUDA graphs"):
            graphs.follow(*(functools.partial(_tell_records, one) for one in (Record.note_capture, Record.note_replay)))
        if not has_failed(RECORDING):
            _native.module.profiling.observe(_observe, set_frame_hook, *folders())
    return record


def stop(record: Record) -> None:
    with _noting:
        _count_repeats()
        _records.remove(record)
        if not _records:
            _native.module.profiling.stop_observing()
            graphs.stop_following()
