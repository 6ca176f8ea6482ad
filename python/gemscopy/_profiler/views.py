"""Shows the figures of `Report.to_dict()`: as one screen of text, and as tables in a notebook."""

import html
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

LITTLE_GAIN = 0.03
SHOWN_OPS, SHOWN = 10, 5
PARTS = {
    "gemscopy": "gemscopy's kernels",
    "left_to_aten": "data movement that was left to aten",
    "cudnn_transposes": "cuDNN's layout transposes; try torch.channels_last for the model and its inputs",
    "host_copies": "copies to and from the CPU",
    "rest": "the rest, such as matmuls, convolutions and pointwise ops",
}
Row = dict[str, Any]


@dataclass(frozen=True)
class Table:
    heading: tuple[str, ...]  # the first column has the title and words, and the others figures
    rows: Sequence[tuple[str, ...]]
    most: int = SHOWN

    def shown(self) -> list[tuple[str, ...]]:
        more = len(self.rows) - self.most
        return [*self.rows[: self.most]] + [(f"and {more} more", *[""] * (len(self.heading) - 1))] * (more > 0)


def _milliseconds(seconds: float) -> str:
    return f"{round(seconds * 1000, 1) + 0.0:,.1f} ms"  # the sum turns -0.0 into 0.0


def _megabytes(size: int) -> str:
    return f"{size / 1e6:,.1f} MB"


def _op_name(row: Row) -> str:
    return str(row["op"] + " (CPU-GPU, wall time)" * (row["clock"] == "wall"))


def _op_row(row: Row) -> tuple[str, ...]:
    ours, theirs = row["gemscopy_seconds"], row["aten_seconds"]
    times = map(_milliseconds, (ours, theirs, theirs - ours))
    return _op_name(row), f"{row['calls']:,}", _megabytes(row["bytes"]), *times


def _left_row(row: Row) -> tuple[str, ...]:
    time = "not timed" if row["seconds"] is None else _milliseconds(row["seconds"])
    return f"{_op_name(row)}: {row['reason']}", f"{row['calls']:,}", time


def _tables(figures: Row) -> list[Table]:
    parts, whole = figures["remaining_gpu_seconds"] or {}, figures["gpu_seconds"]
    remaining = [(PARTS[part], _milliseconds(time), f"{time / whole:.0%}") for part, time in parts.items() if time]
    lines = [(row["line"].removeprefix(os.getcwd() + os.sep), _megabytes(row["bytes"])) for row in figures["lines"]]
    untimed = [(f"{row['op']}: {row['reason']}", f"{row['calls']:,}") for row in figures["not_replayed"]]
    saved = list(map(_op_row, figures["ops"]))
    tables = [
        Table(("What gemscopy saved", "calls", "written", "gemscopy", "aten", "saved"), saved, SHOWN_OPS),
        Table(("The lines that move the most", "written"), lines),
        Table(("Where the GPU's time still goes", "time", "share"), remaining),
        Table(("Left to aten, and why", "calls", "time"), list(map(_left_row, figures["left_to_aten"]))),
        Table(("Served, but not in these figures", "calls"), untimed),
    ]
    return [table for table in tables if table.rows]


def _verdict(figures: Row) -> list[str]:
    saved, whole = figures["saved_gpu_seconds"], figures["gpu_seconds"]
    beside = "The program's whole GPU time is unknown."
    if whole:
        beside = f"The program now takes {_milliseconds(whole)} of it, and is {1 + saved / whole:.2f} times as fast."
    lines = [f"gemscopy saved {_milliseconds(saved)} of GPU time. {beside}"]
    if whole and not figures["gpu_seconds_are_whole"]:
        lines.append("That leaves out any warm-up steps of the program's own profiler.")
    if any(row["clock"] == "wall" for row in figures["ops"]):
        on_link, wall = (_milliseconds(figures[key]) for key in ("saved_wall_seconds", "wall_seconds"))
        lines.append(f"In copies to and from the CPU it saved {on_link} of wall time, in a run of {wall}.")
    if figures["has_compiled_sums"]:
        lines.append("The true saving may be far greater: compiled gradients are compared with eager ones here.")
    if figures["is_little_gain"]:
        lines.append(f"There is little to gain: the saving is under {LITTLE_GAIN:.0%} of the program's time.")
    return lines


def _table_text(table: Table) -> str:
    rows = [table.heading, *((f"  {name}", *cells) for name, *cells in table.shown())]
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join("   ".join([name.ljust(first), *map(str.rjust, cells, widths)]).rstrip() for name, *cells in rows)


def as_text(figures: Row) -> str:
    if figures["not_measured"]:
        return f"gemscopy: {figures['not_measured']}"
    return "\n\n".join(["\n".join(_verdict(figures)), *map(_table_text, _tables(figures)), figures["method"]])


def _row_html(tag: str, row: tuple[str, ...]) -> str:
    sides = ["left", *["right"] * (len(row) - 1)]
    cells = (
        f'<{tag} style="text-align: {side}">{html.escape(text)}</{tag}>' for side, text in zip(sides, row, strict=True)
    )
    return f"<tr>{''.join(cells)}</tr>"


def _table_html(table: Table) -> str:
    heading, rows = _row_html("th", table.heading), (_row_html("td", row) for row in table.shown())
    return f"<table><thead>{heading}</thead><tbody>{''.join(rows)}</tbody></table>"


def as_html(figures: Row) -> str:
    if figures["not_measured"]:
        return f"<p>{html.escape(as_text(figures))}</p>"
    verdict, method = (f"<p>{html.escape(text)}</p>" for text in (" ".join(_verdict(figures)), figures["method"]))
    return "".join([verdict, *map(_table_html, _tables(figures)), method])
