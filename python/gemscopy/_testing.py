"""The way in for the tests, the tuner and --check. csrc/engine/runtime/testing.h says what can be substituted."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import torch

from ._native import module
from ._override import override

native = module.testing
CHOICES: list[str] = native.choices()
THRESHOLDS: dict[str, float] = native.thresholds(torch.device("cpu"))  # the H100's
JOBS = list(dict.fromkeys(name.partition(".")[0] for name in CHOICES))
VARIANTS: list[str] = native.variants()
SCALES = (1, 64, 4096)  # for `planned_as_larger`: they make 2^15 elements a small, a medium and a large copy
_SIZES: list[str] = native.size_thresholds()

_in_force: dict[str, Any] = {}


@contextlib.contextmanager
def substituted(**changes: Any) -> Iterator[None]:
    """Blocks nest, and add to each other."""
    global _in_force
    earlier = _in_force
    moved = earlier.get("thresholds", {}) | changes.get("thresholds", {})
    _in_force = earlier | changes | {"thresholds": moved}
    try:
        native.substitute(**_in_force)
        yield
    finally:
        _in_force = earlier
        native.substitute(**earlier)


def as_if_larger(scale: float) -> dict[str, float]:
    """With these thresholds each job is planned as `scale` times its size, so that small tensors reach every kernel."""
    return {name: THRESHOLDS[name] / scale for name in _SIZES} if scale != 1 else {}


def planned_as_larger(scale: float) -> contextlib.AbstractContextManager[None]:
    return substituted(thresholds=as_if_larger(scale)) if scale != 1 else contextlib.nullcontext()


def plans_of(call: Callable[[], object], device: str = "cpu", **changes: Any) -> list[Any]:
    """The plans of a call under the override, none of which runs. testing.h lists what each has.

    The tensors of `device` are the GPU's, or pass for them.
    """
    plans: list[Any] = []
    interpreter = (lambda launch: None) if device == "cpu" else None
    with substituted(observer=plans.append, is_dry_run=True, interpreter=interpreter, **changes), override(exclude=[]):
        call()
    return plans


def explanation_of(call: Callable[[], object], device: str = "cpu", **changes: Any) -> str:
    """Equal for two calls only if they do the same on the GPU."""
    return "\n".join(plan.explanation for plan in plans_of(call, device, **changes))
