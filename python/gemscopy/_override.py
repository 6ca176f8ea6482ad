"""The switch that puts aten's own CUDA copies and fills on gemscopy's kernels."""

import contextlib
from collections.abc import Iterator

from . import _native


def enable() -> None:
    """Turns the override on for the whole process. Switch only while no other thread runs torch ops."""
    _native.module.enable()


def disable() -> None:
    """Gives aten its own kernels back."""
    _native.module.disable()


def is_enabled() -> bool:
    """Whether the override is on. Without the native library it never is."""
    return _native.module.is_enabled() is True


@contextlib.contextmanager
def override() -> Iterator[None]:
    """Turns the override on inside a `with` block, and then restores the earlier state. Blocks nest."""
    restore = enable if is_enabled() else disable
    enable()
    try:
        yield
    finally:
        restore()
