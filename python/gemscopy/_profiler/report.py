"""The profile's figures, in JSON's types."""

import re
from collections import Counter, defaultdict
from typing import Any

from . import views
from .arguments import View, leaves
from .gpu_clock import Busy
from .recorder import Call, Record
from .replay import Timing
from .views import Row

METHOD = (
    "Times are estimates: each distinct call was replayed on scratch tensors, with a sample of its indices and masks."
)
# By their names, mangled or not.
KERNELS = {
    "gemscopy": re.compile("^gemscopy_"),
    "cudnn_transposes": re.compile("nchwToNhwc|nhwcToNchw|tensorTransformGeneric|convertTensor_kernel", re.IGNORECASE),
    "host_copies": re.compile("^Memcpy (HtoD|DtoH)"),
}


def _figures() -> Row:
    return {"calls": 0, "bytes": 0, "gemscopy_seconds": 0.0, "aten_seconds": 0.0}


def _clock(timing: Timing) -> str:
    return "wall" if timing.is_wall_time else "gpu"


def _saved(row: Row) -> float:
    return float(row["aten_seconds"] - row["gemscopy_seconds"])


class Report:
    """Print it, or take `to_dict()`. It is empty until its block has ended."""

    def __init__(self) -> None:
        self.obstacle: str | None = "The profile has not ended yet."
        self.rank: int | None = None
        self._busy, self._wall_seconds = Busy(), 0.0
        self._has_compiled_sums = False
        self._ops: dict[tuple[str, str], Row] = defaultdict(_figures)
        self._lines: dict[str, Row] = defaultdict(_figures)
        self._left: dict[tuple[str, str, str | None], Row] = {}  # by op, reason and clock
        self._untimed: Counter[tuple[str, str]] = Counter()

    def fill(self, record: Record, busy: Busy, wall_seconds: float) -> None:
        self.obstacle, self.rank, self._busy, self._wall_seconds = None, record.rank, busy, wall_seconds
        self._untimed, self._has_compiled_sums = record.untimed, record.has_compiled_sums
        for (name, reason), calls in record.left.items():
            self._add_left(name, reason, calls, None)

    def add(self, call: Call, timing: Timing | str) -> None:
        name = call.op._schema.name.removeprefix("aten::")
        if call.reason is not None:
            return self._add_left(name, call.reason, call.lines.total(), None if isinstance(timing, str) else timing)
        if isinstance(timing, str):
            self._untimed[f"{name} of {str(list(leaves(call.arguments, View))[:3])[1:-1]}", timing] += (
                call.lines.total() or 1
            )
            return
        for line, count in call.lines.items():
            for row in (self._ops[name, _clock(timing)], self._lines[line]):
                for key, figure in zip(_figures(), (1, timing.written_bytes, timing.ours, timing.aten), strict=True):
                    row[key] += count * figure

    def _add_left(self, name: str, reason: str, calls: int, timing: Timing | None) -> None:
        clock, seconds = (_clock(timing), 0.0) if timing else (None, None)
        row = self._left.setdefault((name, reason, clock), {"calls": 0, "seconds": seconds})
        row["calls"] += calls
        if timing:
            row["seconds"] += calls * timing.aten

    def to_dict(self) -> dict[str, Any]:
        """Times are in seconds, and bytes are those written."""
        ops = [{"op": name, "clock": clock, **row} for (name, clock), row in self._ops.items()]
        lines = [{"line": line, **row} for line, row in self._lines.items()]
        on_gpu, on_link = (sum(_saved(row) for row in ops if row["clock"] == clock) for clock in ("gpu", "wall"))
        left = [{"op": op, "reason": why, "clock": clock, **row} for (op, why, clock), row in self._left.items()]
        left.sort(key=lambda row: (row["seconds"] or 0, row["calls"]), reverse=True)
        whole = self._busy.seconds if self._busy.is_known else None
        gains = on_gpu / (whole or self._wall_seconds or 1), on_link / (self._wall_seconds or 1)
        is_complete = self.obstacle is None and not self._untimed and not self._has_compiled_sums
        return {
            "not_measured": self.obstacle,
            "rank": self.rank,
            "wall_seconds": self._wall_seconds,
            "gpu_seconds": whole,
            "gpu_seconds_are_whole": self._busy.is_whole,
            "saved_gpu_seconds": on_gpu,
            "saved_wall_seconds": on_link,
            "has_compiled_sums": self._has_compiled_sums,
            "is_little_gain": is_complete and max(gains) < views.LITTLE_GAIN,
            "ops": sorted(ops, key=_saved, reverse=True),
            "lines": sorted(lines, key=lambda row: -row["bytes"]),
            "remaining_gpu_seconds": self._remaining(left),
            "left_to_aten": left,
            "not_replayed": [{"op": op, "reason": why, "calls": n} for (op, why), n in self._untimed.most_common()],
            "method": METHOD,
        }

    def __str__(self) -> str:
        return views.as_text(self.to_dict())

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return views.as_html(self.to_dict())

    def _remaining(self, left: list[Row]) -> dict[str, float] | None:
        if not self._busy.is_known:
            return None
        parts = dict.fromkeys(("gemscopy", "left_to_aten", "cudnn_transposes", "host_copies", "rest"), 0.0)
        for kernel, seconds in self._busy.by_kernel.items():
            parts[next((part for part, pattern in KERNELS.items() if pattern.search(kernel)), "rest")] += seconds
        parts["left_to_aten"] = min(sum(row["seconds"] for row in left if row["clock"] == "gpu"), parts["rest"])
        parts["rest"] -= parts["left_to_aten"]
        return parts
