"""Tells the profiler's own failures from what the program raises inside it, as a signal's handler does."""

import traceback
from pathlib import Path
from types import ModuleType

import torch

_TORCH = Path(torch.__file__).parent
# Where the Python code that the profiler calls lies. None of it handles signals.
_OWN = (Path(__file__).parents[1], *(_TORCH / name for name in ("cuda", "autograd", "_ops.py", "_tensor.py")))
FAILURES = (AttributeError, TypeError, IndexError, RuntimeError)


def raise_if_the_programs(error: Exception) -> None:
    """For one of FAILURES. Any other exception is never caught."""
    if isinstance(error, AttributeError) and isinstance(error.obj, ModuleType):
        return  # a name that torch no longer has, whichever hook says so
    files = (Path(frame.f_code.co_filename) for frame, _ in traceback.walk_tb(error.__traceback__))
    is_of_our_kind = type(error).__module__ in ("builtins", "torch")
    if not is_of_our_kind or not all(any(file.is_relative_to(own) for own in _OWN) for file in files):
        raise error
