"""Sums the check's results up: a table, a verdict in plain words, and the same as data."""

import dataclasses
import re
import shlex
import statistics
import sys
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from .._timing import LOSING
from .cases import FIRST_TIMED_SEED, ROUND, Result, Times
from .comparison import HOST

OPS = sorted({name.partition(".")[0] for name in ROUND}, key=lambda op: (op == HOST, op.strip("_")))
MOST_FAULTS_SAVED = 100
COMMAND = f"{shlex.quote(sys.executable)} -m gemscopy"


def _mean_times(results: list[Result]) -> Times | None:
    timed = [result.times for result in results if result.times]
    return Times(*map(statistics.geometric_mean, zip(*timed, strict=True))) if timed else None


def _family_of(variant: str) -> str:
    return re.split(r"_(?:b|cast)\d", variant)[0]


def _listed(names: Iterable[str], most: int = 8) -> str:
    every = list(names)
    return ", ".join(every[:most]) + f" and {len(every) - most} more" * (len(every) > most)


def case_lines(result: Result, in_full: bool = False) -> Iterator[str]:
    if result.call:
        yield f"  the call: {result.call if in_full else textwrap.shorten(result.call, 220)}"
    if result.detail:
        yield f"  {result.detail if in_full else textwrap.shorten(result.detail.splitlines()[0], 300)}"
    if result.times:
        yield "  it takes {:.1f} us with aten and {:.1f} us with gemscopy; a flat copy takes {:.1f} us".format(
            *result.times
        )


@dataclass
class Findings:
    wanted_variants: tuple[str, ...]
    variants_by_seed: dict[int, str] = field(default_factory=dict)
    results: list[Result] = field(default_factory=list)

    def of(self, op: str) -> list[Result]:
        return [result for result in self.results if result.op == op]

    @property
    def faults(self) -> list[Result]:
        return [result for result in self.results if result.status in ("differs", "crashed")]

    @property
    def compared(self) -> list[Result]:
        return [result for result in self.results if result.status in ("equal", "differs")]

    def served_calls(self, op: str) -> int:
        served = (result.served_ops if op == HOST else result.kernels for result in self.compared if result.op == op)
        return sum(map(bool, served))

    def unproven(self) -> list[str]:
        """The ops and the variants on which no call was compared."""
        launched = {kernel for result in self.compared for kernel in result.kernels}
        variants = (variant for variant in self.wanted_variants if variant not in launched)
        return [*(op for op in OPS if not self.served_calls(op)), *variants]

    def losers(self) -> dict[str, Times]:
        means = {op: _mean_times(self.of(op)) for op in OPS}
        return {op: times for op, times in means.items() if times and times.speed < LOSING}

    def sharers(self) -> list[str]:
        """The ops that run the family of a variant that failed."""
        failed = (self.variants_by_seed.get(fault.seed) for fault in self.faults)
        families = set(map(_family_of, filter(None, failed)))
        ops = {result.op for result in self.results if families.intersection(map(_family_of, result.kernels))}
        return sorted(ops - {fault.op for fault in self.faults})

    def to_exclude(self) -> list[str]:
        faulty = (op for fault in self.faults for op in (fault.op, *fault.served_ops))
        return sorted({*faulty, *self.sharers(), *self.losers()})

    @property
    def has_passed(self) -> bool:
        return not self.faults and not self.unproven()

    def rows(self) -> list[dict[str, Any]]:
        rows = []
        for op in OPS:
            counts, times = Counter(result.status for result in self.of(op)), _mean_times(self.of(op))
            microseconds = times and times._asdict()
            rows.append(
                {"op": op, "calls": counts, "served_calls": self.served_calls(op), "microseconds": microseconds}
            )
        return rows

    def table(self) -> str:
        lines = [
            f"{'op':36}{'calls':>7}{'served':>8}{'faults':>8}{'aten':>10}{'gemscopy':>10}{'flat copy':>11}  speed-up"
        ]
        for row in self.rows():
            counts, times = row["calls"], row["microseconds"]
            line = f"{row['op']:36}{counts['equal'] + counts['differs']:7}{row['served_calls']:8}"
            line += f"{counts['differs'] + counts['crashed']:8}"
            if times:
                line += "{aten:10.1f}{gemscopy:10.1f}{flat_copy:11.1f}".format_map(times)
                line += f"{times['aten'] / times['gemscopy']:9.2f}x"
            lines.append(line)
        lines.append("\nServed calls ran on gemscopy; the others are errors, empty, or left to aten.")
        lines.append(f"Times are means over large calls, in microseconds. '{HOST}' is copies to and from the CPU.")
        return "\n".join(lines)

    def _complaints(self) -> Iterator[tuple[str, Result]]:
        for op in OPS:
            for status, words in (("differs", "differs from aten"), ("crashed", "crashed")):
                if faults := [result for result in self.of(op) if result.status == status]:
                    variants = {self.variants_by_seed.get(fault.seed) for fault in faults}
                    kernels = _listed(sorted(filter(None, variants)), 3)
                    count = f"{len(faults)} call{'s' * (len(faults) > 1)}"
                    yield f"{op} {words} in {count}{kernels and f', on {kernels}'}.", faults[0]
        for op, times in self.losers().items():
            timed = [(result.times.speed, result.seed, result) for result in self.of(op) if result.times]
            yield f"{op} is slower than aten: it has {times.aten / times.gemscopy:.2f} of its speed.", min(timed)[2]

    def verdict(self) -> str:
        lines = []
        for complaint, example in self._complaints():
            lines += [complaint, *case_lines(example), f"  to repeat it: {COMMAND} --check-seed {example.seed}"]
        if sharers := self.sharers():
            lines.append(f"These ops run the same kind of kernel as one that failed: {', '.join(sharers)}.")
        if unproven := self.unproven():
            lines.append(f"No call was compared on our kernels for {_listed(unproven)}.")
        skipped = Counter(one.detail for one in self.results if one.status == "skipped" and one.seed < FIRST_TIMED_SEED)
        lines += [f"Calls skipped because {reason}: {count}." for reason, count in skipped.items()]
        if self.has_passed:
            lines.append(
                f"PASSED: gemscopy did as aten does in all {len(self.compared):,} calls, which ran every op and all "
                f"{len(self.wanted_variants)} kernel variants."
            )
            if not self.losers():
                lines.append("No op is slower than aten's. It is safe to leave on here.")
        elif self.faults:
            lines.append("FAILED: please report this, with the file that --check-out saves.")
        else:
            lines.append("INCOMPLETE: nothing differed from aten, but not everything was tried.")
        if ops := self.to_exclude():
            lines.append(f"To leave the affected ops to aten, set GEMSCOPY_EXCLUDE={','.join(ops)}")
        return "\n".join(lines)

    def to_dict(self) -> dict[str, Any]:
        return {
            "has_passed": self.has_passed,
            "exclude": self.to_exclude(),
            "slower": list(self.losers()),
            "unproven": self.unproven(),
            "ops": self.rows(),
            "faults": [dataclasses.asdict(fault) for fault in self.faults[:MOST_FAULTS_SAVED]],
        }
