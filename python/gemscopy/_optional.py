"""Parts that rest on torch's private names. Where one fails, it alone is turned off."""

import contextlib
import sys
import warnings
from collections.abc import Iterator

_failed: set[str] = set()


def has_failed(part: str) -> bool:
    return part in _failed


def turn_off(part: str, error: Exception) -> None:
    """Warns the first time. It never raises, since it may be called inside torch."""
    if has_failed(part):
        return
    _failed.add(part)
    message = f"gemscopy: {part} is off, since it failed with {error!r}. The rest of gemscopy works as before."
    try:
        warnings.warn(message, RuntimeWarning, stacklevel=2)
    except RuntimeWarning:  # under -W error
        print(message, file=sys.stderr)


@contextlib.contextmanager
def optional(part: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        turn_off(part, error)
