"""The profile's figures, as JSON's types and as one screen of text."""

import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from .arguments import View, leaves
from .gpu_clock import Busy
from .recorder import Call, Record
from .replay import Timing

LITTLE_GAIN = 0.03
SHOWN_OPS, SHOWN = 10, 4
METHOD = (
    "Times are estimates: each distinct call was replayed on scratch tensors, with a sample of its indices and masks."
)
Row = dict[str, Any]


def _figures() -> Row:
    return {"calls": 0, "bytes": 0, "gemscopy_seconds": 0.0, "aten_seconds": 0.0}


def _saved(row: Row) -> float:
    return float(row["aten_seconds"] - row["gemscopy_seconds"])


def _milliseconds(seconds: float) -> str:
    return f"{seconds * 1000:,.1f} ms"


def _megabytes(size: int) -> str:
    return f"{size / 1e6:,.1f} MB"


def _listed(title: str, lines: Sequence[str], most: int = SHOWN) -> list[str]:
    more = [f"and {len(lines) - most} more"] if len(lines) > most else []
    return ["", title, *(f"  {line}" for line in [*lines[:most], *more])] if lines else []


class Report:
    """Print it, or take `to_dict()`. It is empty until its block has ended."""

    def __init__(self) -> None:
        self.obstacle: str | None = "The profile has not ended yet."
        self.rank: int | None = None
        self._busy, self._wall_seconds = Busy(), 0.0
        self._ops: dict[tuple[str, str], Row] = defaultdict(_figures)
        self._lines: dict[str, Row] = defaultdict(_figures)
        self._left: Counter[tuple[str, str]] = Counter()
        self._untimed: Counter[tuple[str, str]] = Counter()

    def fill(self, record: Record, busy: Busy, wall_seconds: float) -> None:
        self.obstacle, self.rank, self._busy, self._wall_seconds = None, record.rank, busy, wall_seconds
        self._left, self._untimed = record.left, record.untimed

    def add(self, call: Call, timing: Timing | str) -> None:
        name = call.op._schema.name.removeprefix("aten::")
        if isinstance(timing, str):
            self._untimed[f"{name} of {str(list(leaves(call.arguments, View))[:3])[1:-1]}", timing] += (
                call.lines.total() or 1
            )
            return
        for line, count in call.lines.items():
            for row in (self._ops[name, "wall" if timing.is_wall_time else "gpu"], self._lines[line]):
                for key, figure in zip(_figures(), (1, timing.written_bytes, timing.ours, timing.aten), strict=True):
                    row[key] += count * figure

    def to_dict(self) -> dict[str, Any]:
        """Times are in seconds, and bytes are those written."""
        ops = [{"op": name, "clock": clock, **row} for (name, clock), row in self._ops.items()]
        lines = [{"line": line, **row} for line, row in self._lines.items()]
        on_gpu, on_link = (sum(_saved(row) for row in ops if row["clock"] == clock) for clock in ("gpu", "wall"))
        whole = self._busy.seconds if self._busy.is_known else None
        gains = on_gpu / (whole or self._wall_seconds or 1), on_link / (self._wall_seconds or 1)
        return {
            "not_measured": self.obstacle,
            "rank": self.rank,
            "wall_seconds": self._wall_seconds,
            "gpu_seconds": whole,
            "gpu_seconds_are_whole": self._busy.is_whole,
            "saved_gpu_seconds": on_gpu,
            "saved_wall_seconds": on_link,
            "is_little_gain": self.obstacle is None and not self._untimed and max(gains) < LITTLE_GAIN,
            "ops": sorted(ops, key=_saved, reverse=True),
            "lines": sorted(lines, key=lambda row: -row["bytes"]),
            "left_to_aten": _counted(self._left),
            "not_replayed": _counted(self._untimed),
            "method": METHOD,
        }

    def __str__(self) -> str:
        if self.obstacle:
            return f"gemscopy: {self.obstacle}"
        figures = self.to_dict()
        ops = [_op_line(row) for row in figures["ops"]]
        lines = [
            f"{_megabytes(row['bytes']):>14}  {row['line'].removeprefix(os.getcwd() + os.sep)}"
            for row in figures["lines"]
        ]
        left, untimed = (
            [f"{row['calls']:9,} x {row['op']}: {row['reason']}" for row in figures[key]]
            for key in ("left_to_aten", "not_replayed")
        )
        heading = f"  {'op':34}{'calls':>9}{'written':>15}{'gemscopy':>13}{'aten':>13}{'saved':>13}"
        sections = _listed(heading, ops, SHOWN_OPS) + _listed("The lines that move the most:", lines)
        sections += _listed("Left to aten:", left) + _listed("Served, but not in these figures:", untimed)
        return "\n".join([*_verdict(figures), *sections, "", METHOD])

    __repr__ = __str__


def _counted(counts: Counter[tuple[str, str]]) -> list[Row]:
    return [{"op": op, "reason": reason, "calls": count} for (op, reason), count in counts.most_common()]


def _op_line(row: Row) -> str:
    name = row["op"] + " (host link, wall time)" * (row["clock"] == "wall")
    times = "".join(
        f"{_milliseconds(time):>13}" for time in (row["gemscopy_seconds"], row["aten_seconds"], _saved(row))
    )
    return f"{name:34}{row['calls']:9,}{_megabytes(row['bytes']):>15}{times}"


def _verdict(figures: dict[str, Any]) -> list[str]:
    saved, whole = figures["saved_gpu_seconds"], figures["gpu_seconds"]
    beside = "The program's whole GPU time is unknown."
    if whole:
        beside = f"The program now takes {_milliseconds(whole)} of it, and is {1 + saved / whole:.2f} times as fast."
    lines = [f"gemscopy saved {_milliseconds(saved)} of GPU time. {beside}"]
    if whole and not figures["gpu_seconds_are_whole"]:
        lines.append("That leaves out any warm-up steps of the program's own profiler.")
    if any(row["clock"] == "wall" for row in figures["ops"]):
        on_link, wall = (_milliseconds(figures[key]) for key in ("saved_wall_seconds", "wall_seconds"))
        lines.append(f"On the host link it saved {on_link} of wall time, in a run of {wall}.")
    if figures["is_little_gain"]:
        lines.append(f"There is little to gain: the saving is under {LITTLE_GAIN:.0%} of the program's time.")
    return lines
