"""Says how far the rules are from the best choice, and which thresholds to move."""

import math
import statistics
from collections import defaultdict
from collections.abc import Mapping, Sequence

from .measure import Measurement

NOISE = 0.03  # two timings of one plan can differ by this share
SHOWN = 8


def distance_from_best(measurements: Sequence[Measurement]) -> list[str]:
    shares = [one.share_of_best for one in measurements]
    lines = [
        f"The rules reach {statistics.geometric_mean(shares):.1%} of the best family's speed on {len(shares)} layouts. "
        f"{sum(share < 0.9 for share in shares)} are under 90%, and {sum(share < 0.7 for share in shares)} under 70%."
    ]
    for one in sorted(measurements, key=lambda one: one.share_of_best)[:SHOWN]:
        if one.share_of_best < 1 - NOISE:
            case, best = one.case, min(one.by_choice, key=one.by_choice.__getitem__)
            times = f"{one.kernel} takes {one.time:.1f} us, and {best} {one.best_time:.1f}"
            src, dst = (f"{side.dtype} {list(side.stride)}" for side in (case.src, case.dst))
            lines.append(f"  {one.share_of_best:.0%} {case.name}: {times}\n      {list(case.shape)}, {src} to {dst}")
    return lines


def thresholds_to_move(measurements: Sequence[Measurement], thresholds: Mapping[str, float]) -> list[str]:
    """Each line is one move alone. It must gain on more layouts than it loses on, and on the mean."""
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
                f"  {gain:+.2%} {change}; {faster} layouts faster, {slower} slower, at worst {min(ratios):.2f}",
            )
    if not best:
        return ["No move of a single threshold gains."]
    lines = [line for _, line in sorted(best.values(), reverse=True)[:SHOWN]]
    return [
        "Thresholds to move in csrc/plan/, by the mean gain over all layouts. Confirm each on another seed:",
        *lines,
    ]
