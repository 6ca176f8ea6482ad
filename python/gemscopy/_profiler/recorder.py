"""Notes the override's calls as they happen, in bounded memory."""

import contextlib
import functools
import math
import os
import sys
import sysconfig
import threading
from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from types import FrameType
from typing import Any

import torch
from torch import Tensor

from .. import _native
from .arguments import View, leaves, outline, take_sample

# After so many distinct calls, a new one joins those that are within a few percent of its size; after as many again,
# or so many tensors, it is only counted.
MOST_CALLS, MOST_TENSORS, MOST_LINES = 1000, 200_000, 64
SIZES_PER_DOUBLING = 8
LARGEST_SAMPLE, SMALLEST_SAMPLE, SAMPLED_BYTES = 2**21, 2**10, 2**27
SAMPLED_ARGUMENTS = ("index", "indices", "mask", "condition")

_FRAMEWORK = tuple(f"{Path(file).parent}{os.sep}" for file in (torch.__file__, _native.__file__))


@dataclass
class Call:
    """One of a kind. `samples` follow the tensors among the arguments that are indices or masks."""

    op: Any
    arguments: tuple[Any, ...]
    samples: list[Tensor]
    lines: Counter[str] = field(default_factory=Counter)


def sampled_tensors(op: Any, arguments: Any) -> list[Tensor]:
    named = zip(op._schema.arguments, arguments, strict=True)
    return list(leaves([value for formal, value in named if formal.name in SAMPLED_ARGUMENTS], Tensor))


@functools.cache
def _installed_folders() -> tuple[str, ...]:
    return ("<frozen", *(sysconfig.get_path(name) + os.sep for name in ("stdlib", "purelib", "platlib")))


def _line_of(frame: FrameType | None) -> str:
    """The innermost line of the user's own code, and that of the library through which it made the call."""
    library = ""
    while frame is not None:
        file = frame.f_code.co_filename
        if not file.startswith(_FRAMEWORK):
            if not file.startswith(_installed_folders()) and "-packages" not in file:
                return f"{file}:{frame.f_lineno}{library and f', through {library}'}"
            library = library or f"{os.path.basename(file)}:{frame.f_lineno}"
        frame = frame.f_back
    return library or "a backward pass, or other code without a line of Python"


def _rank() -> int | None:
    if torch.distributed.is_available() and torch.distributed.is_initialized():
        return torch.distributed.get_rank()
    return int(os.environ["RANK"]) if os.environ.get("RANK", "").isdigit() else None


class Record:
    def __init__(self) -> None:
        self.calls: dict[Hashable, Call] = {}
        self.left: Counter[tuple[str, str]] = Counter()  # by op and reason
        self.untimed: Counter[tuple[str, str]] = Counter()
        self.rank = _rank()
        self._tensors = self._sampled_bytes = 0

    def note(self, name: str, overload: str, values: list[Any], line: str) -> None:
        arguments = outline(values)
        # A value that is written changes no time, and NaN differs from itself.
        key: Hashable = name, overload, tuple(float if isinstance(one, float) else one for one in arguments)
        if key not in self.calls:
            views = list(leaves(arguments, View))
            if len(self.calls) >= MOST_CALLS:
                key = name, overload, len(views).bit_length(), *map(_kind_of, views[:3]), _size_class(views)
            if key not in self.calls:
                if len(self.calls) >= 2 * MOST_CALLS or self._tensors + len(views) > MOST_TENSORS:
                    self.untimed[name, "too many distinct calls"] += 1
                    return
                self._tensors += len(views)
                self.calls[key] = self._first_of_its_kind(name, overload, values, arguments)
        lines = self.calls[key].lines
        lines[line if line in lines or len(lines) < MOST_LINES else "other lines"] += 1

    def _first_of_its_kind(self, name: str, overload: str, values: list[Any], arguments: tuple[Any, ...]) -> Call:
        op = getattr(getattr(torch.ops.aten, name), overload or "default")
        most = LARGEST_SAMPLE if self._sampled_bytes < SAMPLED_BYTES else SMALLEST_SAMPLE
        samples = [take_sample(tensor, most) for tensor in sampled_tensors(op, values)]
        self._sampled_bytes += sum(sample.nbytes for sample in samples)
        self.rank = _rank() if self.rank is None else self.rank
        return Call(op, arguments, samples)


def _kind_of(view: View) -> Hashable:
    order = sorted(range(len(view.shape)), key=view.stride.__getitem__)
    return view.dtype, view.device, view.is_pinned, *order


def _size_class(views: list[View]) -> tuple[int, ...]:
    sizes = [view.nbytes for view in views] or [0]
    return tuple(round(SIZES_PER_DOUBLING * math.log2(size + 1)) for size in (sum(sizes), min(sizes)))


_records: list[Record] = []
_noting = threading.RLock()


def _observe(qualified_name: str, overload: str, values: list[Any], reason: str | None) -> None:
    name, line = qualified_name.removeprefix("aten::"), _line_of(sys._getframe())
    is_captured = torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing()
    with _noting, torch._C.DisableTorchFunction(), torch.no_grad():
        for record in _records:
            if reason is not None:
                record.left[name, reason] += 1
            elif is_captured:
                record.untimed[name, "captured in a CUDA graph"] += 1
            else:
                record.note(name, overload, values, line)


def _update_observer() -> None:
    _native.module.profiling.observe(_observe if _records else None)


def start() -> Record:
    _records.append(Record())
    _update_observer()
    return _records[-1]


def stop(record: Record) -> None:
    with _noting:
        _records.remove(record)
    _update_observer()


@contextlib.contextmanager
def paused() -> Iterator[None]:
    _native.module.profiling.observe(None)
    try:
        yield
    finally:
        _update_observer()
