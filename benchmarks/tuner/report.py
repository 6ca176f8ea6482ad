"""Says how far the rules are from the best choice, and which thresholds to move."""

import math
import statistics
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from .measure import Measurement

NOISE = 0.03  # two timings of one plan can differ by this share
SHOWN = 4


def distance_from_best(measurements: Sequence[Measurement]) -> list[str]:
    shares = [one.share_of_best for one in measurements]
    lines = [
        f"The rules reach {statistics.geometric_mean(shares):.1%} of the best choice's speed on {len(shares)} calls. "
        f"{sum(share < 0.9 for share in shares)} are under 90%, and {sum(share < 0.7 for share in shares)} under 70%."
    ]
    for one in sorted(measurements, key=lambda one: one.share_of_best)[:SHOWN]:
        if one.share_of_best < 1 - NOISE:
            best = min(one.by_choice, key=one.by_choice.__getitem__)
            times = f"the rules take {one.time:.1f} us, and {best} {one.best_time:.1f} us"
            lines.append(f"  {one.share_of_best:.0%} {one.name}: {times}\n      {one.explanation.splitlines()[0]}")
    return lines


class Move(NamedTuple):
    gain: float  # on the mean over all calls
    name: str
    value: float
    evidence: str

    def __str__(self) -> str:
        """As a line of a tuning file."""
        return f"{self.name} = {self.value:.8g}  # {self.gain:+.2%}; {self.evidence}"


def gainful_moves(measurements: Sequence[Measurement], thresholds: Mapping[str, float]) -> list[Move]:
    """The best first. Each is one move alone, which gains on the mean, and on more calls than it loses on."""
    speedups = defaultdict(list)
    for one in measurements:
        for move, time in one.by_move.items():
            speedups[move].append(one.time / time)
    best: dict[str, Move] = {}
    for (name, factor), ratios in speedups.items():
        gain = math.exp(sum(map(math.log, ratios)) / len(measurements)) - 1
        faster, slower = sum(ratio > 1 + NOISE for ratio in ratios), sum(ratio < 1 - NOISE for ratio in ratios)
        if faster > slower and gain > (best[name].gain if name in best else 0):
            counts = f"{faster} calls faster, {slower} slower, at worst {min(ratios):.2f}"
            best[name] = Move(gain, name, thresholds[name] * factor, f"was {thresholds[name]:.8g}; {counts}")
    return sorted(best.values(), reverse=True)


def thresholds_to_move(moves: Sequence[Move]) -> list[str]:
    if not moves:
        return ["No move of a single threshold gains."]
    lines = [f"  {move}" for move in moves[:SHOWN]]
    return ["Thresholds to move, by the mean gain over all calls. Confirm each on another seed:", *lines]
