"""Says how far the rules are from the best choice, and which thresholds to move."""

import math
import statistics
from collections import defaultdict
from collections.abc import Mapping, Sequence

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


def thresholds_to_move(measurements: Sequence[Measurement], thresholds: Mapping[str, float]) -> list[str]:
    """Each line is one move alone. It must gain on more calls than it loses on, and on the mean."""
    speedups = defaultdict(list)
    for one in measurements:
        for move, time in one.by_move.items():
            speedups[move].append(one.time / time)
    best: dict[str, tuple[float, str]] = {}
    for (name, factor), ratios in speedups.items():
        gain = math.exp(sum(map(math.log, ratios)) / len(measurements)) - 1
        faster, slower = sum(ratio > 1 + NOISE for ratio in ratios), sum(ratio < 1 - NOISE for ratio in ratios)
        if faster > slower and gain > best.get(name, (0, ""))[0]:
            change = f"{name}: {thresholds[name]:.8g} -> {thresholds[name] * factor:.8g}"
            best[name] = (
                gain,
                f"  {gain:+.2%} {change}; {faster} calls faster, {slower} slower, at worst {min(ratios):.2f}",
            )
    if not best:
        return ["No move of a single threshold gains."]
    lines = [line for _, line in sorted(best.values(), reverse=True)[:SHOWN]]
    return [
        "Thresholds to move, by the mean gain over all calls. Confirm each on another seed:",
        *lines,
    ]
