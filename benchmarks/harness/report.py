"""The table and the chart."""

from collections.abc import Iterable
from pathlib import Path

from .results import Result, mean_and_worst

CONTENDERS = {"aten": "#8c8c8c", "inductor": "#e69f00", "gemscopy": "#0072b2"}


def by_group(results: Iterable[Result]) -> dict[str, list[Result]]:
    groups: dict[str, list[Result]] = {}
    for result in results:
        groups.setdefault(result.group, []).append(result)
    return groups


def case_line(result: Result) -> str:
    def cell(contender: str) -> str:
        percent = result.percent_of_floor(contender)
        return f"{contender} {result.microseconds[contender]:.1f} us" + (f" ({percent:.0f}%)" if percent else "")

    cells = ", ".join(cell(contender) for contender in CONTENDERS if contender in result.microseconds)
    cells += "".join(
        f", {key} {value}"
        for key, value in result.details.items()
        if key.endswith(("per piece", "GPU time", "profiled"))
    )
    return f"{result.name:38} {result.speedup:5.2f}x  {cells}"


def summary_table(results: list[Result]) -> str:
    """Markdown: geometric means, with the worst case in brackets."""

    def cell(values: Iterable[float | None], digits: int) -> str:
        figures = mean_and_worst(values)
        return f"{figures[0]:.{digits}f} ({figures[1]:.{digits}f})" if figures else ""

    rows = [["group", "cases", *(f"{contender}, % of floor" for contender in CONTENDERS), "speed over aten"]]
    for group, members in by_group(results).items():
        percents = (cell((result.percent_of_floor(contender) for result in members), 0) for contender in CONTENDERS)
        rows.append([group, str(len(members)), *percents, cell((result.speedup for result in members), 2)])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    return "\n".join("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in rows)


def save_chart(results: list[Result], title: str, path: Path) -> bool:
    """A panel for each group that has a floor. Returns whether there was one."""
    from matplotlib.figure import Figure

    groups = by_group(result for result in results if "floor" in result.microseconds)
    if not groups:
        return False
    columns = min(len(groups), 3)
    rows = -(-len(groups) // columns)
    figure = Figure(figsize=(3.4 * columns, 2.9 * rows), layout="constrained")
    for index, (group, members) in enumerate(groups.items()):
        axes = figure.add_subplot(rows, columns, index + 1)
        is_sweep = group.startswith("sweep")
        for contender, colour in CONTENDERS.items():
            points = [(r.details["bytes"], percent) for r in members if (percent := r.percent_of_floor(contender))]
            if is_sweep and points:
                axes.semilogx(*zip(*points, strict=True), ".-", color=colour, label=contender, base=2)
            elif points:
                axes.plot(sorted(percent for _, percent in points), ".-", color=colour, label=contender)
        axes.axhline(100, color="black", linewidth=0.6)
        label = "bytes read and written" if is_sweep else "cases, slowest first"
        axes.set(
            title=group, xlabel=label, ylabel="% of a flat copy's speed" if index % columns == 0 else "", ylim=(0, 125)
        )
    figure.axes[0].legend(loc="lower right")
    figure.suptitle(title)
    figure.savefig(path, dpi=100)
    return True


def program_speedups(results: list[Result]) -> dict[str, tuple[float, float]]:
    """In the GPU's busy time and in wall time, with the greatest first."""
    programs = (result for result in results if result.group == "models")
    speedups = {r.name: (r.details["busy"]["aten"] / r.details["busy"]["gemscopy"], r.speedup) for r in programs}
    return dict(sorted(speedups.items(), key=lambda item: item[1], reverse=True))


def save_program_chart(speedups: dict[str, tuple[float, float]], title: str, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 1.2 + 0.32 * len(speedups)), layout="constrained")
    axes = figure.add_subplot()
    for side, (label, colour) in enumerate((("GPU time", CONTENDERS["gemscopy"]), ("wall time", "#9ecae1"))):
        gains = [both[side] - 1 for both in speedups.values()]
        axes.barh([row + 0.4 * side - 0.2 for row in range(len(gains))], gains, 0.4, left=1, color=colour, label=label)
    axes.set_yticks(range(len(speedups)), [name.replace("_", " ") for name in speedups])
    axes.axvline(1, color="black", linewidth=0.6)
    axes.set(title=title, xlabel="times as fast as without gemscopy", ylim=(len(speedups) - 0.4, -0.6))
    axes.legend(loc="lower right")
    figure.savefig(path, dpi=100)
