"""Makes random calls of torch's ops with the override off and on, as --check does, but with any planning."""

from gemscopy._check.comparison import Oracle, compare, random_trial
from gemscopy._check.outcome import plain
from gemscopy._random_calls import SERVED, OverrideDraw
from gemscopy._testing import substituted

from .as_on_gpu import QUICK_TO_INTERPRET, CpuOracle
from .planning import varied_planning

NAMES = [*SERVED, "copy_.default", "copy_.default", "_foreach_copy_.default", "split_with_sizes_copy.out"]
LONGEST_GRID_AXIS = 65535


class StrictOracle(Oracle):
    """A launch that aten fails is a difference too, unless docs/differences.md lists it."""

    def can_judge(self, trial, ours, theirs, seen):
        if not trial.name.startswith("reflection_pad1d_backward"):
            return True
        is_too_tall = max(trial.arguments[0][1].layout.shape[:-1], default=0) > LONGEST_GRID_AXIS
        return not is_too_tall or super().can_judge(trial, ours, theirs, seen)


def draw_trial(seed, device, most_elements):
    draw = OverrideDraw(seed, most_elements)
    return random_trial(NAMES[seed % len(NAMES)], draw, device) or draw_trial(seed + 2**50, device, most_elements)


def run_case(seed, device, most_elements, planning=varied_planning):
    """Returns the op's name, whether the call was valid, and what went wrong if anything did."""
    trial = draw_trial(seed, device, most_elements)
    draw = trial.draw
    with planning(draw.rng), substituted(thresholds=QUICK_TO_INTERPRET) if device == "cpu" else plain():
        found = compare(trial, device, plain(), CpuOracle() if device == "cpu" else StrictOracle())
    details = str((trial.mode, dict(found.seen.fallbacks), trial.arguments, draw.buffers, draw.homes))[:1200]
    fault = found.difference and f"seed {seed}: {trial.name}: {found.difference}\n  {details}"
    return trial.name, found.is_valid, fault
