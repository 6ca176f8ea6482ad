"""Times every plan that one call could have: the rules', each choice's, and those of moved thresholds."""

import statistics
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves

from gemscopy._testing import CHOICES, explanation_of, plans_of, substituted
from gemscopy._timing import wall_time

from ..cases.random_calls import Call
from ..harness.timing import device_time
from .cases import Case

FACTORS = (0.5, 0.75, 1.5, 2.0)
WALL_ROUNDS = 5
MOST_STEPS = 2000  # lines of a forced plan's explanation. One with more cannot win, and takes long to lose


@dataclass(frozen=True)
class Measurement:
    """Times are in microseconds."""

    name: str
    explanation: str
    time: float
    by_choice: dict[str, float]
    by_move: dict[tuple[str, float], float]  # a threshold times a factor, where that changes the plan

    @property
    def best_time(self) -> float:
        return min([self.time, *self.by_choice.values()])

    @property
    def share_of_best(self) -> float:
        return self.best_time / self.time


def _outcome(case: Case, before: list[Tensor]) -> list[Tensor]:
    """All that the call writes, from the same start each time."""
    for buffer, start in zip(case.buffers, before, strict=True):
        buffer.data.copy_(start)
    results = tree_leaves(case.calls[0]())
    torch.cuda.synchronize()
    return [tensor.clone() for tensor in (*case.buffers, *results) if isinstance(tensor, Tensor)]


def _time(case: Case) -> float:
    if case.waits:  # so no graph can capture it
        return statistics.median(wall_time(case.calls[0]) for _ in range(WALL_ROUNDS))
    return device_time(Call.__call__, [[call] for call in case.calls])


def measure(job: str, case: Case, thresholds: Mapping[str, float]) -> Measurement:
    """The override must be on."""
    before = [buffer.clone() for buffer in case.buffers]
    expected = _outcome(case, before)
    call, times = case.calls[0], dict[str, float]()

    def time_of(explanation: str, **changes: Any) -> float:
        """Equal plans get the same time, so that noise cannot pass for a gain."""
        if explanation not in times:
            with substituted(**changes):
                if not all(map(torch.equal, _outcome(case, before), expected)):
                    raise SystemExit(f"{case.name} gives other values with {changes}:\n{explanation}")
                times[explanation] = _time(case)
        return times[explanation]

    chosen = explanation_of(call, "cuda")
    time, by_choice, by_move = time_of(chosen), {}, {}
    for choice in (name for name in CHOICES if name.startswith(f"{job}.")):
        forced = explanation_of(call, "cuda", choice=choice)
        if any(plan.is_forced for plan in plans_of(call, "cuda", choice=choice)) and forced.count("\n") < MOST_STEPS:
            by_choice[choice] = time_of(forced, choice=choice)
    for name in (name for name in thresholds if name.startswith(f"{job}.")):
        for factor in FACTORS:
            moved = {name: thresholds[name] * factor}
            if (explanation := explanation_of(call, "cuda", thresholds=moved)) != chosen:
                by_move[name, factor] = time_of(explanation, thresholds=moved)
    return Measurement(case.name, chosen, time, by_choice, by_move)
