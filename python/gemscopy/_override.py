"""The switch that puts aten's own CUDA copies and fills on gemscopy's kernels."""

import contextlib
from collections.abc import Iterable, Iterator

import torch

from . import _arguments as checked
from . import _native, _verbose

Names = Iterable[str] | None
INSIDE_COMPILE = (
    "gemscopy.override() cannot be part of a compiled graph. Put the `with` block around the call of the compiled "
    "function, or call gemscopy.enable() once."
)


def _names(argument: str, value: Names) -> list[str]:
    names = [value] if isinstance(value, str) or not isinstance(value, Iterable) else list(value)
    if not all(isinstance(name, str) for name in names):
        checked.refuse(argument, "names of ops", value)
    return [str(name) for name in names]


def enable(*, only: Names = None, exclude: Names = None) -> None:
    """Turns the override on for the whole process. Any thread may switch at any time.

    `only` and `exclude` choose ops by aten's names, such as "cat", and copies between the host and a GPU by "host".
    A name covers all of an op's forms. Without either, GEMSCOPY_EXCLUDE does.
    """
    earlier = current_choice()
    try:
        if only is None and exclude is None:
            _native.module.enable()
        else:
            chosen = None if only is None else _names("only", only)
            _native.module.enable_ops(chosen, [] if exclude is None else _names("exclude", exclude))
    except Warning:  # under -W error, torch raises a warning of C++ only once the switch is made
        _restore(earlier)
        raise
    _verbose.announce(enabled_ops)


def disable() -> None:
    """Hands every call to aten again."""
    _native.module.disable()


def is_enabled() -> bool:
    """Whether the override is on. Without the native library it never is."""
    return _native.module.is_enabled() is True


def enabled_ops() -> list[str] | None:
    """The names of the ops that the override serves now, or None while it is off."""
    names: list[str] | None = _native.module.enabled_ops() if _native.failure is None else None
    return names


def current_choice() -> tuple[Names, Names] | None:
    """The `only` and `exclude` in force."""
    choice: tuple[Names, Names] | None = _native.module.current_choice() if _native.failure is None else None
    return choice


def _restore(choice: tuple[Names, Names] | None) -> None:
    disable() if choice is None else _native.module.enable_ops(*choice)


@contextlib.contextmanager
def _switched(only: Names, exclude: Names) -> Iterator[None]:
    earlier = current_choice()
    enable(only=only, exclude=exclude)
    try:
        yield
    finally:
        _restore(earlier)


def override(*, only: Names = None, exclude: Names = None) -> "contextlib._GeneratorContextManager[None]":
    """As `enable`, inside a `with` block, which then restores the earlier state and choice of ops. Blocks nest."""
    if torch.compiler.is_dynamo_compiling():
        torch._dynamo.graph_break(msg=INSIDE_COMPILE)
    return _switched(only, exclude)
